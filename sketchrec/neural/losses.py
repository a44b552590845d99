"""Gradients of losses for a network's logits, from which `Tape.backpropagate` starts."""

import numpy as np

from sketchrec.neural.activations import compute_sigmoid, compute_softmax


def compute_cross_entropy_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the mean loss for `logits`. The sum of a row of `targets` is its weight."""
    return (compute_softmax(logits) * targets.sum(axis=1, keepdims=True) - targets) / len(logits)


def restrict_softmax(logits: np.ndarray, is_allowed: np.ndarray) -> np.ndarray:
    """Return the distribution over each row's allowed classes, which is the target of a partial label."""
    return compute_softmax(np.where(is_allowed, logits, -1e9)) * is_allowed


def compute_label_gradient(logits: np.ndarray, is_allowed: np.ndarray, smoothing: float) -> np.ndarray:
    """Return the gradient of the summed negative log-probabilities of each row's allowed classes.

    `smoothing` of each target is spread uniformly.
    """
    gradient = compute_softmax(logits) - np.float32(smoothing / logits.shape[1])
    return gradient - np.float32(1 - smoothing) * restrict_softmax(logits, is_allowed)


def compute_binary_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the summed binary cross-entropy."""
    return compute_sigmoid(logits) - targets
