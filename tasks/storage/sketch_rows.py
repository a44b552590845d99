"""The stored form of ingested sketches: one row per sketch or rejection, in two aligned tables."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.tables import SKETCHES, SYMBOLS, build_schema
from sketchrec.columns import (
    decode_boxes,
    decode_ragged,
    decode_spans,
    encode_boxes,
    encode_ragged,
    encode_span_arrays,
)
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.sketch import Rejection, Sketch, Symbol
from tasks.storage.shards import ROWS_NAME, Location, read_locations

INK_NAME = "ink.parquet"
IDENTITY_COLUMNS = ("sketch_id", "writer_id", "source_path", "format")
SYMBOL_FIELDS = list(SYMBOLS)[2:]
SYMBOL_LISTS = pa.list_(pa.struct(SYMBOL_FIELDS))
# `reason` is null in the row of a sketch. `cause` and `unread_size` are set for the rejection of a file.
ROWS = build_schema(
    *((field.name, field.type) for field in SKETCHES if field.name != "duplicate_of"),
    ("reason", pa.string()),
    ("position", pa.string()),
    ("cause", pa.string()),
    ("unread_size", pa.int64()),
    ("source_labels", pa.list_(pa.string())),
    ("symbols", SYMBOL_LISTS),
    ("background", SYMBOL_LISTS),
)
# `points` holds x and y alternately. `times` is empty in a sketch without timestamps.
INK = build_schema(
    ("points", pa.list_(pa.float64())),
    ("stroke_offsets", pa.list_(pa.int64())),
    ("times", pa.list_(pa.float64())),
)
EMPTY_SKETCH = Sketch.from_strokes([])


def encode_results(results: Sequence[Sketch | Rejection]) -> tuple[pa.Table, pa.Table]:
    """Return the `ROWS` and the `INK` table."""
    sketches = [result if isinstance(result, Sketch) else EMPTY_SKETCH for result in results]
    columns = {
        **{
            name: [getattr(result, name, None) for result in results]
            for name in (*IDENTITY_COLUMNS, "reason", "position", "cause", "unread_size")
        },
        "stroke_count": [sketch.stroke_count for sketch in sketches],
        "point_count": [len(sketch.points) for sketch in sketches],
        "symbol_count": [len(sketch.symbols) for sketch in sketches],
        "is_labelled": [sketch.is_labelled for sketch in sketches],
        "is_isolated": [sketch.is_isolated for sketch in sketches],
        "is_unreviewed": [sketch.is_unreviewed for sketch in sketches],
        "has_new_indices": [sketch.has_new_indices for sketch in sketches],
        "source_labels": [sketch.source_labels for sketch in sketches],
        "digest": [sketch.compute_digest() for sketch in sketches],
        "ink_digest": [sketch.compute_ink_digest() for sketch in sketches],
        "symbols": encode_symbols([sketch.symbols for sketch in sketches]),
        "background": encode_symbols([sketch.background for sketch in sketches]),
    }
    ink = [
        encode_array_lists([sketch.points.ravel() for sketch in sketches], np.float64),
        encode_array_lists([sketch.stroke_offsets for sketch in sketches], np.int64),
        encode_array_lists(
            [np.empty(0) if sketch.times is None else sketch.times for sketch in sketches], np.float64
        ),
    ]
    return pa.table(columns, schema=ROWS), pa.table(ink, schema=INK)


def encode_array_lists(arrays: list[np.ndarray], dtype: type) -> pa.Array:
    offsets = compute_offsets([len(array) for array in arrays])
    return encode_ragged(np.concatenate([np.empty(0, dtype), *arrays]), offsets)


def encode_symbols(symbol_lists: list[tuple[Symbol, ...]]) -> pa.Array:
    symbols = [symbol for symbol_list in symbol_lists for symbol in symbol_list]
    columns = [
        pa.array([symbol.label for symbol in symbols], pa.string()),
        *encode_boxes(np.array([symbol.box for symbol in symbols]).reshape(-1, 4)).values(),
        encode_span_arrays([symbol.spans for symbol in symbols]),
    ]
    values = pa.StructArray.from_arrays(columns, fields=SYMBOL_FIELDS)
    return encode_ragged(values, compute_offsets([len(symbol_list) for symbol_list in symbol_lists]))


def decode_array_lists(column: pa.ChunkedArray) -> list[np.ndarray]:
    values, offsets = decode_ragged(column)
    flat = values.to_numpy(zero_copy_only=False, writable=True)
    return [flat[start:stop] for start, stop in pairwise(offsets.tolist())]


def decode_symbols(column: pa.ChunkedArray) -> list[tuple[Symbol, ...]]:
    values, offsets = decode_ragged(column)
    table = pa.Table.from_struct_array(values)
    spans, span_offsets = decode_spans(table["spans"])
    span_arrays = (spans[start:stop] for start, stop in pairwise(span_offsets.tolist()))
    symbols = list(
        map(
            Symbol,
            table["label"].to_pylist(),
            span_arrays,
            map(tuple, decode_boxes(table).tolist()),
            strict=True,
        )
    )
    return [tuple(symbols[start:stop]) for start, stop in pairwise(offsets.tolist())]


def load_stored_sketches(root: Path, locations: Sequence[Location]) -> list[Sketch]:
    """Return the ink, labels and identity of sketches. Their other facts are in the catalog."""
    if not locations:
        return []
    rows, ink = read_locations(root, locations, ROWS_NAME), read_locations(root, locations, INK_NAME)
    return list(
        map(
            Sketch,
            (points.reshape(-1, 2) for points in decode_array_lists(ink["points"])),
            decode_array_lists(ink["stroke_offsets"]),
            (times if len(times) else None for times in decode_array_lists(ink["times"])),
            decode_symbols(rows["symbols"]),
            decode_symbols(rows["background"]),
            *(rows[name].to_pylist() for name in IDENTITY_COLUMNS),
            strict=True,
        )
    )
