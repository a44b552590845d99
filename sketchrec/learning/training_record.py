"""What a model knows about its training data, so that it is not scored on it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from schemas.manifest import Manifest
from sketchrec.learning.grouped_split import normalize_writer
from sketchrec.sketch import Sketch


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """`ink_digests` and `writer_digests` are sorted, distinct uint64 values."""

    ink_digests: np.ndarray
    writer_digests: np.ndarray
    has_unknown_writers: bool
    background_labels: tuple[str, ...]

    @classmethod
    def from_columns(
        cls,
        ink_digests: Iterable[str],
        writer_ids: Sequence[str | None],
        background_labels: Iterable[str],
        manifests: Iterable[Manifest],
    ) -> Self:
        """`background_labels` occur in the sketches. Their names before `label_map` are added."""
        labels = set(background_labels)
        for manifest in manifests:
            labels.update(manifest.background_labels)
            labels.update([name for name, label in manifest.label_map.items() if label in labels])
        writer_digests = hash_writers(filter(None, writer_ids))
        return cls(
            np.unique(truncate_digests(ink_digests)),
            np.unique(writer_digests),
            not all(writer_ids),
            tuple(sorted(labels)),
        )

    @classmethod
    def from_sketches(cls, sketches: Sequence[Sketch]) -> Self:
        return cls.from_columns(
            [sketch.compute_ink_digest() for sketch in sketches],
            [sketch.writer_id for sketch in sketches],
            [symbol.label for sketch in sketches for symbol in sketch.background],
            {id(sketch.manifest): sketch.manifest for sketch in sketches if sketch.manifest}.values(),
        )

    def flag_seen_sketches(self, ink_digests: Iterable[str]) -> np.ndarray:
        return np.isin(truncate_digests(ink_digests), self.ink_digests)

    def flag_seen_writers(self, writer_ids: Iterable[str | None]) -> np.ndarray:
        return np.isin(hash_writers(writer_id or "" for writer_id in writer_ids), self.writer_digests)


def truncate_digests(digests: Iterable[str]) -> np.ndarray:
    """Return the first 64 bits of each hexadecimal digest."""
    return np.array([int(digest[:16], 16) for digest in digests], np.uint64)


def hash_writers(writer_ids: Iterable[str]) -> np.ndarray:
    return truncate_digests(
        hashlib.sha256(normalize_writer(name).encode()).hexdigest() for name in writer_ids
    )
