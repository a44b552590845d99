"""The `trajectory_network` step: a convolutional network along the pen's path."""

import numpy as np

from sketchrec.classifiers.fusion.convolution import (
    ConvolutionTrainer,
    PoolingConstants,
    apply_convolutions,
    build_convolution_layout,
)
from sketchrec.classifiers.fusion.member import MEMBER_LAYOUT, NetworkMember, Trainer
from sketchrec.features.trajectories import TrajectoryConstants, compute_trajectory_features
from sketchrec.geometry.ragged import SymbolInk
from sketchrec.neural.tape import Tape
from sketchrec.step import State, StateLayout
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

    constants: TrajectoryConstants = TrajectoryConstants()
    pooling_constants: PoolingConstants = PoolingConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        return {**MEMBER_LAYOUT, **build_convolution_layout(np.size(state.get("strides", ())))}

    def compute_features(self, ink: SymbolInk, elongations: np.ndarray) -> np.ndarray:
        return compute_trajectory_features(ink, elongations, self.constants)

    def create_trainer(
        self, features: np.ndarray, class_count: int, is_ordered: bool, generator: np.random.Generator
    ) -> Trainer:
        convolutions = ORDERED_CONVOLUTIONS if is_ordered else UNORDERED_CONVOLUTIONS
        return ConvolutionTrainer(
            features.shape[2], convolutions, class_count, generator, self.pooling_constants
        )

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        tape, strides = Tape(network, multiply_rows), network["strides"].tolist()
        return apply_convolutions(tape, features, strides, self.pooling_constants).value
