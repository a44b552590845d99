"""Moment normalization of ink, with the moments integrated over arc length."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.geometry.ragged import SymbolInk
from sketchrec.utils.compilation import compile_kernel


class MomentConstants(NamedTuple):
    min_stroke_fraction: float = 0.01


def compute_moments(ink: SymbolInk, constants: MomentConstants) -> tuple[np.ndarray, np.ndarray]:
    """Return each symbol's centroid (x, y) and central second moments (xx, xy, yy).

    The moments are exact integrals over the polylines, so they do not depend on the sampling rate. Each
    stroke weighs at least `min_stroke_fraction` of the symbol's length, so that a far dot is within a bounded
    number of radii. A symbol of dots only has the moments of their positions.
    """
    centroids = np.zeros((ink.symbol_count, 2))
    second_moments = np.zeros((ink.symbol_count, 3))
    stroke_lengths = np.zeros(len(ink.stroke_offsets) - 1)
    _integrate_moments(*ink, constants.min_stroke_fraction, stroke_lengths, centroids, second_moments)
    return centroids, second_moments


def normalize_moments(
    ink: SymbolInk, constants: MomentConstants, radius: float = 1.0
) -> tuple[SymbolInk, np.ndarray, np.ndarray]:
    """Move each symbol's centroid to the origin and scale its root mean square radius to `radius`.

    Both axes have the same scale, so the result commutes with rotation.

    Returns:
        The normalized ink, the centroids, and the scales in source units per normalized unit:
        `source = normalized * scale + centroid`. A symbol without extent has the scale 0.
    """
    centroids, second_moments = compute_moments(ink, constants)
    scales = np.sqrt(second_moments[:, 0] + second_moments[:, 2]) / radius
    factors = np.divide(1.0, scales, out=np.zeros_like(scales), where=scales > 0)
    point_counts = np.diff(ink.stroke_offsets[ink.symbol_offsets])
    points = ink.points - np.repeat(centroids, point_counts, axis=0)
    points *= np.repeat(factors, point_counts)[:, None]
    return ink._replace(points=points), centroids, scales


@compile_kernel()
def _integrate_moments(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    min_stroke_fraction: float,
    stroke_lengths: np.ndarray,
    centroids: np.ndarray,
    second_moments: np.ndarray,
) -> None:
    for symbol in range(len(centroids)):
        first_stroke, stop_stroke = symbol_offsets[symbol], symbol_offsets[symbol + 1]
        if first_stroke == stop_stroke:
            continue
        # Coordinates relative to the first point avoid cancellation far from the origin.
        origin_x, origin_y = points[stroke_offsets[first_stroke], 0], points[stroke_offsets[first_stroke], 1]
        total = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
        for stroke in range(first_stroke, stop_stroke):
            for point in range(stroke_offsets[stroke], stroke_offsets[stroke + 1] - 1):
                dx, dy = points[point + 1, 0] - points[point, 0], points[point + 1, 1] - points[point, 1]
                x, y = points[point, 0] - origin_x + dx / 2, points[point, 1] - origin_y + dy / 2
                length = math.sqrt(dx * dx + dy * dy)
                stroke_lengths[stroke] += length
                total += length
                sum_x += length * x
                sum_y += length * y
                sum_xx += length * (x * x + dx * dx / 12)
                sum_xy += length * (x * y + dx * dy / 12)
                sum_yy += length * (y * y + dy * dy / 12)
        min_weight = min_stroke_fraction * total if total > 0 else 1.0
        for stroke in range(first_stroke, stop_stroke):
            first, last = stroke_offsets[stroke], stroke_offsets[stroke + 1] - 1
            x = (points[first, 0] - origin_x + (points[last, 0] - origin_x)) / 2
            y = (points[first, 1] - origin_y + (points[last, 1] - origin_y)) / 2
            weight = max(min_weight - stroke_lengths[stroke], 0.0)
            total += weight
            sum_x += weight * x
            sum_y += weight * y
            sum_xx += weight * x * x
            sum_xy += weight * x * y
            sum_yy += weight * y * y
        x, y = sum_x / total, sum_y / total
        centroids[symbol, 0], centroids[symbol, 1] = origin_x + x, origin_y + y
        second_moments[symbol, 0] = max(sum_xx / total - x * x, 0.0)
        second_moments[symbol, 1] = sum_xy / total - x * y
        second_moments[symbol, 2] = max(sum_yy / total - y * y, 0.0)
