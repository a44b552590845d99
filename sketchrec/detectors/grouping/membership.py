"""Groups of segments as a sparse membership matrix, with one row per group and one column per segment."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
lazy from scipy.sparse import csr_array

from sketchrec.columns import decode_ragged, encode_boxes, encode_spans
from sketchrec.detectors.grouping.neighbors import Graph
from sketchrec.detectors.grouping.segments import Segments
from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.sketch import Symbol
from sketchrec.utils.ranks import rank_in_groups

type Group = tuple[int, ...]

MINIMUM_OVERLAP = 0.6
INEXACT_SOFT_TARGET = 0.6


def build_membership(groups: Sequence[Collection[int]], segment_count: int) -> csr_array:
    """Return the matrix of non-empty groups of ascending segment indices."""
    members = np.fromiter(chain.from_iterable(groups), np.int64)
    offsets = compute_offsets([len(group) for group in groups])
    return csr_array((np.ones(len(members)), members, offsets), shape=(len(groups), segment_count))


def decode_membership(rows: pa.Table, segment_count: int) -> csr_array:
    """Return the matrix of the column `segments` of one sketch's rows."""
    members, offsets = decode_ragged(rows["segments"])
    shape = (len(rows), segment_count)
    return csr_array((np.ones(len(members)), members.to_numpy().astype(np.int64), offsets), shape=shape)


def build_adjacency(graph: Graph, edge_values: np.ndarray) -> csr_array:
    return csr_array((edge_values, graph.targets, graph.edge_offsets), shape=(len(graph.segments),) * 2)


def sum_interior_edges(membership: csr_array, graph: Graph, edge_values: np.ndarray) -> np.ndarray:
    """Return, per group, the sum of `edge_values` over the directed edges between its members."""
    return (membership @ build_adjacency(graph, edge_values)).multiply(membership).sum(axis=1)


def merge_boxes(membership: csr_array, segment_boxes: np.ndarray) -> np.ndarray:
    boxes = segment_boxes[membership.indices]
    return reduce_boxes(boxes[:, :2], boxes[:, 2:], membership.indptr)


def encode_ink(
    membership: csr_array, segments: Segments, box_margin: float
) -> dict[str, np.ndarray | pa.Array]:
    """Return the box columns and the column `spans` of the groups, with adjacent spans merged."""
    spans = segments.spans[membership.indices]
    is_first = np.ones(len(spans) + 1, bool)
    is_first[1:-1] = (spans[1:, 0] != spans[:-1, 0]) | (spans[1:, 1] != spans[:-1, 2])
    is_first[membership.indptr] = True
    bounds = np.flatnonzero(is_first)
    merged = np.column_stack([spans[bounds[:-1], :2], spans[bounds[1:] - 1, 2]])
    boxes = merge_boxes(membership, segments.source_boxes) + box_margin * np.array([-1, -1, 1, 1])
    return {**encode_boxes(boxes), "spans": encode_spans(merged, bounds.searchsorted(membership.indptr))}


def match_groups(
    membership: csr_array, segments: Segments, symbols: Sequence[Symbol]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per group, the index of the symbol that overlaps it most (-1 for none) and that overlap.

    The overlap is the IoU of the two sets of segments, weighted by the square root of their lengths. It is
    exactly 1 for equal sets.
    """
    weights = segments.weights
    symbol_indices = segments.assign_symbols(symbols)
    assigned = np.flatnonzero(symbol_indices >= 0)
    symbol_ink = csr_array(
        (weights[assigned], (assigned, symbol_indices[assigned])), shape=(len(segments), len(symbols))
    )
    shared = (membership @ symbol_ink).tocoo()
    unions = (membership @ weights)[shared.row] + symbol_ink.sum(axis=0)[shared.col] - shared.data
    pair_overlaps = shared.data / unions
    is_best = rank_in_groups(shared.row, -pair_overlaps) == 0
    indices, overlaps = np.full(membership.shape[0], -1), np.zeros(membership.shape[0])
    indices[shared.row[is_best]], overlaps[shared.row[is_best]] = shared.col[is_best], pair_overlaps[is_best]
    return indices, overlaps


def compute_soft_targets(overlaps: np.ndarray) -> np.ndarray:
    """Return soft targets: 0 up to `MINIMUM_OVERLAP`, then rising to `INEXACT_SOFT_TARGET`, and 1 at 1."""
    ramp = np.maximum(overlaps - MINIMUM_OVERLAP, 0) / (1 - MINIMUM_OVERLAP)
    return np.where(overlaps == 1, 1, INEXACT_SOFT_TARGET * ramp)
