import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import eval_jacobi

from sketchrec.classifiers.zernike_features import ZernikeFeatures
from sketchrec.columns import decode_matrix
from sketchrec.features.zernike_moments import compute_magnitudes, list_moments
from sketchrec.recognizer import Recognizer
from sketchrec.step import Batch
from tests.classifiers.structural.shapes import (
    DEGENERATE_SHAPES,
    SHAPES,
    build_arc,
    build_polyline,
    build_sketch,
    distort_strokes,
    generate_shape_sketches,
)


def compute_features(*shapes, **parameters):
    table = ZernikeFeatures(**parameters).transform(Batch(list(map(build_sketch, shapes))))
    return decode_matrix(table["features"])


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([2, 7, 14, 64]))
def test_magnitudes_equal_those_from_jacobi_polynomials(seed, count, order):
    radii, turns = np.random.default_rng(seed).random((2, count))
    points = radii * np.exp(2j * np.pi * turns)
    n, m = list_moments(order).T[:, :, None]
    polynomials = points.conj() ** m * eval_jacobi((n - m) // 2, 0, m, 2 * radii**2 - 1)
    actual = compute_magnitudes(np.column_stack([points.real, points.imag]), np.array([0, count]), order)
    np.testing.assert_allclose(actual[0], np.abs(((n + 1) / np.pi * polynomials).mean(axis=1)), atol=1e-9)


def test_circle_has_only_radial_moments():
    n, m = list_moments(14).T
    actual = compute_features([build_arc(5 + 9j, 40, count=2000)])[0]
    np.testing.assert_allclose(actual, np.where(m == 0, (n + 1) / np.pi, 0), atol=1e-3)


def test_line_has_the_closed_form_moments():
    # The means over [-1, 1] of 2x² - 1, x², two odd polynomials, 6x⁴ - 6x² + 1, 4x⁴ - 3x² and x⁴.
    expected = np.array([3 / 3, 3 / 3, 0, 0, 5 / 5, 5 / 5, 5 / 5]) / np.pi
    actual = compute_features([build_polyline(0, 30 + 70j)], order=4, spacing=0.002)[0]
    np.testing.assert_allclose(actual, expected, atol=5e-3)


@given(st.sampled_from(list(SHAPES)), st.floats(-4, 4), st.floats(0, 2 * np.pi), st.booleans())
def test_features_are_invariant_to_similarities_and_drawing_order(label, exponent, angle, is_reflected):
    strokes, factor = distort_strokes(SHAPES[label], 0), 10**exponent * np.exp(1j * angle)
    moved = [(stroke.conj() if is_reflected else stroke)[::-1] * factor + 50 for stroke in strokes[::-1]]
    np.testing.assert_allclose(*compute_features(strokes, moved), atol=1e-5)


def test_features_are_finite_and_independent_of_the_batch():
    shapes = [*DEGENERATE_SHAPES.values(), *SHAPES.values()]
    together = compute_features(*shapes)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(together, [compute_features(shape)[0] for shape in shapes])
    assert compute_features().shape == (0, 62)


@pytest.mark.parametrize("example_count", [1, 6])
def test_unseen_drawings_are_classified(example_count):
    recognizer = Recognizer("zernike", {"zernike": {"order": 8}})
    predictions = recognizer.fit(generate_shape_sketches(range(example_count))).predict(
        generate_shape_sketches([20, 21])
    )
    assert predictions["predicted_label"].to_pylist() == list(SHAPES) * 2
