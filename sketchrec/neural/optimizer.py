"""The interface of the optimizers, and their learning-rate schedule."""

from typing import Protocol

import numpy as np

WARMUP_FRACTION = 0.05


class Optimizer(Protocol):
    """Holds a network's arrays by name, and updates them in place."""

    network: dict[str, np.ndarray]

    def add_gradient(self, name: str, inputs: np.ndarray | None, output_gradient: np.ndarray) -> None:
        """Add the gradient of the weights in `inputs @ network[name]`, or of biases if `inputs` is None."""

    def apply_gradients(self, progress: float) -> None:
        """Take one step and reset the gradients. `progress` is the completed fraction of the training."""


def compute_rate_factor(progress: float) -> float:
    """Return the factor of the learning rate: a linear warm-up, then a linear decay to 0."""
    return min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
