"""A comparison of recorded gradients with finite differences, in float64."""

import numpy as np
import pytest

from sketchrec.neural.tape import Tape, Tensor


class GradientCollector:
    def __init__(self, network):
        self.network = network
        self.gradients = {name: np.zeros_like(value) for name, value in network.items()}

    def add_gradient(self, name, inputs, output_gradient):
        self.gradients[name] += output_gradient.sum(axis=0) if inputs is None else inputs.T @ output_gradient


def check_gradients(compute_outputs, network, arrays):
    """Check `compute_outputs(tape, *tensors)` for each array of `network` and each input in `arrays`."""
    generator = np.random.default_rng(0)
    tape = Tape.for_training(collector := GradientCollector(network))
    inputs = [Tensor(tape, array, requires_gradient=True) for array in arrays]
    outputs = compute_outputs(tape, *inputs)
    weights = [generator.normal(size=output.value.shape) for output in outputs]
    tape.backpropagate(dict(zip(outputs, weights, strict=True)))

    def compute_loss(array, change):
        array += change
        tape = Tape.for_training(collector)
        outputs = compute_outputs(tape, *(Tensor(tape, array) for array in arrays))
        loss = sum(np.vdot(output.value, weight) for output, weight in zip(outputs, weights, strict=True))
        array -= change
        return loss

    gradients = [*collector.gradients.values(), *(tensor.gradient for tensor in inputs)]
    for array, gradient in zip([*network.values(), *arrays], gradients, strict=True):
        change = 1e-7 * generator.normal(size=array.shape)
        expected = (compute_loss(array, change) - compute_loss(array, -change)) / 2
        assert np.vdot(gradient, change) == pytest.approx(expected, rel=1e-5, abs=1e-13)
