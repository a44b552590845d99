"""Proposal, description and selection of groups of segments."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from sketchrec.columns import decode_boxes
from sketchrec.detectors.grouping.candidates import (
    CandidateConstants,
    CandidateProposal,
    compute_costs,
    prune_groups,
)
from sketchrec.detectors.grouping.membership import build_membership, encode_ink, match_groups
from sketchrec.detectors.grouping.neighbors import ProbeConstants, connect_segments
from sketchrec.detectors.grouping.shape_examples import compute_gradient
from sketchrec.detectors.grouping.shape_features import GroupInk, ShapeConstants
from sketchrec.learning.logistic import Prior, fit_logistic_weights
from sketchrec.neural.losses import compute_cross_entropy_gradient
from sketchrec.sketch import Sketch
from tests.detectors.grouping.graphs import build_random_graph, split_sketch

# Three sides of a square in one stroke, and a separate line.
STROKES = [[[0, 0], [10, 0], [10, 10], [0, 10]], [[20, 0], [20, 10]]]


@given(st.integers(0, 1000))
def test_costs_are_negative_log_likelihoods(seed):
    graph, generator = build_random_graph(seed), np.random.default_rng(seed)
    symbol_logits, noise = (
        generator.normal(0, 2, len(graph.segments)),
        generator.uniform(-3, 3, len(graph.sources)),
    )
    affinities = noise + noise[graph.reverse_edges]
    costs = compute_costs(graph, symbol_logits, affinities, CandidateConstants())
    groups = CandidateProposal().propose_groups(costs, 6)
    expected = []
    for group in groups:
        is_inside = np.isin(graph.sources, group), np.isin(graph.targets, group)
        joined = np.log(expit(affinities[is_inside[0] & is_inside[1]])).sum() / 2
        cut = np.log(expit(-affinities[is_inside[0] & ~is_inside[1]])).sum()
        expected.append(
            -np.log(expit(symbol_logits[list(group)])).sum()
            - CandidateConstants().edge_weight * (joined + cut)
        )
    assert groups and max(expected) < CandidateProposal().cost_limit
    np.testing.assert_allclose(list(groups.values()), expected, atol=1e-9)
    np.testing.assert_allclose(
        costs.sum_costs(build_membership(list(groups), len(symbol_logits))), expected, atol=1e-9
    )


def test_large_symbols_with_interleaved_strokes_are_the_cheapest_candidates():
    starts = [(index // 2, 2 * (index % 2)) for index in range(60)]
    graph = connect_segments(
        split_sketch(Sketch.from_strokes([[[x, y], [x, y + 1]] for x, y in starts]), np.inf),
        6,
        ProbeConstants(),
    )
    affinities = np.where(graph.sources % 2 == graph.targets % 2, 5.0, -5.0)
    groups = CandidateProposal().propose_groups(
        compute_costs(graph, np.full(60, 5.0), affinities, CandidateConstants()), 45
    )
    assert set(list(groups)[:2]) == {tuple(range(0, 60, 2)), tuple(range(1, 60, 2))}


def test_pruning_keeps_the_cheapest_groups_of_each_segment():
    groups = {(0,): 2.0, (0, 1): 1.0, (1,): 3.0, (1, 2): 4.0}
    assert list(prune_groups(groups, 3, 1)) == [(0, 1), (1, 2)]


def test_ink_of_groups_has_merged_spans_and_a_margin():
    segments = split_sketch(Sketch.from_strokes(STROKES), 0.07)
    table = pa.table(encode_ink(build_membership([(0, 1), (2,), (0, 2, 3)], 4), segments, 1.0))
    spans = [[tuple(span.values()) for span in row] for row in table["spans"].to_pylist()]
    assert spans == [[(0, 0, 2)], [(0, 2, 4)], [(0, 0, 1), (0, 2, 4), (1, 0, 2)]]
    assert decode_boxes(table)[2].tolist() == [-1, -1, 21, 11]


def test_groups_match_the_symbol_that_they_overlap_most():
    sketch = Sketch.from_strokes(STROKES)
    symbols = [sketch.build_symbol("A", [[0, 0, 1]]), sketch.build_symbol("B", [[0, 1, 4]])]
    membership = build_membership([(0,), (0, 1, 2), (3,)], 4)
    indices, overlaps = match_groups(membership, split_sketch(sketch, 0.07), symbols)
    assert indices.tolist() == [0, 1, -1]
    assert overlaps.tolist() == [1, pytest.approx(2 / 3), 0]


def compute_group_features(strokes, groups):
    graph = connect_segments(split_sketch(Sketch.from_strokes(strokes), 0.07), 6, ProbeConstants())
    return GroupInk.from_groups(graph, build_membership(groups, len(graph.segments)), ShapeConstants())


def test_maps_hold_the_orientation_and_the_ends_of_the_members_only():
    features = compute_group_features(STROKES, [(0,), (3,), (0, 1, 2)]).compute_features(
        np.arange(3), np.tile(np.eye(2), (3, 1, 1))
    )
    map_shape = ShapeConstants().map_shapes[0]
    totals = (features[:, : np.prod(map_shape)] ** 2).reshape(3, map_shape[0], -1).sum(axis=2)
    # Channels: horizontal, diagonal, vertical, antidiagonal, stroke ends, cut ends.
    assert (totals > 0.1).astype(int).tolist() == [[1, 0, 0, 0, 1, 1], [0, 0, 1, 0, 1, 0], [1, 0, 1, 0, 1, 0]]


def test_features_after_a_linear_map_equal_those_of_the_transformed_ink():
    turn = np.array([[0.0, -1], [1, 0]])
    turned = compute_group_features([stroke @ turn.T for stroke in map(np.array, STROKES)], [(0, 1)])
    both = GroupInk.concatenate_parts([turned, compute_group_features(STROKES, [(0, 1)])])
    features = both.compute_features(np.arange(2), np.stack([np.eye(2), turn]))
    np.testing.assert_allclose(features[0], features[1], atol=1e-3)


@pytest.mark.parametrize("ceiling", [1, 0.9])
@pytest.mark.parametrize(("row_count", "expected"), [(0, [0, 1]), (50_000, [-1, 2])])
def test_logistic_weights_move_from_the_prior_to_the_data(row_count, expected, ceiling):
    features = np.column_stack([np.ones(row_count), np.linspace(-3, 3, row_count)])
    targets = ceiling * expit(features @ [-1, 2])
    weights = fit_logistic_weights(features, targets, Prior((0, 1), (1, 1)), ceiling)
    np.testing.assert_allclose(weights, expected, atol=0.01)


def test_improbable_label_has_a_small_gradient_under_label_noise():
    logits, targets = np.array([[8.0, 0, 0]] * 2), np.array([[0.0, 1, 0], [0, 0, 1]])
    extended_targets = np.hstack([targets, np.zeros((2, 2))])
    trusting, doubting = (compute_gradient(logits, extended_targets, noise) for noise in (0, 0.1))
    np.testing.assert_allclose(trusting, compute_cross_entropy_gradient(logits, targets), atol=1e-4)
    assert np.abs(doubting[0]).max() < 0.01 * np.abs(trusting[0]).max()
    np.testing.assert_allclose(doubting[1], trusting[1])
