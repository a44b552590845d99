"""The order in which a network sees its training symbols, and the symbols that are held out at first."""

import numpy as np

# Features are computed for this many distorted symbols at a time.
CHUNK_SIZE = 256
SAMPLE_EXPONENT = 0.68
MINIMUM_EPOCH_COUNT = 6
# The fraction of the training after which the held-out symbols are scored and then join the training symbols.
HOLD_OUT_PROGRESS = 0.7
# In a smaller corpus, holding symbols out costs accuracy, and they have too few errors to calibrate on.
HOLD_OUT_MINIMUM_SYMBOL_COUNT = 2000


def count_samples(symbol_count: int, sample_factor: float) -> float:
    """Return the number of distorted symbols to train on. Small corpora get more epochs than large ones."""
    return max(sample_factor * symbol_count**SAMPLE_EXPONENT, MINIMUM_EPOCH_COUNT * symbol_count)


def select_held_out(targets: np.ndarray, is_calibration: np.ndarray) -> np.ndarray:
    """Flag the calibration symbols of the classes that have at least as many other symbols."""
    if len(targets) < HOLD_OUT_MINIMUM_SYMBOL_COUNT:
        return np.zeros_like(is_calibration)
    return is_calibration & (2 * np.bincount(targets, is_calibration) <= np.bincount(targets))[targets]


def plan_chunks(
    is_held_out: np.ndarray, sample_count: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the symbol indices of each training chunk, and the first chunk that may have held-out symbols.

    From that chunk on, a held-out symbol is drawn twice as often as another one.
    """
    chunk_count = max(round(sample_count / CHUNK_SIZE), 2)
    first_complete_chunk = int(HOLD_OUT_PROGRESS * chunk_count)
    phases = []
    for symbols, phase_chunk_count in (
        (np.flatnonzero(~is_held_out), first_complete_chunk),
        (np.repeat(np.arange(len(is_held_out)), 1 + is_held_out), chunk_count - first_complete_chunk),
    ):
        length = phase_chunk_count * CHUNK_SIZE
        epochs = generator.permuted(np.tile(symbols, (-(-length // len(symbols)), 1)), axis=1)
        phases.append(epochs.ravel()[:length])
    return np.concatenate(phases).reshape(chunk_count, CHUNK_SIZE), first_complete_chunk
