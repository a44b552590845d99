"""Gradient descent in which each layer's gradient is preconditioned by its inputs' second moments.

This is the input factor of a Kronecker-factored curvature approximation. The inputs of a convolution are
strongly correlated, so it converges in fewer steps than Adam.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
lazy from scipy.linalg import inv

from sketchrec.neural.optimizer import compute_rate_factor

LEARNING_RATE = 0.03
WEIGHT_DECAY = 0.4
MOMENTUM = 0.8
MOMENT_DECAY = 0.9
# Added to the diagonal of the second moments, relative to its mean.
DAMPING = 0.1
# The moments are updated from this many rows every `MOMENT_INTERVAL` steps.
MOMENT_ROW_COUNT = 256
MOMENT_INTERVAL = 5
INVERSION_INTERVAL = 50
INITIAL_INVERSION_STEPS = (10,)


class WhitenedDescent:
    """An `Optimizer` that whitens each array separately. An array that is not used in a step is unchanged."""

    def __init__(self, initial_values: Mapping[str, np.ndarray]) -> None:
        self.network = {name: value.astype(np.float32) for name, value in initial_values.items()}
        self.matrices = {name: WhitenedMatrix(np.atleast_2d(value)) for name, value in self.network.items()}
        # The inputs and the output gradient of each use of an array in this step.
        self.products: defaultdict[str, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)

    def add_gradient(self, name: str, inputs: np.ndarray | None, output_gradient: np.ndarray) -> None:
        if inputs is None:
            inputs = np.ones((len(output_gradient), 1), np.float32)
        if len(inputs):
            self.products[name].append((inputs, output_gradient))

    def apply_gradients(self, progress: float) -> None:
        for name, uses in self.products.items():
            inputs, gradient = uses[0] if len(uses) == 1 else map(np.concatenate, zip(*uses, strict=True))
            self.matrices[name].apply_gradient(inputs, gradient, progress)
        self.products.clear()


class WhitenedMatrix:
    """Updates one weight matrix in place. The root mean square of an update is at most the learning rate."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights
        self.step_count = 0
        self.velocity = np.zeros_like(weights)
        self.moments = np.zeros((len(weights), len(weights)), np.float32)
        self.preconditioner = np.eye(len(weights), dtype=np.float32)

    def apply_gradient(self, inputs: np.ndarray, output_gradient: np.ndarray, progress: float) -> None:
        """Take one step for `inputs @ weights`. `progress` is the completed fraction of the training."""
        if self.step_count % MOMENT_INTERVAL == 0:
            # An odd stride visits all positions of sequences of even length.
            sample = np.ascontiguousarray(inputs[:: (len(inputs) // MOMENT_ROW_COUNT) | 1])
            self.moments *= MOMENT_DECAY
            self.moments += sample.T @ sample
        if self.step_count % INVERSION_INTERVAL == 0 or self.step_count in INITIAL_INVERSION_STEPS:
            moments = self.moments / self.moments.diagonal().mean()
            self.preconditioner = inv(
                moments + DAMPING * np.eye(len(moments), dtype=np.float32), assume_a="pos"
            )
        self.step_count += 1
        direction = self.preconditioner @ (inputs.T @ output_gradient)
        direction *= (1 - MOMENTUM) / (np.sqrt(np.vdot(direction, direction) / direction.size) + 1e-12)
        self.velocity *= MOMENTUM
        self.velocity += direction
        rate = LEARNING_RATE * compute_rate_factor(progress)
        self.weights *= 1 - rate * WEIGHT_DECAY
        self.weights -= rate * self.velocity
