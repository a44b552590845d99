"""A symbol as a sequence of equal steps along the pen's path, each with the ink that surrounds it."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.features.orientation_maps import ORIENTATION_COUNT, add_stroke
from sketchrec.features.symbol_maps import build_grid_transform
from sketchrec.geometry.ragged import SymbolInk
from sketchrec.utils.compilation import compile_kernel

MOTION_FEATURE_COUNT = 12
# The patch is a square of cells of an orientation map, centered on the step.
PATCH_SIZE = 5
FEATURE_COUNT = MOTION_FEATURE_COUNT + PATCH_SIZE**2 * ORIENTATION_COUNT


class TrajectoryConstants(NamedTuple):
    step_count: int = 40
    # A pen-up move counts as this fraction of its length plus a constant, in the units of `normalize_pose`.
    pen_up_fraction: float = 0.4
    pen_up_length: float = 0.2
    typical_path_length: float = 14.0
    cells_per_unit: float = 4.0
    # A patch that would cross the border of the map is moved inside.
    map_size: int = 28


def compute_trajectory_features(
    ink: SymbolInk, elongations: np.ndarray, constants: TrajectoryConstants
) -> np.ndarray:
    """Return a float32 array of shape (symbol_count, step_count, FEATURE_COUNT).

    The arguments are the result of `normalize_pose`. The features of a step are: 0-1 its midpoint; 2-3 its
    direction; 4-5 the cosine and sine of twice its angle, times its pen-down fraction; 6 its pen-up
    fraction; 7 the number of pen lifts; 8 its chord relative to its arc; 9 the logarithm of the path length;
    10-11 the elongations; then the square root of the patch, by row, column and orientation.
    """
    if constants.map_size <= PATCH_SIZE:
        raise ValueError(f"map_size is {constants.map_size}, expected more than {PATCH_SIZE}")
    vertices = np.empty((ink.symbol_count, constants.step_count + 1, 4))
    step_lengths = np.empty(ink.symbol_count)
    _divide_paths(*ink, constants, vertices, step_lengths)
    features = np.empty((ink.symbol_count, constants.step_count, FEATURE_COUNT), np.float32)
    _compute_motion_features(vertices, step_lengths, elongations, constants.typical_path_length, features)
    maps = np.zeros((ORIENTATION_COUNT, constants.map_size, constants.map_size), np.float32)
    cells = np.zeros(maps.size, np.float32)
    transform = build_grid_transform(constants.cells_per_unit, constants.map_size)
    _sample_patches(*ink, transform, maps, cells, features)
    return features


@compile_kernel()
def _divide_paths(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    constants: TrajectoryConstants,
    vertices: np.ndarray,
    step_lengths: np.ndarray,
) -> None:
    """Write the rows (x, y, cumulative pen-up length, cumulative pen lifts) at equal path lengths."""
    for symbol in range(len(vertices)):
        first_stroke = symbol_offsets[symbol]
        start, stop = stroke_offsets[first_stroke], stroke_offsets[symbol_offsets[symbol + 1]]
        rows, step_count = vertices[symbol], vertices.shape[1] - 1
        step_length = position = pen_up_length = 0.0
        row = lift_count = 0
        # The first pass measures the path, and the second divides it.
        for pass_index in range(2):
            step_length = (position + 1e-9) / step_count
            position, pen_up_length, lift_count = 0.0, 0.0, 0
            for index in range(start, stop - 1):
                dx, dy = points[index + 1, 0] - points[index, 0], points[index + 1, 1] - points[index, 1]
                length = math.sqrt(dx * dx + dy * dy)
                is_lift = index + 1 == stroke_offsets[first_stroke + lift_count + 1]
                if is_lift:
                    length = constants.pen_up_fraction * length + constants.pen_up_length
                while pass_index and row < step_count and row * step_length < position + length:
                    fraction = (row * step_length - position) / length
                    rows[row, 0], rows[row, 1] = (
                        points[index, 0] + fraction * dx,
                        points[index, 1] + fraction * dy,
                    )
                    rows[row, 2] = pen_up_length + is_lift * fraction * length
                    rows[row, 3] = lift_count + is_lift * fraction
                    row += 1
                position += length
                pen_up_length += is_lift * length
                lift_count += is_lift
        for index in range(row, len(rows)):
            rows[index, 0], rows[index, 1] = points[stop - 1, 0], points[stop - 1, 1]
            rows[index, 2], rows[index, 3] = pen_up_length, lift_count
        step_lengths[symbol] = step_length


@compile_kernel()
def _compute_motion_features(
    vertices: np.ndarray,
    step_lengths: np.ndarray,
    elongations: np.ndarray,
    typical_path_length: float,
    features: np.ndarray,
) -> None:
    for symbol in range(len(features)):
        rows, values, step_length = vertices[symbol], features[symbol], step_lengths[symbol]
        log_length = math.log(step_length * len(values) / typical_path_length + 0.1)
        for step in range(len(values)):
            dx, dy = rows[step + 1, 0] - rows[step, 0], rows[step + 1, 1] - rows[step, 1]
            chord = math.sqrt(dx * dx + dy * dy)
            cosine, sine = dx / (chord + 1e-6), dy / (chord + 1e-6)
            pen_up_fraction = (rows[step + 1, 2] - rows[step, 2]) / step_length
            # The factors give the features similar variances.
            values[step, 0], values[step, 1] = rows[step, 0] + dx / 2, rows[step, 1] + dy / 2
            values[step, 2], values[step, 3] = cosine, sine
            values[step, 4] = (cosine * cosine - sine * sine) * (1 - pen_up_fraction)
            values[step, 5] = 2 * cosine * sine * (1 - pen_up_fraction)
            values[step, 6] = 2 * pen_up_fraction
            values[step, 7] = 2 * min(rows[step + 1, 3] - rows[step, 3], 2.0)
            values[step, 8] = chord / step_length - 1
            values[step, 9] = 2 * log_length
            values[step, 10], values[step, 11] = elongations[symbol, 0], elongations[symbol, 1]


@compile_kernel()
def _sample_patches(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    transform: np.ndarray,
    maps: np.ndarray,
    cells: np.ndarray,
    features: np.ndarray,
) -> None:
    """Interpolate each step's patch from `cells`, the flat square root of `maps` with the channel last."""
    cells_per_unit, map_size = transform[0, 0], maps.shape[1]
    row_stride, last_corner = map_size * ORIENTATION_COUNT, map_size - PATCH_SIZE
    for symbol in range(len(features)):
        for stroke in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            start, stop = stroke_offsets[stroke], stroke_offsets[stroke + 1]
            add_stroke(points, start, stop, transform, maps, int(np.int64(0)), len(maps))
        for row in range(map_size):
            for column in range(map_size):
                for channel in range(ORIENTATION_COUNT):
                    cells[row * row_stride + column * ORIENTATION_COUNT + channel] = np.sqrt(
                        maps[channel, row, column]
                    )
                    maps[channel, row, column] = 0
        for step in range(features.shape[1]):
            values = features[symbol, step]
            x = min(max(values[0] * cells_per_unit + last_corner / 2, 0.0), last_corner - 1e-6)
            y = min(max(values[1] * cells_per_unit + last_corner / 2, 0.0), last_corner - 1e-6)
            u, v = np.float32(x - int(x)), np.float32(y - int(y))
            for row in range(PATCH_SIZE):
                upper = cells[(int(y) + row) * row_stride + int(x) * ORIENTATION_COUNT :]
                target = values[MOTION_FEATURE_COUNT + row * PATCH_SIZE * ORIENTATION_COUNT :]
                for index in range(PATCH_SIZE * ORIENTATION_COUNT):
                    left, right = upper[index], upper[index + ORIENTATION_COUNT]
                    left += v * (upper[index + row_stride] - left)
                    right += v * (upper[index + row_stride + ORIENTATION_COUNT] - right)
                    target[index] = left + u * (right - left)
