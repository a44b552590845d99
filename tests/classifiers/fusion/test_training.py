import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.classifiers.fusion.convolution import ConvolutionTrainer, PoolingConstants, apply_convolutions
from sketchrec.classifiers.fusion.schedule import count_samples, plan_chunks, select_held_out
from sketchrec.classifiers.fusion.stray_dots import add_stray_dots
from sketchrec.classifiers.fusion.trajectory_network import ORDERED_CONVOLUTIONS, UNORDERED_CONVOLUTIONS
from sketchrec.neural.tape import Tape
from tests.geometry.random_ink import build_ink, sample_strokes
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


def test_large_corpus_holds_out_the_calibration_symbols_of_a_class_if_half_of_it_remains():
    targets = np.pad([0, 1, 1, 2, 2, 2], (0, 1994), constant_values=3)
    is_calibration = np.isin(np.arange(2000), [0, 1, 3, 4])
    is_held_out = select_held_out(targets, is_calibration, np.zeros(2000), np.random.default_rng(0))
    assert np.flatnonzero(is_held_out).tolist() == [1]


@given(st.integers(0, 1000))
def test_small_corpus_holds_out_a_quarter_of_each_class_by_writer(seed):
    targets, writers = np.array([0] * 16 + [1] * 8 + [2, 2, 2, 3]), np.arange(28) % 8
    is_held_out = select_held_out(targets, writers == 4, writers, np.random.default_rng(seed))
    assert np.bincount(targets, is_held_out).tolist() == [4, 2, 1, 0]
    held_out_writers = set(writers[is_held_out & (targets < 2)])
    assert len(held_out_writers) == 2 and 4 in held_out_writers


@given(st.integers(0, 1000), st.sampled_from([0, 0.5, 1]))
def test_stray_dot_is_one_more_stroke_near_its_own_symbol(seed, probability):
    def list_strokes(ink, index):
        symbol = ink.select_symbols([index])
        return [stroke.tolist() for stroke in np.split(symbol.points, symbol.stroke_offsets[1:-1])]

    symbols = [[stroke + 1e4 * index for stroke in sample_strokes(seed + index)] for index in range(6)]
    dotted = add_stray_dots(ink := build_ink(*symbols), probability, np.random.default_rng(seed))
    for index, points in enumerate(map(np.concatenate, symbols)):
        strokes = list_strokes(dotted, index)
        assert [stroke for stroke in strokes if len(stroke) > 1] == list_strokes(ink, index)
        dots = np.reshape([stroke for stroke in strokes if len(stroke) == 1], (-1, 2))
        assert np.floor(probability) <= len(dots) <= np.ceil(probability)
        diagonal = np.linalg.norm(np.ptp(points, axis=0))
        assert np.all((dots >= points.min(axis=0) - diagonal) & (dots <= points.max(axis=0) + diagonal))


@given(st.integers(1, 3000))
def test_held_out_symbols_are_trained_on_only_after_they_are_scored(symbol_count):
    is_held_out = np.arange(symbol_count) % 10 == 9
    chunks, boundary = plan_chunks(is_held_out, count_samples(symbol_count, 200), np.random.default_rng(0))
    np.testing.assert_array_equal(np.unique(chunks[:boundary]), np.flatnonzero(~is_held_out))
    np.testing.assert_array_equal(np.unique(chunks[boundary:]), np.arange(symbol_count))
