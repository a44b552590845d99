"""The step that combines the evidence of the graph network and of the shape classifier."""

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from schemas.tables import BOX_FIELDS, SPANS
from sketchrec.columns import decode_matrix, encode_matrix
from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.holdout import select_held_out_sketches
from sketchrec.detectors.grouping.membership import (
    compute_soft_targets,
    decode_membership,
    encode_ink,
    match_groups,
)
from sketchrec.detectors.grouping.segments import Segmentation, Segments, iterate_segments
from sketchrec.detectors.grouping.shapes import ShapeClassification
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.learning.logistic import Prior, fit_logistic_weights
from sketchrec.neural.activations import compute_sigmoid, compute_softmax
from sketchrec.step import Batch, FittedStep, State, StateLayout

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Weights of: 1, the shape classifier's logit, the candidate's cost, the best class's log-probability, and
# the mean log-probabilities that its segments are part of a symbol and that they are familiar. Held-out
# sketches have too little foreign ink to fit the last two.
WHOLE_STROKE_PRIOR = Prior((1.0, 0.7, -1.5, 1.5, 0.25, 2.2), (1.0, 0.1, 0.3, 0.3, 0.0, 0.0))
# Soft targets hardly tell near-duplicates apart, which is the cost's purpose here, so its weight is fixed.
SPLIT_STROKE_PRIOR = Prior((0.0, 0.65, -0.15, 1.5, 0.25, 2.2), (0.3, 0.03, 0.0, 0.3, 0.0, 0.0))


class ScoreConstants(NamedTuple):
    # Added to a segment's class probabilities, so that one segment cannot exclude a class.
    probability_floor: float = 1e-4


class CandidateFeatures(NamedTuple):
    """The candidates of one sketch. `class_probabilities` are conditional on the candidate being a symbol."""

    segments: Segments
    membership: csr_array
    class_probabilities: np.ndarray
    features: np.ndarray


class CandidateScoring(FittedStep):
    """Emit one row per candidate: its ink, class probabilities and score.

    `label` is the most probable class, or null if the score is below 0.5.
    """

    name = "scores"
    fit_task_family = "CalibrateScores"
    task_family = "ScoreCandidates"
    inputs = (Segmentation.name, AffinityEstimation.name, CandidateProposal.name, ShapeClassification.name)
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {"weights": (np.float64, (len(WHOLE_STROKE_PRIOR[0]),))}

    segment_class_weight: float = Field(
        0.5,
        ge=0,
        description="Weight of the graph network's class log-probabilities; the shape's weight is 1.",
    )
    constants: ScoreConstants = ScoreConstants()

    def iterate_features(self, batch: Batch) -> Iterator[CandidateFeatures]:
        for segments, estimates, candidates, shapes in zip(
            iterate_segments(batch),
            iterate_rows(batch, AffinityEstimation.name),
            iterate_rows(batch, CandidateProposal.name),
            iterate_rows(batch, ShapeClassification.name),
            strict=True,
        ):
            membership = decode_membership(candidates, len(segments))
            classes, floor = decode_matrix(estimates["class_probabilities"]), self.constants.probability_floor
            values = np.column_stack(
                [np.log(classes[:, :-1] + floor), classes[:, -1], estimates["foreign_score"]]
            )
            means = (membership @ (values * segments.weights[:, None])) / (membership @ segments.weights)[
                :, None
            ]
            shape_probabilities = decode_matrix(shapes["class_probabilities"]).astype(np.float64)
            probabilities = compute_softmax(
                np.log(shape_probabilities[:, :-1]) + self.segment_class_weight * means[:, :-2]
            )
            features = [
                np.ones(len(candidates)),
                np.log(shape_probabilities[:, :-1].sum(axis=1) / shape_probabilities[:, -1]),
                candidates["cost"].to_numpy(),
                np.log(probabilities.max(axis=1)),
                np.log(1 - means[:, -2] + floor),
                np.log(1 - means[:, -1] + floor),
            ]
            yield CandidateFeatures(segments, membership, probabilities, np.column_stack(features))

    def fit(self, batch: Batch) -> State:
        classes = batch.states[AffinityEstimation.name]["classes"]
        splits_strokes = batch.states[Segmentation.name]["splits_strokes"]
        examples = zip(batch.sketches, self.iterate_features(batch), strict=True)
        features, targets = [], []
        for sketch, candidates in compress(examples, select_held_out_sketches(batch.sketches, batch.seed)):
            symbols, overlaps = match_groups(candidates.membership, candidates.segments, sketch.symbols)
            labels = np.array([*(symbol.label for symbol in sketch.symbols), ""])[symbols]
            is_same_class = labels == classes[candidates.class_probabilities.argmax(axis=1)]
            targets.append(
                is_same_class * (compute_soft_targets(overlaps) if splits_strokes else overlaps == 1)
            )
            features.append(candidates.features)
        prior = SPLIT_STROKE_PRIOR if splits_strokes else WHOLE_STROKE_PRIOR
        if not batch.states[Segmentation.name]["has_background"]:
            # All ink is then some symbol, and foreign ink only lowers the confidence of its sketch.
            prior = prior._replace(means=(*prior.means[:-1], 0.0))
        weights = fit_logistic_weights(np.concatenate(features), np.concatenate(targets), prior)
        return {"weights": weights}

    def transform(self, batch: Batch) -> pa.Table:
        classes = pa.array(batch.states[AffinityEstimation.name]["classes"].tolist(), pa.string())
        tables = []
        for segments, membership, probabilities, features in self.iterate_features(batch):
            logits = (features * batch.states[self.name]["weights"]).sum(axis=1)
            tables.append(
                {
                    "label": classes.take(pa.array(probabilities.argmax(axis=1), mask=logits < 0)),
                    "score": compute_sigmoid(logits),
                    "logit": logits,
                    **encode_ink(membership, segments, batch.box_margin),
                    "class_probabilities": encode_matrix(probabilities.astype(np.float32)),
                }
            )
        fields = [("label", pa.string()), ("score", pa.float64()), ("logit", pa.float64()), *BOX_FIELDS]
        fields += [("spans", SPANS), ("class_probabilities", pa.list_(pa.float32(), len(classes)))]
        return concatenate_rows(tables, pa.schema(fields))
