"""Folds, sampling and measurement, shared by the classifier benchmarks."""

import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sketchrec.io.corpus import Corpus
from sketchrec.learning.folds import Splitter
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch


def split_corpus(corpus: Corpus, seed: int) -> list[tuple[list[Sketch], list[Sketch]]]:
    """Return the training and test sketches of each evaluation fold."""
    sketches = corpus.sketches
    table = pa.table(
        {
            "writer_id": [sketch.writer_id for sketch in sketches],
            "source_path": [sketch.source_path for sketch in sketches],
            "ink_digest": [sketch.compute_ink_digest() for sketch in sketches],
            "is_labelled": [sketch.is_labelled for sketch in sketches],
            "is_unreviewed": [sketch.is_unreviewed for sketch in sketches],
            "symbol_count": [len(sketch.symbols) for sketch in sketches],
        }
    )
    strata = [sketch.symbols[0].label if sketch.is_isolated else "" for sketch in sketches]
    folds, _ = Splitter(table, strata, corpus.manifest, seed).build_evaluation_folds()
    return [
        ([sketches[row] for row in fold.training], [sketches[row] for row in fold.test]) for fold in folds
    ]


def sample_sketches(sketches: Sequence[Sketch], symbol_count: int, seed: int) -> list[Sketch]:
    """Draw sketches at random until they hold `symbol_count` symbols or none is left."""
    shuffled = [sketches[index] for index in np.random.default_rng(seed).permutation(len(sketches))]
    totals = np.cumsum([len(sketch.symbols) for sketch in shuffled])
    return shuffled[: np.searchsorted(totals, symbol_count) + 1]


def compute_hits(recognizer: Recognizer, sketches: Sequence[Sketch]) -> tuple[np.ndarray, float]:
    """Return per symbol whether its label is among the top 1, 2 and 3, and the CPU seconds of `predict`."""
    start = time.process_time()
    predictions = recognizer.predict(sketches)
    seconds = time.process_time() - start
    labels = [symbol.label for sketch in sketches for symbol in sketch.symbols]
    hits = [
        [any(alternative["label"] == label for alternative in alternatives[:rank]) for rank in (1, 2, 3)]
        for label, alternatives in zip(labels, predictions["alternatives"].to_pylist(), strict=True)
    ]
    return np.array(hits, bool).reshape(-1, 3), seconds
