"""The step that selects disjoint candidates and calibrates their scores."""

from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
from pydantic import Field

from schemas.tables import BOX_COLUMNS
from sketchrec.classifiers.optimizer import compute_sigmoid
from sketchrec.columns import decode_matrix, decode_ragged, encode_alternatives
from sketchrec.detectors.groups.affinities import AffinityEstimation
from sketchrec.detectors.groups.candidates import CandidateProposal
from sketchrec.detectors.groups.holdout import select_held_out_sketches
from sketchrec.detectors.groups.logistic import fit_logistic_weights
from sketchrec.detectors.groups.scores import CandidateScoring
from sketchrec.detectors.groups.segments import Segmentation
from sketchrec.metrics.matching import compute_curve, match_predictions
from sketchrec.step import Batch, FittedStep, State

# The intercept and the slope of the calibration. A candidate that wins against those that overlap it is
# correct more often than its own score says.
PRIOR_MEANS = np.array([1.0, 1.0])
PRIOR_DEVIATIONS = np.array([0.7, 0.25])
MINIMUM_SLOPE = 0.1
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


def select_candidates(batch: Batch, calibration: np.ndarray) -> pa.Table:
    """Return the selected rows of the scored candidates, with the best `label` and a calibrated `score`."""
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
    table = table.take(pa.array(rows, pa.int64())).drop_columns(["label", "score"])
    classes = pa.array(batch.states[AffinityEstimation.name]["classes"].tolist(), pa.string())
    labels = classes.take(decode_matrix(table["class_probabilities"]).argmax(axis=1))
    scores = compute_sigmoid(calibration[0] + calibration[1] * table["logit"].to_numpy())
    return table.append_column("label", labels).append_column("score", pa.array(scores))


class Selection(FittedStep):
    """Emit the detections of each sketch, by descending score. No two of them share ink."""

    name = "selection"
    inputs = (CandidateProposal.name, CandidateScoring.name)
    fit_subset = "calibration"

    minimum_score: float = Field(
        0.002, ge=0, le=MINIMUM_THRESHOLD, description="Lowest score of a detection that is listed."
    )

    def fit(self, batch: Batch) -> State:
        table = select_candidates(batch, PRIOR_MEANS)
        is_exact = not batch.states[Segmentation.name]["splits_strokes"]
        is_held_out = select_held_out_sketches(batch.sketches, batch.seed)
        rows = is_held_out[table["sketch_index"].to_numpy()]
        is_correct = match_predictions(batch.sketches, table, is_exact).is_correct[rows]
        logits = table["logit"].to_numpy()[rows]
        features = np.column_stack([np.ones(len(logits)), logits])
        intercept, slope = fit_logistic_weights(features, is_correct, PRIOR_MEANS, PRIOR_DEVIATIONS)
        symbol_count = sum(len(sketch.symbols) for sketch in compress(batch.sketches, is_held_out))
        # For calibrated scores, the threshold that maximizes the expected F1 is half of that F1.
        best_f1 = compute_curve(is_correct, logits, symbol_count).f1.max() if is_correct.any() else 1.0
        return {
            "calibration": np.array([intercept, max(slope, MINIMUM_SLOPE)]),
            "threshold": np.array(max(best_f1 / 2, MINIMUM_THRESHOLD)),
        }

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        table = select_candidates(batch, state["calibration"])
        table = table.filter(pa.array(table["score"].to_numpy() >= self.minimum_score))
        classes = batch.states[AffinityEstimation.name]["classes"]
        return pa.table(
            {
                **{name: table[name] for name in ("sketch_index", "label", "score")},
                "accepted": table["score"].to_numpy() >= state["threshold"],
                **{name: table[name] for name in (*BOX_COLUMNS, "spans")},
                "alternatives": encode_alternatives(classes, decode_matrix(table["class_probabilities"])),
            }
        )
