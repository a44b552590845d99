"""Splits that keep a writer's sketches, and identical sketches, on one side."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

CALIBRATION_FRACTION = 0.1
MINIMUM_CALIBRATION_WRITER_COUNT = 4


def shuffle_groups(groups: Sequence[str], seed: int) -> list[str]:
    """Return the distinct groups in a pseudo-random order that depends on their names and `seed` only."""
    return sorted(set(groups), key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest())


def normalize_writer(writer_id: str) -> str:
    return writer_id.strip().casefold()


def unify_writers(writer_ids: Sequence[str | None]) -> list[str | None]:
    """Give the names that differ only in case one spelling: the first in sorted order."""
    spellings = {normalize_writer(name): name for name in sorted(set(filter(None, writer_ids)), reverse=True)}
    return [spellings[normalize_writer(name)] if name else None for name in writer_ids]


def select_calibration(writer_ids: Sequence[str | None], ink_digests: Sequence[str], seed: int) -> np.ndarray:
    """Flag about a tenth of the training sketches, by writer if there are enough writers."""
    writers = [writer for writer in unify_writers(writer_ids) if writer is not None]
    by_writer = len(writers) == len(writer_ids) and len(set(writers)) >= MINIMUM_CALIBRATION_WRITER_COUNT
    groups = writers if by_writer else ink_digests
    sizes = Counter(groups)
    selected: set[str] = set()
    selected_size = 0
    for group in shuffle_groups(groups, seed)[:-1]:
        if selected and selected_size + sizes[group] / 2 > CALIBRATION_FRACTION * len(groups):
            break
        if sizes[group] <= len(groups) / 2:
            selected.add(group)
            selected_size += sizes[group]
    return np.array([group in selected for group in groups], dtype=bool)
