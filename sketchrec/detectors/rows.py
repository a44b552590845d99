"""Access to step tables one sketch at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sketchrec.sketch import Sketch
from sketchrec.step import Batch


def iterate_rows(batch: Batch, step_name: str) -> Iterator[pa.Table]:
    """Yield the rows of each sketch in the table of step `step_name`."""
    for start, stop in pairwise(batch.get_row_offsets(step_name).tolist()):
        yield batch.tables[step_name].slice(start, stop - start)


def iterate_sketch_rows(batch: Batch, step_names: Sequence[str]) -> Iterator[tuple[Sketch, list[pa.Table]]]:
    """Yield each sketch with its rows of the tables of `step_names`."""
    for sketch, *tables in zip(
        batch.sketches, *(iterate_rows(batch, name) for name in step_names), strict=True
    ):
        yield sketch, tables


def concatenate_rows(
    tables: Sequence[pa.Table | dict[str, pa.Array | np.ndarray]], schema: pa.Schema
) -> pa.Table:
    """Join each sketch's table, or dictionary of columns, under `sketch_index` followed by `schema`."""
    parts = [pa.table(table, schema=schema) if isinstance(table, dict) else table for table in tables]
    sketch_index = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    table = pa.concat_tables(parts or [schema.empty_table()]).combine_chunks()
    return table.add_column(0, "sketch_index", pa.array(sketch_index))
