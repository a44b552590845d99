"""The `size_model` step: the likelihood of a symbol's absolute size under each class."""

from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import encode_matrix
from sketchrec.geometry.normalization import MomentConstants, compute_moments
from sketchrec.geometry.ragged import gather_symbol_ink
from sketchrec.step import Batch, FittedStep, State, StateLayout

# Each class's variance of the log size includes one pseudo-observation of this variance.
PRIOR_VARIANCE = 0.25
MINIMUM_VARIANCE = 0.04
# The fraction of the median size that is added to every size, so that a dot has a finite logarithm.
SIZE_OFFSET_FRACTION = 0.02


class SizeConstants(NamedTuple):
    moments: MomentConstants = MomentConstants()
    # A density common to all classes. A size far from every class has only this, and so favors none.
    outlier_density: float = 0.03


class SizeModel(FittedStep):
    """Model each class's root mean square radius, in source units, as log-normal with outliers."""

    name = "size_model"
    fit_task_family = "FitSizeModel"
    task_family = "ScoreSizes"
    state_layout: ClassVar[StateLayout] = {
        "size_offset": (np.float64, ()),
        "means": (np.float64, ("class",)),
        "deviations": (np.float64, ("class",)),
    }

    constants: SizeConstants = SizeConstants()

    def fit(self, batch: Batch) -> State:
        classes, targets, counts = np.unique(batch.get_labels(), return_inverse=True, return_counts=True)
        sizes = compute_sizes(batch, self.constants.moments)
        offset = SIZE_OFFSET_FRACTION * np.median(sizes) or 1.0
        values = np.log(sizes + offset)
        means = np.array([np.median(values[targets == target]) for target in range(len(classes))])
        variances = (np.bincount(targets, (values - means[targets]) ** 2) + PRIOR_VARIANCE) / counts
        deviations = np.sqrt(np.maximum(variances, MINIMUM_VARIANCE))
        return {"size_offset": np.array(offset), "means": means, "deviations": deviations}

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        sizes = compute_sizes(batch, self.constants.moments)
        residuals = (np.log(sizes + state["size_offset"])[:, None] - state["means"]) / state["deviations"]
        logits = np.log1p(
            np.exp(-0.5 * residuals**2) / (state["deviations"] * self.constants.outlier_density)
        )
        columns = {"size": sizes, "logits": encode_matrix(logits.astype(np.float32))}
        return pa.table({**batch.get_symbol_columns(), **columns})


def compute_sizes(batch: Batch, constants: MomentConstants) -> np.ndarray:
    _, second_moments = compute_moments(gather_symbol_ink(batch.sketches), constants)
    return np.sqrt(second_moments[:, 0] + second_moments[:, 2])
