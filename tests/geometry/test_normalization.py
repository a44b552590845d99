import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.normalization import MomentConstants, compute_moments, normalize_moments
from sketchrec.geometry.ragged import SymbolInk, compute_offsets


def build_ink(*symbols):
    strokes = [np.asarray(stroke, dtype=float) for symbol in symbols for stroke in symbol]
    return SymbolInk(
        np.concatenate([np.empty((0, 2)), *strokes]),
        compute_offsets([len(stroke) for stroke in strokes]),
        compute_offsets([len(symbol) for symbol in symbols]),
    )


def test_line_moments_do_not_depend_on_sampling():
    ink = build_ink([[(0, 0), (6, 12)]], [[(0, 0), (1, 2), (1, 2), (1.5, 3), (6, 12)]])
    centroids, second_moments = compute_moments(ink, MomentConstants())
    np.testing.assert_allclose(centroids, [(3, 6)] * 2)
    np.testing.assert_allclose(second_moments, [(3, 6, 12)] * 2)


def test_symbols_without_length_use_stroke_positions():
    ink, centroids, scales = normalize_moments(
        build_ink([[(5, 7), (5, 7)]], [[(0, 0)], [(4, 0)]]), MomentConstants()
    )
    np.testing.assert_array_equal(ink.points, [(0, 0), (0, 0), (-1, 0), (1, 0)])
    np.testing.assert_array_equal(centroids, [(5, 7), (2, 0)])
    np.testing.assert_array_equal(scales, [0, 2])


def test_empty_ink_gives_empty_arrays():
    ink, centroids, scales = normalize_moments(build_ink(), MomentConstants())
    assert (ink.points.shape, centroids.shape, scales.shape) == ((0, 2), (0, 2), (0,))


@given(seed=st.integers(0, 1000), factor=st.floats(1e-3, 1e3), shift=st.floats(-1e5, 1e5))
def test_normalization_removes_translation_and_scale(seed, factor, shift):
    strokes = np.random.default_rng(seed).normal(size=(2, 5, 2))
    source = build_ink(strokes, strokes * factor + shift)
    ink, centroids, scales = normalize_moments(source, MomentConstants(), radius=3.0)
    np.testing.assert_allclose(ink.points[:10], ink.points[10:], atol=1e-6)
    np.testing.assert_allclose(ink.points[:10] * scales[0] + centroids[0], source.points[:10], atol=1e-12)
    np.testing.assert_allclose(compute_moments(ink, MomentConstants())[1][:, [0, 2]].sum(axis=1), 9.0)


def test_far_dot_is_within_a_bounded_radius():
    ink, _, _ = normalize_moments(build_ink([[(0, 0), (1, 0)], [(1e12, 0)]]), MomentConstants())
    np.testing.assert_allclose(ink.points[:, 0], [-0.1, -0.1, 10])
