"""The step that selects disjoint candidates and calibrates their scores."""

from itertools import compress, pairwise
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_matrix, decode_ragged, encode_alternatives
from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.holdout import select_held_out_sketches
from sketchrec.detectors.grouping.scores import CandidateScoring
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.learning.logistic import Prior, fit_logistic_weights
from sketchrec.metrics.detection_matching import compute_curve, match_predictions
from sketchrec.neural.activations import compute_sigmoid
from sketchrec.step import Batch, FittedStep, State, StateLayout

# The intercept and the coefficient of the logistic calibration. A candidate that wins against those
# that overlap it is correct more often than its own score says.
WHOLE_STROKE_PRIOR = Prior((1.6, 0.9), (0.6, 0.2))
SPLIT_STROKE_PRIOR = Prior((2.0, 1.7), (0.6, 0.3))
PRIOR_ERROR_COUNT = 0.5
MINIMUM_INVERSE_TEMPERATURE = 0.1
MINIMUM_THRESHOLD = 0.05


def select_disjoint_groups(members: list[int], offsets: list[int], scores: np.ndarray) -> list[int]:
    """Return, by descending score, the indices of the groups that share no member with a selected group."""
    used: set[int] = set()
    selected = []
    for index in np.argsort(-scores, kind="stable").tolist():
        group = members[offsets[index] : offsets[index + 1]]
        if used.isdisjoint(group):
            used.update(group)
            selected.append(index)
    return selected


def select_candidates(batch: Batch) -> pa.Table:
    """Return the selected rows of the scored candidates, with their most probable class as `label`."""
    table = batch.tables[CandidateScoring.name]
    logits = table["logit"].to_numpy()
    values, offsets = decode_ragged(batch.tables[CandidateProposal.name]["segments"])
    members = values.to_numpy()
    rows = []
    for start, stop in pairwise(batch.get_row_offsets(CandidateScoring.name).tolist()):
        sketch_members = members[offsets[start] : offsets[stop]].tolist()
        sketch_offsets = (offsets[start : stop + 1] - offsets[start]).tolist()
        rows += [
            start + row for row in select_disjoint_groups(sketch_members, sketch_offsets, logits[start:stop])
        ]
    table = table.take(pa.array(rows, pa.int64())).drop_columns("label")
    classes = pa.array(batch.states[AffinityEstimation.name]["classes"].tolist(), pa.string())
    labels = classes.take(decode_matrix(table["class_probabilities"]).argmax(axis=1))
    return table.append_column("label", labels)


class Selection(FittedStep):
    """Emit the detections of each sketch, by descending score. No two of them share ink."""

    name = "selection"
    fit_task_family = "CalibrateSelection"
    task_family = "SelectCandidates"
    inputs = (CandidateProposal.name, CandidateScoring.name)
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {"calibration": (np.float64, (3,)), "threshold": (np.float64, ())}

    minimum_score: float = Field(
        0.002, ge=0, le=MINIMUM_THRESHOLD, description="Lowest score of a detection that is listed."
    )

    def fit(self, batch: Batch) -> State:
        table = select_candidates(batch)
        is_exact = not batch.states[Segmentation.name]["splits_strokes"]
        is_held_out = select_held_out_sketches(batch.sketches, batch.seed)
        rows = is_held_out[table["sketch_index"].to_numpy()]
        is_correct = match_predictions(batch.sketches, table, is_exact).is_correct[rows]
        logits = table["logit"].to_numpy()[rows]
        symbol_count = sum(len(sketch.symbols) for sketch in compress(batch.sketches, is_held_out))
        # Wrong labels and ambiguous symbols limit the precision at any score. Without a ceiling, these errors
        # would flatten the sigmoid and lower the scores near the threshold.
        confident = is_correct[np.argsort(-logits, kind="stable")[: symbol_count // 2]]
        ceiling = (np.count_nonzero(confident) + 1) / (len(confident) + 1 + PRIOR_ERROR_COUNT)
        features = np.column_stack([np.ones(len(logits)), logits])
        prior = WHOLE_STROKE_PRIOR if is_exact else SPLIT_STROKE_PRIOR
        intercept, inverse_temperature = fit_logistic_weights(features, is_correct, prior, ceiling)
        # For calibrated scores, the threshold that maximizes the expected F1 is half of that F1.
        best_f1 = compute_curve(is_correct, logits, symbol_count).f1.max() if is_correct.any() else 1.0
        return {
            "calibration": np.array(
                [intercept, max(inverse_temperature, MINIMUM_INVERSE_TEMPERATURE), ceiling]
            ),
            "threshold": np.array(max(min(best_f1, ceiling) / 2, MINIMUM_THRESHOLD)),
        }

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        table = select_candidates(batch)
        intercept, inverse_temperature, ceiling = state["calibration"]
        scores = ceiling * compute_sigmoid(intercept + inverse_temperature * table["logit"].to_numpy())
        is_listed = scores >= self.minimum_score
        table, scores = table.filter(pa.array(is_listed)), scores[is_listed]
        classes = batch.states[AffinityEstimation.name]["classes"]
        return pa.table(
            {
                **{name: table[name] for name in ("sketch_index", "label")},
                "score": scores,
                "accepted": scores >= state["threshold"],
                **{name: table[name] for name in (*BOX_COLUMNS, "spans")},
                "alternatives": encode_alternatives(classes, decode_matrix(table["class_probabilities"])),
            }
        )
