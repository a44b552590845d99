"""The `trajectory_network` step: a convolutional network along the pen's path."""

import numpy as np

from sketchrec.classifiers.fusion.convolution import ConvolutionTrainer, apply_convolutions
from sketchrec.classifiers.fusion.member import NetworkMember, Trainer
from sketchrec.features.trajectories import compute_trajectory_features
from sketchrec.geometry.ragged import SymbolInk
from sketchrec.neural.tape import Tape
from sketchrec.step import State
from sketchrec.utils.linear_algebra import multiply_rows

# (window length, stride, output channel count) of each convolution. With windows of one step, the pooled
# result is independent of the order of the steps.
ORDERED_CONVOLUTIONS = ((1, 1, 48), (4, 2, 64), (3, 2, 128))
UNORDERED_CONVOLUTIONS = ((1, 1, 64), (1, 1, 96))


class TrajectoryNetwork(NetworkMember):
    """Classify each symbol by the pen's motion and the ink around each step of its path."""

    name = "trajectory_network"
    fit_task_family = "TrainTrajectoryNetwork"
    task_family = "ClassifyTrajectories"
    sample_factor = 200

    def compute_features(self, ink: SymbolInk, elongations: np.ndarray) -> np.ndarray:
        return compute_trajectory_features(ink, elongations)

    def create_trainer(
        self, features: np.ndarray, class_count: int, is_ordered: bool, generator: np.random.Generator
    ) -> Trainer:
        convolutions = ORDERED_CONVOLUTIONS if is_ordered else UNORDERED_CONVOLUTIONS
        return ConvolutionTrainer(features.shape[2], convolutions, class_count, generator)

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        return apply_convolutions(Tape(network, multiply_rows), features, network["strides"].tolist()).value
