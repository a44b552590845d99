"""Gradients of losses for a network's logits, from which `Tape.backpropagate` starts."""

import numpy as np

from sketchrec.neural.activations import compute_sigmoid, compute_softmax


def compute_cross_entropy_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the mean loss for `logits`. The sum of a row of `targets` is its weight."""
    return (compute_softmax(logits) * targets.sum(axis=1, keepdims=True) - targets) / len(logits)


def compute_label_gradient(logits: np.ndarray, class_indices: np.ndarray, smoothing: float) -> np.ndarray:
    """Return the gradient of the summed cross-entropy. `smoothing` of each target is spread uniformly."""
    gradient = compute_softmax(logits) - np.float32(smoothing / logits.shape[1])
    gradient[np.arange(len(logits)), class_indices] -= 1 - smoothing
    return gradient


def compute_binary_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the summed binary cross-entropy."""
    return compute_sigmoid(logits) - targets
