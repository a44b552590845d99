"""The `map_network` step: a perceptron on the maps of the whole symbol."""

import numpy as np

from sketchrec.classifiers.fusion.member import MEMBER_LAYOUT, NetworkMember, Trainer
from sketchrec.features.symbol_maps import MapConstants, compute_map_features
from sketchrec.geometry.ragged import SymbolInk
from sketchrec.neural.perceptron import NetworkTrainer, build_perceptron_layout, compute_logits
from sketchrec.step import State, StateLayout

DROPOUT = 0.1


class MapNetwork(NetworkMember):
    """Classify each symbol by its orientation, direction, landmark and pen-up maps."""

    name = "map_network"
    fit_task_family = "TrainMapNetwork"
    task_family = "ClassifyMaps"
    sample_factor = 300

    constants: MapConstants = MapConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        hidden_layer_count = (
            max(sum(name.startswith(prefix) for name in state) for prefix in ("weights", "biases")) - 1
        )
        return {**MEMBER_LAYOUT, **build_perceptron_layout(hidden_layer_count, "class")}

    def compute_features(self, ink: SymbolInk, elongations: np.ndarray) -> np.ndarray:
        return compute_map_features(ink, elongations, self.constants)

    def create_trainer(
        self, features: np.ndarray, class_count: int, is_ordered: bool, generator: np.random.Generator
    ) -> Trainer:
        return NetworkTrainer(features, class_count, generator, dropout=DROPOUT, input_dropout=DROPOUT)

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        return compute_logits(network, features)
