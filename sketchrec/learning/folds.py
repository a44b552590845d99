"""Division of a corpus's labelled sketches into training and test sets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa
lazy from scipy.cluster.hierarchy import DisjointSet

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.sources.manifests import get_split_role
from sketchrec.learning.grouped_split import select_calibration, shuffle_groups, unify_writers
from sketchrec.sketch import Sketch

MAX_DEFAULT_FOLD_COUNT = 10


@dataclass(frozen=True)
class Fold:
    """Row indices into a table of sketches. `is_calibration` has one flag per `training` entry."""

    training: np.ndarray
    is_calibration: np.ndarray
    test: np.ndarray


class Splitter:
    """Splits the rows of a `SKETCHES` table. Unlabelled sketches are on neither side.

    A sketch with unreviewed labels is never a test sketch.

    `strata` has one label per row. It balances the classes over folds that are grouped by sketch.
    """

    def __init__(self, sketches: pa.Table, strata: list[str], manifest: Manifest, seed: int) -> None:
        self.sketches, self.strata, self.manifest, self.seed = sketches, strata, manifest, seed
        self.writers = unify_writers(sketches["writer_id"].to_pylist())
        self.is_reviewed = ~sketches["is_unreviewed"].to_numpy()
        self.ink_digests: list[str] = sketches["ink_digest"].to_pylist()
        self.labelled = np.flatnonzero(sketches["is_labelled"].to_numpy())

    def build_training_fold(self) -> Fold:
        """Return one fold that trains on all that the manifest permits, and so never on a test split."""
        paths, split = self.sketches["source_path"].to_pylist(), self.manifest.split
        role_by_path = {path: get_role(self.manifest, path) for path in set(paths)}
        roles = np.array([role_by_path[path] for path in paths])
        for role in ("train", "validation", "test"):
            if getattr(split, role, ()) and role not in roles:
                raise InputError(f"[split] {role} = {list(getattr(split, role))} matches no sketch")
        return build_role_fold(self.sketches, roles, self.seed)

    def build_evaluation_folds(self) -> tuple[list[Fold], str]:
        """Return the folds and a description of the protocol."""
        if not len(reviewed := self.labelled[self.is_reviewed[self.labelled]]):
            raise InputError(
                "the corpus cannot be evaluated: all of its labels are unreviewed predictions. After "
                "correcting them, set reviewed = true in a manifest"
            )
        if self.manifest.split:
            fold = self.build_training_fold()
            fold = replace(fold, test=fold.test[self.is_reviewed[fold.test]])
            if not len(fold.test):
                raise InputError(
                    "the corpus cannot be evaluated: [split] selects no labelled test sketch that is reviewed"
                )
            return [fold], f"Fixed split of {len(fold.training)} training and {len(fold.test)} test sketches"
        writer_count = len({self.writers[row] for row in reviewed} - {None})
        groups, unit = (
            (self._group_writers(), "writer") if writer_count > 1 else (self._group_ink(), "sketch")
        )
        is_reviewed = self.is_reviewed[self.labelled]
        order = shuffle_groups(list(compress(groups, is_reviewed)), self.seed)
        group_count = len(order)
        if unit == "sketch":
            stratum_by_group = {self.ink_digests[row]: self.strata[row] for row in self.labelled}
            order.sort(key=stratum_by_group.__getitem__)
        else:
            # Sketches without a writer fill the folds, but do not count as writers.
            named = {group for group, row in zip(groups, self.labelled, strict=True) if self.writers[row]}
            order.sort(key=lambda group: group not in named)
            group_count = len(named.intersection(order))
        fold_count = self.manifest.fold_count or max(2, min(MAX_DEFAULT_FOLD_COUNT, group_count))
        if group_count < fold_count:
            raise InputError(
                f"the corpus cannot be evaluated: fold_count = {fold_count} needs as many distinct {unit}s "
                f"with labels, and it has {group_count}"
            )
        fold_by_group = {group: index % fold_count for index, group in enumerate(order)}
        assignment = np.array([fold_by_group.get(group, -1) for group in groups])
        folds = [
            build_fold(
                self.sketches,
                self.labelled[assignment != index],
                self.labelled[(assignment == index) & is_reviewed],
                self.seed,
            )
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
        if len(set(self._group_ink())) == len(groups):
            return groups
        components = DisjointSet(groups)
        first_group_by_ink: dict[str, str] = {}
        for group, ink_digest in zip(groups, self._group_ink(), strict=True):
            components.merge(group, first_group_by_ink.setdefault(ink_digest, group))
        name_by_root = {components[name]: name for name in map(min, components.subsets())}
        merged = [name_by_root[components[group]] for group in groups]
        sizes = Counter(merged)
        is_balanced = max(sizes.values()) <= max(len(groups) / 2, 2 * max(Counter(groups).values()))
        return merged if is_balanced and len(sizes) >= (self.manifest.fold_count or 2) else groups


def build_fold(
    sketches: pa.Table,
    training: np.ndarray,
    test: np.ndarray,
    seed: int,
    is_validation: np.ndarray | None = None,
) -> Fold:
    """Drop the training sketches whose ink equals a test sketch's, and flag the calibration subset."""
    digests = sketches["ink_digest"]
    test_ink = set(digests.take(test).to_pylist())
    training = training[
        np.array([digest not in test_ink for digest in digests.take(training).to_pylist()], bool)
    ]
    if not sketches["symbol_count"].to_numpy()[training].any():
        raise InputError("a training set holds no labelled symbol that differs from its test sketches")
    if is_validation is not None and 0 < is_validation[training].sum() < len(training):
        return Fold(training, is_validation[training], test)
    writers, ink_digests = (sketches[name].take(training).to_pylist() for name in ("writer_id", "ink_digest"))
    return Fold(training, select_calibration(writers, ink_digests, seed), test)


def build_role_fold(sketches: pa.Table, roles: np.ndarray, seed: int) -> Fold:
    """Return the fold of the labelled sketches that `roles`, the results of `get_role`, prescribe."""
    is_labelled = sketches["is_labelled"].to_numpy()
    training = np.flatnonzero(is_labelled & np.isin(roles, ("train", "validation")))
    test = np.flatnonzero(is_labelled & (roles == "test"))
    return build_fold(sketches, training, test, seed, roles == "validation")


def get_role(manifest: Manifest | None, source_path: str) -> str:
    """Return "train", "validation", "test", or "" for a file that the manifest's split leaves unused."""
    if not manifest or not manifest.split:
        return "train"
    return get_split_role(manifest, source_path) or ("" if manifest.split.train else "train")


def select_training(sketches: Sequence[Sketch], seed: int) -> Fold:
    """Return the fold that `Splitter.build_training_fold` gives for sketches that carry their manifest."""
    for error in filter(None, (sketch.manifest_error for sketch in sketches)):
        raise InputError(error)
    roles = np.array([get_role(sketch.manifest, sketch.source_path) for sketch in sketches], dtype=str)
    if not any(sketch.symbols for sketch in sketches):
        raise InputError("the training sketches contain no labelled symbol")
    if not np.isin(roles, ("train", "validation")).any():
        raise InputError("the manifest's [split] keeps all of these sketches from training")
    columns = {
        "writer_id": pa.array([sketch.writer_id for sketch in sketches], pa.string()),
        "ink_digest": [sketch.compute_ink_digest() for sketch in sketches],
        "symbol_count": [len(sketch.symbols) for sketch in sketches],
        "is_labelled": [sketch.is_labelled for sketch in sketches],
    }
    return build_role_fold(pa.table(columns), roles, seed)
