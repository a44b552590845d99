"""Normalization of a symbol's position, size, aspect ratio and, under dihedral symmetry, orientation."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.geometry.normalization import MomentConstants, normalize_moments
from sketchrec.geometry.ragged import SymbolInk, compute_offsets, expand_ranges
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.utils.compilation import compile_kernel


class PoseConstants(NamedTuple):
    moments: MomentConstants = MomentConstants()
    # In root mean square radii.
    point_spacing: float = 0.12
    point_limit: int = 512
    # Bounds normalized coordinates: a distant dot has no length, so it does not affect the moments.
    coordinate_limit: float = 5.0
    # Added to each axis's fraction of the variance, to bound the magnification across a straight line.
    variance_floor: float = 0.03
    # The weight of a stroke of one point in the pose, relative to a point of a longer stroke. It is small so
    # that a stray dot does not move, squeeze or reflect the other ink.
    dot_weight: float = 0.01
    # Strokes of at most this many points follow the others, so a stray dot does not interrupt the path.
    deferred_point_count: int = 1


def resample_symbols(ink: SymbolInk, constants: PoseConstants) -> SymbolInk:
    """Center each symbol, scale it to a root mean square radius of 1, and space its points evenly."""
    normalized, _, _ = normalize_moments(ink, constants.moments)
    np.clip(normalized.points, -constants.coordinate_limit, constants.coordinate_limit, out=normalized.points)
    return resample_strokes(normalized, constants.point_spacing, constants.point_limit)


def normalize_pose(
    ink: SymbolInk, aspect_exponent: float, is_dihedral: bool, constants: PoseConstants
) -> tuple[SymbolInk, np.ndarray]:
    """Center evenly spaced points and scale each axis towards unit variance.

    An `aspect_exponent` of 0 preserves the aspect ratio, and 1 gives both axes about the same variance. With
    `is_dihedral`, also select the quarter turn and reflection under which the x axis has the larger variance
    and both third moments are non-negative.

    Returns:
        The normalized ink, with each symbol's dots last, and per symbol its second moments (xx - yy) / 2 and
        xy before the scaling, divided by (xx + yy) / 2.
    """
    symbols = np.repeat(np.arange(ink.symbol_count), np.diff(ink.symbol_offsets))
    point_counts = np.diff(ink.stroke_offsets)
    order = np.lexsort([point_counts <= constants.deferred_point_count, symbols])
    point_counts = point_counts[order]
    source = ink.points.take(expand_ranges(ink.stroke_offsets[order], point_counts), axis=0)
    ink = SymbolInk(source, compute_offsets(point_counts), ink.symbol_offsets)
    points = np.empty_like(ink.points)
    elongations = np.zeros((ink.symbol_count, 2), np.float32)
    point_offsets = ink.stroke_offsets[ink.symbol_offsets]
    _normalize_poses(
        ink.points,
        np.repeat(np.where(point_counts == 1, constants.dot_weight, 1.0), point_counts),
        point_offsets,
        float(aspect_exponent),
        is_dihedral,
        constants.variance_floor,
        constants.coordinate_limit,
        points,
        elongations,
    )
    return ink._replace(points=points), elongations


@compile_kernel()
def _normalize_poses(
    points: np.ndarray,
    point_weights: np.ndarray,
    point_offsets: np.ndarray,
    aspect_exponent: float,
    is_dihedral: bool,
    variance_floor: float,
    coordinate_limit: float,
    normalized: np.ndarray,
    elongations: np.ndarray,
) -> None:
    for symbol in range(len(elongations)):
        source = points[point_offsets[symbol] : point_offsets[symbol + 1]]
        target = normalized[point_offsets[symbol] : point_offsets[symbol + 1]]
        weights = point_weights[point_offsets[symbol] : point_offsets[symbol + 1]]
        total = sum_x = sum_y = xx = xy = yy = xxx = yyy = 0.0
        for index in range(len(source)):
            total += weights[index]
            sum_x += weights[index] * source[index, 0]
            sum_y += weights[index] * source[index, 1]
        center_x, center_y = sum_x / total, sum_y / total
        for index in range(len(source)):
            x, y = source[index, 0] - center_x, source[index, 1] - center_y
            u, v = weights[index] * x, weights[index] * y
            xx, xy, yy, xxx, yyy = xx + u * x, xy + u * y, yy + v * y, xxx + u * x * x, yyy + v * y * y
        mean_square = (xx + yy) / 2 + 1e-12
        scale = math.sqrt(total / mean_square)
        scale_x = scale * (xx / mean_square + variance_floor) ** (-aspect_exponent / 2)
        scale_y = scale * (yy / mean_square + variance_floor) ** (-aspect_exponent / 2)
        if is_dihedral and xxx < 0:
            scale_x, xy = -scale_x, -xy
        if is_dihedral and yyy < 0:
            scale_y, xy = -scale_y, -xy
        x_axis = 1 if is_dihedral and yy > xx else 0
        elongations[symbol, 0] = (yy - xx if x_axis else xx - yy) / (2 * mean_square)
        elongations[symbol, 1] = xy / mean_square
        for index in range(len(source)):
            x, y = (source[index, 0] - center_x) * scale_x, (source[index, 1] - center_y) * scale_y
            target[index, x_axis] = min(max(x, -coordinate_limit), coordinate_limit)
            target[index, 1 - x_axis] = min(max(y, -coordinate_limit), coordinate_limit)
