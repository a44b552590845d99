"""Segmentation, neighbor search, augmentation and the resizing of training graphs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.columns import encode_span_arrays
from sketchrec.detectors.grouping import graph_examples
from sketchrec.detectors.grouping.augmentation import augment_graph, sample_linear_maps
from sketchrec.detectors.grouping.graph_examples import GraphExample, merge_examples, split_example
from sketchrec.detectors.grouping.neighbors import ProbeConstants, connect_segments
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.sketch import Sketch, merge_spans
from sketchrec.step import Batch
from tests.detectors.grouping.graphs import build_random_graph, get_edge_set, split_sketch
from tests.geometry.random_ink import sample_strokes

CORNER = [[0, 0], [5, 0], [10, 0], [10, 5], [10, 10]]


def fit_segments(sketch, span):
    """Return the segments of `sketch` after a fit to one symbol with `span`, in a unit of 10."""
    units = {"sketch_index": [0], "spans": encode_span_arrays([sketch.get_stroke_spans()]), "unit": [10.0]}
    batch = Batch([replace(sketch, symbols=(sketch.build_symbol("A", [span]),))], {"units": pa.table(units)})
    step = Segmentation()
    return step.transform(replace(batch, states={step.name: step.fit(batch)}))


def test_stroke_is_split_at_its_corner():
    sketch = Sketch.from_strokes([CORNER, [[3, 3]]])
    segments = split_sketch(sketch, 0.07)
    assert segments.spans.tolist() == [[0, 0, 2], [0, 2, 5], [1, 0, 1]]
    assert segments.is_cut.tolist() == [[False, True], [True, False], [False, False]]
    np.testing.assert_allclose(segments.lengths, [0.5**0.5, 0.5**0.5, 0], atol=1e-4)
    assert segments.assign_symbols([sketch.build_symbol("A", [[0, 2, 5]])]).tolist() == [-1, 0, -1]


@given(st.integers(0, 1000), st.sampled_from([0.02, 0.3, np.inf]), st.booleans())
def test_segments_partition_the_points(seed, tolerance, cuts_lines):
    sketch = Sketch.from_strokes(sample_strokes(seed))
    spans = split_sketch(sketch, tolerance, cuts_lines).spans
    assert np.sum(spans[:, 2] - spans[:, 1]) == len(sketch.points)
    np.testing.assert_array_equal(merge_spans(spans), sketch.get_stroke_spans())


@pytest.mark.parametrize(("stop", "expected_count"), [(3, 2), (5, 1)])
def test_strokes_are_split_only_if_labels_split_them(stop, expected_count):
    sketch = Sketch.from_strokes([CORNER])
    assert len(fit_segments(sketch, [0, 0, stop])) == expected_count


@pytest.mark.parametrize(("stop", "expected_starts"), [(41, [0, 0]), (20, [0, 20, 0])])
def test_a_line_is_cut_where_a_stroke_meets_it_only_if_labels_cut_lines(stop, expected_starts):
    sketch = Sketch.from_strokes([np.linspace([0, 0], [20, 0], 41), [[10, 0], [10, 10]]])
    assert [
        spans[0]["start"] for spans in fit_segments(sketch, [0, 0, stop])["spans"].to_pylist()
    ] == expected_starts


def test_parallel_lines_are_connected_to_the_adjacent_ones_at_their_distance():
    lines = [[[0, row], [10, row]] for row in (0, 1, 3, 7, 8, 10)]
    graph = connect_segments(split_sketch(Sketch.from_strokes(lines), np.inf), 3, ProbeConstants())
    assert {(0, 1), (1, 2), (2, 3)} <= get_edge_set(graph)
    assert (0, 5) not in get_edge_set(graph)
    rows = np.array([0, 1, 3, 7, 8, 10])
    expected = np.abs(rows[graph.sources] - rows[graph.targets]) / 10
    np.testing.assert_allclose(graph.measure_distances().T, np.tile(expected, (17, 1)), atol=1e-3)


def test_edge_count_of_coincident_strokes_is_linear():
    graph = connect_segments(
        split_sketch(Sketch.from_strokes([[[1, 1]]] * 2000), np.inf), 6, ProbeConstants()
    )
    assert 2000 <= len(graph.sources) < 20 * 2000


@given(st.integers(0, 1000))
def test_augmentation_preserves_edges_and_the_continuity_of_strokes(seed):
    graph = build_random_graph(seed)
    augmented, order = augment_graph(graph, np.random.default_rng(seed), "dihedral", 0.5)
    assert {(order[source], order[target]) for source, target in get_edge_set(augmented)} == get_edge_set(
        graph
    )
    np.testing.assert_array_equal(augmented.sources[augmented.reverse_edges], augmented.targets)
    segments = augmented.segments
    continued = np.flatnonzero(segments.is_cut[:, 1])
    assert len(continued) == graph.segments.is_cut[:, 1].sum()
    np.testing.assert_allclose(segments.samples[continued, -1], segments.samples[continued + 1, 0], atol=1e-5)


@pytest.mark.parametrize(("symmetry", "expected_fraction"), [("none", 0), ("dihedral", 0.5)])
def test_linear_maps_reflect_only_under_dihedral_symmetry(symmetry, expected_fraction):
    determinants = np.linalg.det(sample_linear_maps(np.random.default_rng(0), 1000, symmetry))
    assert np.mean(determinants < 0) == pytest.approx(expected_fraction, rel=0.1)


def build_example(graph):
    return GraphExample(graph, np.arange(len(graph.segments)), np.arange(len(graph.segments)))


def test_merged_examples_keep_their_edges_and_strokes():
    graphs = [build_random_graph(seed) for seed in range(3)]
    merged = merge_examples([build_example(graph) for graph in graphs]).graph
    np.testing.assert_array_equal(
        merged.segments.is_cut, np.vstack([graph.segments.is_cut for graph in graphs])
    )
    expected = np.vstack([graph.measure_distances() for graph in graphs])
    np.testing.assert_allclose(merged.measure_distances(), expected, atol=1e-5)


def test_large_example_is_split_into_regions_with_most_of_its_edges(monkeypatch):
    monkeypatch.setattr(graph_examples, "EDGE_COUNT_LIMIT", 1000)
    starts = np.random.default_rng(0).uniform(0, 30, (500, 1, 2))
    graph = connect_segments(
        split_sketch(Sketch.from_strokes(starts + np.eye(2)), np.inf),
        6,
        ProbeConstants(),
    )
    parts = split_example(build_example(graph))
    assert sorted(np.concatenate([part.symbol_indices for part in parts])) == list(range(500))
    edge_counts = [len(part.graph.sources) for part in parts]
    assert max(edge_counts) <= 1100 and sum(edge_counts) > 0.7 * len(graph.sources)
