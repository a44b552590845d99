"""Symbols and detections of many sketches as arrays, and the pairs of them that overlap."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_boxes, decode_spans, find_indices
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.geometry.range_search import join_intervals
from sketchrec.sketch import Sketch


class Regions(NamedTuple):
    """Labelled symbols or detections, one per row.

    `labels` holds indices into a list of classes, and -1 for any other label. Row `i` has the disjoint spans
    `spans[span_offsets[i]:span_offsets[i + 1]]`.
    """

    sketch_index: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray
    spans: np.ndarray
    span_offsets: np.ndarray

    @classmethod
    def from_table(cls, table: pa.Table, classes: Sequence[str]) -> Self:
        """Read the columns `sketch_index`, `label`, the box columns and, if present, `spans`."""
        if "spans" in table.column_names:
            spans, span_offsets = decode_spans(table["spans"])
        else:
            spans, span_offsets = np.empty((0, 3), np.int32), np.zeros(len(table) + 1, np.int64)
        labels = find_indices(table["label"], classes)
        return cls(table["sketch_index"].to_numpy(), labels, decode_boxes(table), spans, span_offsets)

    @classmethod
    def from_sketches(cls, sketches: Sequence[Sketch], classes: Sequence[str]) -> Self:
        """Collect the symbols of `sketches`, in sketch order."""
        symbols = [symbol for sketch in sketches for symbol in sketch.symbols]
        return cls(
            np.repeat(np.arange(len(sketches)), [len(sketch.symbols) for sketch in sketches]),
            find_indices(pa.array([symbol.label for symbol in symbols], pa.string()), classes),
            np.array([symbol.box for symbol in symbols], np.float64).reshape(-1, 4),
            np.concatenate([np.empty((0, 3), np.int32), *(symbol.spans for symbol in symbols)]),
            compute_offsets([len(symbol.spans) for symbol in symbols]),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Regions]) -> Self:
        """Join the rows of at least one part."""
        sketch_index, labels, boxes, spans = map(
            np.concatenate, zip(*(part[:4] for part in parts), strict=True)
        )
        span_counts = np.concatenate([np.diff(part.span_offsets) for part in parts])
        return cls(sketch_index, labels, boxes, spans, compute_offsets(span_counts))

    @property
    def row_count(self) -> int:
        return len(self.labels)

    def select_rows(self, rows: np.ndarray) -> Regions:
        span_counts = np.diff(self.span_offsets)[rows]
        spans = self.spans[expand_ranges(self.span_offsets[rows], span_counts)]
        return Regions(
            self.sketch_index[rows], self.labels[rows], self.boxes[rows], spans, compute_offsets(span_counts)
        )

    def get_spans(self, row: int) -> np.ndarray:
        return self.spans[self.span_offsets[row] : self.span_offsets[row + 1]]

    def get_span_rows(self) -> np.ndarray:
        """Return the row of each span."""
        return np.repeat(np.arange(self.row_count), np.diff(self.span_offsets))

    def count_points(self) -> np.ndarray:
        """Return the number of points in each row's spans."""
        return np.diff(compute_offsets(self.spans[:, 2] - self.spans[:, 1])[self.span_offsets])


class Pairs(NamedTuple):
    """Row indices into symbols and detections, with a measure of each pair's overlap."""

    symbols: np.ndarray
    detections: np.ndarray
    overlaps: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Pairs]) -> Self:
        """Join the pairs of at least one part."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select_pairs(self, selection: np.ndarray) -> Pairs:
        return Pairs(self.symbols[selection], self.detections[selection], self.overlaps[selection])


def find_maximum_rows(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Return each group's first row with its largest value, or -1 for a group without rows."""
    order = np.lexsort((-values, groups))
    first_rows = order[np.diff(groups[order], prepend=-1) != 0]
    rows = np.full(group_count, -1)
    rows[groups[first_rows]] = first_rows
    return rows


def take_or_fill(values: np.ndarray, indices: np.ndarray, fill_value: float) -> np.ndarray:
    """Return `values[indices]`, with `fill_value` where an index is -1."""
    result = np.full(len(indices), fill_value, values.dtype)
    result[indices >= 0] = values[indices[indices >= 0]]
    return result


def find_touching_boxes(symbols: Regions, detections: Regions) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of the symbols and detections whose boxes intersect or touch in one sketch."""
    first, second = symbols.boxes, detections.boxes
    rows, columns = join_intervals(
        symbols.sketch_index, first[:, ::2], detections.sketch_index, second[:, ::2]
    )
    touches = (first[rows, 1] <= second[columns, 3]) & (second[columns, 1] <= first[rows, 3])
    return rows[touches], columns[touches]


def count_shared_points(symbols: Regions, detections: Regions) -> Pairs:
    """Return the pairs that share ink. `overlaps` is the number of shared points."""
    first, second = symbols.spans, detections.spans
    first_rows, second_rows = symbols.get_span_rows(), detections.get_span_rows()
    stroke_limit = np.int64(max(first[:, 0].max(initial=0), second[:, 0].max(initial=0))) + 1
    rows, columns = join_intervals(
        symbols.sketch_index[first_rows] * stroke_limit + first[:, 0],
        first[:, 1:] - np.array([0, 1], np.int32),
        detections.sketch_index[second_rows] * stroke_limit + second[:, 0],
        second[:, 1:] - np.array([0, 1], np.int32),
    )
    counts = np.minimum(first[rows, 2], second[columns, 2]) - np.maximum(first[rows, 1], second[columns, 1])
    row_limit = detections.row_count + 1
    keys, inverse = np.unique(first_rows[rows] * row_limit + second_rows[columns], return_inverse=True)
    return Pairs(keys // row_limit, keys % row_limit, np.bincount(inverse, counts, len(keys)))
