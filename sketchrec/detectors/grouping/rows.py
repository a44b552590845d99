"""Access to step tables one sketch at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sketchrec.step import Batch


def concatenate_rows(tables: Sequence[dict[str, pa.Array | np.ndarray]], schema: pa.Schema) -> pa.Table:
    """Join the columns of each sketch into one table with `sketch_index` followed by `schema`."""
    counts = [len(columns[schema.names[0]]) for columns in tables]
    batches = [pa.record_batch(columns, schema) for columns in tables]
    sketch_index = np.repeat(np.arange(len(tables), dtype=np.int32), counts)
    table = pa.Table.from_batches(batches, schema).combine_chunks()
    return table.add_column(0, "sketch_index", pa.array(sketch_index))


def iterate_rows(batch: Batch, step_name: str) -> Iterator[pa.Table]:
    """Yield the rows of each sketch in the table of step `step_name`."""
    for start, stop in pairwise(batch.get_row_offsets(step_name).tolist()):
        yield batch.tables[step_name].slice(start, stop - start)
