import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_expit, log_softmax

from sketchrec.neural.losses import (
    compute_binary_gradient,
    compute_cross_entropy_gradient,
    compute_label_gradient,
)

TARGETS = np.array([[0.1, 0.2, 0.4], [0.9, 0, 1]])
SMOOTHED_TARGETS = np.array([[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]])


@pytest.mark.parametrize(
    ("compute_gradient", "compute_likelihoods"),
    [
        (lambda x: compute_cross_entropy_gradient(x, TARGETS), lambda x: TARGETS * log_softmax(x, 1) / 2),
        (
            lambda x: compute_label_gradient(x, np.eye(3, dtype=bool)[[2, 0]], 0.3),
            lambda x: SMOOTHED_TARGETS * log_softmax(x, 1),
        ),
        (
            lambda x: compute_binary_gradient(x, TARGETS),
            lambda x: TARGETS * log_expit(x) + (1 - TARGETS) * log_expit(-x),
        ),
    ],
)
def test_gradients_match_finite_differences(compute_gradient, compute_likelihoods):
    logits = np.random.default_rng(0).normal(size=(2, 3))
    expected = approx_fprime(logits.ravel(), lambda flat: -compute_likelihoods(flat.reshape(2, 3)).sum())
    np.testing.assert_allclose(compute_gradient(logits).ravel(), expected, atol=1e-6)
