"""A message-passing network that classifies the nodes and the edges of a graph, in float32.

Each layer computes one message per edge from the states of the edge and of its two nodes. The message is
added to the edge's state, and the sum and the maximum of a node's messages update the node's state.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sketchrec.neural.optimizer import sample_weights
from sketchrec.utils.compilation import compile_kernel

type Parameters = Mapping[str, np.ndarray]

# The sum of a node's messages is divided by a typical degree.
SUM_WEIGHT = 0.125


class GraphInput(NamedTuple):
    """Features per node and per directed edge. `reverse_edges[e]` is the opposite of edge `e`."""

    node_features: np.ndarray
    edge_features: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    reverse_edges: np.ndarray


def sample_parameters(
    generator: np.random.Generator, graph: GraphInput, class_count: int, width: int, layer_count: int
) -> dict[str, np.ndarray]:
    """Return the initial weights and biases of a network for inputs with the columns of `graph`."""
    shapes = {
        "node_input": (graph.node_features.shape[1], 2 * width),
        "node_encoder": (2 * width, width),
        "edge_input": (graph.edge_features.shape[1], width),
        "node_hidden": (width, 2 * width),
        "node_output": (2 * width, class_count),
        "edge_hidden": (width, width),
        "edge_output": (width, 1),
    }
    for layer in range(layer_count):
        shapes[f"endpoint_{layer}"] = (width, 2 * width)
        shapes[f"message_{layer}"] = (width, width)
        shapes[f"pooling_{layer}"] = (3 * width, 2 * width)
        shapes[f"update_{layer}"] = (2 * width, width)
    parameters = {}
    for name, shape in shapes.items():
        gain = 0.5 if name.startswith(("endpoint", "message", "update")) else 1.0
        parameters[f"{name}_weights"] = gain * sample_weights(generator, *shape)
        if not name.startswith("message"):
            parameters[f"{name}_biases"] = np.zeros(shape[1], np.float32)
    return parameters


class ForwardPass:
    """The outputs of a network for one graph, and with `is_training` the activations for backpropagation.

    Attributes:
        node_logits: Class logits of shape (node_count, class_count).
        edge_logits: One logit per edge, equal for opposite edges.
    """

    def __init__(self, parameters: Parameters, graph: GraphInput, is_training: bool = False) -> None:
        self.parameters = parameters
        self.is_training = is_training
        self.graph = graph
        self.inputs: dict[str, np.ndarray] = {}
        self.layers: list[tuple[np.ndarray, np.ndarray]] = []
        nodes = self._apply_perceptron("node_input", "node_encoder", graph.node_features)
        edges = self.encoded_edges = np.maximum(self._apply_linear("edge_input", graph.edge_features), 0)
        width = nodes.shape[1]
        for layer in range(sum(name.startswith("message_") for name in parameters)):
            messages = self._apply_linear(f"message_{layer}", edges)
            endpoints = self._apply_linear(f"endpoint_{layer}", nodes)
            pooled = np.zeros((len(nodes), 3 * width), np.float32)
            _pool_messages(graph.sources, graph.targets, endpoints, messages, pooled)
            pooled[:, 2 * width :] = nodes
            if is_training:
                self.layers.append((messages, pooled))
            edges = edges + messages
            nodes = nodes + self._apply_perceptron(f"pooling_{layer}", f"update_{layer}", pooled)
        self.node_logits = self._apply_perceptron("node_hidden", "node_output", nodes)
        self.forward_edges = np.flatnonzero(graph.sources < graph.targets)
        self.backward_edges = graph.reverse_edges[self.forward_edges]
        pairs = edges.take(self.forward_edges, axis=0) + edges.take(self.backward_edges, axis=0)
        pair_logits = self._apply_perceptron("edge_hidden", "edge_output", pairs)[:, 0]
        self.edge_logits = np.empty(len(edges), np.float32)
        self.edge_logits[self.forward_edges] = self.edge_logits[self.backward_edges] = pair_logits

    def backpropagate(self, node_gradient: np.ndarray, edge_gradient: np.ndarray, output: Parameters) -> None:
        """Write the parameters' gradients to `output`, given the gradients of the two logit arrays."""
        pairs = (edge_gradient[self.forward_edges] + edge_gradient[self.backward_edges])[:, None]
        pairs = self._reverse_perceptron("edge_hidden", "edge_output", pairs, output)
        edges = np.empty_like(self.encoded_edges)
        edges[self.forward_edges] = edges[self.backward_edges] = pairs
        nodes = self._reverse_perceptron("node_hidden", "node_output", node_gradient, output)
        width = nodes.shape[1]
        messages = np.empty_like(edges)
        for layer in reversed(range(len(self.layers))):
            pooled = self._reverse_perceptron(f"pooling_{layer}", f"update_{layer}", nodes, output)
            endpoints = np.zeros((len(nodes), 2 * width), np.float32)
            _reverse_pooling(
                self.graph.sources,
                self.graph.targets,
                *self.layers[layer],
                edges,
                pooled,
                messages,
                endpoints,
            )
            nodes = (
                nodes + pooled[:, 2 * width :] + self._reverse_linear(f"endpoint_{layer}", endpoints, output)
            )
            edges += self._reverse_linear(f"message_{layer}", messages, output)
        edges *= self.encoded_edges > 0
        self._write_gradients("edge_input", edges, output)
        self._reverse_perceptron("node_input", "node_encoder", nodes, output)

    def _apply_linear(self, name: str, values: np.ndarray) -> np.ndarray:
        if self.is_training:
            self.inputs[name] = values
        result = values @ self.parameters[f"{name}_weights"]
        if f"{name}_biases" in self.parameters:
            result += self.parameters[f"{name}_biases"]
        return result

    def _apply_perceptron(self, first: str, second: str, values: np.ndarray) -> np.ndarray:
        return self._apply_linear(second, np.maximum(self._apply_linear(first, values), 0))

    def _write_gradients(self, name: str, gradient: np.ndarray, output: Parameters) -> None:
        np.matmul(self.inputs[name].T, gradient, out=output[f"{name}_weights"])
        if f"{name}_biases" in output:
            np.matmul(np.ones(len(gradient), np.float32), gradient, out=output[f"{name}_biases"])

    def _reverse_linear(self, name: str, gradient: np.ndarray, output: Parameters) -> np.ndarray:
        self._write_gradients(name, gradient, output)
        return gradient @ self.parameters[f"{name}_weights"].T

    def _reverse_perceptron(
        self, first: str, second: str, gradient: np.ndarray, output: Parameters
    ) -> np.ndarray:
        hidden = self._reverse_linear(second, gradient, output)
        hidden *= self.inputs[second] > 0
        return self._reverse_linear(first, hidden, output)


@compile_kernel(fastmath={"nnan", "nsz"})
def _pool_messages(
    sources: np.ndarray, targets: np.ndarray, endpoints: np.ndarray, messages: np.ndarray, pooled: np.ndarray
) -> None:
    """Add the endpoint terms to `messages`, rectify them, and write their sum and maximum to `pooled`."""
    width = np.uint64(messages.shape[1])
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        for unit in range(width):
            value = messages[edge, unit] + endpoints[source, unit] + endpoints[target, width + unit]
            messages[edge, unit] = max(value, np.float32(0))
        for unit in range(width):
            pooled[source, unit] += np.float32(SUM_WEIGHT) * messages[edge, unit]
        for unit in range(width):
            pooled[source, width + unit] = max(pooled[source, width + unit], messages[edge, unit])


@compile_kernel(fastmath={"nnan", "nsz"})
def _reverse_pooling(
    sources: np.ndarray,
    targets: np.ndarray,
    messages: np.ndarray,
    pooled: np.ndarray,
    edge_gradient: np.ndarray,
    pooled_gradient: np.ndarray,
    message_gradient: np.ndarray,
    endpoint_gradient: np.ndarray,
) -> None:
    """Write the gradients of the inputs of `_pool_messages` to the last two arguments."""
    width = np.uint64(messages.shape[1])
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        for unit in range(width):
            message = messages[edge, unit]
            gradient = edge_gradient[edge, unit] + np.float32(SUM_WEIGHT) * pooled_gradient[source, unit]
            gradient += pooled_gradient[source, width + unit] * np.float32(
                message == pooled[source, width + unit]
            )
            message_gradient[edge, unit] = gradient * np.float32(message > 0)
        for unit in range(width):
            endpoint_gradient[source, unit] += message_gradient[edge, unit]
        for unit in range(width):
            endpoint_gradient[target, width + unit] += message_gradient[edge, unit]
