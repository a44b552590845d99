"""The `trajectory_network` step: a convolutional network along the pen's path."""

import numpy as np

from sketchrec.classifiers.ensemble.convolution import CONVOLUTIONS, ConvolutionTrainer, compute_activations
from sketchrec.classifiers.ensemble.member import NetworkMember, Trainer
from sketchrec.features.trajectories import compute_trajectory_features
from sketchrec.geometry.ragged import InkBatch
from sketchrec.linear_algebra import multiply_rows
from sketchrec.step import State

OPTIONS = dict(learning_rate=8e-3, weight_decay=0.05, batch_size=64)


class TrajectoryNetwork(NetworkMember):
    """Classify each symbol by the pen's motion and the ink around each step of its path."""

    name = "trajectory_network"

    def compute_features(self, ink: InkBatch, elongations: np.ndarray) -> np.ndarray:
        return compute_trajectory_features(ink, elongations)

    def create_trainer(
        self, features: np.ndarray, class_count: int, generator: np.random.Generator
    ) -> Trainer:
        return ConvolutionTrainer(features.shape[2], class_count, generator, **OPTIONS)

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        layers = [network[f"layer_{index}"] for index in range(len(CONVOLUTIONS) + 2)]
        return compute_activations(layers, features, multiply_rows)[-1][1]
