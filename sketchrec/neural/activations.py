"""Functions that convert logits to probabilities."""

import numpy as np

# Keeps probabilities, and the gradients derived from them, out of the slow subnormal range.
MINIMUM_LOGIT = -30.0


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return strictly positive probabilities along the last axis."""
    exponentials = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), MINIMUM_LOGIT))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return the strictly positive probability of each binary logit."""
    return 1 / (1 + np.exp(-logits.clip(MINIMUM_LOGIT, -MINIMUM_LOGIT)))
