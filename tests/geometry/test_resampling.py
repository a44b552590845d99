import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from sketchrec.geometry.resampling import normalize_diameter, resample_strokes
from tests.features import bullseye_reference as reference
from tests.geometry.random_ink import build_ink, sample_strokes


@given(st.integers(0, 10**6))
def test_normalized_ink_has_the_diameter_and_follows_the_transform(seed):
    ink = build_ink(sample_strokes(seed))
    normalized, transforms = normalize_diameter(ink, 75)
    assert pdist(normalized.points).max() == pytest.approx(75)
    np.testing.assert_allclose(
        normalized.points, (ink.points - transforms[0, :2]) * transforms[0, 2], atol=1e-9
    )


@given(st.integers(0, 10**6), st.floats(0.3, 30))
def test_samples_equal_the_reference(seed, spacing):
    strokes = sample_strokes(seed)
    expected = build_ink(reference.resample_strokes(strokes, spacing))
    for actual_array, expected_array in zip(
        resample_strokes(build_ink(strokes), spacing), expected, strict=True
    ):
        np.testing.assert_allclose(actual_array, expected_array, atol=1e-9)


def test_samples_are_arc_midpoints_despite_repeated_points():
    ink = resample_strokes(build_ink([[(0, 0), (0, 0), (2, 0), (2, 0), (2, 1)], [(7, 7), (7, 7)]]), 1)
    assert ink.points.tolist() == [[0.5, 0], [1.5, 0], [2, 0.5], [7, 7]]


def test_outlier_widens_the_spacing_of_its_own_symbol_only():
    ink = resample_strokes(build_ink([[(0, 0), (1e12, 0)]], [[(0, 0), (10, 0)]]), 1, point_limit=100)
    assert ink.stroke_offsets.tolist() == [0, 100, 110]
