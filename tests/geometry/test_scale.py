import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.scale import UnitConstants, estimate_unit, normalize_points
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes

STROKES = [[[0, row], [3, row + 4]] for row in range(10)]


def test_unit_of_equal_strokes_is_their_diagonal_and_ignores_dots():
    assert estimate_unit(Sketch.from_strokes(STROKES), UnitConstants()) == pytest.approx(5)
    assert estimate_unit(Sketch.from_strokes([*STROKES, *[[[1, 1]]] * 50]), UnitConstants()) == pytest.approx(
        5
    )


def test_outlier_point_does_not_change_the_unit():
    assert estimate_unit(
        Sketch.from_strokes([*STROKES, [[0, 0], [1e12, 0]]]), UnitConstants()
    ) == pytest.approx(5)


@pytest.mark.parametrize(("strokes", "expected"), [([], 1), ([[[2, 2]]], 1), ([[[0, 0]], [[6, 8]]], 10)])
def test_unit_of_sketches_without_lines(strokes, expected):
    assert estimate_unit(Sketch.from_strokes(strokes), UnitConstants()) == expected


@given(st.integers(0, 1000), st.sampled_from([0.01, 100]))
def test_normalized_integer_points_are_identical_in_other_units(seed, factor):
    strokes = [stroke.round() for stroke in sample_strokes(seed)]
    original = normalize_points(Sketch.from_strokes(strokes), UnitConstants())
    changed = normalize_points(
        Sketch.from_strokes([factor * stroke + [12.3, -7] for stroke in strokes]), UnitConstants()
    )
    np.testing.assert_array_equal(changed.points, original.points)
    np.testing.assert_allclose(
        original.origin + original.unit * original.points, np.vstack(strokes), atol=0.01
    )
