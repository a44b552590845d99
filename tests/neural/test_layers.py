import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.neural.adamw import AdamW
from sketchrec.neural.graph_layers import pass_messages
from sketchrec.neural.layers import (
    Dropout,
    add_tensors,
    apply_affine,
    apply_linear,
    apply_perceptron,
    apply_rectifier,
    concatenate_features,
    gather_rows,
    reshape_tensor,
    scale_values,
)
from sketchrec.neural.sequence_layers import extract_windows, pool_sequences
from sketchrec.neural.tape import Tape, Tensor
from tests.neural.gradients import check_gradients

# Node 3 is the source of no edge.
SOURCES, TARGETS = np.array([0, 0, 1, 2, 2]), np.array([1, 2, 0, 0, 3])
NETWORK_SHAPES = {"a_weights": (4, 4), "a_biases": (4,), "b_weights": (4, 2), "matrix": (5, 3)}
# Each layer's input shapes, and a function that returns its outputs.
LAYERS = {
    "linear": ([(3, 4)], lambda rows: [apply_linear(rows, "a")]),
    "linear without biases": ([(2, 3, 4)], lambda rows: [apply_linear(rows, "b")]),
    "layer used twice": ([(3, 4)], lambda rows: [apply_perceptron(rows, "a", "a", "b")]),
    "affine": ([(2, 3, 4)], lambda rows: [apply_affine(rows, "matrix")]),
    "rectified affine": ([(2, 3, 4)], lambda rows: [apply_affine(rows, "matrix", is_rectified=True)]),
    "rectifier": ([(3, 4)], lambda rows: [apply_rectifier(rows)]),
    "dropout": ([(3, 4)], lambda rows: [Dropout(0.3, 12, np.random.default_rng(0))(rows)]),
    "addition": ([(3, 4), (3, 4)], lambda first, second: [add_tensors(first, second)]),
    "concatenation": ([(3, 4), (3, 1)], lambda first, second: [concatenate_features([first, second, first])]),
    "reshape": ([(3, 4)], lambda rows: [reshape_tensor(rows, 2, -1)]),
    "gather": ([(4, 3)], lambda rows: [gather_rows(rows, np.array([[2, 0], [2, -1]]))]),
    "windows": ([(2, 8, 3)], lambda sequences: [extract_windows(sequences, 3, 2)]),
    "pooling": ([(2, 5, 3)], lambda sequences: [pool_sequences(sequences, 1.5)]),
    "messages": ([(5, 3), (4, 6)], lambda *terms: pass_messages(*terms, SOURCES, TARGETS, 0.3)),
    "pooled messages only": (
        [(5, 3), (4, 6)],
        lambda *terms: pass_messages(*terms, SOURCES, TARGETS, 0.3)[1:],
    ),
}


def sample_network(generator):
    return {name: generator.normal(size=shape) for name, shape in NETWORK_SHAPES.items()}


@pytest.mark.parametrize("name", LAYERS)
def test_gradients_match_finite_differences(name):
    shapes, apply_layer = LAYERS[name]
    generator = np.random.default_rng(1)
    arrays = [generator.normal(size=shape) for shape in shapes]
    check_gradients(lambda tape, *inputs: apply_layer(*inputs), sample_network(generator), arrays)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=10)
)
def test_gradients_of_any_composition_match_finite_differences(operations):
    """Tensors feed several layers here, so a layer that overwrites a shared gradient fails."""
    layers = [
        add_tensors,
        lambda first, second: apply_linear(first, "a", is_rectified=True),
        lambda first, second: apply_rectifier(first),
        lambda first, second: scale_values(first, -0.7),
        lambda first, second: gather_rows(first, np.array([1, 1, 0])),
        lambda *pair: gather_rows(reshape_tensor(concatenate_features(pair), 6, 4), np.array([0, 3, 5])),
    ]

    def compute_outputs(tape, *inputs):
        tensors = list(inputs)
        for layer, first, second in operations:
            tensors.append(layers[layer](tensors[first % len(tensors)], tensors[second % len(tensors)]))
        return [*tensors[-2:], add_tensors(*inputs)]

    generator = np.random.default_rng(2)
    check_gradients(compute_outputs, sample_network(generator), list(generator.normal(size=(2, 3, 4))))


def test_windows_concatenate_consecutive_steps():
    windows = extract_windows(Tensor(Tape({}), np.arange(12).reshape(1, 6, 2)), 3, 2)
    assert windows.value.tolist() == [[[0, 1, 2, 3, 4, 5], [4, 5, 6, 7, 8, 9]]]


def test_dropout_preserves_the_mean_and_is_inactive_in_prediction():
    apply_dropout, ones = Dropout(0.25, 10_000, np.random.default_rng(0)), np.ones((100, 100), np.float32)
    dropped = apply_dropout(Tensor(Tape.for_training(AdamW({}, 0, 0)), ones)).value
    assert (np.mean(dropped == 0), dropped.mean()) == pytest.approx((0.25, 1), abs=0.02)
    assert np.all(apply_dropout(Tensor(Tape({}), ones)).value == 1)


def test_misuse_is_reported():
    rows = Tensor(Tape({}), np.ones((5, 3)))
    with pytest.raises(ValueError, match="no recorded layer"):
        rows.tape.backpropagate({apply_rectifier(rows): rows.value})
    rows = Tensor(Tape.for_training(AdamW({}, 0, 0)), np.ones((5, 3)))
    with pytest.raises(ValueError, match=r"gradient of shape \(3,\)"):
        rows.tape.backpropagate({apply_rectifier(rows): np.ones(3)})
    with pytest.raises(ValueError, match="cannot add"):
        add_tensors(rows, Tensor(rows.tape, np.ones((1, 3))))
    with pytest.raises(ValueError, match="edge_terms has the shape"):
        pass_messages(rows, rows, SOURCES, TARGETS, 1)
