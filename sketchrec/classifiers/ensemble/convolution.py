"""A float32 one-dimensional convolutional network: convolutions, global pooling and two dense layers.

A network is a list of weight matrices, one per layer. The last row of a matrix holds the layer's biases.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sketchrec.classifiers.ensemble.whitened_descent import WhitenedDescent
from sketchrec.classifiers.optimizer import compute_cross_entropy_gradient, draw_weights

# (window length, stride, output channel count) of each convolution.
CONVOLUTIONS = ((1, 1, 48), (4, 2, 64), (3, 2, 128))
HIDDEN_SIZE = 128
# Gives the pooled means a magnitude similar to that of the pooled maxima.
MEAN_POOLING_GAIN = 2.0

type Activations = list[tuple[np.ndarray, np.ndarray]]


def initialize_layers(
    channel_count: int, class_count: int, generator: np.random.Generator
) -> list[np.ndarray]:
    shapes = []
    for window_length, _, output_count in CONVOLUTIONS:
        shapes.append((window_length * channel_count, output_count, 1.4))
        channel_count = output_count
    shapes += [(2 * channel_count, HIDDEN_SIZE, 1.0), (HIDDEN_SIZE, class_count, 0.3)]
    return [
        np.pad(gain * draw_weights(generator, input_count, output_count), ((0, 1), (0, 0)))
        for input_count, output_count, gain in shapes
    ]


def compute_activations(
    layers: Sequence[np.ndarray], sequences: np.ndarray, multiply: Callable[..., np.ndarray]
) -> Activations:
    """Return each layer's input rows and output. The last output holds the logits.

    `sequences` has the shape (sequence_count, length, channel_count). `multiply` is the matrix product.
    """
    activations = []
    values = sequences
    for index, weights in enumerate(layers):
        if index < len(CONVOLUTIONS):
            window_length, stride, _ = CONVOLUTIONS[index]
            sequence_count, length, channel_count = values.shape
            flat = values.reshape(sequence_count, length * channel_count)
            values = sliding_window_view(flat, window_length * channel_count, 1)[:, :: stride * channel_count]
        elif index == len(CONVOLUTIONS):
            values = np.hstack([MEAN_POOLING_GAIN * values.mean(axis=1), values.max(axis=1)])
        inputs = np.empty((*values.shape[:-1], len(weights)), weights.dtype)
        inputs[..., :-1], inputs[..., -1] = values, 1
        inputs = inputs.reshape(-1, len(weights))
        values = multiply(inputs, weights).reshape(*values.shape[:-1], weights.shape[1])
        if index < len(layers) - 1:
            np.maximum(values, 0, out=values)
        activations.append((inputs, values))
    return activations


def compute_output_gradients(
    layers: Sequence[np.ndarray], activations: Activations, targets: np.ndarray
) -> list[np.ndarray]:
    """Return the gradient of the mean cross-entropy for each layer's product of input rows and weights."""
    gradients = [compute_cross_entropy_gradient(activations[-1][1], targets)]
    for index in range(len(layers) - 1, 0, -1):
        gradient = gradients[-1] @ layers[index][:-1].T
        values = activations[index - 1][1]
        channel_count = values.shape[-1]
        if index == len(CONVOLUTIONS):
            maxima = activations[index][0][:, None, channel_count:-1]
            mean_gradient = gradient[:, None, :channel_count] * (MEAN_POOLING_GAIN / values.shape[1])
            gradient = (values == maxima) * gradient[:, None, channel_count:]
            gradient += mean_gradient
        elif index < len(CONVOLUTIONS):
            window_length, stride, _ = CONVOLUTIONS[index]
            windows = gradient.reshape(len(values), -1, window_length, channel_count)
            gradient = np.zeros_like(values)
            for offset in range(window_length):
                gradient[:, offset : offset + stride * windows.shape[1] : stride] += windows[:, :, offset]
        gradient *= values > 0
        gradients.append(gradient.reshape(-1, channel_count))
    return gradients[::-1]


class ConvolutionTrainer:
    """Trains one network by epochs, with the interface of `NetworkTrainer`."""

    def __init__(
        self,
        channel_count: int,
        class_count: int,
        generator: np.random.Generator,
        *,
        learning_rate: float,
        weight_decay: float,
        batch_size: int,
    ) -> None:
        self.batch_size = batch_size
        self.layers = initialize_layers(channel_count, class_count, generator)
        self.optimizers = [WhitenedDescent(weights, learning_rate, weight_decay) for weights in self.layers]

    def train_epoch(self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int) -> None:
        """Pass once over the sequences `features`, in the given order."""
        for start in range(0, len(features), self.batch_size):
            rows = slice(start, start + self.batch_size)
            activations = compute_activations(self.layers, features[rows], np.matmul)
            gradients = compute_output_gradients(self.layers, activations, targets[rows])
            progress = (epoch + (start + 1) / (len(features) + 1)) / epoch_count
            for optimizer, (inputs, _), gradient in zip(self.optimizers, activations, gradients, strict=True):
                optimizer.apply_gradient(inputs, gradient, progress)

    def export_network(self) -> dict[str, np.ndarray]:
        """Return the weight matrices as `layer_<index>`."""
        return {f"layer_{index}": weights.copy() for index, weights in enumerate(self.layers)}
