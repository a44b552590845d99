from functools import partial

import numpy as np
import pytest

from sketchrec.neural.adamw import AdamW
from sketchrec.neural.layers import (
    add_tensors,
    apply_linear,
    apply_perceptron,
    apply_rectifier,
    sample_linear,
)
from sketchrec.neural.losses import compute_cross_entropy_gradient
from sketchrec.neural.sequence_layers import extract_windows, pool_sequences
from sketchrec.neural.tape import Tape, Tensor
from sketchrec.neural.whitened_descent import DAMPING, WhitenedDescent

OPTIMIZERS = [partial(AdamW, learning_rate=0.02, weight_decay=0.01), WhitenedDescent]


def sample_sequences(generator, count):
    """Return noisy sawtooth waves, labelled by direction. Both classes have the same set of values."""
    labels = generator.integers(2, size=count)
    phases = generator.integers(4, size=(count, 1)) + np.arange(12) * (2 * labels[:, None] - 1)
    return (phases[:, :, None] % 4 + generator.normal(-1.5, 0.2, (count, 12, 1))).astype(np.float32), labels


def apply_residual_network(tape, sequences):
    values = apply_rectifier(apply_linear(extract_windows(Tensor(tape, sequences), 2, 1), "convolution"))
    values = add_tensors(values, apply_perceptron(values, "block", "block"))
    return apply_linear(pool_sequences(values, 1.0), "output")


@pytest.mark.parametrize("create_optimizer", OPTIMIZERS)
def test_a_composed_network_learns(create_optimizer):
    generator = np.random.default_rng(0)
    optimizer = create_optimizer(
        sample_linear(generator, "convolution", 2, 8)
        | sample_linear(generator, "block", 8, 8)
        | sample_linear(generator, "output", 16, 2)
    )
    test_sequences, test_labels = sample_sequences(generator, 200)

    def compute_accuracy():
        logits = apply_residual_network(Tape(optimizer.network), test_sequences).value
        return np.mean(logits.argmax(axis=1) == test_labels)

    assert compute_accuracy() < 0.7
    for step in range(100):
        sequences, labels = sample_sequences(generator, 32)
        logits = apply_residual_network(tape := Tape.for_training(optimizer), sequences)
        targets = np.eye(2, dtype=np.float32)[labels]
        tape.backpropagate({logits: compute_cross_entropy_gradient(logits.value, targets)})
        optimizer.apply_gradients((step + 0.5) / 100)
    assert compute_accuracy() > 0.98


@pytest.mark.parametrize("create_optimizer", OPTIMIZERS)
def test_two_uses_of_a_layer_equal_one_use_for_all_rows(create_optimizer):
    generator = np.random.default_rng(0)
    initial_values = sample_linear(generator, 0, 3, 3)
    inputs, gradient = generator.standard_normal((2, 10, 3), np.float32)
    optimizers = []
    for parts in ([slice(10)], [slice(4), slice(4, 10)]):
        optimizers.append(optimizer := create_optimizer(initial_values))
        tape = Tape.for_training(optimizer)
        tape.backpropagate({apply_linear(Tensor(tape, inputs[rows]), 0): gradient[rows] for rows in parts})
        optimizer.apply_gradients(0.5)
    for name, initial in initial_values.items():
        assert not np.allclose(optimizers[0].network[name], initial)
        np.testing.assert_allclose(optimizers[0].network[name], optimizers[1].network[name], atol=1e-6)


def test_adamw_does_not_reuse_the_gradient_of_an_unused_layer():
    optimizer = AdamW({"biases": np.zeros(2)}, 0.1, 0)
    optimizer.add_gradient("biases", None, np.ones((3, 2), np.float32))
    optimizer.apply_gradients(0.3)
    assert optimizer.gradients["biases"].tolist() == [3, 3]
    optimizer.apply_gradients(0.6)
    assert optimizer.gradients["biases"].tolist() == [0, 0]


def test_first_whitened_update_is_parallel_to_the_ridge_solution():
    generator = np.random.default_rng(0)
    inputs = (generator.normal(size=(50, 6)) @ generator.normal(size=(6, 6))).astype(np.float32)
    gradient = generator.normal(size=(50, 2)).astype(np.float32)
    optimizer = WhitenedDescent({"weights": np.zeros((6, 2))})
    optimizer.add_gradient("weights", inputs, gradient)
    optimizer.apply_gradients(0.5)
    weights, moments = optimizer.network["weights"], inputs.T @ inputs
    expected = -np.linalg.solve(
        moments + DAMPING * moments.diagonal().mean() * np.eye(6), inputs.T @ gradient
    )
    np.testing.assert_allclose(
        weights / np.linalg.norm(weights), expected / np.linalg.norm(expected), atol=1e-4
    )
