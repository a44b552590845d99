"""A scikit-learn style estimator that runs any registered method in the calling process."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from sketchrec.chain import Chain, Parameters, hide_labels, select_fit_subset
from sketchrec.errors import InputError
from sketchrec.learning.grouped_split import select_calibration
from sketchrec.registry import get_method
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, ClassifierStep, FittedStep, State


class Recognizer:
    """Fit a method on labelled sketches and apply it to other sketches.

    Args:
        method: A name in `sketchrec.registry.METHOD_MODULES`.
        parameters: Values by step name and parameter name, such as `{"codebook": {"codeword_count": 200}}`.
        symmetry: "dihedral" if classes are invariant under quarter turns and reflections, else "none".
        box_margin: Source units added to each side of a box that is derived from ink.
    """

    classes_: np.ndarray
    states_: dict[str, State]

    def __init__(
        self,
        method: str,
        parameters: Parameters | None = None,
        *,
        symmetry: str = "none",
        box_margin: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.parameters = parameters
        self.symmetry = symmetry
        self.box_margin = box_margin
        self.seed = seed

    def build_chain(self) -> Chain:
        chain = Chain.from_method(get_method(self.method), self.parameters or {})
        if unknown := sorted(set(self.parameters or {}) - set(chain.steps)):
            raise InputError(f"method {self.method!r} has no step {unknown[0]!r}; steps: {list(chain.steps)}")
        return chain

    def fit(
        self, sketches: Sequence[Sketch], is_calibration: np.ndarray | None = None, thread_count: int = 1
    ) -> Self:
        """Fit on the labelled sketches. `is_calibration` flags a validation split among `sketches`."""
        chain = self.build_chain()
        labelled = (index for index, sketch in enumerate(sketches) if sketch.is_labelled)
        order = sorted(labelled, key=lambda index: sketches[index].compute_digest())
        training = [sketches[index] for index in order]
        labels = sorted({symbol.label for sketch in training for symbol in sketch.symbols})
        if not labels:
            raise InputError("the training sketches contain no labelled symbol")
        if is_calibration is None:
            ink_digests = [sketch.compute_ink_digest() for sketch in training]
            flags = select_calibration([sketch.writer_id for sketch in training], ink_digests, self.seed)
        else:
            flags = np.asarray(is_calibration, dtype=bool)[order]

        self.classes_ = np.array(labels)
        self.states_ = {}
        tables_by_subset: dict[str, dict[str, pa.Table]] = {}
        with threadpool_limits(1):
            for step in chain.steps.values():
                if not isinstance(step, FittedStep):
                    continue
                indices = select_fit_subset(step, flags)
                batch = self._build_batch([training[index] for index in indices])
                tables = tables_by_subset.setdefault(step.fit_subset, {})
                self._run_steps(chain, step.inputs, batch, tables, step.fit_subset != "calibration")
                self.states_[step.name] = step.fit(
                    replace(
                        batch,
                        tables={name: tables[name] for name in step.inputs},
                        is_calibration=flags[indices],
                        symmetry=self.symmetry,
                        thread_count=thread_count,
                    )
                )
        return self

    def transform(self, sketches: Sequence[Sketch]) -> dict[str, pa.Table]:
        """Return the table of every step that the prediction depends on, by step name."""
        chain = self.build_chain()
        return self._run_steps(chain, [chain.last_step.name], self._build_batch(sketches), {})

    def predict(self, sketches: Sequence[Sketch]) -> pa.Table:
        """Return one row per classified symbol or detection. `sketch_index` is an index into `sketches`."""
        return self.transform(sketches)[get_method(self.method).steps[-1].name]

    def predict_proba(self, sketches: Sequence[Sketch]) -> np.ndarray:
        """Return a classifier's probabilities, of shape (symbol_count, len(classes_))."""
        chain = self.build_chain()
        step = chain.last_step
        if not isinstance(step, ClassifierStep):
            raise InputError(f"method {self.method!r} is a detector; read `alternatives` from `predict`")
        tables = self._run_steps(chain, step.inputs, self._build_batch(sketches), {})
        return step.predict_proba(
            replace(self._build_batch(hide_labels(sketches, chain.kind)), tables=tables, seed=0)
        )

    def _build_batch(self, sketches: Sequence[Sketch]) -> Batch:
        return Batch(sketches, states=self.states_, box_margin=self.box_margin, seed=self.seed)

    @staticmethod
    def _run_steps(
        chain: Chain,
        names: Sequence[str],
        batch: Batch,
        tables: dict[str, pa.Table],
        is_training: bool = False,
    ) -> dict[str, pa.Table]:
        """Add the tables of the steps `names` and of their upstream steps to `tables`."""
        unlabelled = replace(batch, sketches=hide_labels(batch.sketches, chain.kind), seed=0)
        for name in names:
            for step in chain.get_lineage(name):
                if step.name not in tables:
                    reads_labels = is_training and step.samples_training_rows
                    step_batch = replace(batch, is_training=True) if reads_labels else unlabelled
                    inputs = {input_name: tables[input_name] for input_name in step.inputs}
                    tables[step.name] = step.transform(replace(step_batch, tables=inputs))
        return tables
