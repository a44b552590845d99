"""A table of points as Parquet, with one row per point or one row of lists per stroke."""

from collections.abc import Iterator

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from sketchrec.io.delimited_text import normalize_column_name
from sketchrec.io.readers.parquet_file import convert_arrow_errors
from sketchrec.io.readers.pen_state import PEN_COLUMNS
from sketchrec.io.readers.point_table import (
    NUMERIC_COLUMNS,
    convert_table,
    has_coordinates,
    select_columns,
)
from sketchrec.io.readers.record import InkFile, NotInkError, Reader, Record, RecordError
from sketchrec.io.readers.row_groups import Rows

POINT_CHUNK_ROW_COUNT = 65536
STROKE_CHUNK_ROW_COUNT = 1024


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    with convert_arrow_errors("the file"), file.open_stream() as stream:
        table = pq.ParquetFile(stream)
        stored_names = table.schema_arrow.names
        if not has_coordinates(names := [normalize_column_name(name) for name in stored_names]):
            raise NotInkError
        columns = select_columns(names)
        has_lists = pa.types.is_nested(table.schema_arrow.field(columns["x"]).type)
        selected = {name: stored_names[index] for name, index in columns.items()}
        key_columns: dict[str, str] = {
            name: selected[name] for name in ("x", "sketch_id") if name in selected
        }
        passes = (read_chunks(table, key_columns, has_lists), read_chunks(table, selected, has_lists))
        yield from convert_table(*passes, "row")


def read_chunks(table: pq.ParquetFile, columns: dict[str, str], has_lists: bool) -> Iterator[Rows]:
    """Yield one row per point. `columns` maps our names to the stored names. Row numbers are zero-based."""
    first_row = 0
    chunk_row_count = STROKE_CHUNK_ROW_COUNT if has_lists else POINT_CHUNK_ROW_COUNT
    for chunk in table.iter_batches(chunk_row_count, columns=list(columns.values()), use_threads=False):
        arrays = {name: chunk[stored_name] for name, stored_name in columns.items()}
        row_numbers = first_row + np.arange(len(chunk))
        first_row += len(chunk)
        rows: Rows = {"row_number": row_numbers, "sketch_id": np.zeros(len(chunk), np.int8)}
        point_arrays = {}
        for name, array in arrays.items():
            if name in NUMERIC_COLUMNS or (name in PEN_COLUMNS and has_lists and is_number_list(array.type)):
                point_arrays[name] = array
            elif name not in PEN_COLUMNS:
                rows[name] = convert_keys(array)
            elif not has_lists and not pa.types.is_nested(array.type):
                rows[name] = array.to_numpy(zero_copy_only=False)
        if has_lists:
            yield expand_strokes({"stroke_id": row_numbers} | rows, point_arrays)
        else:
            yield rows | {name: convert_values(array) for name, array in point_arrays.items()}


def is_number_list(data_type: pa.DataType) -> bool:
    if not isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    return any(
        is_type(data_type.value_type)
        for is_type in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    )


def convert_keys(array: pa.Array) -> np.ndarray:
    if pa.types.is_integer(array.type) and not array.null_count:
        return array.to_numpy()
    if pa.types.is_floating(array.type):
        # pandas stores a missing integer as NaN.
        array = pc.if_else(pc.is_nan(array), None, array)
    return pc.utf8_trim_whitespace(array.cast(pa.string())).to_numpy(zero_copy_only=False)


def convert_values(array: pa.Array) -> np.ndarray:
    if pa.types.is_timestamp(array.type) or pa.types.is_duration(array.type):
        values = array.to_numpy(zero_copy_only=False)
        origin = np.datetime64(0, "ms") if pa.types.is_timestamp(array.type) else np.timedelta64(0, "ms")
        return (values - origin) / np.timedelta64(1, "ms")
    return array.to_numpy(zero_copy_only=False)


def expand_strokes(rows: Rows, lists: dict[str, pa.Array]) -> Rows:
    """Repeat the values of each stroke for its points. A null `t` list stands for no timestamps."""
    lengths = pc.list_value_length(lists["x"]).fill_null(0).to_numpy()
    points = {name: column.repeat(lengths) for name, column in rows.items()}
    points["error"] = np.full(lengths.sum(), "", object)
    for name, array in lists.items():
        if name == "t" and array.null_count == len(array):
            points[name] = np.full(lengths.sum(), np.nan)
            continue
        own_lengths = pc.list_value_length(array).fill_null(0).to_numpy()
        is_complete = own_lengths == lengths
        is_invalid = ~is_complete & (name in ("x", "y") or (name == "t" and own_lengths > 0))
        points["error"][is_invalid.repeat(lengths)] = f"the lists x and {name} have unequal lengths"
        points[name] = np.full(lengths.sum(), np.nan)
        values = array.filter(is_complete).flatten()
        if not (pa.types.is_timestamp(values.type) or pa.types.is_duration(values.type)):
            values = values.cast(pa.float64(), safe=False)
        points[name][is_complete.repeat(lengths)] = convert_values(values)
    return points


READER = Reader("parquet", lambda head: head.content.startswith(b"PAR1"), read_records, (".parquet",))
