"""Which sketches, labels and settings a step sees. The pipeline and the Python API both ask this module."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchrec.sketch import Sketch, Symbol
from sketchrec.step import Batch, FittedStep, MethodKind, Purpose, Step


class FitInput(NamedTuple):
    """The input of a fit.

    Attributes:
        indices: The training sketches that the step is fitted on.
        options: Its batch, without sketches, tables and states.
        purpose: What its upstream steps emit rows for.
    """

    indices: np.ndarray
    options: Batch
    purpose: Purpose


@dataclass(frozen=True)
class Visibility:
    """The settings of a run, from which each step's batch is derived."""

    kind: MethodKind
    seed: int = 0
    symmetry: str = "none"
    box_margin: float = 0.0

    def get_fit_input(self, step: FittedStep, is_calibration: np.ndarray) -> FitInput:
        """`is_calibration` has one flag per training sketch."""
        indices = np.arange(len(is_calibration))
        if step.fit_subset != "all" and is_calibration.any():
            indices = np.flatnonzero(is_calibration == (step.fit_subset == "calibration"))
        options = Batch(
            (),
            is_calibration=is_calibration[indices],
            symmetry=self.symmetry,
            box_margin=self._get_box_margin(),
            seed=self.seed,
        )
        return FitInput(indices, options, "calibration" if step.fit_subset == "calibration" else "training")

    def get_transform_options(self, step: Step, purpose: Purpose) -> Batch:
        """Return the batch of a transform, without sketches, tables and states."""
        is_training = purpose == "training" and step.samples_training_rows
        return Batch(
            (),
            is_training=is_training,
            is_preliminary=purpose == "calibration" and step.has_preliminary_state,
            box_margin=self._get_box_margin(),
            seed=self.seed * is_training,
        )

    def _get_box_margin(self) -> float:
        return self.box_margin if self.kind == "detection" else 0.0


def get_visible_sketches(sketches: Sequence[Sketch], kind: MethodKind, options: Batch) -> Sequence[Sketch]:
    """Reduce sketches to what a transform with `options` may see.

    Without `is_training`, a classifier keeps the symbols' spans, and sees the ink of an unlabelled sketch as
    one symbol.
    """
    if options.is_training:
        return sketches
    return [
        Sketch(sketch.points, sketch.stroke_offsets, symbols=get_visible_symbols(sketch, kind))
        for sketch in sketches
    ]


def get_visible_symbols(sketch: Sketch, kind: MethodKind) -> tuple[Symbol, ...]:
    if kind == "detection" or not sketch.stroke_count:
        return ()
    if not sketch.is_labelled:
        return (sketch.build_symbol("", sketch.get_stroke_spans()),)
    return tuple(Symbol("", symbol.spans, symbol.box) for symbol in sketch.symbols)
