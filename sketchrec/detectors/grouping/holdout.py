"""The division of training sketches into those that fit the networks and those that calibrate the scores."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from sketchrec.learning.grouped_split import shuffle_groups
from sketchrec.sketch import Sketch
from sketchrec.step import Batch

SUFFICIENT_SYMBOL_COUNT = 600


def select_held_out_sketches(calibration_sketches: Sequence[Sketch], seed: int) -> np.ndarray:
    """Flag the sketches of as many writers as give `SUFFICIENT_SYMBOL_COUNT` symbols.

    The calibration has few parameters, so the rest of a large validation split is used to fit the networks.
    """
    groups = [sketch.writer_id or sketch.compute_ink_digest() for sketch in calibration_sketches]
    symbol_counts: Counter[str] = Counter()
    for group, sketch in zip(groups, calibration_sketches, strict=True):
        symbol_counts[group] += len(sketch.symbols)
    selected, selected_count = set(), 0
    for group in shuffle_groups(groups, seed):
        if selected_count < SUFFICIENT_SYMBOL_COUNT:
            selected.add(group)
            selected_count += symbol_counts[group]
    return np.array([group in selected for group in groups], dtype=bool)


def select_fitting_sketches(batch: Batch) -> np.ndarray:
    """Flag the training sketches that are not held out, or that have a class which the others lack."""
    is_fitted = ~batch.is_calibration
    calibration_sketches = list(compress(batch.sketches, batch.is_calibration))
    is_fitted[batch.is_calibration] = ~select_held_out_sketches(calibration_sketches, batch.seed)
    labels = {symbol.label for sketch in compress(batch.sketches, is_fitted) for symbol in sketch.symbols}
    return is_fitted | [
        any(symbol.label not in labels for symbol in sketch.symbols) for sketch in batch.sketches
    ]
