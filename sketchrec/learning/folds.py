"""Division of a corpus's labelled sketches into training and test sets."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.sources.manifests import get_split_role
from sketchrec.learning.grouped_split import select_calibration, shuffle_groups

MAX_DEFAULT_FOLD_COUNT = 10


@dataclass(frozen=True)
class Fold:
    """Row indices into a table of sketches. `is_calibration` has one flag per `training` entry."""

    training: np.ndarray
    is_calibration: np.ndarray
    test: np.ndarray


class Splitter:
    """Splits the rows of a `SKETCHES` table. Unlabelled sketches are on neither side.

    `strata` has one label per row. It balances the classes over folds that are grouped by sketch.
    """

    def __init__(self, sketches: pa.Table, strata: list[str], manifest: Manifest, seed: int) -> None:
        self.sketches, self.strata, self.manifest, self.seed = sketches, strata, manifest, seed
        self.writers: list[str | None] = sketches["writer_id"].to_pylist()
        self.ink_digests: list[str] = sketches["ink_digest"].to_pylist()
        self.labelled = np.flatnonzero(sketches["is_labelled"].to_numpy())

    def build_training_fold(self) -> Fold:
        """Return one fold that trains on all that the manifest permits, and so never on a test split."""
        if not (split := self.manifest.split):
            return self._build_fold(self.labelled, self.labelled[:0])
        paths = self.sketches["source_path"].to_pylist()
        role_by_path = {path: get_split_role(self.manifest, path) for path in set(paths)}
        all_roles = np.array([role_by_path[path] or ("" if split.train else "train") for path in paths])
        for role in ("train", "validation", "test"):
            if getattr(split, role) and role not in all_roles:
                raise InputError(f"[split] {role} = {list(getattr(split, role))} matches no sketch")
        roles = all_roles[self.labelled]
        training = self.labelled[np.isin(roles, ("train", "validation"))]
        return self._build_fold(training, self.labelled[roles == "test"], all_roles == "validation")

    def build_evaluation_folds(self) -> tuple[list[Fold], str]:
        """Return the folds and a description of the protocol."""
        if self.manifest.split:
            fold = self.build_training_fold()
            if not len(fold.test):
                raise InputError("the corpus cannot be evaluated: [split] selects no labelled test sketch")
            return [fold], f"Fixed split of {len(fold.training)} training and {len(fold.test)} test sketches"
        writer_count = len({self.writers[row] for row in self.labelled} - {None})
        groups, unit = (
            (self._group_writers(), "writer") if writer_count > 1 else (self._group_ink(), "sketch")
        )
        order = shuffle_groups(groups, self.seed)
        if unit == "sketch":
            stratum_by_group = {self.ink_digests[row]: self.strata[row] for row in self.labelled}
            order.sort(key=stratum_by_group.__getitem__)
        fold_count = self.manifest.fold_count or max(2, min(MAX_DEFAULT_FOLD_COUNT, len(order)))
        if len(order) < fold_count:
            raise InputError(
                f"the corpus cannot be evaluated: fold_count = {fold_count} needs as many distinct {unit}s "
                f"with labels, and it has {len(order)}"
            )
        fold_by_group = {group: index % fold_count for index, group in enumerate(order)}
        assignment = np.array([fold_by_group[group] for group in groups])
        folds = [
            self._build_fold(self.labelled[assignment != index], self.labelled[assignment == index])
            for index in range(fold_count)
        ]
        return folds, f"{fold_count} folds grouped by {unit}"

    def is_writer_independent(self, fold: Fold) -> bool:
        training, test = ({self.writers[row] for row in rows} for rows in (fold.training, fold.test))
        return None not in training | test and training.isdisjoint(test)

    def _group_ink(self) -> list[str]:
        return [self.ink_digests[row] for row in self.labelled]

    def _group_writers(self) -> list[str]:
        """Name each labelled sketch's group. Writers who share an identical sketch form one group.

        They stay separate if merging leaves too few groups, as identical dots can.
        """
        groups = [self.writers[row] or self.ink_digests[row] for row in self.labelled]
        parents = {group: group for group in groups}

        def find_root(group: str) -> str:
            while parents[group] != group:
                group = parents[group]
            return group

        first_group_by_ink: dict[str, str] = {}
        for group, ink_digest in zip(groups, self._group_ink(), strict=True):
            first, second = sorted(map(find_root, (group, first_group_by_ink.setdefault(ink_digest, group))))
            parents[second] = first
        merged = list(map(find_root, groups))
        sizes = Counter(merged)
        is_balanced = max(sizes.values()) <= max(len(groups) / 2, 2 * max(Counter(groups).values()))
        return merged if is_balanced and len(sizes) >= (self.manifest.fold_count or 2) else groups

    def _build_fold(
        self, training: np.ndarray, test: np.ndarray, is_validation: np.ndarray | None = None
    ) -> Fold:
        """Drop the training sketches whose ink equals a test sketch's, and flag the calibration subset."""
        test_ink = {self.ink_digests[row] for row in test}
        training = np.array([row for row in training if self.ink_digests[row] not in test_ink], dtype=int)
        if not self.sketches["symbol_count"].to_numpy()[training].any():
            raise InputError("a training set holds no labelled symbol that differs from its test sketches")
        if is_validation is not None and 0 < is_validation[training].sum() < len(training):
            return Fold(training, is_validation[training], test)
        writers = [self.writers[row] for row in training]
        ink_digests = [self.ink_digests[row] for row in training]
        return Fold(training, select_calibration(writers, ink_digests, self.seed), test)
