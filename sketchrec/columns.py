"""Conversions between NumPy arrays and Arrow columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from schemas.tables import ALTERNATIVES, BOX_COLUMNS, SPAN_FIELDS, SPANS
from sketchrec.geometry.ragged import compute_offsets

type Column = pa.Array | pa.ChunkedArray


def encode_matrix(matrix: np.ndarray) -> pa.Array:
    """Convert an array of shape (row_count, width) to a column of fixed-size lists."""
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])


def decode_matrix(column: Column) -> np.ndarray:
    """Invert `encode_matrix`. The result may be read-only."""
    return get_array(column).flatten().to_numpy(zero_copy_only=False).reshape(-1, column.type.list_size)


def encode_ragged(values: np.ndarray | pa.Array, offsets: np.ndarray) -> pa.Array:
    """Convert flat values and offsets to a list column."""
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(values))


def decode_ragged(column: Column) -> tuple[pa.Array, np.ndarray]:
    """Return the flat values of a list column and int64 offsets that start at 0."""
    array = get_array(column)
    offsets = array.offsets.to_numpy().astype(np.int64)
    return array.values[offsets[0] : offsets[-1]], offsets - offsets[0]


def encode_spans(spans: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """Convert spans of shape (span_count, 3) and row offsets to a `SPANS` column."""
    values = pa.StructArray.from_arrays(list(spans.T.astype(np.int32, order="C")), SPAN_FIELDS)
    return encode_ragged(values, offsets).cast(SPANS)


def encode_span_arrays(span_arrays: Sequence[np.ndarray]) -> pa.Array:
    """Convert one span array per row to a `SPANS` column."""
    spans = np.concatenate([np.empty((0, 3), np.int32), *span_arrays])
    return encode_spans(spans, compute_offsets([len(array) for array in span_arrays]))


def decode_spans(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Invert `encode_spans`."""
    values, offsets = decode_ragged(column)
    return np.column_stack([field.to_numpy() for field in values.flatten()]), offsets


def encode_boxes(boxes: np.ndarray) -> dict[str, np.ndarray]:
    """Convert an array of shape (box_count, 4) to the four box columns."""
    return dict(zip(BOX_COLUMNS, boxes.T.astype(np.float64, order="C"), strict=True))


def decode_boxes(table: pa.Table) -> np.ndarray:
    """Invert `encode_boxes`."""
    return np.column_stack([table[name].to_numpy() for name in BOX_COLUMNS])


def encode_labels(labels: np.ndarray | Sequence[str], indices: np.ndarray) -> pa.Array:
    """Return a string column with `labels[indices]`, and null for the index -1."""
    return pa.array(list(map(str, labels)), pa.string()).take(pa.array(indices, mask=indices < 0))


def find_indices(values: Column, value_set: Sequence[str] | pa.Array) -> np.ndarray:
    """Return the index of each value in `value_set`, or -1 for a value that is null or absent."""
    indices = pc.index_in(values, pa.array(value_set, pa.string()), skip_nulls=True)
    return indices.fill_null(-1).to_numpy()


def encode_alternatives(classes: np.ndarray, scores: np.ndarray, limit: int = 10) -> pa.Array:
    """Rank the classes of each row of `scores` and return the best `limit` as an `ALTERNATIVES` column."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :limit]
    labels = encode_labels(classes, order.ravel())
    ranked_scores = pa.array(np.take_along_axis(scores, order, axis=1).ravel(), pa.float64())
    values = pa.StructArray.from_arrays([labels, ranked_scores], ["label", "score"])
    return encode_ragged(values, np.arange(len(order) + 1) * order.shape[1]).cast(ALTERNATIVES)


def get_array(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
