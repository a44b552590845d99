import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.features.bullseye_table import build_bullseye_table, decode_histograms
from sketchrec.features.bullseyes import (
    SYMBOL_BULLSEYE_LIMIT,
    BullseyeParameters,
    RingConstants,
    extract_bullseyes,
)
from sketchrec.features.match_vectors import (
    compute_distances,
    compute_match_vectors,
    compute_weighted_histograms,
    count_codewords,
)
from tests.features import bullseye_reference as reference
from tests.geometry.random_ink import build_ink, sample_strokes

SEEDS = st.integers(0, 10**6)


def extract_histograms(*symbols):
    bullseyes = extract_bullseyes(build_ink(*symbols), BullseyeParameters())
    return bullseyes.histograms, bullseyes.symbol_offsets


@pytest.fixture(scope="module")
def codewords():
    histograms, _ = extract_histograms(*map(sample_strokes, range(4)))
    return compute_weighted_histograms(histograms)[::5][:21]


def test_line_fills_only_the_bins_along_its_tangent():
    histograms, _ = extract_histograms([[(0, 0), (30, 40)]])
    assert len(histograms.offsets) - 1 == 15
    center = compute_weighted_histograms(histograms)[7].reshape(3, 8, 4)
    # Each side has 10 points and the interest point, then 10, then 17, in rings of width 10, 10 and 20.
    expected = np.zeros((3, 8, 4))
    expected[:, [0, 4], 0] = np.array([[1.1], [1.0], [0.85]])
    np.testing.assert_allclose(center, expected / expected.sum(), rtol=1e-6)


def test_crossing_line_falls_in_the_perpendicular_orientation():
    histograms, _ = extract_histograms([[(0, 0), (75, 0)], [(52.5, -4), (52.5, 4)]])
    center = compute_weighted_histograms(histograms)[7].reshape(3, 8, 4)
    assert np.argwhere(center[:, :, 1:]).tolist() == [[1, 0, 1]]


def test_tangents_of_a_circle_are_perpendicular_to_its_radii():
    angles = np.linspace(0, 2 * np.pi, 500)
    ink = build_ink([np.column_stack([5 + 9 * np.cos(angles), 9 * np.sin(angles)])])
    row = build_bullseye_table(ink, BullseyeParameters()).to_pylist()[0]
    radial_angles = np.arctan2(row["center_y"], np.subtract(row["center_x"], 5))
    np.testing.assert_allclose(np.cos(radial_angles - row["tangent_angles"])[2:-2], 0, atol=1e-3)
    assert row["radius"] == pytest.approx(18 * 40 / 75, rel=1e-3)


@given(SEEDS)
def test_match_vectors_equal_the_reference(codewords, seed):
    symbols = [sample_strokes(seed), sample_strokes(seed + 1)]
    expected = [reference.compute_match_vector(strokes, codewords) for strokes in symbols]
    errors = np.abs(compute_match_vectors(*extract_histograms(*symbols), codewords) - expected)
    assert np.median(errors) < 1e-5
    assert errors.max() < 0.02


@given(SEEDS, st.floats(0, 7), st.sampled_from([1e-6, 1, 1e6]))
def test_match_vector_ignores_rotation_scale_and_stroke_order(codewords, seed, angle, scale):
    strokes = sample_strokes(seed)
    matrix = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = [(stroke + 300) @ matrix for stroke in reversed(strokes)]
    expected, actual = compute_match_vectors(*extract_histograms(strokes, moved), codewords)
    np.testing.assert_allclose(actual, expected, atol=0.02)


def test_distance_to_the_reversed_stroke_is_zero():
    # The stroke has 105 resampled points, so both directions have the same interest points.
    stroke = np.array([(0, 0), (45, 0), (45, 60)])
    histograms, _ = extract_histograms([stroke])
    reversed_histograms, _ = extract_histograms([stroke[::-1]])
    codewords = compute_weighted_histograms(reversed_histograms).reshape(-1, 3, 8, 4)
    for directed in (codewords, np.roll(codewords, 4, axis=2)):
        distances = compute_distances(histograms, directed.reshape(-1, 96))
        np.testing.assert_allclose(distances[:, ::-1].diagonal(), 0, atol=0.02)
        assert distances.max() > 0.5


def test_counts_follow_the_nearest_codeword(codewords):
    strokes = sample_strokes(9)
    nearest = reference.compute_distances(reference.compute_histograms(strokes), codewords).argmin(axis=1)
    actual = count_codewords(*extract_histograms(strokes), codewords)[0]
    np.testing.assert_array_equal(actual, np.bincount(nearest, minlength=len(codewords)))


def test_table_holds_the_histograms_in_any_slice():
    symbols = list(map(sample_strokes, range(3)))
    actual, actual_offsets = decode_histograms(
        build_bullseye_table(build_ink(*symbols), BullseyeParameters())[1:], RingConstants()
    )
    expected, expected_offsets = extract_histograms(*symbols[1:])
    for first, second in zip((*actual, actual_offsets), (*expected, expected_offsets), strict=True):
        np.testing.assert_array_equal(first, second)


def test_degenerate_symbols_have_finite_match_vectors(codewords):
    many_dots = [[(index, index % 7)] for index in range(3000)]
    histograms, offsets = extract_histograms([[(1, 1)]], [[(2, 2)] * 5], [[(0, 0), (1e12, 0)]], many_dots, [])
    vectors = compute_match_vectors(histograms, offsets, codewords)
    assert np.diff(offsets).max() <= SYMBOL_BULLSEYE_LIMIT
    assert ((vectors >= 0) & (vectors <= 2)).all()
    np.testing.assert_array_equal(vectors[0], vectors[1])
    np.testing.assert_array_equal(vectors[-1], 2)
