import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.classifiers.fusion.convolution import ConvolutionTrainer, PoolingConstants, apply_convolutions
from sketchrec.classifiers.fusion.schedule import count_samples, plan_chunks, select_held_out
from sketchrec.classifiers.fusion.trajectory_network import ORDERED_CONVOLUTIONS, UNORDERED_CONVOLUTIONS
from sketchrec.neural.tape import Tape
from tests.neural.gradients import check_gradients


def create_network(convolutions, generator):
    """Return a float64 network for 5 channels and 3 classes, with non-zero biases, and its strides."""
    trainer = ConvolutionTrainer(5, convolutions, 3, generator, PoolingConstants())
    layers = trainer.optimizer.network.items()
    return {name: layer + generator.normal(0, 0.01, layer.shape) for name, layer in layers}, trainer.strides


@pytest.mark.parametrize("convolutions", [ORDERED_CONVOLUTIONS, UNORDERED_CONVOLUTIONS])
def test_gradients_equal_finite_differences(convolutions):
    generator = np.random.default_rng(0)
    network, strides = create_network(convolutions, generator)
    sequences = generator.normal(size=(4, 21, 5))
    check_gradients(
        lambda tape: [apply_convolutions(tape, sequences, strides, PoolingConstants())], network, []
    )


@pytest.mark.parametrize(
    ("convolutions", "expected"), [(ORDERED_CONVOLUTIONS, False), (UNORDERED_CONVOLUTIONS, True)]
)
def test_only_unordered_convolutions_are_invariant_to_permutation(convolutions, expected):
    generator = np.random.default_rng(0)
    sequence = generator.normal(size=(20, 5))
    sequences = np.stack([sequence, generator.permutation(sequence)])
    network, strides = create_network(convolutions, generator)
    logits = apply_convolutions(Tape(network), sequences, strides, PoolingConstants()).value
    assert np.allclose(*logits) == expected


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
