"""Layers on rows of features. Each computes its output and records its gradient on the input's tape."""

import math
from collections.abc import Sequence

import numpy as np

from sketchrec.neural.tape import Tensor, get_writable, view_read_only
from sketchrec.utils.compilation import compile_kernel

# A linear layer's name, or its index in a sequential network.
type Layer = str | int


def get_array_names(layer: Layer) -> tuple[str, str]:
    """Return the names of a linear layer's weights and biases."""
    if isinstance(layer, int):
        return f"weights_{layer}", f"biases_{layer}"
    return f"{layer}_weights", f"{layer}_biases"


def sample_weights(generator: np.random.Generator, input_count: int, output_count: int) -> np.ndarray:
    """Return initial weights that preserve the variance of a linear layer's input."""
    return generator.standard_normal((input_count, output_count), np.float32) / math.sqrt(input_count)


def sample_linear(
    generator: np.random.Generator,
    layer: Layer,
    input_count: int,
    output_count: int,
    gain: float = 1.0,
    has_biases: bool = True,
) -> dict[str, np.ndarray]:
    """Return the initial arrays of a layer for `apply_linear`."""
    weights_name, biases_name = get_array_names(layer)
    arrays = {weights_name: gain * sample_weights(generator, input_count, output_count)}
    if has_biases:
        arrays[biases_name] = np.zeros(output_count, np.float32)
    return arrays


def apply_linear(inputs: Tensor, layer: Layer, is_rectified: bool = False) -> Tensor:
    """Multiply the last axis by the layer's weights, and add its biases if the network has them.

    `is_rectified` gives the result of a following `apply_rectifier`, without its copy.
    """
    tape, shape = inputs.tape, inputs.value.shape
    weights_name, biases_name = get_array_names(layer)
    weights, biases = tape.network[weights_name], tape.network.get(biases_name)
    rows = flatten_rows(inputs.value)
    outputs = tape.multiply(rows, weights)
    if biases is not None:
        if len(biases) != outputs.shape[1]:
            raise ValueError(f"{biases_name} has {len(biases)} values for {outputs.shape[1]} outputs")
        _add_biases(outputs, require_writable(biases))
    if is_rectified:
        _rectify_values(outputs)

    def propagate(gradient: np.ndarray) -> None:
        gradient = mask_gradient(gradient, outputs) if is_rectified else flatten_rows(gradient)
        tape.optimizer.add_gradient(weights_name, rows, gradient)
        if biases is not None:
            tape.optimizer.add_gradient(biases_name, None, gradient)
        if inputs.requires_gradient:
            inputs.add_gradient(restore_rows(gradient @ weights.T, shape))

    return tape.record(restore_rows(outputs, shape), propagate)


def apply_affine(inputs: Tensor, name: str, is_rectified: bool = False) -> Tensor:
    """Like `apply_linear`, for the one matrix `name` whose last row holds the biases.

    `WhitenedDescent` then whitens the inputs together with the constant, which removes their mean.
    """
    tape, shape = inputs.tape, inputs.value.shape
    matrix = tape.network[name]
    rows = np.empty((*shape[:-1], len(matrix)), matrix.dtype)
    rows[..., :-1], rows[..., -1] = inputs.value, 1
    rows = flatten_rows(rows)
    outputs = tape.multiply(rows, matrix)
    if is_rectified:
        _rectify_values(outputs)

    def propagate(gradient: np.ndarray) -> None:
        gradient = mask_gradient(gradient, outputs) if is_rectified else flatten_rows(gradient)
        tape.optimizer.add_gradient(name, rows, gradient)
        if inputs.requires_gradient:
            inputs.add_gradient(restore_rows(gradient @ matrix[:-1].T, shape))

    return tape.record(restore_rows(outputs, shape), propagate)


def apply_rectifier(inputs: Tensor) -> Tensor:
    """Return the positive part of each value."""
    shape = inputs.value.shape
    outputs = flatten_rows(inputs.value.copy())
    _rectify_values(outputs)

    def propagate(gradient: np.ndarray) -> None:
        inputs.add_gradient(mask_gradient(gradient, outputs).reshape(shape))

    return inputs.tape.record(outputs.reshape(shape), propagate)


def apply_perceptron(inputs: Tensor, *layers: Layer) -> Tensor:
    """Apply linear layers with a rectifier between each two."""
    for layer in layers[:-1]:
        inputs = apply_linear(inputs, layer, is_rectified=True)
    return apply_linear(inputs, layers[-1])


class Dropout:
    """Zeroes the fraction `rate` of at most `value_limit` values in training, and scales the others.

    A mask is a window of one pool at a random offset, which is faster than drawing each mask.
    """

    def __init__(self, rate: float, value_limit: int, generator: np.random.Generator) -> None:
        self.generator = generator
        self.pool = None
        if rate:
            self.pool = (generator.random(4 * value_limit, np.float32) >= rate) / np.float32(1 - rate)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.pool is None or not inputs.tape.is_training:
            return inputs
        start = self.generator.integers(len(self.pool) - inputs.value.size)
        return scale_values(inputs, self.pool[start : start + inputs.value.size].reshape(inputs.value.shape))


def scale_values(inputs: Tensor, factors: np.ndarray | float) -> Tensor:
    """Multiply by constant factors, such as a mask, that broadcast to the shape of `inputs`."""
    if not inputs.requires_gradient:
        return Tensor(inputs.tape, inputs.value * factors)

    def propagate(gradient: np.ndarray) -> None:
        inputs.add_gradient(np.multiply(gradient, factors, out=get_writable(gradient)))

    return inputs.tape.record(inputs.value * factors, propagate)


def add_tensors(first: Tensor, second: Tensor) -> Tensor:
    """Add two tensors of equal shape."""
    if first.value.shape != second.value.shape:
        raise ValueError(f"cannot add tensors of the shapes {first.value.shape} and {second.value.shape}")

    def propagate(gradient: np.ndarray) -> None:
        gradient = view_read_only(gradient)
        first.add_gradient(gradient)
        second.add_gradient(gradient)

    return first.tape.record(first.value + second.value, propagate)


def concatenate_features(parts: Sequence[Tensor]) -> Tensor:
    """Concatenate tensors along the last axis."""

    def propagate(gradient: np.ndarray) -> None:
        start = 0
        for part in parts:
            stop = start + part.value.shape[-1]
            part.add_gradient(gradient[..., start:stop])
            start = stop

    return parts[0].tape.record(np.concatenate([part.value for part in parts], axis=-1), propagate)


def reshape_tensor(inputs: Tensor, *shape: int) -> Tensor:
    def propagate(gradient: np.ndarray) -> None:
        inputs.add_gradient(gradient.reshape(inputs.value.shape))

    return inputs.tape.record(inputs.value.reshape(shape), propagate)


def gather_rows(inputs: Tensor, indices: np.ndarray) -> Tensor:
    """Return the rows `indices` of a matrix. `indices` may have any shape, and may repeat a row."""

    def propagate(gradient: np.ndarray) -> None:
        if not inputs.requires_gradient:
            return
        if inputs.gradient is None:
            inputs.gradient = np.zeros(inputs.value.shape, gradient.dtype)
        inputs.gradient = require_writable(inputs.gradient)
        rows = view_read_only(np.ascontiguousarray(gradient).reshape(indices.size, inputs.value.shape[1]))
        _add_rows(inputs.gradient, indices.astype(np.intp).ravel(), rows)

    return inputs.tape.record(inputs.value.take(indices, axis=0), propagate)


def flatten_rows(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 2 else values.reshape(-1, values.shape[-1])


def restore_rows(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Give a matrix the leading axes of `shape`."""
    return rows if len(shape) == 2 else rows.reshape(*shape[:-1], rows.shape[1])


def require_writable(values: np.ndarray) -> np.ndarray:
    """Return `values` if they are contiguous and writable, else a copy, so that kernels see one type."""
    return values if values.flags.carray else values.copy()


def mask_gradient(gradient: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return the gradient of a rectifier's input as a matrix, given its output matrix."""
    gradient = flatten_rows(require_writable(gradient))
    _clear_inactive(outputs, gradient)
    return gradient


@compile_kernel()
def _add_biases(rows: np.ndarray, biases: np.ndarray) -> None:
    """NumPy's broadcast is slow for narrow rows."""
    for row in range(len(rows)):
        for column in range(len(biases)):
            rows[row, column] += biases[column]


@compile_kernel()
def _rectify_values(rows: np.ndarray) -> None:
    values = rows.reshape(-1)
    for index in range(len(values)):
        values[index] = np.float32(0) if values[index] < 0 else values[index]


@compile_kernel()
def _clear_inactive(outputs: np.ndarray, gradient: np.ndarray) -> None:
    flat_outputs, flat_gradient = outputs.reshape(-1), gradient.reshape(-1)
    for index in range(len(flat_outputs)):
        flat_gradient[index] *= np.float32(flat_outputs[index] > 0)


@compile_kernel()
def _add_rows(sums: np.ndarray, indices: np.ndarray, rows: np.ndarray) -> None:
    """`np.add.at`, which is slow for matrices."""
    for row in range(len(indices)):
        target, source = sums[indices[row]], rows[row]
        for column in range(len(source)):
            target[column] += source[column]
