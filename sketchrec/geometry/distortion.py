"""Distortions of normalized ink, for data augmentation."""

import numpy as np

from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.utils.compilation import compile_kernel

# Standard deviations at strength 1, for ink that is centered and has a root mean square radius of 1.
ROTATION_DEVIATION = 0.1
LINEAR_DEVIATION = 0.1
# Coefficients of x², xy and y², which bend the outline, and of x and y, which move the interior.
ELASTIC_DEVIATIONS = np.array([0.05, 0.1, 0.05, 0.2, 0.2])
# Coefficients of x and y relative to the stroke's centroid, and the stroke's translation.
STROKE_DEVIATIONS = np.array([0.06, 0.06, 0.04])


def distort_ink(ink: SymbolInk, strength: float, generator: np.random.Generator) -> SymbolInk:
    """Apply an affine map to each stroke, then a smooth displacement and a linear map to each symbol.

    `strength` multiplies all standard deviations.
    """
    count = ink.symbol_count
    linear_maps = np.eye(2) + strength * LINEAR_DEVIATION * generator.standard_normal((count, 2, 2))
    angles = strength * ROTATION_DEVIATION * generator.standard_normal(count)
    rotations = np.column_stack([np.cos(angles), -np.sin(angles), np.sin(angles), np.cos(angles)])
    elastic = strength * ELASTIC_DEVIATIONS * generator.standard_normal((count, 2, 5))
    stroke_maps = strength * STROKE_DEVIATIONS * generator.standard_normal((ink.symbol_offsets[-1], 2, 3))
    points = np.empty_like(ink.points)
    _distort_points(*ink, stroke_maps, elastic, rotations.reshape(count, 2, 2) @ linear_maps, points)
    return ink._replace(points=points)


def transform_ink(ink: SymbolInk, matrix: np.ndarray) -> SymbolInk:
    """Apply a 2 x 2 matrix to every point. Unlike a BLAS product, the rounding is the same for every row."""
    x, y = ink.points.T
    return ink._replace(points=np.column_stack([row[0] * x + row[1] * y for row in matrix]))


def reorder_strokes(
    ink: SymbolInk, shuffle_probability: float, reversal_probability: float, generator: np.random.Generator
) -> SymbolInk:
    """Shuffle a symbol's strokes with `shuffle_probability`; reverse each with `reversal_probability`."""
    symbols = np.repeat(np.arange(ink.symbol_count), np.diff(ink.symbol_offsets))
    is_shuffled = generator.random(ink.symbol_count) < shuffle_probability
    order = np.lexsort([is_shuffled[symbols] * generator.random(len(symbols)), symbols])
    is_reversed = generator.random(len(symbols)) < reversal_probability
    point_counts = np.diff(ink.stroke_offsets)[order]
    offsets = compute_offsets(point_counts)
    steps = np.where(is_reversed, -1, 1)
    starts = ink.stroke_offsets[order] + is_reversed * (point_counts - 1) - steps * offsets[:-1]
    indices = np.repeat(starts, point_counts) + np.repeat(steps, point_counts) * np.arange(offsets[-1])
    return SymbolInk(ink.points.take(indices, axis=0), offsets, ink.symbol_offsets)


@compile_kernel()
def _distort_points(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    stroke_maps: np.ndarray,
    elastic: np.ndarray,
    linear_maps: np.ndarray,
    distorted: np.ndarray,
) -> None:
    for symbol in range(len(symbol_offsets) - 1):
        field, linear = elastic[symbol], linear_maps[symbol]
        for stroke in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            source = points[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
            target = distorted[stroke_offsets[stroke] : stroke_offsets[stroke + 1]]
            affine = stroke_maps[stroke]
            sum_x = sum_y = 0.0
            for index in range(len(source)):
                sum_x += source[index, 0]
                sum_y += source[index, 1]
            center_x, center_y = sum_x / len(source), sum_y / len(source)
            for index in range(len(source)):
                u, v = source[index, 0] - center_x, source[index, 1] - center_y
                x = source[index, 0] + affine[0, 0] * u + affine[0, 1] * v + affine[0, 2]
                y = source[index, 1] + affine[1, 0] * u + affine[1, 1] * v + affine[1, 2]
                # The damping bounds the quadratic terms and confines the linear terms to the interior.
                damping = 1 / (1 + 0.25 * (x * x + y * y))
                xx, xy, yy = x * x * damping, x * y * damping, y * y * damping
                u, v = x * damping**3, y * damping**3
                x += (
                    field[0, 0] * xx + field[0, 1] * xy + field[0, 2] * yy + field[0, 3] * u + field[0, 4] * v
                )
                y += (
                    field[1, 0] * xx + field[1, 1] * xy + field[1, 2] * yy + field[1, 3] * u + field[1, 4] * v
                )
                target[index, 0] = linear[0, 0] * x + linear[0, 1] * y
                target[index, 1] = linear[1, 0] * x + linear[1, 1] * y
