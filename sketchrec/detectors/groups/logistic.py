"""Logistic regression with a Gaussian prior around given weights, which scikit-learn does not offer."""

import numpy as np
lazy from scipy.optimize import minimize

from sketchrec.classifiers.optimizer import compute_sigmoid


def fit_logistic_weights(
    features: np.ndarray, targets: np.ndarray, prior_means: np.ndarray, prior_deviations: np.ndarray
) -> np.ndarray:
    """Return the most probable weights for `targets` between 0 and 1. Without rows they are `prior_means`."""
    offsets, scaled = features @ prior_means, features * prior_deviations

    def compute_loss(changes: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offsets + scaled @ changes
        loss = np.sum(np.logaddexp(0, logits) - targets * logits) + changes @ changes / 2
        return loss, (compute_sigmoid(logits) - targets) @ scaled + changes

    result = minimize(compute_loss, np.zeros(len(prior_means)), jac=True, method="L-BFGS-B")
    return prior_means + prior_deviations * result.x
