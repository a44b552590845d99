import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.distortion import distort_ink, reorder_strokes
from sketchrec.geometry.pose import PoseConstants, resample_symbols
from tests.geometry.random_ink import build_ink, sample_strokes

seeds = st.integers(0, 10**6)


def list_strokes(ink, symbol):
    selected = ink.select_symbols([symbol])
    return [stroke.tolist() for stroke in np.split(selected.points, selected.stroke_offsets[1:-1])]


@given(seeds)
def test_displacement_is_proportional_to_a_small_strength(seed):
    ink = resample_symbols(build_ink(sample_strokes(seed), [[(0, 0)]]), PoseConstants())
    zero, single, double = (
        distort_ink(ink, strength, np.random.default_rng(seed)).points - ink.points
        for strength in (0, 1e-4, 2e-4)
    )
    assert not zero.any()
    assert 1e-6 < np.abs(single).max() < 1e-3
    np.testing.assert_allclose(double, 2 * single, atol=1e-7)


@given(seeds)
def test_reordering_keeps_each_stroke_in_its_symbol(seed):
    ink = build_ink(*(sample_strokes(seed + index) for index in range(3)))
    generator = np.random.default_rng(seed)
    unchanged, shuffled, backwards = (
        reorder_strokes(ink, *probabilities, generator) for probabilities in ((0, 0), (1, 0), (0, 1))
    )
    for symbol in range(3):
        expected = list_strokes(ink, symbol)
        assert list_strokes(unchanged, symbol) == expected
        assert sorted(list_strokes(shuffled, symbol)) == sorted(expected)
        assert list_strokes(backwards, symbol) == [stroke[::-1] for stroke in expected]


def test_shuffling_changes_the_stroke_order():
    ink = build_ink([[(index, 0)] for index in range(20)])
    assert list_strokes(reorder_strokes(ink, 1, 0, np.random.default_rng(0)), 0) != list_strokes(ink, 0)
