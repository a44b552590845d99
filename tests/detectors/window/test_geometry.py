import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.detectors.window.box_model import BoxConstants, Views
from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.detectors.window.scanning import POINT_SPACING
from sketchrec.detectors.window.shapes import select_shapes
from sketchrec.detectors.window.suppression import suppress_overlaps
from sketchrec.geometry.boxes import compute_iou
from sketchrec.geometry.range_search import find_best_overlaps, find_overlaps
from tests.features.bullseye_reference import crop_strokes
from tests.geometry.random_ink import build_ink, sample_strokes

SEEDS = st.integers(0, 10**6)


def sample_boxes(seed, box_count):
    generator = np.random.default_rng(seed)
    corners = generator.uniform(-50, 30, (box_count, 2))
    return np.hstack([corners, corners + generator.uniform(5, 40, (box_count, 2))])


@given(SEEDS)
def test_overlaps_equal_those_of_all_pairs(seed):
    first, second = sample_boxes(seed, 6), sample_boxes(seed + 1, 40)
    expected, actual = compute_iou(first[:, None], second[None]), np.zeros((6, 40))
    rows, columns, overlaps = find_overlaps(first, second)
    np.add.at(actual, (rows, columns), overlaps)
    np.testing.assert_array_equal(actual, expected)
    best_rows, _ = find_best_overlaps(first, second)
    np.testing.assert_array_equal(best_rows, np.where(expected.any(axis=0), expected.argmax(axis=0), -1))


@given(SEEDS, st.floats(0, 0.7))
def test_suppression_equals_the_quadratic_search(seed, overlap_limit):
    boxes, groups = sample_boxes(seed, 80), np.arange(80) % 2
    conflicts = (compute_iou(boxes[:, None], boxes[None]) > overlap_limit) & (groups[:, None] == groups)
    expected = []
    for row in range(80):
        expected.append(next((kept for kept in sorted(set(expected)) if conflicts[kept, row]), row))
    assert suppress_overlaps(boxes, groups, overlap_limit).tolist() == expected


@given(SEEDS)
def test_cropped_ink_equals_the_reference(seed):
    ink, boxes = build_ink(sample_strokes(seed)), sample_boxes(seed, 8)
    cropped = IndexedInk.from_strokes(ink.points, ink.stroke_offsets, 20).crop_ink(boxes)
    strokes = [stroke.tolist() for stroke in np.split(cropped.points, cropped.stroke_offsets[1:-1])]
    for box, start, stop in zip(boxes, cropped.symbol_offsets, cropped.symbol_offsets[1:], strict=False):
        expected = [stroke.tolist() for stroke in crop_strokes(ink.points, ink.stroke_offsets, box)]
        assert sorted(strokes[start:stop]) == sorted(expected)


def test_resampled_ink_omits_the_steps_to_an_outlier():
    ink = build_ink([[(0, 0), (1, 0), (1e12, 0), (2, 0), (3, 0)]])
    indexed = IndexedInk.from_resampled_strokes(ink.points, ink.stroke_offsets, 1.0, POINT_SPACING)
    _, lengths, _ = indexed.find_runs(np.array([[-1, -1, 2e12, 1]]))
    assert sorted(lengths) == [1, 48, 48]


def test_shapes_cover_a_rare_size_and_ignore_an_outlier():
    sizes = np.repeat([[1, 1], [4, 1], [2, 6], [1e12, 1]], [200, 100, 8, 1], axis=0).astype(float)
    np.testing.assert_allclose(select_shapes(sizes, 9), [[1, 1], [4, 1], [2, 6]], rtol=0.1)


def test_edge_targets_decode_to_the_target_box_in_every_view():
    boxes, targets = np.tile([1.0, 2, 5, 4], (8, 1)), np.tile([1.5, 1.8, 5.2, 4.5], (8, 1))
    views = Views.from_boxes(boxes, 0.2, np.arange(8), BoxConstants())
    np.testing.assert_allclose(views.decode_boxes(np.log(views.encode_edges(targets) + 1e-12)), targets)


@pytest.mark.parametrize(("symmetry_index", "channel"), [(0, 0), (4, 2)])
def test_view_shows_the_orientation_of_a_line_and_no_endpoint_at_a_cut(symmetry_index, channel):
    ink = IndexedInk.from_resampled_strokes(
        np.array([[-9.0, 0], [9, 0]]), np.array([0, 2]), 1.0, POINT_SPACING
    )
    views = Views.from_boxes(np.array([[-1.0, -1, 1, 1]]), 0.2, np.array([symmetry_index]), BoxConstants())
    maps = views.compute_features(ink, 1.0)[0, :-2].reshape(views.constants.map_shape)
    assert np.flatnonzero(maps.sum(axis=(1, 2))).tolist() == [channel]
