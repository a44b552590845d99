"""The sketches that the networks train on, real and generated, and what each of their labels asks for."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sketchrec.detectors.grouping.holdout import select_fitting_sketches
from sketchrec.detectors.grouping.segments import Segmentation, Segments
from sketchrec.detectors.units import generate_batch_pages
from sketchrec.learning.conflicts import Conflicts
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from sketchrec.synthetic.page import GENERATED_PREFIX

# These kinds of generated ink are no reason to doubt a page.
HARMLESS_KINDS = ("speck", "blot", "frame", "ruling")


class LabelTable(NamedTuple):
    """One row per label. The outputs of a network are the classes, the background labels and unlabelled ink.

    The rows are the outputs, then each kind of generated ink on a familiar page, then on a foreign page.

    Attributes:
        is_allowed: The outputs that are right for ink with this label.
        is_ambiguous: Whether generated ink with this label may be a symbol.
        foreign_targets: Whether the ink is foreign, or NaN if that is unknown.
    """

    classes: list[str]
    background_rows: dict[str, int]
    kind_count: int
    is_allowed: np.ndarray
    is_ambiguous: np.ndarray
    foreign_targets: np.ndarray

    @classmethod
    def from_sketches(cls, sketches: Sequence[Sketch], classes: list[str], conflicts: Conflicts) -> Self:
        labels = {symbol.label for sketch in sketches for symbol in sketch.background}
        generated = sorted(label for label in labels if label.startswith(GENERATED_PREFIX))
        outputs = [*classes, *sorted(labels.difference(generated)), ""]
        kinds = [label.removeprefix(GENERATED_PREFIX) for label in generated]
        is_allowed = np.ones((len(kinds), len(outputs)), bool)
        for row, kind in enumerate(kinds):
            is_allowed[row, : len(classes)] = [label in conflicts.classes.get(kind, ()) for label in classes]
        is_ambiguous = is_allowed[:, : len(classes)].any(axis=1)
        is_foreign = ~np.isin(kinds, HARMLESS_KINDS)
        return cls(
            classes,
            {label: row for row, label in enumerate([*outputs, *generated]) if row >= len(classes)},
            len(kinds),
            np.concatenate([np.eye(len(outputs), dtype=bool), is_allowed, is_allowed]),
            np.concatenate([np.zeros(len(outputs), bool), is_ambiguous, is_ambiguous]),
            np.concatenate(
                [np.zeros(len(outputs)), np.where(is_ambiguous, np.nan, is_foreign), is_foreign],
                dtype=np.float32,
            ),
        )

    def label_segments(
        self, segments: Segments, sketch: Sketch, is_foreign: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return, per segment, the index of its symbol (-1 for background) and the row of its label."""
        indices = segments.assign_symbols([*sketch.symbols, *sketch.background])
        rows = [
            *(self.classes.index(symbol.label) for symbol in sketch.symbols),
            *(
                self.background_rows[symbol.label] + is_foreign * self.kind_count
                for symbol in sketch.background
            ),
            self.background_rows[""],
        ]
        return np.where(indices < len(sketch.symbols), indices, -1), np.array(rows)[indices]


class TrainingSet(NamedTuple):
    """The batch of the real sketches and that of the generated pages. The flags cover both, in that order."""

    batches: tuple[Batch, Batch]
    labels: LabelTable
    is_generated: np.ndarray
    is_foreign: np.ndarray
    is_held_out: np.ndarray

    @classmethod
    def from_batch(cls, batch: Batch, page_count: int, generator: np.random.Generator) -> Self:
        assert batch.derive_batch
        splits_strokes = bool(batch.states[Segmentation.name]["splits_strokes"])
        pages, sources, conflicts = generate_batch_pages(batch, page_count, generator, splits_strokes)
        classes = sorted({symbol.label for sketch in batch.sketches for symbol in sketch.symbols})
        is_held_out = ~select_fitting_sketches(batch)
        is_generated = np.arange(len(batch.sketches) + len(pages)) >= len(batch.sketches)
        return cls(
            (batch, batch.derive_batch(pages)),
            LabelTable.from_sketches([*batch.sketches, *pages], classes, conflicts),
            is_generated,
            np.append(np.zeros(len(batch.sketches), bool), sources < 0),
            np.append(is_held_out, is_held_out[sources] & (sources >= 0)),
        )
