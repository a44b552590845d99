"""A message-passing network that classifies the nodes and the edges of a graph, in float32.

Each layer computes one message per edge from the states of the edge and of its two nodes. The message is
added to the edge's state, and the sum and the maximum of a node's messages update the node's state.
"""

from typing import NamedTuple

import numpy as np

from sketchrec.neural.graph_layers import pass_messages
from sketchrec.neural.layers import (
    add_tensors,
    apply_linear,
    apply_perceptron,
    concatenate_features,
    gather_rows,
    reshape_tensor,
    sample_linear,
)
from sketchrec.neural.tape import Tape, Tensor
from sketchrec.step import StateLayout


class GraphInput(NamedTuple):
    """Features per node and per directed edge. `reverse_edges[e]` is the opposite of edge `e`."""

    node_features: np.ndarray
    edge_features: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    reverse_edges: np.ndarray


def list_layers[Axis](
    node_feature_count: Axis, edge_feature_count: Axis, class_count: Axis, width: int, layer_count: int
) -> dict[str, tuple[Axis | int, Axis | int]]:
    """Return the input and output count of each linear layer, in the order of their initialization."""
    shapes: dict[str, tuple[Axis | int, Axis | int]] = {
        "node_input": (node_feature_count, 2 * width),
        "node_encoder": (2 * width, width),
        "edge_input": (edge_feature_count, width),
        "node_hidden": (width, 2 * width),
        "node_output": (2 * width, class_count),
        "edge_hidden": (width, width),
        "edge_output": (width, 1),
        "foreign_output": (width, 1),
    }
    for layer in range(layer_count):
        shapes[f"endpoint_{layer}"] = (width, 2 * width)
        shapes[f"message_{layer}"] = (width, width)
        shapes[f"pooling_{layer}"] = (3 * width, 2 * width)
        shapes[f"update_{layer}"] = (2 * width, width)
    return shapes


def build_graph_layout(width: int, layer_count: int) -> StateLayout:
    """Return the layout of `sample_network`."""
    layout: dict[str, tuple[type, tuple[str | int, ...]]] = {}
    for name, axes in list_layers("node feature", "edge feature", "output", width, layer_count).items():
        layout[f"{name}_weights"] = np.float32, axes
        if not name.startswith("message"):
            layout[f"{name}_biases"] = np.float32, axes[1:]
    return layout


def sample_network(
    generator: np.random.Generator, graph: GraphInput, class_count: int, width: int, layer_count: int
) -> dict[str, np.ndarray]:
    """Return the initial weights and biases of a network for inputs with the columns of `graph`."""
    shapes = list_layers(
        graph.node_features.shape[1], graph.edge_features.shape[1], class_count, width, layer_count
    )
    network: dict[str, np.ndarray] = {}
    for name, shape in shapes.items():
        gain = 0.5 if name.startswith(("endpoint", "message", "update")) else 1.0
        network |= sample_linear(generator, name, *shape, gain, has_biases=not name.startswith("message"))
    return network


def encode_graph(tape: Tape, graph: GraphInput, sum_weight: float) -> tuple[Tensor, Tensor]:
    """Return the final states of the nodes and of the edges, which the heads read."""
    nodes = apply_perceptron(Tensor(tape, graph.node_features), "node_input", "node_encoder")
    edges = apply_linear(Tensor(tape, graph.edge_features), "edge_input", is_rectified=True)
    for layer in range(sum(name.startswith("message_") for name in tape.network)):
        messages, pooled = pass_messages(
            apply_linear(edges, f"message_{layer}"),
            apply_linear(nodes, f"endpoint_{layer}"),
            graph.sources,
            graph.targets,
            sum_weight,
        )
        edges = add_tensors(edges, messages)
        update = apply_perceptron(
            concatenate_features([pooled, nodes]), f"pooling_{layer}", f"update_{layer}"
        )
        nodes = add_tensors(nodes, update)
    return nodes, edges


def apply_symmetric_head(edges: Tensor, graph: GraphInput, *layers: str) -> Tensor:
    """Apply a perceptron to the summed states of opposite edges, and return its output for each edge."""
    forward_edges = np.flatnonzero(graph.sources < graph.targets)
    backward_edges = graph.reverse_edges[forward_edges]
    pair_indices = np.empty(len(graph.sources), np.intp)
    pair_indices[forward_edges] = pair_indices[backward_edges] = np.arange(len(forward_edges))
    pairs = add_tensors(gather_rows(edges, forward_edges), gather_rows(edges, backward_edges))
    return gather_rows(apply_perceptron(pairs, *layers), pair_indices)


def classify_graph(tape: Tape, graph: GraphInput, sum_weight: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return the nodes' class logits, the edges' same-symbol logits, and the nodes' logits of foreign ink."""
    nodes, edges = encode_graph(tape, graph, sum_weight)
    edge_logits = reshape_tensor(apply_symmetric_head(edges, graph, "edge_hidden", "edge_output"), -1)
    foreign_logits = reshape_tensor(apply_linear(nodes, "foreign_output"), -1)
    return apply_perceptron(nodes, "node_hidden", "node_output"), edge_logits, foreign_logits
