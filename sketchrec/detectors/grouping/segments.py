"""The step that splits strokes into segments, the smallest units of a group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from schemas.tables import BOX_FIELDS, SPANS
from sketchrec.columns import (
    decode_boxes,
    decode_ragged,
    decode_spans,
    encode_boxes,
    encode_ragged,
    encode_spans,
)
from sketchrec.detectors.grouping.cuts import find_smooth_cuts
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.detectors.units import UnitEstimation, iterate_frames
from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.geometry.simplification import compute_significance
from sketchrec.learning.conflicts import detect_background
from sketchrec.sketch import Sketch, Symbol
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.ranks import rank_in_groups

SCHEMA = pa.schema([*BOX_FIELDS, ("spans", SPANS), ("outline", pa.list_(pa.float32()))])
SAMPLE_COUNT = 17
# In the sketch's unit. It keeps the squared distances to an outlier finite in float32.
COORDINATE_LIMIT = 1e5
# A stroke keeps this many vertices at most, which bounds the time that a scribble takes.
VERTEX_LIMIT = 1000
# Lines and curves are cut too if this fraction of the labels' cuts is farther than this from a corner.
SMOOTH_END_FRACTION = 0.15
CORNER_DISTANCE = 0.15


class SegmentConstants(NamedTuple):
    # In the sketch's unit. It exceeds the steps of a pixel grid, which the networks would take for evidence.
    outline_tolerance: float = 0.025
    # A line or curve is cut where another stroke ends this close to it, and after a lead of this length.
    contact_distance: float = 0.06
    lead_length: float = 0.2


@dataclass(frozen=True)
class Segments:
    """The segments of one sketch, in drawing order. They partition its points.

    Attributes:
        spans: One row (stroke_index, start, stop) per segment.
        source_boxes: The box of each span, in source units.
        vertices: The simplified polylines in the sketch's unit, of shape (vertex_count, 2). Segment `i` is
            `vertices[vertex_offsets[i]:vertex_offsets[i + 1]]`: at least two vertices, the last of which is
            the first vertex of the stroke's next segment.
    """

    spans: np.ndarray
    source_boxes: np.ndarray
    vertices: np.ndarray
    vertex_offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def arc_positions(self) -> np.ndarray:
        """The cumulative ink length at each vertex, plus 1 per preceding segment."""
        steps = np.hypot(*np.diff(self.vertices, axis=0, prepend=self.vertices[:1]).T)
        steps[self.vertex_offsets[:-1]] = 1
        return np.cumsum(steps)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.arc_positions[self.vertex_offsets[1:] - 1] - self.arc_positions[self.vertex_offsets[:-1]]

    @cached_property
    def weights(self) -> np.ndarray:
        """Positive integers that grow with the square root of the length. Their sums are exact."""
        return np.ceil(32 * np.sqrt(self.lengths)) + 1

    @cached_property
    def boxes(self) -> np.ndarray:
        return reduce_boxes(self.vertices, self.vertices, self.vertex_offsets)

    @cached_property
    def samples(self) -> np.ndarray:
        """Equidistant points x + iy from the start to the end, of shape (segment_count, SAMPLE_COUNT)."""
        indices = np.arange(len(self))[:, None]
        return self.interpolate_points(indices, np.linspace(0, 1, SAMPLE_COUNT)).astype(np.complex64)

    @cached_property
    def is_cut(self) -> np.ndarray:
        """Whether the stroke continues before the start (column 0) and after the end (column 1)."""
        is_cut = np.zeros((len(self), 2), bool)
        is_cut[1:, 0] = is_cut[:-1, 1] = self.spans[1:, 0] == self.spans[:-1, 0]
        return is_cut

    def select_rows(self, indices: np.ndarray) -> Segments:
        """Return the segments `indices`, with their strokes renumbered in the new order."""
        counts = np.diff(self.vertex_offsets)[indices]
        vertices = self.vertices.take(expand_ranges(self.vertex_offsets[indices], counts), axis=0)
        spans = self.spans[indices]
        spans[1:, 0] = np.cumsum(spans[1:, 0] != spans[:-1, 0])
        spans[0, 0] = 0
        return Segments(spans, self.source_boxes[indices], vertices, compute_offsets(counts))

    def interpolate_points(self, indices: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        """Return the points x + iy at `fractions` of the lengths of the segments `indices`."""
        positions = self.arc_positions[self.vertex_offsets[indices]] + fractions * self.lengths[indices]
        return np.interp(positions, self.arc_positions, self.vertices.view(np.complex128)[:, 0])

    def assign_symbols(self, symbols: Sequence[Symbol]) -> np.ndarray:
        """Return the index of the symbol that holds each segment's middle point, or -1."""
        point_offsets = compute_offsets(self.spans[:, 2] - self.spans[:, 1])
        stroke_offsets = point_offsets[:-1][self.spans[:, 1] == 0]
        point_symbols = np.full(point_offsets[-1], -1)
        for index, symbol in reversed(list(enumerate(symbols))):
            for stroke_index, start, stop in symbol.spans.tolist():
                offset = stroke_offsets[stroke_index]
                point_symbols[offset + start : offset + stop] = index
        return point_symbols[(point_offsets[:-1] + point_offsets[1:]) // 2]


def split_strokes(
    sketch: Sketch,
    points: np.ndarray,
    corner_tolerance: float,
    constants: SegmentConstants,
    cuts_lines: bool = False,
) -> Segments:
    """Split strokes at corners. An infinite tolerance keeps them whole.

    `points` are the sketch's points in length units. `cuts_lines` adds the cuts of `find_smooth_cuts`.
    """
    points = points.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT)
    offsets = sketch.stroke_offsets
    significance = compute_significance(points, offsets, min(constants.outline_tolerance, corner_tolerance))
    if np.count_nonzero(significance) > VERTEX_LIMIT:
        vertices = np.flatnonzero(significance)
        ranks = rank_in_groups(offsets.searchsorted(vertices, "right"), -significance[vertices])
        significance[vertices[ranks >= VERTEX_LIMIT]] = 0
    if cuts_lines and len(points):
        is_corner = significance > corner_tolerance
        cuts = find_smooth_cuts(points, offsets, is_corner, constants.contact_distance, constants.lead_length)
        significance[cuts] = np.inf
    is_start = significance > corner_tolerance
    is_start[offsets[1:] - 1] = False
    is_start[offsets[:-1]] = True
    bounds = np.append(np.flatnonzero(is_start), len(points))
    strokes = offsets.searchsorted(bounds[:-1], "right") - 1
    spans = np.column_stack([strokes, bounds[:-1] - offsets[strokes], bounds[1:] - offsets[strokes]])

    kept = np.flatnonzero(significance)
    first_vertices = kept.searchsorted(bounds[:-1])
    last_vertices = kept.searchsorted(np.minimum(bounds[1:], offsets[strokes + 1] - 1))
    counts = np.maximum(last_vertices - first_vertices + 1, 2)
    vertices = np.minimum(expand_ranges(first_vertices, counts), np.repeat(last_vertices, counts))
    boxes = reduce_boxes(sketch.points, sketch.points, bounds)
    return Segments(spans.astype(np.int32), boxes, points[kept[vertices]], compute_offsets(counts))


def iterate_segments(batch: Batch) -> Iterator[Segments]:
    for rows in iterate_rows(batch, Segmentation.name):
        coordinates, offsets = decode_ragged(rows["outline"])
        vertices = coordinates.to_numpy().astype(np.float64).reshape(-1, 2)
        yield Segments(decode_spans(rows["spans"])[0], decode_boxes(rows), vertices, offsets // 2)


class Segmentation(FittedStep):
    """Split strokes if the training labels split strokes, and otherwise keep them whole."""

    name = "segments"
    fit_task_family = "FitSegmentation"
    task_family = "SegmentStrokes"
    inputs = (UnitEstimation.name,)
    state_layout: ClassVar[StateLayout] = {
        "splits_strokes": (np.bool_, ()),
        "cuts_lines": (np.bool_, ()),
        "has_background": (np.bool_, ()),
    }

    corner_tolerance: float = Field(
        0.07, gt=0, description="Douglas-Peucker tolerance for corners, in the sketch's length unit."
    )
    partial_symbol_share: float = Field(
        0.03,
        ge=0,
        le=1,
        description="Strokes are split if over this fraction of the training symbols hold partial strokes.",
    )
    constants: SegmentConstants = SegmentConstants()

    def fit(self, batch: Batch) -> State:
        is_partial = []
        for sketch in batch.sketches:
            point_counts = np.diff(sketch.stroke_offsets)
            for symbol in sketch.symbols:
                strokes, starts, stops = symbol.spans.T
                is_partial.append((stops - starts < point_counts[strokes]).any())
        splits_strokes = np.mean(is_partial) > self.partial_symbol_share
        return {
            "splits_strokes": np.array(splits_strokes),
            "cuts_lines": np.array(splits_strokes and self.measure_smooth_ends(batch) > SMOOTH_END_FRACTION),
            "has_background": np.array(detect_background(batch.sketches)),
        }

    def measure_smooth_ends(self, batch: Batch) -> float:
        """Return the fraction of the points at which a symbol ends within a stroke that are at no corner."""
        distances = []
        for sketch, frame in zip(batch.sketches, iterate_frames(batch), strict=True):
            offsets, spans = (
                sketch.stroke_offsets,
                split_strokes(sketch, frame.points, self.corner_tolerance, self.constants).spans,
            )
            corners = np.union1d(offsets[spans[:, 0]] + spans[:, 1], offsets[1:] - 1)
            limits = [offsets[symbol.spans[:, :1]] + symbol.spans[:, 1:] for symbol in sketch.symbols]
            ends = np.setdiff1d(np.concatenate([np.zeros((0, 2), int), *limits]), offsets)
            adjacent = corners[np.searchsorted(corners, ends)[:, None] - np.arange(2)]
            distances.append(
                np.linalg.norm(frame.points[adjacent] - frame.points[ends, None], axis=2).min(axis=1)
            )
        return float(np.mean(np.concatenate(distances) > CORNER_DISTANCE))

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        tolerance = self.corner_tolerance if state["splits_strokes"] else np.inf
        tables = []
        for sketch, frame in zip(batch.sketches, iterate_frames(batch), strict=True):
            segments = split_strokes(
                sketch, frame.points, tolerance, self.constants, bool(state["cuts_lines"])
            )
            outlines = segments.vertices.astype(np.float32).ravel()
            tables.append(
                {
                    **encode_boxes(segments.source_boxes),
                    "spans": encode_spans(segments.spans, np.arange(len(segments) + 1)),
                    "outline": encode_ragged(outlines, 2 * segments.vertex_offsets),
                }
            )
        return concatenate_rows(tables, SCHEMA)
