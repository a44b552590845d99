"""A scikit-learn estimator that runs any registered method on whole sketches."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
from sklearn.utils.validation import check_is_fitted

from sketchrec.errors import InputError
from sketchrec.estimator import MethodEstimator
from sketchrec.learning.folds import select_training
from sketchrec.learning.training_record import TrainingRecord
from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.model import Model
from sketchrec.sketch import Sketch
from sketchrec.step import Parameters, State


class Recognizer(MethodEstimator):
    """Fit a method on sketches that hold their labels, and apply it to other sketches.

    Sketches from `load_corpus` bring their manifest's settings, so the results are those of the pipeline.

    Args:
        method: A name in `sketchrec.registry.METHOD_MODULES`.
        parameters: Values by step name and parameter name, such as `{"codebook": {"codeword_count": 200}}`.
        symmetry: "dihedral" if classes are invariant under quarter turns and reflections, else "none". By
            default, the manifest's value.
        box_margin: Source units added to each side of a detected box. By default, the manifest's value.
    """

    classes_: np.ndarray
    states_: dict[str, State]
    symmetry_: str
    training_: TrainingRecord | None

    def __init__(
        self,
        method: str,
        parameters: Parameters | None = None,
        *,
        symmetry: str | None = None,
        box_margin: float | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.parameters = parameters
        self.symmetry = symmetry
        self.box_margin = box_margin
        self.seed = seed

    @classmethod
    def from_model(cls, model: Model, box_margin: float | None = None) -> Self:
        method = model.method
        recognizer = cls(
            method.name,
            method.get_parameters(),
            symmetry=model.symmetry,
            box_margin=box_margin,
            seed=model.seed,
        )
        return recognizer._store_model(model)

    def fit(
        self,
        sketches: Iterable[Sketch],
        y: Sequence[str] | None = None,
        *,
        is_calibration: np.ndarray | None = None,
        thread_count: int = 1,
    ) -> Self:
        """Fit on the labelled sketches, except those that their manifest's `[split]` keeps from training.

        `y` exists for scikit-learn, and can only repeat the sketches' own labels. `is_calibration`, one
        flag per sketch, replaces the manifest's validation split or the default calibration subset.
        """
        sketches = list(sketches)
        check_own_labels(sketches, y)
        fold = select_training(sketches, self.seed)
        training = [sketches[index] for index in fold.training]
        flags = fold.is_calibration if is_calibration is None else np.asarray(is_calibration)[fold.training]
        method = self.build_method()
        model = Model(method, self.resolve_symmetry(training), self.seed, self._resolve_box_margin(training))
        return self._store_model(model.fit_steps(training, flags, thread_count))

    def transform(self, sketches: Iterable[Sketch]) -> dict[str, pa.Table]:
        """Return the table of every step that the predictions or the review depend on, by step name."""
        return self.build_model(sketches := list(sketches)).compute_tables(sketches)

    def predict(self, sketches: Iterable[Sketch]) -> pa.Table:
        """Return one row per classified symbol or detection. `sketch_index` is an index into `sketches`."""
        return self.build_model(sketches := list(sketches)).compute_predictions(sketches)

    def review(self, sketches: Iterable[Sketch]) -> pa.Table:
        """Return one row per sketch: `sketch_index`, `confidence`, `reason` and `needs_review`."""
        return self.build_model(sketches := list(sketches)).compute_review(sketches)

    def predict_proba(self, sketches: Iterable[Sketch]) -> np.ndarray:
        """Return a classifier's probabilities, of shape (symbol_count, len(classes_))."""
        return self.build_model(sketches := list(sketches)).compute_probabilities(sketches)

    def score(self, sketches: Iterable[Sketch], y: Sequence[str] | None = None) -> float:
        """Return a classifier's accuracy or a detector's box F1 on the sketches with reviewed labels.

        Ink with one of the model's background labels is background.
        """
        check_own_labels(sketches := list(sketches), y)
        model = self.build_model()
        background = set(model.training.background_labels if model.training else ()) - set(model.classes)
        labelled = [
            replace(
                sketch,
                symbols=tuple(symbol for symbol in sketch.symbols if symbol.label not in background),
                background=(
                    *sketch.background,
                    *(item for item in sketch.symbols if item.label in background),
                ),
            )
            for sketch in sketches
            if sketch.is_labelled and not sketch.is_unreviewed
        ]
        if not (labels := [symbol.label for sketch in labelled for symbol in sketch.symbols]):
            raise InputError(
                "the sketches contain no labelled symbol to score against, or only unreviewed predictions"
            )
        predictions = self.predict(labelled)
        if self.build_method().kind == "detection":
            return match_predictions(labelled, predictions).compute_scores()["f1"]
        return float(np.mean(np.array(labels) == predictions["predicted_label"].to_pylist()))

    def build_model(self, sketches: Sequence[Sketch] = ()) -> Model:
        """Return the fitted model, with the box margin that applies to `sketches`."""
        check_is_fitted(self, "states_")
        box_margin, classes = self._resolve_box_margin(sketches), tuple(self.classes_.tolist())
        return Model(
            self.build_method(), self.symmetry_, self.seed, box_margin, classes, self.states_, self.training_
        )

    def _store_model(self, model: Model) -> Self:
        self.classes_, self.states_, self.symmetry_ = np.array(model.classes), model.states, model.symmetry
        self.training_ = model.training
        return self

    def _resolve_box_margin(self, sketches: Sequence[Sketch]) -> float:
        if self.box_margin is not None:
            return self.box_margin
        margins = sorted({sketch.manifest.box_margin for sketch in sketches if sketch.manifest})
        if len(margins) > 1:
            raise InputError(f"the sketches' manifests have the box margins {margins}; set box_margin")
        return margins[0] if margins else 0.0


def check_own_labels(sketches: Sequence[Sketch], y: Sequence[str] | None) -> None:
    own_labels = ([symbol.label for symbol in sketch.symbols] for sketch in sketches)
    if y is not None and [[str(label)] for label in y] != list(own_labels):
        raise InputError(
            "Recognizer takes the labels from the sketches, and y differs from them; to pass one label per "
            "sketch, use SymbolClassifier"
        )
