"""The `bullseyes` step: the bullseyes of every symbol, independent of any fold."""

import numpy as np
import pyarrow as pa

from sketchrec.features.bullseye_table import build_bullseye_table
from sketchrec.features.bullseyes import CHUNK_SYMBOL_COUNT, BullseyeParameters
from sketchrec.geometry.ragged import gather_symbol_ink
from sketchrec.step import Batch, Step
from sketchrec.utils.chunks import iterate_chunks


class BullseyeExtraction(BullseyeParameters, Step):
    """Compute a log-polar histogram at evenly spaced points along each symbol's strokes."""

    name = "bullseyes"
    task_family = "ExtractBullseyes"

    def transform(self, batch: Batch) -> pa.Table:
        ink = gather_symbol_ink(batch.sketches)
        indices = np.arange(ink.symbol_count)
        table = pa.concat_tables(
            build_bullseye_table(ink.select_symbols(indices[chunk]), self)
            for chunk in iterate_chunks(ink.symbol_count, CHUNK_SYMBOL_COUNT)
        )
        return pa.table({**batch.get_symbol_columns(), **{name: table[name] for name in table.column_names}})
