"""The message-passing layer, on tensors with one row per node or per directed edge."""

import numpy as np

from sketchrec.neural.tape import Tensor, view_read_only
from sketchrec.utils.compilation import compile_kernel


def pass_messages(
    edge_terms: Tensor, node_terms: Tensor, sources: np.ndarray, targets: np.ndarray, sum_weight: float
) -> list[Tensor]:
    """Return one message per edge, and per node the pooled messages of the edges whose source it is.

    A message is the rectified sum of its row of `edge_terms`, the first half of its source's row of
    `node_terms`, and the second half of its target's row. A pooled row is `sum_weight` times the sum of the
    messages, then their maximum. One kernel does this without materializing the gathered rows.
    """
    edge_values, node_values = edge_terms.value, node_terms.value
    if edge_values.shape != (len(sources), node_values.shape[1] / 2):
        raise ValueError(
            f"edge_terms has the shape {edge_values.shape}, for {len(sources)} edges and node_terms of the "
            f"shape {node_values.shape}"
        )
    weight = node_values.dtype.type(sum_weight)
    messages, pooled = (
        np.empty(edge_values.shape, edge_values.dtype),
        np.zeros(node_values.shape, weight.dtype),
    )
    _pool_messages(sources, targets, weight, edge_values, node_values, messages, pooled)

    def propagate(*gradients: np.ndarray) -> None:
        # One array type for every caller, so that the kernel is compiled once.
        message_gradient, pooled_gradient = (view_read_only(np.ascontiguousarray(item)) for item in gradients)
        results = np.empty_like(messages), np.zeros(pooled.shape, pooled.dtype)
        _reverse_pooling(
            sources, targets, weight, messages, pooled, message_gradient, pooled_gradient, *results
        )
        edge_terms.add_gradient(results[0])
        node_terms.add_gradient(results[1])

    return edge_terms.tape.record_several((messages, pooled), propagate)


@compile_kernel(fastmath={"nnan", "nsz"})
def _pool_messages(
    sources: np.ndarray,
    targets: np.ndarray,
    sum_weight: np.floating,
    edge_terms: np.ndarray,
    node_terms: np.ndarray,
    messages: np.ndarray,
    pooled: np.ndarray,
) -> None:
    width = np.uint64(messages.shape[1])
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        for unit in range(width):
            value = edge_terms[edge, unit] + node_terms[source, unit] + node_terms[target, width + unit]
            messages[edge, unit] = message = max(value, np.float32(0))
            pooled[source, unit] += sum_weight * message
            pooled[source, width + unit] = max(pooled[source, width + unit], message)


@compile_kernel(fastmath={"nnan", "nsz"})
def _reverse_pooling(
    sources: np.ndarray,
    targets: np.ndarray,
    sum_weight: np.floating,
    messages: np.ndarray,
    pooled: np.ndarray,
    message_gradient: np.ndarray,
    pooled_gradient: np.ndarray,
    edge_gradient: np.ndarray,
    node_gradient: np.ndarray,
) -> None:
    """Write the gradients of the terms of `_pool_messages` to the last two arguments."""
    width = np.uint64(messages.shape[1])
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        for unit in range(width):
            message = messages[edge, unit]
            gradient = message_gradient[edge, unit] + sum_weight * pooled_gradient[source, unit]
            gradient += pooled_gradient[source, width + unit] * np.float32(
                message == pooled[source, width + unit]
            )
            edge_gradient[edge, unit] = gradient = gradient * np.float32(message > 0)
            node_gradient[source, unit] += gradient
        for unit in range(width):
            node_gradient[target, width + unit] += edge_gradient[edge, unit]
