import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from sketchrec.classifiers.fusion.convolution import ConvolutionalNetwork, ConvolutionTrainer
from sketchrec.classifiers.fusion.schedule import count_samples, plan_chunks, select_held_out
from sketchrec.classifiers.fusion.trajectory_network import ORDERED_CONVOLUTIONS, UNORDERED_CONVOLUTIONS
from sketchrec.neural import whitened_descent


def create_network(convolutions, generator):
    """Return a float64 network for 5 channels and 3 classes, with non-zero biases."""
    layers, strides = ConvolutionTrainer(5, convolutions, 3, generator).network
    return ConvolutionalNetwork([layer + generator.normal(0, 0.01, layer.shape) for layer in layers], strides)


@pytest.mark.parametrize("convolutions", [ORDERED_CONVOLUTIONS, UNORDERED_CONVOLUTIONS])
def test_gradients_equal_finite_differences(convolutions):
    generator = np.random.default_rng(0)
    network = create_network(convolutions, generator)
    sequences, targets = generator.normal(size=(4, 21, 5)), generator.dirichlet(np.ones(3), 4)
    activations = network.compute_activations(sequences, np.matmul)
    gradients = network.compute_output_gradients(activations, targets)
    for weights, (inputs, _), gradient in zip(network.layers, activations, gradients, strict=True):
        direction = 1e-8 * generator.normal(size=weights.shape)
        losses = []
        for step in (direction, -direction):
            weights += step
            logits = network.compute_activations(sequences, np.matmul)[-1][1]
            losses.append(-(targets * log_softmax(logits, axis=1)).sum(axis=1).mean())
        np.testing.assert_allclose(losses[0] - losses[1], np.vdot(inputs.T @ gradient, direction), rtol=1e-4)


@pytest.mark.parametrize(
    ("convolutions", "expected"), [(ORDERED_CONVOLUTIONS, False), (UNORDERED_CONVOLUTIONS, True)]
)
def test_only_unordered_convolutions_are_invariant_to_permutation(convolutions, expected):
    generator = np.random.default_rng(0)
    sequence = generator.normal(size=(20, 5))
    sequences = np.stack([sequence, generator.permutation(sequence)])
    logits = create_network(convolutions, generator).compute_activations(sequences, np.matmul)[-1][1]
    assert np.allclose(*logits) == expected


def test_first_update_is_parallel_to_the_ridge_solution():
    generator = np.random.default_rng(0)
    inputs = (generator.normal(size=(50, 6)) @ generator.normal(size=(6, 6))).astype(np.float32)
    gradient = generator.normal(size=(50, 2)).astype(np.float32)
    weights = np.zeros((6, 2), np.float32)
    whitened_descent.WhitenedDescent(weights).apply_gradient(inputs, gradient, 0.5)
    moments = inputs.T @ inputs
    damping = whitened_descent.DAMPING * moments.diagonal().mean()
    expected = -np.linalg.solve(moments + damping * np.eye(6), inputs.T @ gradient)
    np.testing.assert_allclose(
        weights / np.linalg.norm(weights), expected / np.linalg.norm(expected), atol=1e-4
    )


@pytest.mark.parametrize(("symbol_count", "expected"), [(1999, []), (2000, [1])])
def test_class_is_held_out_only_in_a_large_corpus_and_if_half_of_it_remains(symbol_count, expected):
    targets = np.pad([0, 1, 1, 2, 2, 2], (0, symbol_count - 6), constant_values=3)
    is_calibration = np.isin(np.arange(symbol_count), [0, 1, 3, 4])
    assert np.flatnonzero(select_held_out(targets, is_calibration)).tolist() == expected


@given(st.integers(1, 3000))
def test_held_out_symbols_are_trained_on_only_after_they_are_scored(symbol_count):
    is_held_out = np.arange(symbol_count) % 10 == 9
    chunks, boundary = plan_chunks(is_held_out, count_samples(symbol_count, 200), np.random.default_rng(0))
    np.testing.assert_array_equal(np.unique(chunks[:boundary]), np.flatnonzero(~is_held_out))
    np.testing.assert_array_equal(np.unique(chunks[boundary:]), np.arange(symbol_count))
