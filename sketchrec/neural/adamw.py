"""The AdamW optimizer, in float32."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sketchrec.neural.optimizer import compute_rate_factor
from sketchrec.utils.compilation import compile_kernel

FIRST_MOMENT_DECAY = 0.9
SECOND_MOMENT_DECAY = 0.99


def sum_rows_by_product(rows: np.ndarray) -> np.ndarray:
    """Return the sum of `rows`. For thousands of narrow rows, BLAS is faster than `np.add.reduce`."""
    return np.ones(len(rows), rows.dtype) @ rows


class AdamW:
    """An `Optimizer` whose `network` and `gradients` are views, by name, of two flat arrays.

    An array that is not used in a step has a zero gradient. `sum_rows` computes the gradients of biases.
    """

    def __init__(
        self,
        initial_values: Mapping[str, np.ndarray],
        learning_rate: float,
        weight_decay: float,
        sum_rows: Callable[[np.ndarray], np.ndarray] = sum_rows_by_product,
    ) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.sum_rows = sum_rows
        self.step_count = 0
        # Rows: parameters, gradients, first moments, second moments.
        self.buffers = np.zeros((4, sum(value.size for value in initial_values.values())), np.float32)
        self.network: dict[str, np.ndarray] = {}
        self.gradients: dict[str, np.ndarray] = {}
        # The other gradients are those of an earlier step, which saves a pass that clears them.
        self.written_names: set[str] = set()
        start = 0
        for name, value in initial_values.items():
            self.network[name] = self.buffers[0, start : start + value.size].reshape(value.shape)
            self.gradients[name] = self.buffers[1, start : start + value.size].reshape(value.shape)
            self.network[name][...] = value
            start += value.size

    def add_gradient(self, name: str, inputs: np.ndarray | None, output_gradient: np.ndarray) -> None:
        gradient = self.gradients[name]
        if name in self.written_names:
            gradient += self.sum_rows(output_gradient) if inputs is None else inputs.T @ output_gradient
        elif inputs is None:
            gradient[...] = self.sum_rows(output_gradient)
        else:
            np.matmul(inputs.T, output_gradient, out=gradient)
        self.written_names.add(name)

    def apply_gradients(self, progress: float) -> None:
        for name in self.gradients.keys() - self.written_names:
            self.gradients[name][...] = 0
        self.written_names.clear()
        self.step_count += 1
        rate = self.learning_rate * compute_rate_factor(progress)
        correction = math.sqrt(1 - SECOND_MOMENT_DECAY**self.step_count)
        correction /= 1 - FIRST_MOMENT_DECAY**self.step_count
        parameters, gradients, first_moments, second_moments = self.buffers
        step_size, shrinkage = np.float32(rate * correction), np.float32(1 - rate * self.weight_decay)
        _update_parameters(parameters, gradients, first_moments, second_moments, step_size, shrinkage)


@compile_kernel()
def _update_parameters(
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
