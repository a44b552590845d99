"""The order in which a network sees its training symbols, and the symbols that are held out at first."""

import numpy as np

from sketchrec.utils.ranks import rank_in_groups

# Features are computed for this many distorted symbols at a time.
CHUNK_SIZE = 256
SAMPLE_EXPONENT = 0.68
MINIMUM_EPOCH_COUNT = 6
# The fraction of the training after which the held-out symbols are scored and then join the training symbols.
HOLD_OUT_PROGRESS = 0.7
# In a smaller corpus the calibration subset has too few errors to calibrate on. More symbols are held out
# there, for a shorter time, since a long absence would cost accuracy.
LARGE_CORPUS_SYMBOL_COUNT = 2000
SMALL_CORPUS_HOLD_OUT_FRACTION = 0.25
SMALL_CORPUS_HOLD_OUT_PROGRESS = 0.3


def count_samples(symbol_count: int, sample_factor: float) -> float:
    """Return the number of distorted symbols to train on. Small corpora get more epochs than large ones."""
    return max(sample_factor * symbol_count**SAMPLE_EXPONENT, MINIMUM_EPOCH_COUNT * symbol_count)


def select_held_out(
    targets: np.ndarray, is_calibration: np.ndarray, writer_ids: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Flag the symbols to calibrate on. At least half of each class remains. Arrays have a value per symbol.

    In a large corpus these are the calibration symbols. In a small one they are a fixed fraction of each
    class, taken from the calibration subset first and then writer by writer.
    """
    if len(targets) < LARGE_CORPUS_SYMBOL_COUNT:
        writers, writer_indices = np.unique(writer_ids, return_inverse=True)
        writer_ranks = generator.permutation(len(writers))[writer_indices]
        order = np.lexsort([generator.random(len(targets)), writer_ranks, ~is_calibration])
        counts = np.round(SMALL_CORPUS_HOLD_OUT_FRACTION * np.bincount(targets))
        return rank_in_groups(targets, order.argsort()) < counts[targets]
    return is_calibration & (2 * np.bincount(targets, is_calibration) <= np.bincount(targets))[targets]


def plan_chunks(
    is_held_out: np.ndarray, sample_count: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the symbol indices of each training chunk, and the first chunk that may have held-out symbols.

    From that chunk on, a held-out symbol is drawn twice as often as another one.
    """
    chunk_count = max(round(sample_count / CHUNK_SIZE), 2)
    is_large = len(is_held_out) >= LARGE_CORPUS_SYMBOL_COUNT
    progress = HOLD_OUT_PROGRESS if is_large else SMALL_CORPUS_HOLD_OUT_PROGRESS
    first_complete_chunk = max(int(progress * chunk_count), 1)
    phases = []
    for symbols, phase_chunk_count in (
        (np.flatnonzero(~is_held_out), first_complete_chunk),
        (np.repeat(np.arange(len(is_held_out)), 1 + is_held_out), chunk_count - first_complete_chunk),
    ):
        length = phase_chunk_count * CHUNK_SIZE
        epochs = generator.permuted(np.tile(symbols, (-(-length // len(symbols)), 1)), axis=1)
        phases.append(epochs.ravel()[:length])
    return np.concatenate(phases).reshape(chunk_count, CHUNK_SIZE), first_complete_chunk
