"""The step that proposes groups of segments.

A group's cost is its negative log-likelihood under the graph network: its members are not background, the
edges between them join, and the edges that leave it do not. It is a sum of one term per member and one term
per edge between members.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field
lazy from scipy.sparse import csr_array

from sketchrec.columns import encode_ragged
from sketchrec.detectors.grouping.affinities import AffinityEstimation, Estimates, iterate_estimates
from sketchrec.detectors.grouping.membership import (
    Group,
    build_adjacency,
    build_membership,
    sum_interior_edges,
)
from sketchrec.detectors.grouping.neighbors import Graph, NeighborSearch
from sketchrec.detectors.grouping.segments import Segmentation, iterate_segments
from sketchrec.detectors.rows import concatenate_rows
from sketchrec.neural.activations import compute_sigmoid
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.compilation import compile_kernel

SCHEMA = pa.schema([("segments", pa.list_(pa.int32())), ("cost", pa.float32())])
TRAINING_ROUND_COUNT = 2
# A writer may use this many more strokes for a symbol than any training writer.
SPARE_SEGMENT_COUNT = 4


class CandidateConstants(NamedTuple):
    # The edges of a segment err together, so each counts as a fraction of an observation.
    edge_weight: float = 0.25
    logit_limit: float = 8.0
    prefixes_per_sequence: int = 5


class Costs(NamedTuple):
    """The terms of a group's cost, per member and per directed edge between members."""

    graph: Graph
    join_probabilities: np.ndarray
    segment_costs: np.ndarray
    edge_costs: np.ndarray

    def sum_costs(self, membership: csr_array) -> np.ndarray:
        return membership @ self.segment_costs + sum_interior_edges(membership, self.graph, self.edge_costs)


def compute_costs(
    graph: Graph, symbol_logits: np.ndarray, affinities: np.ndarray, constants: CandidateConstants
) -> Costs:
    affinities = affinities.astype(np.float64).clip(-constants.logit_limit, constants.logit_limit)
    cut_costs, join_costs = constants.edge_weight * np.logaddexp(0, [affinities, -affinities])
    segment_costs = np.logaddexp(0, -symbol_logits) + np.bincount(
        graph.sources, cut_costs, len(symbol_logits)
    )
    return Costs(graph, compute_sigmoid(affinities), segment_costs, join_costs / 2 - cut_costs)


def compute_symbol_logits(estimates: Estimates, limit: float) -> np.ndarray:
    """Return the logit that each segment is part of a symbol."""
    probabilities = estimates.class_probabilities.astype(np.float64)
    return np.log(probabilities[:, :-1].sum(axis=1) / probabilities[:, -1]).clip(-limit, limit)


@compile_kernel()
def _grow_sequences(
    edge_offsets: np.ndarray,
    targets: np.ndarray,
    join_probabilities: np.ndarray,
    segment_costs: np.ndarray,
    edge_costs: np.ndarray,
    edge_weight: float,
    cost_limit: float,
    frontier: np.ndarray,
    links: np.ndarray,
    sequences: np.ndarray,
    prefix_costs: np.ndarray,
) -> None:
    """Grow two sequences of segments from each seed, and write the cost of each prefix.

    Row `2 * seed` adds the neighbor with the highest mean join probability, and row `2 * seed + 1` adds the
    next segment in drawing order while that is a neighbor. `frontier` and the zeroed `links` are work space;
    a row of `links` holds a segment's edge count, probability sum and cost sum towards the group.
    """
    for row in range(len(sequences)):
        member, cost, lower_bound, frontier_size = row // 2, 0.0, 0.0, 1
        frontier[0] = member
        for step in range(sequences.shape[1]):
            cost += segment_costs[member] + 2 * links[member, 2]
            sequences[row, step], prefix_costs[row, step] = member, cost
            links[member, 0], links[member, 1] = 1.0, -np.inf
            for edge in range(edge_offsets[member], edge_offsets[member + 1]):
                target = targets[edge]
                if links[target, 0] == 0:
                    frontier[frontier_size] = target
                    frontier_size += 1
                links[target, 0] += 1
                links[target, 1] += join_probabilities[edge]
                links[target, 2] += edge_costs[edge]
            successor, best_linkage = -1, 0.0
            for index in range(frontier_size):
                target = frontier[index]
                linkage = links[target, 1] / (links[target, 0] + 0.5)
                if linkage > best_linkage and (row % 2 == 0 or target == member + 1):
                    successor, best_linkage = target, linkage
            if successor < 0:
                break
            member = successor
            # By Jensen's inequality this is a lower bound of the cost of every longer prefix.
            lower_bound -= edge_weight * links[member, 0] * math.log(links[member, 1] / links[member, 0])
            if lower_bound > cost_limit:
                break
        for index in range(frontier_size):
            links[frontier[index], 0] = links[frontier[index], 1] = links[frontier[index], 2] = 0.0


def grow_groups(
    costs: Costs, size_limit: int, cost_limit: float, constants: CandidateConstants
) -> dict[Group, float]:
    """Return the cheapest prefixes of the sequences that grow from each segment, with their costs."""
    count = len(costs.segment_costs)
    sequences = np.zeros((2 * count, min(size_limit, count)), np.int32)
    prefix_costs = np.full(sequences.shape, np.inf)
    work_space = np.zeros(count, np.int64), np.zeros((count, 3))
    _grow_sequences(
        costs.graph.edge_offsets,
        costs.graph.targets,
        *costs[1:],
        constants.edge_weight,
        cost_limit,
        *work_space,
        sequences,
        prefix_costs,
    )
    steps = prefix_costs.argsort(axis=1, kind="stable")[:, : constants.prefixes_per_sequence]
    rows, columns = np.nonzero(np.take_along_axis(prefix_costs, steps, axis=1) < cost_limit)
    steps = steps[rows, columns]
    return {
        tuple(sorted(sequences[row, : step + 1].tolist())): cost
        for row, step, cost in zip(
            rows.tolist(), steps.tolist(), prefix_costs[rows, steps].tolist(), strict=True
        )
    }


def vary_groups(costs: Costs, groups: dict[Group, float], cost_limit: float) -> dict[Group, float]:
    """Return the groups that differ from one of `groups` by one segment, with their costs."""
    membership = build_membership(list(groups), len(costs.segment_costs))
    links = (membership @ build_adjacency(costs.graph, 2 * costs.edge_costs)).tocoo()
    changes = costs.segment_costs[links.col] + links.data
    items = [(set(group), cost) for group, cost in groups.items()]
    variants = {}
    for row, segment, change in zip(links.row.tolist(), links.col.tolist(), changes.tolist(), strict=True):
        members, cost = items[row]
        cost += -change if segment in members else change
        if cost < cost_limit:
            variants[tuple(sorted(members ^ {segment}))] = cost
    return variants


def prune_groups(groups: dict[Group, float], segment_count: int, quota: int) -> dict[Group, float]:
    """Keep, by ascending cost, each group with a member that is in fewer than `quota` kept groups."""
    counts = [0] * segment_count
    kept = {}
    for group in sorted(groups, key=groups.__getitem__):
        if min(map(counts.__getitem__, group)) < quota:
            kept[group] = groups[group]
            for member in group:
                counts[member] += 1
    return kept


def get_labelled_groups(graph: Graph, sketch: Sketch) -> list[Group]:
    """Return the segments of each symbol of `sketch`. A symbol that is shorter than a segment has none."""
    groups: list[list[int]] = [[] for _ in range(len(sketch.symbols) + 1)]
    for segment, symbol in enumerate(graph.segments.assign_symbols(sketch.symbols).tolist()):
        groups[symbol].append(segment)
    return [tuple(group) for group in groups[:-1]]


class CandidateProposal(FittedStep):
    """Emit one row per candidate: the indices of its segments, and its cost."""

    name = "candidates"
    fit_task_family = "FitCandidateLimit"
    task_family = "ProposeCandidates"
    inputs = (Segmentation.name, NeighborSearch.name, AffinityEstimation.name)
    samples_training_rows = True
    state_layout: ClassVar[StateLayout] = {"size_limit": (np.int64, ())}

    segment_quota: int = Field(12, ge=1, description="Cheapest candidates that are kept for each segment.")
    cost_limit: float = Field(16.0, gt=0, description="Largest negative log-likelihood of a candidate.")
    size_factor: float = Field(
        1.5, gt=0, description="Most segments in a candidate, as a multiple of the largest training symbol's."
    )
    constants: CandidateConstants = CandidateConstants()

    def fit(self, batch: Batch) -> State:
        largest_size = max(
            np.bincount(segments.assign_symbols(sketch.symbols) + 1)[1:].max(initial=1)
            for segments, sketch in zip(iterate_segments(batch), batch.sketches, strict=True)
        )
        return {"size_limit": np.array(int(self.size_factor * largest_size) + SPARE_SEGMENT_COUNT)}

    def propose_groups(self, costs: Costs, size_limit: int) -> dict[Group, float]:
        count = len(costs.segment_costs)
        groups = grow_groups(costs, size_limit, self.cost_limit, self.constants)
        variants = vary_groups(costs, prune_groups(groups, count, 1), self.cost_limit)
        return prune_groups(groups | variants, count, self.segment_quota)

    def propose_training_groups(
        self, estimates: Estimates, size_limit: int, generator: np.random.Generator
    ) -> dict[Group, float]:
        """Propose from weakened, noisy estimates: the network errs less on its training sketches."""
        graph = estimates.graph
        groups: dict[Group, float] = {}
        for _ in range(TRAINING_ROUND_COUNT):
            noise = generator.normal(0, 1.2, len(graph.segments))
            edge_noise = generator.normal(0, 0.7, len(graph.sources)) + noise[graph.sources]
            affinities = 0.35 * estimates.affinities + edge_noise + edge_noise[graph.reverse_edges]
            symbol_logits = 0.3 * compute_symbol_logits(estimates, self.constants.logit_limit) + noise
            costs = compute_costs(graph, symbol_logits, affinities, self.constants)
            groups |= self.propose_groups(costs, size_limit)
        return groups

    def transform(self, batch: Batch) -> pa.Table:
        size_limit = int(batch.states[self.name]["size_limit"])
        tables = []
        for sketch, estimates in zip(batch.sketches, iterate_estimates(batch), strict=True):
            symbol_logits = compute_symbol_logits(estimates, self.constants.logit_limit)
            costs = compute_costs(estimates.graph, symbol_logits, estimates.affinities, self.constants)
            groups = self.propose_groups(costs, size_limit)
            if batch.is_training:
                generator = batch.create_generator(self.name, len(sketch.points), sketch.stroke_count)
                groups |= self.propose_training_groups(estimates, size_limit, generator)
                groups |= dict.fromkeys(filter(None, get_labelled_groups(estimates.graph, sketch)), 0.0)
            membership = build_membership(list(groups), len(costs.segment_costs))
            tables.append(
                {
                    "segments": encode_ragged(membership.indices.astype(np.int32), membership.indptr),
                    "cost": costs.sum_costs(membership).astype(np.float32),
                }
            )
        return concatenate_rows(tables, SCHEMA)
