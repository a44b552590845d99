"""Logistic regression with a Gaussian prior around given weights, which scikit-learn does not offer."""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from sketchrec.neural.activations import compute_sigmoid


class Prior(NamedTuple):
    """Independent normal distributions of the weights. A deviation of 0 fixes a weight."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]


def fit_logistic_weights(
    features: np.ndarray, targets: np.ndarray, prior: Prior, ceiling: float = 1.0
) -> np.ndarray:
    """Return the most probable weights of the model `ceiling * sigmoid(features @ weights)`.

    `targets` are between 0 and 1. Without rows, the result is `prior.means`.
    """
    means, deviations = map(np.array, prior)
    offsets, scaled = features @ means, features * deviations
    log_floor = np.log(1 - ceiling) if ceiling < 1 else -np.inf

    def compute_loss(changes: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offsets + scaled @ changes
        losses = (
            np.logaddexp(0, logits) - targets * logits - (1 - targets) * np.logaddexp(0, logits + log_floor)
        )
        residuals = compute_sigmoid(logits) - targets - (1 - targets) * compute_sigmoid(logits + log_floor)
        return losses.sum() + changes @ changes / 2, residuals @ scaled + changes

    return means + deviations * minimize(compute_loss, np.zeros(len(means)), jac=True, method="L-BFGS-B").x
