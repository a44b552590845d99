"""Scaling of symbols to a fixed diameter, and resampling of strokes at constant arc length."""

import math

import numpy as np

from sketchrec.geometry.ragged import SymbolInk
from sketchrec.utils.compilation import compile_kernel

# Bounds the quadratic search for the diameter of a densely sampled round symbol.
DIAMETER_CANDIDATE_LIMIT = 2048
SYMBOL_POINT_LIMIT = 2048


def normalize_diameter(ink: SymbolInk, diameter: float) -> tuple[SymbolInk, np.ndarray]:
    """Center each symbol's box on the origin and scale its largest point distance to `diameter`.

    Returns:
        The normalized ink, and one row (center_x, center_y, scale) per symbol, such that a normalized point
        is `(point - center) * scale`. A symbol without extent has the scale 1.
    """
    points = np.empty_like(ink.points)
    transforms = np.zeros((ink.symbol_count, 3))
    point_offsets = ink.stroke_offsets[ink.symbol_offsets]
    candidates = np.empty((2, DIAMETER_CANDIDATE_LIMIT + 1))
    _normalize_symbols(ink.points, point_offsets, float(diameter), candidates, points, transforms)
    return ink._replace(points=points), transforms


def resample_strokes(ink: SymbolInk, spacing: float, point_limit: int = SYMBOL_POINT_LIMIT) -> SymbolInk:
    """Divide each stroke into equal arcs of about `spacing`, at least one, and return their midpoints.

    Every point thus stands for the same length of ink, whichever way the stroke was drawn. The spacing of a
    symbol that is longer than `point_limit * spacing` is widened to `length / point_limit`.
    """
    arc_lengths = np.empty(len(ink.points))
    offsets = np.zeros(len(ink.stroke_offsets), np.int64)
    _count_samples(*ink, float(spacing), point_limit, arc_lengths, offsets)
    samples = np.empty((offsets[-1], 2))
    _interpolate_samples(ink.points, ink.stroke_offsets, arc_lengths, offsets, samples)
    return SymbolInk(samples, offsets, ink.symbol_offsets)


@compile_kernel()
def _normalize_symbols(
    points: np.ndarray,
    point_offsets: np.ndarray,
    diameter: float,
    candidates: np.ndarray,
    normalized: np.ndarray,
    transforms: np.ndarray,
) -> None:
    for symbol in range(len(point_offsets) - 1):
        source = points[point_offsets[symbol] : point_offsets[symbol + 1]]
        target = normalized[point_offsets[symbol] : point_offsets[symbol + 1]]
        x_min = y_min = math.inf
        x_max = y_max = -math.inf
        for index in range(len(source)):
            x_min, x_max = min(x_min, source[index, 0]), max(x_max, source[index, 0])
            y_min, y_max = min(y_min, source[index, 1]), max(y_max, source[index, 1])
        center_x, center_y = x_min / 2 + x_max / 2, y_min / 2 + y_max / 2
        extent = max(x_max - center_x, y_max - center_y)
        # Dividing by the extent first keeps squared distances within the floating-point range.
        scale = 1 / extent if extent > 1e-300 else 1.0
        for index in range(len(source)):
            target[index, 0] = (source[index, 0] - center_x) * scale
            target[index, 1] = (source[index, 1] - center_y) * scale
        factor = diameter / _compute_diameter(target, candidates) if extent > 1e-300 else 1.0
        for index in range(len(source)):
            target[index, 0] *= factor
            target[index, 1] *= factor
        transforms[symbol, 0], transforms[symbol, 1] = center_x, center_y
        transforms[symbol, 2] = scale * factor


@compile_kernel()
def _compute_diameter(points: np.ndarray, candidates: np.ndarray) -> float:
    """Return the largest distance between points that are centered on the origin."""
    radius_squared = far_x = far_y = 0.0
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        if x * x + y * y > radius_squared:
            radius_squared, far_x, far_y = x * x + y * y, x, y
    largest = 0.0
    for index in range(len(points)):
        x, y = points[index, 0] - far_x, points[index, 1] - far_y
        largest = max(largest, x * x + y * y)
    # By the triangle inequality, both ends of a longer chord lie outside this radius.
    inner_radius = math.sqrt(largest) - math.sqrt(radius_squared)
    count = 0
    for index in range(0, len(points), len(points) // DIAMETER_CANDIDATE_LIMIT + 1):
        x, y = points[index, 0], points[index, 1]
        candidates[0, count], candidates[1, count] = x, y
        count += x * x + y * y > inner_radius * inner_radius
    for first in range(count):
        for second in range(first):
            x, y = candidates[0, first] - candidates[0, second], candidates[1, first] - candidates[1, second]
            largest = max(largest, x * x + y * y)
    return math.sqrt(largest)


@compile_kernel()
def _count_samples(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    spacing: float,
    point_limit: int,
    arc_lengths: np.ndarray,
    sample_offsets: np.ndarray,
) -> None:
    for symbol in range(len(symbol_offsets) - 1):
        symbol_length = 0.0
        for stroke in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            source = points[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
            lengths = arc_lengths[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
            length = lengths[0] = 0.0
            for index in range(len(source) - 1):
                x, y = source[index + 1, 0] - source[index, 0], source[index + 1, 1] - source[index, 1]
                length += math.sqrt(x * x + y * y)
                lengths[index + 1] = length
            symbol_length += length
        symbol_spacing = max(spacing, symbol_length / point_limit)
        for stroke in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            # The excess over 0.5 keeps rounding errors from deciding the ties of ink on an integer grid.
            count = int(arc_lengths[stroke_offsets[stroke + 1] - 1] / symbol_spacing + 0.500001)
            sample_offsets[stroke + 1] = sample_offsets[stroke] + max(count, 1)


@compile_kernel()
def _interpolate_samples(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    arc_lengths: np.ndarray,
    sample_offsets: np.ndarray,
    samples: np.ndarray,
) -> None:
    for stroke in range(len(stroke_offsets) - 1):
        source = points[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
        lengths = arc_lengths[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
        target = samples[sample_offsets[stroke] : sample_offsets[stroke + 1]]
        last = len(source) - 1
        if lengths[last] == 0:
            target[0, 0], target[0, 1] = source[0, 0], source[0, 1]
            continue
        spacing = lengths[last] / len(target)
        end = 1
        for sample in range(len(target)):
            position = (sample + 0.5) * spacing
            while end < last and lengths[end] < position:
                end += 1
            fraction = (lengths[end] - position) / (lengths[end] - lengths[end - 1])
            target[sample, 0] = source[end, 0] + fraction * (source[end - 1, 0] - source[end, 0])
            target[sample, 1] = source[end, 1] + fraction * (source[end - 1, 1] - source[end, 1])
