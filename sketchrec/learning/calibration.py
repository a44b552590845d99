"""Calibration of class probabilities by a grid search over one positive parameter."""

from collections.abc import Callable

import numpy as np


def select_calibration_value(
    predict_proba: Callable[[float], np.ndarray],
    targets: np.ndarray,
    prior_median: float,
    octaves: np.ndarray,
    prior_deviation: float = 0.5,
    probability_offset: float = 1e-9,
) -> float:
    """Return the value of greatest posterior probability under a log-normal prior.

    Args:
        predict_proba: Maps a value to the held-out rows' probabilities, of shape (row_count, class_count).
        targets: The class index of each row. Without rows, the prior alone decides.
        prior_median: The median of the prior.
        octaves: The grid: the values are `prior_median * 2 ** octaves`.
        prior_deviation: The standard deviation of the value's natural logarithm.
        probability_offset: Added to each probability, to bound the loss of one row.
    """
    values, rows = prior_median * 2**octaves, np.arange(len(targets))
    losses = [
        0.5 * (np.log(value / prior_median) / prior_deviation) ** 2
        - np.log(predict_proba(value)[rows, targets] + probability_offset).sum()
        for value in values
    ]
    return float(values[np.argmin(losses)])
