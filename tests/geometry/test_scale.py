import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.scale import normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes

# Twenty strokes of diagonal 5 that touch each other.
STROKES = [np.add([[0, 0], [3, 4]], [3 * column, 4 * row]) for row in range(4) for column in range(5)]


def build_frame(strokes):
    return normalize_points(Sketch.from_strokes(strokes), UnitConstants())


@pytest.mark.parametrize(
    "other_ink",
    [
        [],
        [[[1, 1]]] * 50,
        [[[x, 1], [x + 0.05, 1.05]] for x in np.linspace(0, 12, 200)],
        [[[0, 0], [1e12, 0]]],
        [[[-40, y], [60, y]] for y in range(-10, 30, 2)],
    ],
    ids=["nothing", "dots", "specks", "outlier", "ruling"],
)
def test_unit_of_equal_strokes_is_their_diagonal(other_ink):
    assert build_frame([*STROKES, *other_ink]).units == pytest.approx([5])


@pytest.mark.parametrize(("strokes", "expected"), [([], 1), ([[[2, 2]]], 1), ([[[0, 0]], [[6, 8]]], 10)])
def test_unit_of_sketches_without_lines(strokes, expected):
    assert build_frame(strokes).units.tolist() == [expected]


def test_drawings_of_one_size_are_one_region():
    assert build_frame([*STROKES, *(1.2 * stroke + 40 for stroke in STROKES)]).regions.max() == 0


def test_drawings_of_different_sizes_get_their_own_units_and_do_not_overlap():
    frame = build_frame([*STROKES, *(3 * stroke + [30, 0] for stroke in STROKES)])
    assert frame.units[frame.regions] == pytest.approx([5] * 20 + [15] * 20)
    small, large = frame.points[:40], frame.points[40:]
    np.testing.assert_allclose(large - large[0], small - small[0], atol=1e-3)
    assert large[:, 0].min() > small[:, 0].max() + 10
    boxes = np.array([[0, 0, 3, 4], [30, 0, 39, 12.0]])
    np.testing.assert_allclose(np.diff(frame.normalize_boxes(boxes)[:, ::2]), 0.6, atol=1e-3)
    np.testing.assert_allclose(frame.restore_boxes(frame.normalize_boxes(boxes)), boxes, atol=1e-3)


@given(st.integers(0, 1000), st.sampled_from([0.01, 100]))
def test_normalized_integer_points_are_identical_in_other_units(seed, factor):
    strokes = [stroke.round() for stroke in sample_strokes(seed)]
    original = build_frame(strokes)
    changed = build_frame([factor * stroke + [12.3, -7] for stroke in strokes])
    np.testing.assert_array_equal(changed.points, original.points)
    np.testing.assert_allclose(
        original.origins + original.units * original.points, np.vstack(strokes), atol=0.01
    )
