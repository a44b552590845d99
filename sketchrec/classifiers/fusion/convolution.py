"""A float32 one-dimensional convolutional network: convolutions, global pooling and two dense layers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchrec.neural.layers import apply_affine, sample_weights
from sketchrec.neural.losses import compute_cross_entropy_gradient
from sketchrec.neural.sequence_layers import extract_windows, pool_sequences
from sketchrec.neural.tape import Tape, Tensor
from sketchrec.neural.whitened_descent import WhitenedDescent
from sketchrec.step import StateLayout

HIDDEN_SIZE = 128
BATCH_SIZE = 64


class PoolingConstants(NamedTuple):
    # Gives the pooled means a magnitude similar to that of the pooled maxima.
    mean_gain: float = 2.0


def build_convolution_layout(convolution_count: int) -> StateLayout:
    """Return the layout of `ConvolutionTrainer.export_network`."""
    outputs = [*(f"output {index}" for index in range(convolution_count + 1)), "class"]
    layers = {f"layer_{index}": (np.float32, (f"input {index}", axis)) for index, axis in enumerate(outputs)}
    return {"strides": (np.int64, (convolution_count,)), **layers}


def apply_convolutions(
    tape: Tape, sequences: np.ndarray, strides: Sequence[int], constants: PoolingConstants
) -> Tensor:
    """Return the logits of `sequences`, of the shape (sequence_count, length, channel_count).

    The network has the matrices `layer_<index>`: one per stride, then two dense ones.
    """
    values = Tensor(tape, sequences)
    for index, stride in enumerate(strides):
        window_length = (len(tape.network[f"layer_{index}"]) - 1) // values.value.shape[2]
        windows = extract_windows(values, window_length, stride)
        values = apply_affine(windows, f"layer_{index}", is_rectified=True)
    hidden = apply_affine(
        pool_sequences(values, constants.mean_gain), f"layer_{len(strides)}", is_rectified=True
    )
    return apply_affine(hidden, f"layer_{len(strides) + 1}")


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
        constants: PoolingConstants,
    ) -> None:
        self.constants = constants
        layers = []
        for window_length, _, output_count in convolutions:
            layers.append(1.4 * sample_weights(generator, window_length * channel_count, output_count))
            channel_count = output_count
        layers.append(sample_weights(generator, 2 * channel_count, HIDDEN_SIZE))
        layers.append(0.3 * sample_weights(generator, HIDDEN_SIZE, class_count))
        self.strides = [stride for _, stride, _ in convolutions]
        self.optimizer = WhitenedDescent(
            {f"layer_{index}": np.pad(weights, ((0, 1), (0, 0))) for index, weights in enumerate(layers)}
        )

    def train_epoch(self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int) -> None:
        """Pass once over the sequences `features`, in the given order."""
        for start in range(0, len(features), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            tape = Tape.for_training(self.optimizer)
            logits = apply_convolutions(tape, features[rows], self.strides, self.constants)
            tape.backpropagate({logits: compute_cross_entropy_gradient(logits.value, targets[rows])})
            self.optimizer.apply_gradients((epoch + (start + 1) / (len(features) + 1)) / epoch_count)

    def export_network(self) -> dict[str, np.ndarray]:
        """Return `strides` and the weight matrices `layer_<index>`."""
        layers = {name: weights.copy() for name, weights in self.optimizer.network.items()}
        return {**layers, "strides": np.array(self.strides)}
