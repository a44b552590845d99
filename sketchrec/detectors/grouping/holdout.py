"""The division of training sketches into those that calibrate the scores and the others.

The networks are trained in two phases. The first leaves out the held-out sketches and gives the preliminary
networks, which the calibration scores. The second continues on all sketches and gives the final networks.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import numpy as np

from sketchrec.learning.grouped_split import shuffle_groups
from sketchrec.neural.ensembles import stack_networks, unstack_networks
from sketchrec.neural.tape import Network
from sketchrec.sketch import Sketch
from sketchrec.step import PRELIMINARY_PREFIX, Batch, State

SUFFICIENT_SYMBOL_COUNT = 600
# The length and the learning rate of the second phase, relative to the first.
FINAL_PHASE_LENGTH = 0.25
FINAL_PHASE_RATE = 0.35
# In the second phase, a held-out example is sampled this many times as often as another one.
HELD_OUT_WEIGHT = 4.0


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


def train_ensemble(
    batch: Batch, name: str, count: int, train: Callable[[np.random.Generator], tuple[Network, Network]]
) -> State:
    """Train `count` members. `train` returns one member's preliminary and final network."""
    with ThreadPoolExecutor(batch.thread_count) as executor:
        generators = [batch.create_generator(name, index) for index in range(count)]
        preliminary, final = zip(*executor.map(train, generators), strict=True)
    return stack_networks(final) | stack_networks(preliminary, PRELIMINARY_PREFIX)


def get_networks(batch: Batch, name: str) -> list[Network]:
    return unstack_networks(batch.states[name], PRELIMINARY_PREFIX if batch.is_preliminary else "")
