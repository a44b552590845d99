"""The AdamW optimizer and the softmax cross-entropy gradient, in float32."""

import math
from collections.abc import Mapping

import numpy as np

from sketchrec.utils.compilation import compile_kernel

FIRST_MOMENT_DECAY = 0.9
SECOND_MOMENT_DECAY = 0.99
WARMUP_FRACTION = 0.05
# Keeps probabilities, and the gradients derived from them, out of the slow subnormal range.
MINIMUM_LOGIT = -30.0


class Optimizer:
    """AdamW with linear warm-up and linear decay of the learning rate.

    `parameters` and `gradients` hold views, by name, of two flat arrays. The caller writes `gradients` in
    place and then calls `apply_gradients`.
    """

    def __init__(
        self, initial_values: Mapping[str, np.ndarray], learning_rate: float, weight_decay: float
    ) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.step_count = 0
        # Rows: parameters, gradients, first moments, second moments.
        self.buffers = np.zeros((4, sum(value.size for value in initial_values.values())), np.float32)
        self.parameters: dict[str, np.ndarray] = {}
        self.gradients: dict[str, np.ndarray] = {}
        start = 0
        for name, value in initial_values.items():
            self.parameters[name] = self.buffers[0, start : start + value.size].reshape(value.shape)
            self.gradients[name] = self.buffers[1, start : start + value.size].reshape(value.shape)
            self.parameters[name][...] = value
            start += value.size

    def apply_gradients(self, progress: float) -> None:
        """Take one step. `progress` is the completed fraction of the training, between 0 and 1."""
        self.step_count += 1
        rate = self.learning_rate * min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
        correction = math.sqrt(1 - SECOND_MOMENT_DECAY**self.step_count)
        correction /= 1 - FIRST_MOMENT_DECAY**self.step_count
        parameters, gradients, first_moments, second_moments = self.buffers
        step_size, shrinkage = np.float32(rate * correction), np.float32(1 - rate * self.weight_decay)
        update_parameters(parameters, gradients, first_moments, second_moments, step_size, shrinkage)


@compile_kernel()
def update_parameters(
    parameters: np.ndarray,
    gradients: np.ndarray,
    first_moments: np.ndarray,
    second_moments: np.ndarray,
    step_size: np.float32,
    shrinkage: np.float32,
) -> None:
    for index in range(len(parameters)):
        # The offset keeps the moments of inactive units out of the subnormal range.
        gradient = gradients[index] + np.float32(1e-15)
        first = gradient + np.float32(FIRST_MOMENT_DECAY) * (first_moments[index] - gradient)
        square = gradient * gradient
        second = square + np.float32(SECOND_MOMENT_DECAY) * (second_moments[index] - square)
        first_moments[index] = first
        second_moments[index] = second
        step = step_size * first / (np.sqrt(second) + np.float32(1e-8))
        parameters[index] = shrinkage * parameters[index] - step


def sample_weights(generator: np.random.Generator, input_count: int, output_count: int) -> np.ndarray:
    """Return initial weights that preserve the variance of a linear layer's input."""
    return generator.standard_normal((input_count, output_count), np.float32) / math.sqrt(input_count)


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return strictly positive probabilities along the last axis."""
    exponentials = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), MINIMUM_LOGIT))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def compute_cross_entropy_gradient(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the mean loss for `logits`. The sum of a row of `targets` is its weight."""
    return (compute_softmax(logits) * targets.sum(axis=1, keepdims=True) - targets) / len(logits)


def compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return the strictly positive probability of each binary logit."""
    return 1 / (1 + np.exp(-logits.clip(MINIMUM_LOGIT, -MINIMUM_LOGIT)))
