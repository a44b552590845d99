"""The step that estimates whether all detections of a sketch are right, and names the reason for doubt."""

from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_matrix
from sketchrec.detectors.grouping.holdout import select_held_out_sketches
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.grouping.selection import Selected, Selection, calibrate_logits, iterate_selected
from sketchrec.learning.logistic import Prior, fit_logistic_weights
from sketchrec.metrics.detection_matching import find_right_sketches
from sketchrec.neural.activations import compute_sigmoid
from sketchrec.review import CLOSE_ALTERNATIVE, CONFIDENCE_THRESHOLD, UNEXPLAINED_INK, UNFAMILIAR_INK
from sketchrec.step import Batch, FittedStep, State, StateLayout

# Weights of: 1, the logarithm of the expected error count, and the fraction of foreign ink. Where strokes are
# split, the ink between a symbol and its wire adds doubt that rarely makes a box wrong.
WHOLE_STROKE_PRIOR = Prior((0.7, -1.5, -8.0), (0.5, 0.1, 0.0))
SPLIT_STROKE_PRIOR = Prior((1.2, -1.5, -8.0), (0.4, 0.1, 0.0))
# Ink is the reason for doubt if its foreign fraction lowers the logit by more than this.
UNFAMILIAR_LOGIT = 1.4
# The expected error count of a sketch without an accepted detection.
UNEXPLAINED_ERROR_COUNT = 20.0


class ReviewConstants(NamedTuple):
    """The weights of the signs of error in the expected error count, beside the detections' own scores."""

    class_weight: float = 1.5
    disagreement_weight: float = 0.7
    left_out_weight: float = 0.8
    error_floor: float = 0.02


class Review(FittedStep):
    """Emit one row per sketch: its confidence, and the reason for doubt."""

    name = "review"
    fit_task_family = "CalibrateConfidence"
    task_family = "ReviewSketches"
    inputs = (*Selection.inputs, Selection.name)
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {"weights": (np.float64, (3,))}

    constants: ReviewConstants = ReviewConstants()

    def measure_doubts(self, selected: Selected, state: State) -> tuple[float, float, float]:
        """Return the expected errors in accepted detections and in other ink, and the foreign fraction."""
        weights, membership = selected.graph.segments.weights, selected.membership
        foreign_fraction = selected.estimates["foreign_score"].to_numpy() @ weights / max(weights.sum(), 1)
        probabilities = calibrate_logits(selected.rows["logit"].to_numpy(), state)
        is_accepted = probabilities * state["calibration"][2] >= state["threshold"]
        if not is_accepted.any():
            return 0.0, UNEXPLAINED_ERROR_COUNT, foreign_fraction
        segment_classes = decode_matrix(selected.estimates["class_probabilities"])
        classes, sizes = decode_matrix(selected.rows["class_probabilities"]), membership @ weights
        # The probability of each detection's class under the graph network alone.
        agreements = (membership @ (segment_classes * weights[:, None]))[
            np.arange(len(sizes)), classes.argmax(axis=1)
        ] / sizes
        errors = 1 - probabilities + self.constants.class_weight * (1 - classes.max(axis=1))
        errors += self.constants.disagreement_weight * (1 - agreements) ** 2
        left_out = ((1 - membership.T @ is_accepted) * (1 - segment_classes[:, -1]) ** 2) @ weights
        left_out_errors = self.constants.left_out_weight * left_out / np.median(sizes[is_accepted])
        return (
            errors[is_accepted].sum(),
            probabilities[~is_accepted].sum() + left_out_errors,
            foreign_fraction,
        )

    def compute_features(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of each sketch, and whether most of its doubt lies in unexplained ink."""
        doubts = [
            self.measure_doubts(selected, batch.states[Selection.name])
            for selected in iterate_selected(batch)
        ]
        accepted, unexplained, foreign = np.reshape(doubts, (-1, 3)).T
        log_errors = np.log(accepted + unexplained + self.constants.error_floor)
        return np.column_stack([np.ones(len(doubts)), log_errors, foreign]), unexplained > accepted

    def fit(self, batch: Batch) -> State:
        is_right = find_right_sketches(batch.sketches, batch.tables[Selection.name])
        rows = select_held_out_sketches(batch.sketches, batch.seed)
        prior = (
            SPLIT_STROKE_PRIOR if batch.states[Segmentation.name]["splits_strokes"] else WHOLE_STROKE_PRIOR
        )
        return {"weights": fit_logistic_weights(self.compute_features(batch)[0][rows], is_right[rows], prior)}

    def transform(self, batch: Batch) -> pa.Table:
        features, is_unexplained = self.compute_features(batch)
        terms = features * batch.states[self.name]["weights"]
        confidence = compute_sigmoid(terms.sum(axis=1))
        reasons = np.select(
            [terms[:, 2] < -UNFAMILIAR_LOGIT, is_unexplained],
            [UNFAMILIAR_INK, UNEXPLAINED_INK],
            CLOSE_ALTERNATIVE,
        )
        return pa.table(
            {
                "sketch_index": np.arange(len(confidence), dtype=np.int32),
                "confidence": confidence,
                "reason": pa.array(reasons, pa.string(), mask=confidence >= CONFIDENCE_THRESHOLD),
            }
        )
