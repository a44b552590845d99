"""The step that connects each segment to its spatial neighbors. It does not use the drawing order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field
lazy from scipy.spatial import KDTree

from sketchrec.columns import decode_ragged, encode_ragged
from sketchrec.detectors.grouping.segments import SAMPLE_COUNT, Segmentation, Segments, iterate_segments
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.geometry.ragged import expand_ranges
from sketchrec.geometry.unit import SPECK_SIZE
from sketchrec.step import Batch, Step
from sketchrec.utils.compilation import compile_kernel
from sketchrec.utils.ranks import rank_in_groups

SCHEMA = pa.schema([("neighbors", pa.list_(pa.int32()))])
SPECK_NEIGHBOR_COUNT = 2


class ProbeConstants(NamedTuple):
    """The spatial index holds probes: points along the ink, at a spacing in the sketch's unit."""

    probe_spacing: float = 0.4
    segment_probe_limit: int = 12
    probe_neighbor_count: int = 24


@dataclass(frozen=True)
class Graph:
    """A symmetric graph on segments. Edge `e` runs from `sources[e]` to `targets[e]`; edges are sorted."""

    segments: Segments
    sources: np.ndarray
    targets: np.ndarray

    @cached_property
    def edge_offsets(self) -> np.ndarray:
        """Segment `i` is the source of the edges `edge_offsets[i]:edge_offsets[i + 1]`."""
        return self.sources.searchsorted(np.arange(len(self.segments) + 1))

    @cached_property
    def reverse_edges(self) -> np.ndarray:
        return np.argsort(self.targets, kind="stable")

    @cached_property
    def box_gaps(self) -> np.ndarray:
        """Per edge, the distance along an axis between the boxes of its segments."""
        first, second = (self.segments.boxes.take(ends, axis=0) for ends in (self.sources, self.targets))
        gaps = np.maximum(first[:, :2] - second[:, 2:], second[:, :2] - first[:, 2:])
        return np.maximum(gaps[:, 0], gaps[:, 1]).clip(0)

    def select_segments(self, indices: np.ndarray) -> Graph:
        """Return the subgraph of the segments `indices`, in that order. A stroke's segments stay adjacent."""
        positions = np.full(len(self.segments), -1)
        positions[indices] = np.arange(len(indices))
        sources, targets = positions[self.sources], positions[self.targets]
        is_kept = (sources >= 0) & (sources < targets)
        return build_graph(self.segments.select_rows(indices), sources[is_kept], targets[is_kept])

    def measure_distances(self) -> np.ndarray:
        """Return the distances from the source's samples to the target, of shape (edge_count, samples)."""
        segments = self.segments
        squares = np.full((len(self.sources), SAMPLE_COUNT), np.inf, np.float32)
        _minimize_squared_distances(
            segments.samples.real.copy(),
            segments.samples.imag.copy(),
            segments.vertices.astype(np.float32),
            segments.vertex_offsets,
            self.sources,
            self.targets,
            squares,
        )
        return np.sqrt(squares)


@compile_kernel(fastmath={"nnan", "nsz"})
def _minimize_squared_distances(
    sample_x: np.ndarray,
    sample_y: np.ndarray,
    vertices: np.ndarray,
    vertex_offsets: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    squares: np.ndarray,
) -> None:
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        for vertex in range(vertex_offsets[target], vertex_offsets[target + 1] - 1):
            start_x, start_y = vertices[vertex, 0], vertices[vertex, 1]
            dx, dy = vertices[vertex + 1, 0] - start_x, vertices[vertex + 1, 1] - start_y
            inverse_square = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-12))
            for sample in range(SAMPLE_COUNT):
                x, y = sample_x[source, sample] - start_x, sample_y[source, sample] - start_y
                position = min(max((x * dx + y * dy) * inverse_square, np.float32(0)), np.float32(1))
                x, y = x - position * dx, y - position * dy
                squares[edge, sample] = min(squares[edge, sample], x * x + y * y)


def build_graph(segments: Segments, sources: np.ndarray, targets: np.ndarray) -> Graph:
    """Return the graph with both directions of the given edges, without loops and duplicates."""
    count = len(segments)
    sources, targets = sources[sources != targets], targets[sources != targets]
    keys = np.sort(np.concatenate([sources * count + targets, targets * count + sources]))
    return Graph(segments, *np.divmod(keys[np.diff(keys, prepend=-1) != 0], count))


def connect_segments(segments: Segments, neighbor_count: int, constants: ProbeConstants) -> Graph:
    """Connect a segment to the nearest ones overall, at each end, on average and in each direction."""
    indices = np.arange(len(segments))
    if len(segments) < 2:
        return Graph(segments, indices[:0], indices[:0])
    is_speck = ~segments.is_cut.any(axis=1) & (
        np.hypot(*(segments.boxes[:, 2:] - segments.boxes[:, :2]).T) < SPECK_SIZE
    )
    is_speck &= not is_speck.all()
    probe_counts = np.ceil(segments.lengths / constants.probe_spacing)
    probe_counts = probe_counts.clip(1, constants.segment_probe_limit).astype(np.int64)
    probe_segments = np.repeat(indices, probe_counts)
    fractions = (expand_ranges(0 * indices, probe_counts) + 0.5) / probe_counts[probe_segments]
    probes = segments.interpolate_points(probe_segments, fractions).view(np.float64).reshape(-1, 2)
    # The offsets separate coincident probes, on which a k-d tree degenerates to a linear search.
    probes[:, 0] += 1e-10 * np.arange(len(probes))
    indexed = np.flatnonzero(~is_speck[probe_segments])
    query_count = min(max(constants.probe_neighbor_count, neighbor_count), len(indexed))
    nearest = indexed[KDTree(probes[indexed]).query(probes, range(1, query_count + 1))[1]]
    continued = np.flatnonzero(segments.is_cut[:, 1])
    pool = build_graph(
        segments,
        np.append(np.repeat(probe_segments, nearest.shape[1]), continued),
        np.append(probe_segments[nearest], continued + 1),
    )

    sources, targets, reverse = pool.sources, pool.targets, pool.reverse_edges
    distances = pool.measure_distances()
    contacts = distances.argmin(axis=1)
    gaps = distances[np.arange(len(contacts)), contacts]
    gaps = np.minimum(gaps, gaps[reverse])
    offsets = segments.samples[targets, contacts[reverse]] - segments.samples.mean(axis=1)[sources]
    quadrants = 2 * (offsets.real > offsets.imag) + (offsets.real > -offsets.imag)
    # Specks rank last, and only choose neighbors themselves.
    gaps[is_speck[targets]] = distances[is_speck[targets]] = np.inf
    is_kept = (
        (rank_in_groups(sources, gaps) < neighbor_count)
        | (rank_in_groups(sources, distances[:, 0]) < 2)
        | (rank_in_groups(sources, distances[:, -1]) < 2)
        | (rank_in_groups(sources, distances.mean(axis=1)) < 2)
        | (rank_in_groups(4 * sources + quadrants, gaps) < 1)
        | (segments.is_cut[sources, 1] & (targets == sources + 1))
    )
    is_kept = np.where(
        is_speck[sources], rank_in_groups(sources, gaps) < SPECK_NEIGHBOR_COUNT, is_kept & ~is_speck[targets]
    )
    return build_graph(segments, sources[is_kept], targets[is_kept])


def iterate_graphs(batch: Batch) -> Iterator[Graph]:
    for segments, rows in zip(iterate_segments(batch), iterate_rows(batch, NeighborSearch.name), strict=True):
        targets, offsets = decode_ragged(rows["neighbors"])
        sources = np.repeat(np.arange(len(segments)), np.diff(offsets))
        yield Graph(segments, sources, targets.to_numpy().astype(np.int64))


class NeighborSearch(Step):
    """Emit one row per segment, with the indices of its neighbors."""

    name = "neighbors"
    task_family = "FindNeighbors"
    inputs = (Segmentation.name,)

    neighbor_count: int = Field(6, ge=1, description="Nearest segments that each segment is connected to.")
    constants: ProbeConstants = ProbeConstants()

    def transform(self, batch: Batch) -> pa.Table:
        graphs = (
            connect_segments(segments, self.neighbor_count, self.constants)
            for segments in iterate_segments(batch)
        )
        return concatenate_rows(
            [
                {"neighbors": encode_ragged(graph.targets.astype(np.int32), graph.edge_offsets)}
                for graph in graphs
            ],
            SCHEMA,
        )
