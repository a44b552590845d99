"""A fixed-length description of a whole symbol: orientation, direction, landmark and pen-up maps."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.features.orientation_maps import DIRECTION_COUNT, ORIENTATION_COUNT, add_point, add_stroke
from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.utils.compilation import compile_kernel

# The maps are those of orientations, directions, landmarks (endpoints, turns) and pen-up moves.
CHANNEL_COUNTS = (ORIENTATION_COUNT, DIRECTION_COUNT, 2, ORIENTATION_COUNT)


class MapConstants(NamedTuple):
    # The cells per side of each map.
    sizes: tuple[int, int, int, int] = (12, 7, 8, 5)
    # Lengths in the units of `normalize_pose`.
    extent: float = 4.4
    turn_chord_length: float = 0.25
    # The stroke count is encoded by one indicator for each number from 1 to this that it exceeds.
    stroke_count_limit: int = 10
    # Strokes of at most this many points are not counted, since a stray dot would pass for another stroke.
    uncounted_point_count: int = 1


def compute_map_features(ink: SymbolInk, elongations: np.ndarray, constants: MapConstants) -> np.ndarray:
    """Return one float32 row per symbol for the result of `normalize_pose`.

    A row holds the square roots of the maps, the stroke count indicators, log(1 + length),
    log(1 + total turning) and the elongations.
    """
    count = ink.symbol_count
    maps = [
        np.zeros((count, channel_count, size, size), np.float32)
        for channel_count, size in zip(CHANNEL_COUNTS, constants.sizes, strict=True)
    ]
    transforms = np.array([build_grid_transform(size / constants.extent, size) for size in constants.sizes])
    totals = np.zeros((count, 2), np.float32)
    orientations, directions, landmarks, pen_up_moves = maps
    _rasterize_symbols(
        *ink,
        constants.turn_chord_length,
        transforms,
        orientations,
        directions,
        landmarks,
        pen_up_moves,
        totals,
    )
    columns = [np.sqrt(values, out=values).reshape(count, math.prod(values.shape[1:])) for values in maps]
    is_counted = np.diff(ink.stroke_offsets) > constants.uncounted_point_count
    stroke_counts = np.diff(compute_offsets(is_counted)[ink.symbol_offsets])
    indicators = stroke_counts[:, None] > np.arange(1, constants.stroke_count_limit + 1)
    return np.hstack([*columns, indicators, np.log1p(totals), elongations])


def build_grid_transform(cells_per_unit: float, size: int) -> np.ndarray:
    """Return the transform that maps the origin to the center of a square grid of `size` cells per side."""
    return np.array([[cells_per_unit, 0, size / 2], [0, cells_per_unit, size / 2]])


@compile_kernel()
def _rasterize_symbols(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    turn_chord_length: float,
    transforms: np.ndarray,
    orientations: np.ndarray,
    directions: np.ndarray,
    landmarks: np.ndarray,
    pen_up_moves: np.ndarray,
    totals: np.ndarray,
) -> None:
    # numba compiles a callee once more for each distinct integer literal among its arguments.
    channel, turn_channel = int(np.int64(0)), int(np.int64(1))
    orientation_count, direction_count = orientations.shape[1], directions.shape[1]
    for symbol in range(len(totals)):
        for stroke in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            start, stop = stroke_offsets[stroke], stroke_offsets[stroke + 1]
            add_stroke(points, start, stop, transforms[0], orientations[symbol], channel, orientation_count)
            add_stroke(points, start, stop, transforms[1], directions[symbol], channel, direction_count)
            add_point(points, start, transforms[2], landmarks[symbol], channel, 1.0)
            add_point(points, stop - 1, transforms[2], landmarks[symbol], channel, 1.0)
            if stroke > symbol_offsets[symbol]:
                moves = pen_up_moves[symbol]
                add_stroke(points, start - 1, start + 1, transforms[3], moves, channel, orientation_count)
            vertex, previous_x, previous_y = start, 0.0, 0.0
            for index in range(start + 1, stop):
                dx, dy = points[index, 0] - points[vertex, 0], points[index, 1] - points[vertex, 1]
                if dx * dx + dy * dy > turn_chord_length**2:
                    length = math.sqrt(dx * dx + dy * dy)
                    totals[symbol, 0] += length
                    if vertex > start:
                        turn = max(1 - (dx * previous_x + dy * previous_y) / length, 0.0)
                        totals[symbol, 1] += turn / 2
                        add_point(points, vertex, transforms[2], landmarks[symbol], turn_channel, turn)
                    vertex, previous_x, previous_y = index, dx / length, dy / length
