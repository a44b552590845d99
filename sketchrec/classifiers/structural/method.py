"""The `structural` method: the primitive matcher of Deng, Wu, Yang and Zhao."""

from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from sketchrec.classifiers.structural.correspondences import Correspondences
from sketchrec.classifiers.structural.primitives import Primitives
from sketchrec.columns import decode_matrix
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.learning.calibration import select_calibration_value
from sketchrec.step import Batch, ClassifierStep, Method, State, StateLayout

# The exponent where every training symbol is an example, and the center of its prior.
DEFAULT_EXPONENT = 10.0
EXPONENT_OCTAVES = np.arange(-12, 7) / 4


class RankingConstants(NamedTuple):
    # Keeps the ratio of two costs finite at a perfect match.
    cost_offset: float = 1.0


class CostRanking(ClassifierStep):
    """Rank classes by matching cost, with probabilities proportional to a negative power of the cost."""

    name = "ranking"
    fit_task_family = "CalibrateRanking"
    task_family = "RankReferences"
    inputs = ("correspondences",)
    state_layout: ClassVar[StateLayout] = {"classes": (np.str_, ("class",)), "exponent": (np.float64, ())}

    constants: RankingConstants = RankingConstants()

    def fit(self, batch: Batch) -> State:
        """Choose the exponent of greatest posterior probability under a log-normal prior."""
        table, classes = batch.tables["correspondences"], batch.states["correspondences"]["classes"]
        offsets = compute_offsets([len(sketch.symbols) for sketch in batch.sketches])
        labels = batch.get_labels()[offsets[table["sketch_index"].to_numpy()] + table["symbol_id"].to_numpy()]
        costs, targets = decode_matrix(table["class_costs"]), np.searchsorted(classes, labels)
        exponent = select_calibration_value(
            partial(self.convert_costs, costs), targets, DEFAULT_EXPONENT, EXPONENT_OCTAVES
        )
        return {"classes": classes, "exponent": np.array(exponent)}

    def predict_proba(self, batch: Batch) -> np.ndarray:
        costs = decode_matrix(batch.tables["correspondences"]["class_costs"])
        return self.convert_costs(costs, float(batch.states[self.name]["exponent"]))

    def convert_costs(self, costs: np.ndarray, exponent: float) -> np.ndarray:
        """Return probabilities for costs of shape (symbol_count, class_count). Each row has a finite cost."""
        costs = costs + self.constants.cost_offset
        weights = (costs.min(axis=1, keepdims=True) / costs) ** exponent
        return weights / weights.sum(axis=1, keepdims=True)


METHOD = Method("classification", (Primitives, Correspondences, CostRanking))
