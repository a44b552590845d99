"""A float32 multilayer perceptron with a softmax output, stored as plain arrays.

scikit-learn's `MLPClassifier` has no soft targets, dropout or learning-rate schedule for Adam.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from sketchrec.neural.optimizer import Optimizer, compute_cross_entropy_gradient, sample_weights
from sketchrec.utils.linear_algebra import multiply_rows

type Network = Mapping[str, np.ndarray]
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
        initial_values = {}
        for layer, (input_count, output_count) in enumerate(pairwise(sizes)):
            initial_values[f"weights_{layer}"] = sample_weights(generator, input_count, output_count)
            initial_values[f"biases_{layer}"] = np.zeros(output_count)
        self.optimizer = Optimizer(initial_values, learning_rate, weight_decay)
        # A batch's dropout mask is a window of these pools at a random offset.
        self.mask_pools = [
            (generator.random(4 * batch_size * size, np.float32) >= rate) / np.float32(1 - rate)
            if rate
            else None
            for size, rate in zip(sizes[:-1], [input_dropout, *[dropout] * len(hidden_sizes)], strict=True)
        ]

    def train_epoch(self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int) -> None:
        """Pass once over the rows in random order.

        `targets` has the shape (row_count, class_count). A row is a distribution times the row's weight.
        """
        order = self.generator.permutation(len(features))
        batch_count = -(-len(order) // self.batch_size)
        for index in range(batch_count):
            rows = order[index::batch_count]
            inputs = features[rows].astype(np.float32, copy=False)
            inputs -= self.mean
            inputs *= self.inverse_scale
            self.compute_gradients(inputs, targets[rows].astype(np.float32, copy=False))
            self.optimizer.apply_gradients((epoch + (index + 0.5) / batch_count) / epoch_count)

    def compute_gradients(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        """Write the gradients of the mean loss of standardized `inputs` to the optimizer."""
        parameters, gradients = self.optimizer.parameters, self.optimizer.gradients
        layers = []
        values = inputs
        for layer, pool in enumerate(self.mask_pools):
            mask = None
            if layer:
                np.maximum(values, 0, out=values)
            if pool is not None:
                start = self.generator.integers(len(pool) - values.size)
                mask = pool[start : start + values.size].reshape(values.shape)
                values *= mask
            layers.append((values, mask))
            values = values @ parameters[f"weights_{layer}"]
            values += parameters[f"biases_{layer}"]
        gradient = self.compute_loss_gradient(values, targets)
        for layer, (values, mask) in reversed(list(enumerate(layers))):
            np.matmul(values.T, gradient, out=gradients[f"weights_{layer}"])
            gradient.sum(axis=0, out=gradients[f"biases_{layer}"])
            if layer:
                gradient = gradient @ parameters[f"weights_{layer}"].T
                gradient *= values > 0
                if mask is not None:
                    gradient *= mask

    def export_network(self) -> dict[str, np.ndarray]:
        """Return `weights_<layer>` and `biases_<layer>`, with the standardization folded into layer 0."""
        network = {name: value.copy() for name, value in self.optimizer.parameters.items()}
        network["weights_0"] *= self.inverse_scale[:, None]
        network["biases_0"] -= self.mean @ network["weights_0"]
        return network


def compute_standardization(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the float32 mean and inverse scale of each column of at least one row."""
    sample = features[:: 1 + len(features) // 20_000].astype(np.float32, copy=False)
    return sample.mean(axis=0), 1 / (sample.std(axis=0) + np.float32(DEVIATION_FLOOR))


def compute_logits(network: Network, features: np.ndarray) -> np.ndarray:
    """Return logits of shape (row_count, class_count). A row's result is independent of the other rows."""
    values = multiply_rows(features, network["weights_0"]) + network["biases_0"]
    layer = 1
    while f"weights_{layer}" in network:
        values = (
            multiply_rows(np.maximum(values, 0), network[f"weights_{layer}"]) + network[f"biases_{layer}"]
        )
        layer += 1
    return values


def stack_networks(networks: Sequence[Network]) -> dict[str, np.ndarray]:
    """Store an ensemble of equally shaped networks as the state entries `network_<name>`."""
    return {f"network_{name}": np.stack([network[name] for network in networks]) for name in networks[0]}


def unstack_networks(state: Mapping[str, np.ndarray]) -> list[Network]:
    """Invert `stack_networks`. Other entries of `state` are ignored."""
    stacks = {key.removeprefix("network_"): state[key] for key in state if key.startswith("network_")}
    return [dict(zip(stacks, arrays, strict=True)) for arrays in zip(*stacks.values(), strict=True)]
