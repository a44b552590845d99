import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.pose import PoseConstants, normalize_pose, resample_symbols
from tests.geometry.random_ink import build_ink, sample_strokes

seeds = st.integers(0, 10**6)


@given(seeds, st.floats(0, 1))
def test_pose_equals_the_numpy_reference(seed, exponent):
    points = np.random.default_rng(seed).uniform(0, [3, 1], (40, 2))
    covariance = np.cov(points.T, bias=True) / points.var(axis=0).mean()
    scales = (covariance.diagonal() + PoseConstants().variance_floor) ** (exponent / 2) * np.sqrt(
        points.var(axis=0).mean()
    )
    ink, elongations = normalize_pose(build_ink([points]), exponent, False, PoseConstants())
    np.testing.assert_allclose(ink.points, (points - points.mean(axis=0)) / scales, atol=1e-9)
    np.testing.assert_allclose(elongations[0], [covariance[0, 0] - 1, covariance[0, 1]], atol=1e-6)


@given(seeds, st.booleans(), st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_dihedral_pose_is_invariant_to_quarter_turns_and_reflections(seed, is_transposed, x_sign, y_sign):
    strokes = sample_strokes(seed)
    moved = [(stroke[:, ::-1] if is_transposed else stroke) * [x_sign, y_sign] for stroke in strokes]
    ink, elongations = normalize_pose(
        resample_symbols(build_ink(strokes, moved), PoseConstants()), 0.7, True, PoseConstants()
    )
    np.testing.assert_allclose(*np.split(ink.points, 2), atol=1e-9)
    np.testing.assert_allclose(*elongations, atol=1e-6)


@pytest.mark.parametrize("is_dihedral", [False, True])
def test_dot_stays_at_the_origin(is_dihedral):
    ink, elongations = normalize_pose(
        resample_symbols(build_ink([[(7, 9)]]), PoseConstants()), 0.7, is_dihedral, PoseConstants()
    )
    assert ink.points.tolist() == elongations.tolist() == [[0, 0]]


@given(seeds, st.booleans())
def test_dot_is_moved_last_and_hardly_moves_the_other_ink(seed, is_first):
    strokes = np.random.default_rng(seed).uniform(0, [3, 1], (2, 40, 2))
    dotted = [*strokes]
    dotted.insert(0 if is_first else 1, [(4, 2)])
    expected, actual = (
        normalize_pose(build_ink(symbol), 0.7, False, PoseConstants())[0] for symbol in (strokes, dotted)
    )
    assert actual.stroke_offsets.tolist() == [0, 40, 80, 81]
    np.testing.assert_allclose(actual.points[:80], expected.points, atol=0.01)


def test_scribble_is_resampled_to_a_bounded_point_count():
    scribble = np.random.default_rng(0).random((20_000, 2))
    assert len(resample_symbols(build_ink([scribble]), PoseConstants()).points) == PoseConstants().point_limit
