"""The `fusion` method: a calibrated ensemble of a map network and a trajectory network."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from sketchrec.classifiers.fusion.map_network import MapNetwork
from sketchrec.classifiers.fusion.schedule import LARGE_CORPUS_SYMBOL_COUNT
from sketchrec.classifiers.fusion.size_model import SizeModel
from sketchrec.classifiers.fusion.trajectory_network import TrajectoryNetwork
from sketchrec.columns import decode_matrix
from sketchrec.learning.calibration import select_calibration_value
from sketchrec.neural.activations import compute_softmax
from sketchrec.step import Batch, ClassifierStep, Method, State, StateLayout

# The median of the prior of the logits' factor, for many examples per class.
DEFAULT_INVERSE_TEMPERATURE = 1.4
# With n examples per class, that median is multiplied by n / (n + HALF_FACTOR_EXAMPLE_COUNT).
HALF_FACTOR_EXAMPLE_COUNT = 0.5
# A small corpus's held-out symbols are scored early, by networks that have seen fewer examples than the
# final ones. The best factor of the final networks is about this many times theirs.
SMALL_CORPUS_GAIN = 1.2
INVERSE_TEMPERATURE_OCTAVES = np.arange(-24, 17) / 16
INVERSE_TEMPERATURE_PRIOR_DEVIATION = 0.2


class FusionClassifier(ClassifierStep):
    """Average the networks' logits, calibrate them, and optionally add the evidence of absolute size."""

    name = "fusion"
    fit_task_family = "CalibrateFusion"
    task_family = "FuseScores"
    inputs = (MapNetwork.name, TrajectoryNetwork.name, SizeModel.name)
    # `fit` reads the members' states only; the smallest subset keeps its input tables cheap.
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {"classes": (np.str_, ("class",)), "slope": (np.float64, ())}

    trajectory_weight: float = Field(
        0.4, ge=0, le=1, description="Weight of the trajectory network; the map network has the remainder."
    )
    size_weight: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Weight of a symbol's absolute size. At 0, results do not depend on units. Raise it only "
        "if the model will be applied to ink in the units of its training corpus.",
    )

    def fit(self, batch: Batch) -> State:
        maps, trajectories = batch.states[MapNetwork.name], batch.states[TrajectoryNetwork.name]
        logits = self.average_logits(maps["held_out_logits"], trajectories["held_out_logits"])
        symbol_count = int(maps["symbol_count"])
        gain = SMALL_CORPUS_GAIN if symbol_count < LARGE_CORPUS_SYMBOL_COUNT else 1
        slope = select_inverse_temperature(
            logits / gain, maps["held_out_targets"], symbol_count / len(maps["classes"])
        )
        return {"classes": maps["classes"], "slope": np.array(slope)}

    def predict_proba(self, batch: Batch) -> np.ndarray:
        maps, trajectories, sizes = (decode_matrix(batch.tables[name]["logits"]) for name in self.inputs)
        logits = batch.states[self.name]["slope"] * self.average_logits(maps, trajectories)
        return compute_softmax(logits + self.size_weight * sizes)

    def average_logits(self, maps: np.ndarray, trajectories: np.ndarray) -> np.ndarray:
        return (1 - self.trajectory_weight) * maps.astype(np.float64) + self.trajectory_weight * trajectories


def select_inverse_temperature(logits: np.ndarray, targets: np.ndarray, example_count: float) -> float:
    """Return the inverse temperature of greatest posterior probability under a log-normal prior.

    `example_count` is the mean number of training symbols per class.
    """
    return select_calibration_value(
        lambda inverse_temperature: compute_softmax(inverse_temperature * logits),
        targets,
        DEFAULT_INVERSE_TEMPERATURE * example_count / (example_count + HALF_FACTOR_EXAMPLE_COUNT),
        INVERSE_TEMPERATURE_OCTAVES,
        INVERSE_TEMPERATURE_PRIOR_DEVIATION,
        probability_offset=0,
    )


METHOD = Method("classification", (MapNetwork, TrajectoryNetwork, SizeModel, FusionClassifier))
