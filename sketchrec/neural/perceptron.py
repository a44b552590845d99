"""A float32 multilayer perceptron with a softmax output, stored as plain arrays.

scikit-learn's `MLPClassifier` has no soft targets, dropout or learning-rate schedule for Adam.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from sketchrec.neural.adamw import AdamW
from sketchrec.neural.layers import Dropout, apply_linear, apply_perceptron, sample_linear
from sketchrec.neural.losses import compute_cross_entropy_gradient
from sketchrec.neural.tape import Network, Tape, Tensor
from sketchrec.step import StateLayout
from sketchrec.utils.compilation import compile_kernel
from sketchrec.utils.linear_algebra import multiply_rows

# Maps logits and targets to the gradient of the mean loss for the logits.
type LossGradient = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Added to each standard deviation, so that a nearly constant feature is not amplified.
DEVIATION_FLOOR = 0.05


class NetworkTrainer:
    """Trains one network by epochs, so that each epoch can have newly augmented or mined rows.

    The loss is the cross-entropy, unless the caller replaces `compute_loss_gradient`.

    Args:
        features: A sample of rows, which determines the standardization. Features should be of order 1.
        dropout: The probability that a hidden unit is dropped.
        input_dropout: The probability that a feature is replaced by its mean.
    """

    def __init__(
        self,
        features: np.ndarray,
        class_count: int,
        generator: np.random.Generator,
        *,
        hidden_sizes: Sequence[int] = (256, 128),
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        batch_size: int = 128,
    ) -> None:
        self.generator = generator
        self.batch_size = batch_size
        self.compute_loss_gradient: LossGradient = compute_cross_entropy_gradient
        self.mean, self.inverse_scale = compute_standardization(features)
        sizes = [features.shape[1], *hidden_sizes, class_count]
        network: dict[str, np.ndarray] = {}
        for layer, (input_count, output_count) in enumerate(pairwise(sizes)):
            network |= sample_linear(generator, layer, input_count, output_count)
        self.optimizer = AdamW(network, learning_rate, weight_decay, sum_rows=np.add.reduce)
        self.dropouts = [
            Dropout(dropout if layer else input_dropout, batch_size * size, generator)
            for layer, size in enumerate(sizes[:-1])
        ]

    def train_epoch(self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int) -> None:
        """Pass once over the rows in random order.

        `targets` has the shape (row_count, class_count). A row is a distribution times the row's weight.
        """
        if features.shape[1] != len(self.mean):
            raise ValueError(f"features has {features.shape[1]} columns; expected {len(self.mean)}")
        features = np.ascontiguousarray(features, np.float32)
        order = self.generator.permutation(len(features))
        batch_count = -(-len(order) // self.batch_size)
        for index in range(batch_count):
            rows = order[index::batch_count]
            inputs = np.empty((len(rows), len(self.mean)), np.float32)
            _standardize_rows(features, rows, self.mean, self.inverse_scale, inputs)
            self.compute_gradients(inputs, targets[rows].astype(np.float32, copy=False))
            self.optimizer.apply_gradients((epoch + (index + 0.5) / batch_count) / epoch_count)

    def compute_gradients(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        """Add the gradients of the mean loss of standardized `inputs` to the optimizer."""
        tape = Tape.for_training(self.optimizer)
        values = Tensor(tape, inputs)
        for layer, apply_dropout in enumerate(self.dropouts):
            values = apply_linear(apply_dropout(values), layer, is_rectified=layer < len(self.dropouts) - 1)
        tape.backpropagate({values: self.compute_loss_gradient(values.value, targets)})

    def export_network(self) -> dict[str, np.ndarray]:
        """Return `weights_<layer>` and `biases_<layer>`, with the standardization folded into layer 0."""
        network = {name: value.copy() for name, value in self.optimizer.network.items()}
        network["weights_0"] *= self.inverse_scale[:, None]
        network["biases_0"] -= self.mean @ network["weights_0"]
        return network


def compute_standardization(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the float32 mean and inverse scale of each column of at least one row."""
    sample = features[:: 1 + len(features) // 20_000].astype(np.float32, copy=False)
    return sample.mean(axis=0), 1 / (sample.std(axis=0) + np.float32(DEVIATION_FLOOR))


@compile_kernel()
def _standardize_rows(
    features: np.ndarray, rows: np.ndarray, mean: np.ndarray, inverse_scale: np.ndarray, inputs: np.ndarray
) -> None:
    for index in range(len(rows)):
        source, target = features[rows[index]], inputs[index]
        for column in range(len(mean)):
            target[column] = (source[column] - mean[column]) * inverse_scale[column]


def build_perceptron_layout(hidden_layer_count: int, output_axis: str = "output") -> StateLayout:
    """Return the layout of `NetworkTrainer.export_network`."""
    axes = ["feature", *(f"unit {layer}" for layer in range(hidden_layer_count)), output_axis]
    layout: dict[str, tuple[type, tuple[str, ...]]] = {}
    for layer, shape in enumerate(pairwise(axes)):
        layout |= {f"weights_{layer}": (np.float32, shape), f"biases_{layer}": (np.float32, shape[1:])}
    return layout


def compute_logits(network: Network, features: np.ndarray) -> np.ndarray:
    """Return logits of shape (row_count, class_count). A row's result is independent of the other rows."""
    layer_count = sum(name.startswith("weights_") for name in network)
    return apply_perceptron(Tensor(Tape(network, multiply_rows), features), *range(layer_count)).value
