"""The result of evaluating one method, in the form that analyses across methods need."""

from typing import Any, NamedTuple

import numpy as np


class MethodResult(NamedTuple):
    """`metrics` is the method's object in `metrics.json`. `samples` holds its resampled statistics.

    The other fields have one value per labelled symbol: whether the method recognized it, the probability
    that the method gives its label, and the method's top label (-1 for none) with that label's probability.
    """

    metrics: dict[str, Any]
    samples: dict[str, np.ndarray]
    is_correct: np.ndarray
    label_scores: np.ndarray
    predicted_labels: np.ndarray
    scores: np.ndarray

    @property
    def error_rate(self) -> float:
        return 1 - self.metrics["f1" if "f1" in self.metrics else "accuracy"]
