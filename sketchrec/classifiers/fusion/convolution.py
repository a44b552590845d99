"""A float32 one-dimensional convolutional network: convolutions, global pooling and two dense layers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sketchrec.neural.optimizer import compute_cross_entropy_gradient, sample_weights
from sketchrec.neural.whitened_descent import WhitenedDescent

HIDDEN_SIZE = 128
BATCH_SIZE = 64
# Gives the pooled means a magnitude similar to that of the pooled maxima.
MEAN_POOLING_GAIN = 2.0

# Each layer's input rows and its output.
type Activations = list[tuple[np.ndarray, np.ndarray]]


class ConvolutionalNetwork(NamedTuple):
    """One weight matrix per layer, whose last row holds the biases, and one stride per convolution."""

    layers: Sequence[np.ndarray]
    strides: Sequence[int]

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> ConvolutionalNetwork:
        """Invert `ConvolutionTrainer.export_network`."""
        strides = state["strides"].tolist()
        return cls([state[f"layer_{index}"] for index in range(len(strides) + 2)], strides)

    def compute_activations(self, sequences: np.ndarray, multiply: Callable[..., np.ndarray]) -> Activations:
        """Apply the layers with the matrix product `multiply`. The last output holds the logits.

        `sequences` has the shape (sequence_count, length, channel_count).
        """
        activations = []
        values = sequences
        for index, weights in enumerate(self.layers):
            if index < len(self.strides):
                sequence_count, length, channel_count = values.shape
                flat = values.reshape(sequence_count, length * channel_count)
                windows = sliding_window_view(flat, len(weights) - 1, axis=1)
                values = windows[:, :: self.strides[index] * channel_count]
            elif index == len(self.strides):
                values = np.hstack([MEAN_POOLING_GAIN * values.mean(axis=1), values.max(axis=1)])
            inputs = np.empty((*values.shape[:-1], len(weights)), weights.dtype)
            inputs[..., :-1], inputs[..., -1] = values, 1
            inputs = inputs.reshape(-1, len(weights))
            values = multiply(inputs, weights).reshape(*values.shape[:-1], weights.shape[1])
            if index < len(self.layers) - 1:
                np.maximum(values, 0, out=values)
            activations.append((inputs, values))
        return activations

    def compute_output_gradients(self, activations: Activations, targets: np.ndarray) -> list[np.ndarray]:
        """Return the gradient of the mean cross-entropy for each layer's product of inputs and weights."""
        gradients = [compute_cross_entropy_gradient(activations[-1][1], targets)]
        for index in range(len(self.layers) - 1, 0, -1):
            gradient = gradients[-1] @ self.layers[index][:-1].T
            values = activations[index - 1][1]
            channel_count = values.shape[-1]
            if index == len(self.strides):
                maxima = activations[index][0][:, None, channel_count:-1]
                mean_gradient = gradient[:, None, :channel_count] * (MEAN_POOLING_GAIN / values.shape[1])
                gradient = (values == maxima) * gradient[:, None, channel_count:]
                gradient += mean_gradient
            elif index < len(self.strides):
                windows = gradient.reshape(*activations[index][1].shape[:2], -1, channel_count)
                stride = self.strides[index]
                gradient = np.zeros_like(values)
                for offset in range(windows.shape[2]):
                    gradient[:, offset : offset + stride * windows.shape[1] : stride] += windows[:, :, offset]
            gradient *= values > 0
            gradients.append(gradient.reshape(-1, channel_count))
        return gradients[::-1]


class ConvolutionTrainer:
    """Trains one network by epochs, with the interface of `NetworkTrainer`.

    Args:
        convolutions: The window length, stride and output channel count of each convolution.
    """

    def __init__(
        self,
        channel_count: int,
        convolutions: Sequence[tuple[int, int, int]],
        class_count: int,
        generator: np.random.Generator,
    ) -> None:
        layers = []
        for window_length, _, output_count in convolutions:
            layers.append(1.4 * sample_weights(generator, window_length * channel_count, output_count))
            channel_count = output_count
        layers.append(sample_weights(generator, 2 * channel_count, HIDDEN_SIZE))
        layers.append(0.3 * sample_weights(generator, HIDDEN_SIZE, class_count))
        layers = [np.pad(weights, ((0, 1), (0, 0))) for weights in layers]
        self.network = ConvolutionalNetwork(layers, [stride for _, stride, _ in convolutions])
        self.optimizers = [WhitenedDescent(weights) for weights in layers]

    def train_epoch(self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int) -> None:
        """Pass once over the sequences `features`, in the given order."""
        for start in range(0, len(features), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            activations = self.network.compute_activations(features[rows], np.matmul)
            gradients = self.network.compute_output_gradients(activations, targets[rows])
            progress = (epoch + (start + 1) / (len(features) + 1)) / epoch_count
            for optimizer, (inputs, _), gradient in zip(self.optimizers, activations, gradients, strict=True):
                optimizer.apply_gradient(inputs, gradient, progress)

    def export_network(self) -> dict[str, np.ndarray]:
        """Return `strides` and the weight matrices `layer_<index>`."""
        layers = {f"layer_{index}": weights.copy() for index, weights in enumerate(self.network.layers)}
        return {**layers, "strides": np.array(self.network.strides)}
