import numpy as np
import pytest

from sketchrec.detectors.grouping.affinities import GraphConstants
from sketchrec.detectors.grouping.graph_features import compute_graph_input
from sketchrec.detectors.grouping.graph_network import classify_graph, sample_network
from sketchrec.neural.adamw import AdamW
from sketchrec.neural.tape import Tape
from tests.detectors.grouping.graphs import build_random_graph

LAYER_COUNT = 2
SUM_WEIGHT = 0.2


def compute_reference_logits(network, graph):
    def apply_linear(name, values):
        return values @ network[f"{name}_weights"] + network.get(f"{name}_biases", 0)

    def apply_perceptron(first, second, values):
        return apply_linear(second, apply_linear(first, values).clip(0))

    nodes = apply_perceptron("node_input", "node_encoder", graph.node_features.astype(float))
    edges = apply_linear("edge_input", graph.edge_features.astype(float)).clip(0)
    for layer in range(LAYER_COUNT):
        as_source, as_target = np.hsplit(apply_linear(f"endpoint_{layer}", nodes), 2)
        messages = (
            apply_linear(f"message_{layer}", edges) + as_source[graph.sources] + as_target[graph.targets]
        ).clip(0)
        groups = [messages[graph.sources == node] for node in range(len(nodes))]
        pooled = np.array([[*SUM_WEIGHT * group.sum(axis=0), *group.max(axis=0)] for group in groups])
        nodes = nodes + apply_perceptron(f"pooling_{layer}", f"update_{layer}", np.hstack([pooled, nodes]))
        edges = edges + messages
    edge_logits = apply_perceptron("edge_hidden", "edge_output", edges + edges[graph.reverse_edges])
    foreign_logits = apply_linear("foreign_output", nodes)
    return apply_perceptron("node_hidden", "node_output", nodes), edge_logits[:, 0], foreign_logits[:, 0]


@pytest.fixture(scope="module")
def graph():
    return compute_graph_input(build_random_graph(0), GraphConstants().resolution)


@pytest.fixture(scope="module")
def network(graph):
    return sample_network(np.random.default_rng(0), graph, 3, 8, LAYER_COUNT)


def test_logits_match_the_reference(network, graph):
    outputs = classify_graph(Tape(network), graph, SUM_WEIGHT)
    for output, expected in zip(outputs, compute_reference_logits(network, graph), strict=True):
        np.testing.assert_allclose(output.value, expected, atol=1e-4)


def test_gradients_match_finite_differences(network, graph):
    generator = np.random.default_rng(1)
    tape = Tape.for_training(optimizer := AdamW(network, 0, 0))
    outputs = classify_graph(tape, graph, SUM_WEIGHT)
    weights = [generator.standard_normal(output.value.shape, np.float32) for output in outputs]
    tape.backpropagate(dict(zip(outputs, weights, strict=True)))

    def compute_loss(name, change):
        logits = compute_reference_logits(network | {name: network[name] + change}, graph)
        return sum(map(np.vdot, logits, weights, strict=True))

    for name, gradient in optimizer.gradients.items():
        change = 1e-7 * generator.standard_normal(gradient.shape)
        expected = (compute_loss(name, change) - compute_loss(name, -change)) / 2
        assert (gradient * change).sum() == pytest.approx(expected, rel=2e-3), name
