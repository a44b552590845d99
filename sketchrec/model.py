"""A fitted method, which runs its steps in the calling process. It does not import scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa
from threadpoolctl import ThreadpoolController, threadpool_limits

from sketchrec.conditioning.repaired_batch import RepairedBatch
from sketchrec.errors import InputError
from sketchrec.learning.grouped_split import select_calibration
from sketchrec.learning.step_calls import call_fit, complete_batch, run_steps
from sketchrec.learning.training_record import TrainingRecord
from sketchrec.learning.visibility import Visibility, get_visible_sketches
from sketchrec.review import derive_review, flag_review
from sketchrec.sketch import Sketch
from sketchrec.step import PRELIMINARY_PREFIX, ClassifierStep, FittedStep, Method, State


@dataclass(frozen=True)
class Model:
    """A configured method, the settings of its training, and the states of its fitted steps by step name."""

    method: Method
    symmetry: str = "none"
    seed: int = 0
    box_margin: float = 0.0
    classes: tuple[str, ...] = ()
    states: dict[str, State] = field(default_factory=dict)
    # None for a model of format 1, and for the model of a fold.
    training: TrainingRecord | None = None

    @property
    def visibility(self) -> Visibility:
        return Visibility(self.method.kind, self.seed, self.symmetry, self.box_margin)

    def fit_steps(
        self, sketches: Sequence[Sketch], is_calibration: np.ndarray | None = None, thread_count: int = 1
    ) -> Self:
        """Return a copy that is fitted on the labelled sketches. `is_calibration` has one flag per sketch."""
        labelled = (index for index, sketch in enumerate(sketches) if sketch.is_labelled)
        order = sorted(labelled, key=lambda index: sketches[index].compute_digest())
        training = [sketches[index] for index in order]
        if not (labels := sorted({symbol.label for sketch in training for symbol in sketch.symbols})):
            raise InputError("the training sketches contain no labelled symbol")
        if is_calibration is None:
            ink_digests = [sketch.compute_ink_digest() for sketch in training]
            flags = select_calibration([sketch.writer_id for sketch in training], ink_digests, self.seed)
        else:
            flags = np.asarray(is_calibration, dtype=bool)[order]

        model = replace(
            self, classes=tuple(labels), states={}, training=TrainingRecord.from_sketches(training)
        )
        tables_by_subset: dict[str, dict[str, pa.Table]] = {}
        with threadpool_limits(1):
            for step in self.method.steps.values():
                if isinstance(step, FittedStep):
                    indices, options, purpose = self.visibility.get_fit_input(step, flags)
                    subset = [training[index] for index in indices]
                    upstream = self.method.get_lineage(step.list_all_inputs())
                    tables = tables_by_subset.setdefault(step.fit_subset, {})
                    run_steps(upstream, subset, model.states, self.visibility, purpose, tables)
                    batch = complete_batch(
                        step, replace(options, thread_count=thread_count), subset, tables, model.states
                    )
                    model.states[step.name] = call_fit(step, batch, self.method.kind, upstream)
        return model.drop_preliminary_arrays()

    def drop_preliminary_arrays(self) -> Self:
        states: dict[str, State] = {
            step_name: {
                name: array for name, array in state.items() if not name.startswith(PRELIMINARY_PREFIX)
            }
            for step_name, state in self.states.items()
        }
        return replace(self, states=states)

    def compute_tables(self, sketches: Sequence[Sketch]) -> dict[str, pa.Table]:
        """Return the table of every step that an output depends on, by step name."""
        return self._run_steps(self.method.output_step_names, sketches)

    def compute_predictions(self, sketches: Sequence[Sketch]) -> pa.Table:
        name = self.method.prediction_step.name
        return self._run_steps([name], sketches)[name]

    def compute_review(self, sketches: Sequence[Sketch]) -> pa.Table:
        if name := self.method.review_step:
            return flag_review(self._run_steps([name], sketches)[name])
        return flag_review(derive_review(self.compute_predictions(sketches), self.method.kind, len(sketches)))

    def compute_probabilities(self, sketches: Sequence[Sketch]) -> np.ndarray:
        """Return a classifier's probabilities, of shape (symbol_count, class_count)."""
        if not isinstance(step := self.method.prediction_step, ClassifierStep):
            raise InputError(f"method {self.method.name!r} is a detector; read `alternatives` from `predict`")
        options = self.visibility.get_transform_options(step, "test")
        visible = get_visible_sketches(sketches, self.method.kind, options)
        tables = self._run_steps(step.list_all_inputs(), sketches)
        batch = complete_batch(step, options, visible, tables, self.states)
        return step.predict_proba(RepairedBatch(batch, self.method.kind).batch)

    def _run_steps(self, names: Sequence[str], sketches: Sequence[Sketch]) -> dict[str, pa.Table]:
        """Return the tables of the steps `names` and of their upstream steps."""
        steps = self.method.get_lineage(names)
        # The rounding of a matrix product depends on the thread count, which is 1 in the pipeline.
        with get_thread_controller().limit(limits=1):
            return run_steps(steps, sketches, self.states, self.visibility, "test", {})


@cache
def get_thread_controller() -> ThreadpoolController:
    """Scan the loaded libraries once, since a scan takes longer than the prediction of a symbol."""
    return ThreadpoolController()
