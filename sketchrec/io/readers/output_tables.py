"""The tables that an ingestion wrote. Its sketches keep their identifiers, source paths and formats."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.readers.parquet_file import convert_arrow_errors
from sketchrec.io.readers.record import Group, Identity, InkFile, Reader, Record, RecordError, capture_error
from sketchrec.io.readers.row_groups import Rows, SketchRows
from sketchrec.io.sources.listing import OUTPUT_TABLES
lazy from schemas import tables

CHUNK_ROW_COUNT = 2048
SKETCH_COLUMNS = ("sketch_id", "writer_id", "source_path", "format", "is_unreviewed", "has_new_indices")


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    sketch_path, stroke_path, *symbol_paths = (file.path.with_name(name) for name in OUTPUT_TABLES)
    strokes = group_table(stroke_path, tables.STROKES, tables.STROKES.names)
    symbols, background = (
        group_table(path, tables.SYMBOLS, ("sketch_id", "label", "spans"))
        if path.exists()
        else SketchRows((), ())
        for path in symbol_paths
    )
    for chunk in read_chunks(sketch_path, tables.SKETCHES, SKETCH_COLUMNS):
        for sketch_id, writer_id, source_path, source_format, is_unreviewed, has_new_indices in zip(
            *chunk.values(), strict=True
        ):
            if not sketch_id:
                raise RecordError(f"{sketch_path.name} has a row without a sketch_id")
            rows = [table.take_rows(sketch_id) for table in (strokes, symbols, background)]
            result = capture_error(f"sketch {sketch_id}", build_record, *rows)
            if isinstance(result, RecordError):
                result.sketch_id = sketch_id
            else:
                result.identity = Identity(
                    sketch_id, source_path or sketch_id, source_format or READER.format
                )
                result.writer_id, result.is_unreviewed = writer_id, bool(is_unreviewed)
                result.has_new_indices = bool(has_new_indices)
            yield result


def group_table(path: Path, schema: pa.Schema, names: Sequence[str]) -> SketchRows:
    return SketchRows(read_chunks(path, schema, ["sketch_id"]), read_chunks(path, schema, names))


def read_chunks(path: Path, schema: pa.Schema, names: Sequence[str]) -> Iterator[Rows]:
    with convert_arrow_errors(path.name), pq.ParquetFile(path) as table:
        version = (table.schema_arrow.metadata or {}).get(b"sketchrec.format_version", b"")
        if version.isdigit() and int(version) > tables.FORMAT_VERSION:
            raise RecordError(f"{path.name} has format version {int(version)}; upgrade sketchrec to read it")
        stored = [name for name in names if name in table.schema_arrow.names]
        if missing := [name for name in names if name not in (*stored, *tables.OPTIONAL_COLUMNS)]:
            raise RecordError(f"{path.name} lacks the columns {missing}")
        for chunk in table.iter_batches(CHUNK_ROW_COUNT, columns=stored, use_threads=False):
            yield {
                name: chunk[name].cast(schema.field(name).type).to_numpy(zero_copy_only=False)
                if name in stored
                else np.zeros(len(chunk), bool)
                for name in names
            }


def build_record(strokes: Rows, symbols: Rows, background: Rows) -> Record:
    order = np.argsort(strokes.get("stroke_index", []))
    x, y, t = ([strokes[name][index] for index in order] for name in "xyt")
    if strokes and not np.array_equal(strokes["stroke_index"][order], np.arange(len(order))):
        raise RecordError(f"the stroke_index values are not 0 to {len(order) - 1}")
    lengths = [0 if values is None else len(values) for values in x]
    for index, (length, stroke_y, stroke_t) in enumerate(zip(lengths, y, t, strict=True)):
        if (
            not length
            or stroke_y is None
            or len(stroke_y) != length
            or (stroke_t is not None and len(stroke_t) != length)
        ):
            raise RecordError(f"the lists of stroke {index} are empty or have unequal lengths")
    points = np.column_stack([np.concatenate([np.empty(0), *values]) for values in (x, y)])
    times = None
    if any(values is not None for values in t):
        times = np.concatenate(
            [
                np.full(length, np.nan) if values is None else values
                for length, values in zip(lengths, t, strict=True)
            ]
        )
    groups, background_groups = convert_symbols(symbols, lengths), convert_symbols(background, lengths)
    return Record(points, compute_offsets(lengths), times, groups, background=background_groups)


def convert_symbols(rows: Rows, lengths: list[int]) -> list[Group]:
    groups: list[Group] = []
    for label, items in zip(rows.get("label", ()), rows.get("spans", ()), strict=True):
        spans: list[Any] = [
            tuple(item.values()) if item else (None,) for item in (() if items is None else items)
        ]
        for span in spans:
            if None in span or not (
                0 <= span[0] < len(lengths) and 0 <= span[1] < span[2] <= lengths[int(span[0])]
            ):
                raise RecordError(f"the span {span} of the symbol {label!r} is outside the strokes")
        groups.append((label, spans))
    return groups


READER = Reader("tables", lambda _: False, read_records)
