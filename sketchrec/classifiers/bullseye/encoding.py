"""The `codebook` step: fits a codebook and encodes each symbol by it."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import encode_matrix
from sketchrec.features.bullseye_table import decode_histograms
from sketchrec.features.bullseyes import CHUNK_SYMBOL_COUNT
from sketchrec.features.codebook import CODEBOOK_LAYOUT, CodebookParameters, fit_codebook, sample_by_class
from sketchrec.features.match_vectors import compute_match_vectors, count_codewords
from sketchrec.geometry.ragged import gather_symbol_ink
from sketchrec.step import Batch, FittedStep, State
from sketchrec.utils.chunks import iterate_chunks


class SymbolCodebook(CodebookParameters, FittedStep):
    """Cluster bullseyes into codewords, and describe each symbol with one value per codeword."""

    name = "codebook"
    fit_task_family = "BuildCodebook"
    task_family = "ComputeMatchVectors"
    inputs = ("bullseyes",)
    state_layout = CODEBOOK_LAYOUT

    encoding: Literal["match", "counts"] = Field(
        "match",
        description="Per codeword, `match` is its least distance to a bullseye of the symbol, and `counts` "
        "is the number of bullseyes nearest to it.",
    )

    def fit(self, batch: Batch) -> State:
        generator = batch.create_generator(self.name)
        labels = batch.get_labels()
        symbols = sample_by_class(labels, self.sample_count, generator)
        ink = gather_symbol_ink(batch.sketches).select_symbols(symbols)
        return fit_codebook(batch.tables["bullseyes"].take(symbols), ink, labels[symbols], self, generator)

    def transform(self, batch: Batch) -> pa.Table:
        table, codewords = batch.tables["bullseyes"], batch.states[self.name]["codewords"]
        encode = compute_match_vectors if self.encoding == "match" else count_codewords
        chunks = iterate_chunks(len(table), CHUNK_SYMBOL_COUNT)
        features = np.concatenate(
            [encode(*decode_histograms(table[chunk], self.ring_constants), codewords) for chunk in chunks]
        )
        return table.select(["sketch_index", "symbol_id"]).append_column("features", encode_matrix(features))
