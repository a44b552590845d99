"""Reverse-mode differentiation: each layer records on a tape how to propagate its output's gradient."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from sketchrec.neural.optimizer import Optimizer

# The weights and biases of a network, by name.
type Network = Mapping[str, np.ndarray]
type MatrixProduct = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Tensor:
    """An input or a layer's output. No layer modifies `value`, so a tensor can feed several layers."""

    __slots__ = ("gradient", "requires_gradient", "tape", "value")

    def __init__(self, tape: Tape, value: np.ndarray, requires_gradient: bool = False) -> None:
        self.tape = tape
        self.value = value
        self.requires_gradient = requires_gradient
        self.gradient: np.ndarray | None = None

    def add_gradient(self, gradient: np.ndarray) -> None:
        """Accumulate `gradient`, which may be overwritten unless it is read-only."""
        if not self.requires_gradient:
            return
        if self.gradient is None:
            self.gradient = gradient
        elif self.gradient.flags.writeable:
            self.gradient += gradient
        else:
            self.gradient = np.add(self.gradient, gradient, out=get_writable(gradient))


class Tape:
    """One pass through `network`. It records the layers only if it comes from `for_training`.

    `multiply` is the matrix product of the forward pass. With `multiply_rows`, a row's result is independent
    of the other rows.
    """

    optimizer: Optimizer

    def __init__(self, network: Network, multiply: MatrixProduct = np.matmul) -> None:
        self.network = network
        self.multiply = multiply
        self.is_training = False
        self.operations: list[tuple[tuple[Tensor, ...], Callable[..., None]]] = []

    @classmethod
    def for_training(cls, optimizer: Optimizer) -> Self:
        """Return a tape whose `backpropagate` adds the gradients of the network to `optimizer`."""
        tape = cls(optimizer.network)
        tape.optimizer, tape.is_training = optimizer, True
        return tape

    def record(self, value: np.ndarray, propagate: Callable[[np.ndarray], None]) -> Tensor:
        """Return a layer's output. `propagate` passes its gradient, which it may overwrite, to the inputs."""
        output = Tensor(self, value, self.is_training)
        if self.is_training:
            self.operations.append(((output,), propagate))
        return output

    def record_several(self, values: tuple[np.ndarray, ...], propagate: Callable[..., None]) -> list[Tensor]:
        """Like `record`, for a layer with several outputs. `propagate` receives one gradient for each."""
        outputs = [Tensor(self, value, self.is_training) for value in values]
        if self.is_training:
            self.operations.append((tuple(outputs), propagate))
        return outputs

    def backpropagate(self, loss_gradients: Mapping[Tensor, np.ndarray]) -> None:
        """Propagate the loss's gradient for each of some outputs, and empty the tape."""
        if not self.operations:
            raise ValueError("the tape has no recorded layer; create one per step with `Tape.for_training`")
        for output, gradient in loss_gradients.items():
            if gradient.shape != output.value.shape:
                raise ValueError(f"gradient of shape {gradient.shape} for an output of {output.value.shape}")
            output.add_gradient(view_read_only(gradient))
        while self.operations:
            outputs, propagate = self.operations.pop()
            gradients = []
            is_used = False
            for output in outputs:
                is_used |= output.gradient is not None
                gradients.append(np.zeros_like(output.value) if output.gradient is None else output.gradient)
                output.gradient = None
            if is_used:
                propagate(*gradients)


def view_read_only(gradient: np.ndarray) -> np.ndarray:
    """Return a view that several tensors can hold, because no layer overwrites it."""
    view = gradient.view()
    view.flags.writeable = False
    return view


def get_writable(gradient: np.ndarray) -> np.ndarray | None:
    """Return the `out` argument that overwrites `gradient` if that is allowed."""
    return gradient if gradient.flags.writeable else None
