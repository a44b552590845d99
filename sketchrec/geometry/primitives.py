"""Segmentation of strokes into lines, arcs and ellipses."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.geometry.primitive_fitting import (
    PrimitiveConstants,
    Thresholds,
    compute_arc_error,
    fit_axes,
    fit_ellipse,
    is_closed,
    is_line,
    is_smooth_curve,
)
from sketchrec.geometry.ragged import SymbolInk, compute_offsets, expand_ranges
from sketchrec.utils.compilation import compile_kernel

KIND_NAMES = ("line", "arc", "ellipse")
LINE, ARC, ELLIPSE = range(3)
OUTLINE_POINT_COUNT = 17
# Ink on an integer grid has equal angles and distances. The distance from 0 decides such ties, because it
# does not depend on the stroke's direction or rotation.
TIE_BREAK_WEIGHT = 1e-8


class SymbolPrimitives(NamedTuple):
    """The primitives of many symbols. Symbol `i` has the primitives `offsets[i]` to `offsets[i + 1]`.

    `kinds` holds int8 indices into `KIND_NAMES`. `outlines` is a complex array (x + iy) of shape
    (primitive_count, OUTLINE_POINT_COUNT): evenly spaced points of the ink of a line or arc, or a closed
    polygon on a fitted ellipse.
    """

    kinds: np.ndarray
    outlines: np.ndarray
    offsets: np.ndarray

    @property
    def symbol_count(self) -> int:
        return len(self.offsets) - 1

    def get_symbol_indices(self) -> np.ndarray:
        return np.repeat(np.arange(self.symbol_count), np.diff(self.offsets))

    def compute_lengths(self) -> np.ndarray:
        return np.abs(np.diff(self.outlines, axis=1)).sum(axis=1)

    def select_symbols(self, indices: np.ndarray) -> SymbolPrimitives:
        counts = np.diff(self.offsets)[indices]
        rows = expand_ranges(self.offsets[indices], counts)
        return SymbolPrimitives(self.kinds[rows], self.outlines[rows], compute_offsets(counts))

    def append_reflections(self) -> SymbolPrimitives:
        """Return the symbols, followed by their reflections in the x axis."""
        return concatenate_primitives([self, self._replace(outlines=self.outlines.conj())])

    def select_longest(self, max_count: int) -> SymbolPrimitives:
        """Keep each symbol's `max_count` longest primitives; among equal ones, the farthest from 0."""
        symbols = self.get_symbol_indices()
        order = np.lexsort((-np.abs(self.outlines.mean(axis=1)), -self.compute_lengths().round(6), symbols))
        rows = np.sort(order[np.arange(len(order)) - self.offsets[symbols] < max_count])
        counts = np.minimum(np.diff(self.offsets), max_count)
        return SymbolPrimitives(self.kinds[rows], self.outlines[rows], compute_offsets(counts))


def concatenate_primitives(parts: list[SymbolPrimitives]) -> SymbolPrimitives:
    return SymbolPrimitives(
        np.concatenate([part.kinds for part in parts]),
        np.concatenate([part.outlines for part in parts]),
        compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
    )


def interpolate_points(points: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Interpolate a one-dimensional array linearly at fractional indices."""
    lower = positions.astype(np.int64)
    starts = points[lower]
    return starts + (positions - lower) * (points.take(lower + 1, mode="clip") - starts)


def find_primitives(ink: SymbolInk, thresholds: Thresholds) -> SymbolPrimitives:
    """Segment ink that is centered at 0 and resampled at `thresholds.spacing`. A dot becomes a line."""
    point_count, min_angle = len(ink.points), math.radians(thresholds.corner_angle)
    directions, corner_angles = np.zeros(point_count), np.zeros(point_count)
    _find_corners(ink.points, ink.stroke_offsets, min_angle, thresholds.constants, directions, corner_angles)
    # A primitive is recorded at the index of its first point.
    kinds, lasts = np.full(point_count, -1, np.int8), np.zeros(point_count, np.int64)
    ellipses = np.empty((point_count, 3, 2))
    _split_strokes(
        ink.points, ink.stroke_offsets, directions, corner_angles, thresholds, kinds, lasts, ellipses
    )
    firsts = np.flatnonzero(kinds >= 0)
    kinds, fractions = kinds[firsts], np.linspace(0, 1, OUTLINE_POINT_COUNT)
    points = ink.points.view(np.complex128).ravel()
    steps = fractions * (lasts[firsts] - firsts)[:, None]
    outlines = interpolate_points(points, firsts[:, None] + steps)
    center, major, minor = ellipses[firsts[kinds == ELLIPSE]].view(np.complex128).transpose(1, 0, 2)
    # The outline starts at the end of the major axis that is farther from 0, whatever the stroke's direction.
    major = np.where((major * center.conj()).real < 0, -major, major)
    angles = 2 * np.pi * fractions
    outlines[kinds == ELLIPSE] = center + major * np.cos(angles) + minor * np.sin(angles)
    return SymbolPrimitives(kinds, outlines, np.searchsorted(firsts, ink.stroke_offsets[ink.symbol_offsets]))


@compile_kernel()
def _compute_turning(points: np.ndarray, before: int, index: int, after: int) -> float:
    """Return the signed angle between the chords from `before` to `index` and from `index` to `after`."""
    in_x, in_y = points[index, 0] - points[before, 0], points[index, 1] - points[before, 1]
    out_x, out_y = points[after, 0] - points[index, 0], points[after, 1] - points[index, 1]
    # The offset gives the angle 0, not rounding noise, where retraced ink makes a chord vanish.
    return math.atan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y + 1e-4)


@compile_kernel()
def _find_corners(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    min_angle: float,
    constants: PrimitiveConstants,
    directions: np.ndarray,
    corner_angles: np.ndarray,
) -> None:
    """Write each point's smoothed direction, and its turning angle if it is sharp enough for a corner."""
    window = constants.corner_window
    for stroke in range(len(stroke_offsets) - 1):
        first, last = stroke_offsets[stroke], stroke_offsets[stroke + 1] - 1
        direction = 0.0
        for index in range(first + 1, last):
            before, after = max(index - window, first), min(index + window, last)
            turning = _compute_turning(points, before, index, after)
            curvature = 2 * turning / (after - before)
            directions[index] = direction + curvature / 2
            direction += curvature
            if abs(turning) >= min_angle:
                before, after = max(before - window, first), min(after + window, last)
                wide_turning = _compute_turning(points, before, index, after)
                if abs(turning) >= constants.min_corner_sharpness * abs(wide_turning):
                    radius = math.hypot(points[index, 0], points[index, 1])
                    corner_angles[index] = abs(turning) + TIE_BREAK_WEIGHT * radius
        directions[last] = direction


@compile_kernel()
def _find_strongest_corner(corner_angles: np.ndarray, first: int, last: int, window: int) -> int:
    """Return the corner with the largest angle that is not within the window of either end, or -1."""
    corner, max_angle = -1, 0.0
    for index in range(first + window, last - window + 1):
        if corner_angles[index] > max_angle:
            corner, max_angle = index, corner_angles[index]
    return corner


@compile_kernel()
def _is_polygon(corner_angles: np.ndarray, first: int, last: int, constants: PrimitiveConstants) -> bool:
    """Test for more separate corners than an elongated or overtraced ellipse has."""
    window = constants.corner_window
    corner_count, previous = 0, first - 2 * window
    for index in range(first + 1, last):
        if corner_angles[index] > 0:
            corner_count += index - previous > 2 * window
            previous = index
    return corner_count > constants.max_ellipse_corner_count


@compile_kernel()
def _find_farthest_point(points: np.ndarray, first: int, last: int) -> int:
    """Return the inner point with the largest sum of distances to both ends."""
    farthest, max_distance = first + 1, 0.0
    for index in range(first + 1, last):
        x, y = points[index, 0], points[index, 1]
        distance = math.hypot(x - points[first, 0], y - points[first, 1])
        distance += math.hypot(x - points[last, 0], y - points[last, 1])
        distance += TIE_BREAK_WEIGHT * math.hypot(x, y)
        if distance > max_distance:
            farthest, max_distance = index, distance
    return farthest


@compile_kernel()
def _split_strokes(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    directions: np.ndarray,
    corner_angles: np.ndarray,
    thresholds: Thresholds,
    kinds: np.ndarray,
    lasts: np.ndarray,
    ellipses: np.ndarray,
) -> None:
    """Split each stroke until every sub-stroke passes a test. `lasts` links the sub-strokes in a list."""
    constants = thresholds.constants
    noise = constants.noise_fraction * thresholds.spacing
    for stroke in range(len(stroke_offsets) - 1):
        first, stroke_last = stroke_offsets[stroke], stroke_offsets[stroke + 1] - 1
        lasts[first] = stroke_last
        while True:
            last, length = lasts[first], 0.0
            for index in range(first, last):
                dx, dy = points[index + 1, 0] - points[index, 0], points[index + 1, 1] - points[index, 1]
                length += math.sqrt(dx * dx + dy * dy)
            corner = _find_strongest_corner(corner_angles, first, last, constants.corner_window)
            if is_line(points, first, last, length, thresholds):
                kinds[first] = LINE
            elif is_smooth_curve(directions, first, last, thresholds):
                if is_closed(
                    points, first, last, length, abs(directions[last] - directions[first]), constants
                ):
                    x, y, cosine, sine, major, minor, error = fit_ellipse(points, first, last)
                    max_error = thresholds.max_ellipse_error + noise / major
                    if error <= max_error and not _is_polygon(corner_angles, first, last, constants):
                        kinds[first] = ELLIPSE
                        ellipses[first, 0, 0], ellipses[first, 0, 1] = x, y
                        ellipses[first, 1, 0], ellipses[first, 1, 1] = major * cosine, major * sine
                        ellipses[first, 2, 0], ellipses[first, 2, 1] = -minor * sine, minor * cosine
                elif corner < 0:
                    max_error = thresholds.max_arc_error * length + noise
                    # A rounded obtuse corner is nearly circular, but two lines fit it better.
                    vertex = _find_farthest_point(points, first, last)
                    line_error = max(
                        fit_axes(points, first, vertex).error, fit_axes(points, vertex, last).error
                    )
                    max_error = min(max_error, constants.arc_preference * line_error)
                    if compute_arc_error(points, first, last) <= max_error:
                        kinds[first] = ARC
            if kinds[first] < 0:
                split = corner if corner >= 0 else _find_farthest_point(points, first, last)
                lasts[first], lasts[split] = split, last
            elif last == stroke_last:
                break
            else:
                first = last
