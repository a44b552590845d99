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
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.geometry.scale import UnitConstants, normalize_points
from sketchrec.geometry.simplification import compute_significance
from sketchrec.sketch import Sketch, Symbol
from sketchrec.step import Batch, FittedStep, State, StateLayout

SCHEMA = pa.schema([*BOX_FIELDS, ("spans", SPANS), ("outline", pa.list_(pa.float32()))])
SAMPLE_COUNT = 17
# In the sketch's unit. It keeps the squared distances to an outlier finite in float32.
COORDINATE_LIMIT = 1e5


class SegmentConstants(NamedTuple):
    unit: UnitConstants = UnitConstants()
    # In the sketch's unit.
    outline_tolerance: float = 0.015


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


def split_strokes(sketch: Sketch, corner_tolerance: float, constants: SegmentConstants) -> Segments:
    """Split strokes at the vertices of their simplification. An infinite tolerance keeps them whole."""
    points = normalize_points(sketch, constants.unit).points.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT)
    offsets = sketch.stroke_offsets
    significance = compute_significance(points, offsets, min(constants.outline_tolerance, corner_tolerance))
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
    """Split strokes at corners if the training labels split strokes, and otherwise keep them whole."""

    name = "segments"
    fit_task_family = "FitSegmentation"
    task_family = "SegmentStrokes"
    state_layout: ClassVar[StateLayout] = {"splits_strokes": (np.bool_, ())}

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
        return {"splits_strokes": np.array(np.mean(is_partial) > self.partial_symbol_share)}

    def transform(self, batch: Batch) -> pa.Table:
        tolerance = self.corner_tolerance if batch.states[self.name]["splits_strokes"] else np.inf
        tables = []
        for sketch in batch.sketches:
            segments = split_strokes(sketch, tolerance, self.constants)
            outlines = segments.vertices.astype(np.float32).ravel()
            tables.append(
                {
                    **encode_boxes(segments.source_boxes),
                    "spans": encode_spans(segments.spans, np.arange(len(segments) + 1)),
                    "outline": encode_ragged(outlines, 2 * segments.vertex_offsets),
                }
            )
        return concatenate_rows(tables, SCHEMA)
