import numpy as np
import pytest
from scipy.special import log_softmax

from sketchrec.neural.ensembles import stack_networks, unstack_networks
from sketchrec.neural.perceptron import NetworkTrainer, compute_logits


def test_gradients_match_finite_differences():
    generator = np.random.default_rng(0)
    inputs = generator.standard_normal((7, 4), np.float32)
    targets = generator.random((7, 3), np.float32)
    trainer = NetworkTrainer(inputs, 3, generator, hidden_sizes=(6, 5))
    trainer.compute_gradients(inputs.copy(), targets)

    def compute_loss(name, change):
        network = {key: value.astype(float) for key, value in trainer.optimizer.network.items()}
        network[name] += change
        return -(log_softmax(compute_logits(network, inputs), axis=1) * targets).sum() / len(inputs)

    for name, gradient in trainer.optimizer.gradients.items():
        change = 1e-6 * generator.standard_normal(gradient.shape)
        expected = (compute_loss(name, change) - compute_loss(name, -change)) / 2
        assert (gradient * change).sum() == pytest.approx(expected, rel=1e-3), name


def test_exported_network_solves_exclusive_or_on_unstandardized_features():
    generator = np.random.default_rng(0)
    features = generator.uniform(-1, 1, (512, 2))
    labels = (features.prod(axis=1) > 0).astype(int)
    features = (50 * features + 300).astype(np.float32)
    trainer = NetworkTrainer(features, 2, generator, hidden_sizes=(32,), learning_rate=0.03, dropout=0.1)
    for epoch in range(40):
        trainer.train_epoch(features, np.eye(2)[labels], epoch, 40)
    (network,) = unstack_networks(stack_networks([trainer.export_network()]))
    assert np.mean(compute_logits(network, features).argmax(axis=1) == labels) > 0.95
