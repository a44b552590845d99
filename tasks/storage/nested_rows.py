"""The tables of several steps as one table: a row per sketch, and a list column per step."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_ragged, encode_ragged, get_array

COLUMN_PREFIX = "step:"


def nest_step_tables(tables: Mapping[str, pa.Table], sketch_count: int) -> pa.Table:
    columns = {"sketch_index": np.arange(sketch_count, dtype=np.int32)}
    for step_name, table in tables.items():
        offsets = np.searchsorted(table["sketch_index"].to_numpy(), np.arange(sketch_count + 1))
        rows = get_array(table.drop_columns("sketch_index").to_struct_array())
        columns[COLUMN_PREFIX + step_name] = encode_ragged(rows, offsets)
    return pa.table(columns)


def select_step_rows(table: pa.Table, step_name: str) -> pa.Table:
    """Return one step's table from a result of `nest_step_tables`. A table of a single step is unchanged."""
    if COLUMN_PREFIX + step_name not in table.column_names:
        return table
    rows, offsets = decode_ragged(table[COLUMN_PREFIX + step_name])
    sketch_index = np.repeat(table["sketch_index"].to_numpy(), np.diff(offsets))
    return pa.Table.from_struct_array(rows).add_column(0, "sketch_index", pa.array(sketch_index))
