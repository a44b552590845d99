import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.features.symbol_maps import CHANNEL_COUNTS, MapConstants, compute_map_features
from sketchrec.geometry.pose import PoseConstants, resample_symbols
from tests.geometry.random_ink import build_ink, sample_strokes

MAP_SHAPES = list(zip(CHANNEL_COUNTS, MapConstants().sizes, strict=True))


def split_features(ink):
    """Return the four maps, squared, and the scalars of a single symbol."""
    row = compute_map_features(ink, np.float32([[0.5, -0.25]]), MapConstants())[0]
    *maps, scalars = np.split(row, np.cumsum([count * size**2 for count, size in MAP_SHAPES]))
    return *(
        values.reshape(count, -1) ** 2 for values, (count, _) in zip(maps, MAP_SHAPES, strict=True)
    ), scalars


def test_maps_of_a_corner_and_a_dot_hold_the_known_totals():
    ink = build_ink([[(-1, -1), (1, -1), (1, 0)], [(-1, 0)]])
    orientations, directions, landmarks, pen_up_moves, scalars = split_features(ink)
    cell_sizes = [MapConstants().extent / size for _, size in MAP_SHAPES]
    np.testing.assert_allclose(orientations.sum(axis=1) * cell_sizes[0], [2, 0, 1, 0], atol=1e-5)
    np.testing.assert_allclose(directions.sum(axis=1) * cell_sizes[1], [2, 0, 1, 0, 0, 0, 0, 0], atol=1e-5)
    np.testing.assert_allclose(landmarks.sum(axis=1), [4, 1], atol=1e-5)
    np.testing.assert_allclose(pen_up_moves.sum(axis=1) * cell_sizes[3], [2, 0, 0, 0], atol=1e-5)
    np.testing.assert_allclose(scalars, [*[0] * 10, math.log(4), math.log(1.5), 0.5, -0.25], atol=1e-6)


@given(st.integers(0, 10**6))
def test_only_pen_up_moves_depend_on_stroke_order(seed):
    strokes = sample_strokes(seed)
    first, second = (
        split_features(resample_symbols(build_ink(order), PoseConstants()))
        for order in (strokes, strokes[::-1])
    )
    for index in (0, 1, 2, 4):
        np.testing.assert_allclose(first[index], second[index], atol=1e-4)


def test_stroke_count_omits_dots():
    line, dot = [(0, 0), (1, 1)], [(1, 0)]
    scalars = split_features(build_ink([dot, line, line, dot, line]))[-1]
    assert scalars[:10].tolist() == [1, 1, *[0] * 8]
