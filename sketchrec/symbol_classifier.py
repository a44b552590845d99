"""A scikit-learn classifier of isolated symbols."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from sketchrec.errors import InputError
from sketchrec.estimator import MethodEstimator
from sketchrec.model import Model
from sketchrec.registry import DEFAULT_CLASSIFIER
from sketchrec.sketch import Sketch
from sketchrec.step import Parameters

type Samples = Iterable[Sketch | Iterable[ArrayLike]]


class SymbolClassifier(ClassifierMixin, MethodEstimator):
    """Classify samples that are one symbol each: a `Sketch`, or the strokes for `Sketch.from_strokes`.

    All ink of a sample is the symbol. Labels inside a sketch, and its manifest's `[split]`, are ignored. The
    arguments are those of `Recognizer`; `method` must be a classifier.
    """

    classes_: np.ndarray
    model_: Model

    def __init__(
        self,
        method: str = DEFAULT_CLASSIFIER,
        parameters: Parameters | None = None,
        *,
        symmetry: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.parameters = parameters
        self.symmetry = symmetry
        self.seed = seed

    def fit(self, sketches: Samples, labels: ArrayLike) -> Self:
        if (method := self.build_method()).kind != "classification":
            raise InputError(f"method {self.method!r} is a detector; use Recognizer")
        samples, targets = convert_samples(sketches), column_or_1d(labels, warn=True)
        check_consistent_length(samples, targets)
        check_classification_targets(targets)
        training = [
            replace(sample, symbols=(sample.build_symbol(str(label), sample.get_stroke_spans()),))
            for sample, label in zip(samples, targets, strict=True)
        ]
        self.model_ = Model(method, self.resolve_symmetry(samples), self.seed).fit_steps(training)
        self.classes_ = np.unique(targets)
        return self

    def predict_proba(self, sketches: Samples) -> np.ndarray:
        """Return probabilities of shape (sample_count, len(classes_))."""
        model = self.build_model()
        columns = [model.classes.index(str(label)) for label in self.classes_]
        return model.compute_probabilities(convert_samples(sketches))[:, columns]

    def predict(self, sketches: Samples) -> np.ndarray:
        indices = self.predict_proba(sketches).argmax(axis=1)
        return self.classes_[indices]

    def build_model(self) -> Model:
        check_is_fitted(self)
        return self.model_


def convert_samples(samples: Samples) -> list[Sketch]:
    """Return unlabelled sketches with at least one stroke each."""
    sketches = [
        replace(sample, symbols=(), background=())
        if isinstance(sample, Sketch)
        else Sketch.from_strokes(sample)
        for sample in samples
    ]
    for index, sketch in enumerate(sketches):
        if not sketch.stroke_count:
            raise InputError(f"sample {index} has no strokes")
    return sketches
