"""The step that selects disjoint candidates and calibrates their scores."""

from collections.abc import Iterator
from itertools import compress, pairwise
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from schemas.tables import BOX_COLUMNS, DETECTIONS
from sketchrec.columns import decode_matrix, encode_alternatives, encode_labels
from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.disjoint import improve_cover, select_greedily
from sketchrec.detectors.grouping.holdout import select_held_out_sketches
from sketchrec.detectors.grouping.membership import decode_membership
from sketchrec.detectors.grouping.neighbors import Graph, NeighborSearch, iterate_graphs
from sketchrec.detectors.grouping.scores import CandidateScoring
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.rows import concatenate_rows, iterate_sketch_rows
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
BEST_GUESS_THRESHOLD = 0.002
SYMBOL_REWARD = 2.0
UNCOVERED_WEIGHT = 3.0


class SelectionConstants(NamedTuple):
    # Segments whose boxes are within this distance are connected.
    contact_distance: float = 0.3
    # A score is halved where this fraction of the connected ink, or of the page's ink, is familiar.
    connected_fraction: float = 0.42
    page_fraction: float = 0.04


class Selected(NamedTuple):
    """The selected candidates of one sketch: their rows of `scores`, and their members."""

    graph: Graph
    estimates: pa.Table
    rows: pa.Table
    membership: csr_array

    def measure_familiarity(self, scores: np.ndarray, components: np.ndarray) -> np.ndarray:
        """Return each component's confidently detected ink, as a fraction of that and its foreign ink."""
        weights, explained = self.graph.segments.weights, self.membership.T @ scores**3
        foreign = np.bincount(
            components, weights * self.estimates["foreign_score"].to_numpy() * (1 - explained)
        )
        return 1 - foreign / (foreign + np.bincount(components, weights * explained) + 1)


def iterate_selected(batch: Batch) -> Iterator[Selected]:
    """Select greedily. Where all ink is some symbol, also avoid leaving ink unexplained."""
    classes = batch.states[AffinityEstimation.name]["classes"]
    names = AffinityEstimation.name, CandidateProposal.name, CandidateScoring.name
    for graph, (_, (estimates, candidates, scores)) in zip(
        iterate_graphs(batch), iterate_sketch_rows(batch, names), strict=True
    ):
        membership, logits = decode_membership(candidates, len(graph.segments)), scores["logit"].to_numpy()
        members = membership.indices.tolist()
        groups = [members[start:stop] for start, stop in pairwise(membership.indptr.tolist())]
        indices = select_greedily(groups, np.argsort(-logits, kind="stable").tolist(), set())
        if not batch.states[Segmentation.name]["has_background"]:
            uncovered_values = np.log(
                decode_matrix(estimates["class_probabilities"])[:, -1].astype(np.float64)
            )
            # By plain log-probabilities, one doubtful large group would beat several likely small ones.
            sizes = np.sqrt(np.diff(membership.indptr))
            values = SYMBOL_REWARD * compute_sigmoid(logits) - sizes * np.logaddexp(0, -logits)
            indices = improve_cover(groups, indices, values, UNCOVERED_WEIGHT * uncovered_values)
        rows = scores.take(pa.array(indices, pa.int64())).drop_columns("label")
        labels = encode_labels(classes, decode_matrix(rows["class_probabilities"]).argmax(axis=1))
        yield Selected(
            graph, estimates, rows.append_column("label", labels), membership[np.array(indices, int)]
        )


def calibrate_logits(logits: np.ndarray, state: State) -> np.ndarray:
    """Return the probabilities that detections are right, apart from the errors that no score reveals."""
    intercept, inverse_temperature, _ = state["calibration"]
    return compute_sigmoid(intercept + inverse_temperature * logits)


class Selection(FittedStep):
    """Emit the detections of each sketch, by descending score. No two of them share ink."""

    name = "selection"
    fit_task_family = "CalibrateSelection"
    task_family = "SelectCandidates"
    inputs = (
        Segmentation.name,
        NeighborSearch.name,
        AffinityEstimation.name,
        CandidateProposal.name,
        CandidateScoring.name,
    )
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {
        "calibration": (np.float64, (3,)),
        "threshold": (np.float64, ()),
    }

    minimum_score: float = Field(
        0.002, ge=0, le=MINIMUM_THRESHOLD, description="Lowest score of a detection that is listed."
    )
    constants: SelectionConstants = SelectionConstants()

    def fit(self, batch: Batch) -> State:
        parts = [selected.rows.drop_columns("sketch_index") for selected in iterate_selected(batch)]
        table = concatenate_rows(parts, parts[0].schema)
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
        threshold = max(min(best_f1, ceiling) / 2, MINIMUM_THRESHOLD)
        if not batch.states[Segmentation.name]["has_background"]:
            # Ink that is left out is certainly an error, so the best guess is never worse.
            threshold = BEST_GUESS_THRESHOLD
        return {
            "calibration": np.array(
                [intercept, max(inverse_temperature, MINIMUM_INVERSE_TEMPERATURE), ceiling]
            ),
            "threshold": np.array(threshold),
        }

    def weigh_context(self, selected: Selected, scores: np.ndarray) -> np.ndarray:
        """Return a factor per detection that is near 0 amid foreign ink, where a likeness is by chance."""
        graph, constants = selected.graph, self.constants
        is_contact = graph.box_gaps < constants.contact_distance
        contacts = (np.ones(is_contact.sum()), (graph.sources[is_contact], graph.targets[is_contact]))
        components = connected_components(csr_array(contacts, shape=(len(graph.segments),) * 2))[1]
        first_members = selected.membership.indices[selected.membership.indptr[:-1]]
        connected = selected.measure_familiarity(scores, components)[components[first_members]]
        [page] = selected.measure_familiarity(scores, 0 * components)
        connected = np.maximum(connected, page)
        return 1 / (
            1 + (constants.connected_fraction / connected) ** 8 + (constants.page_fraction / page) ** 8
        )

    def transform(self, batch: Batch) -> pa.Table:
        state, classes = batch.states[self.name], batch.states[AffinityEstimation.name]["classes"]
        tables = []
        for selected in iterate_selected(batch):
            scores = calibrate_logits(selected.rows["logit"].to_numpy(), state)
            if len(scores) and batch.states[Segmentation.name]["has_background"]:
                scores = scores * self.weigh_context(selected, scores)
            scores = state["calibration"][2] * scores
            order = np.argsort(-scores, kind="stable")
            order = order[scores[order] >= min(self.minimum_score, state["threshold"])]
            rows, scores = selected.rows.take(order), scores[order]
            tables.append(
                {
                    "label": rows["label"],
                    "score": scores,
                    "accepted": scores >= state["threshold"],
                    **{name: rows[name] for name in (*BOX_COLUMNS, "spans")},
                    "alternatives": encode_alternatives(classes, decode_matrix(rows["class_probabilities"])),
                }
            )
        return concatenate_rows(tables, pa.schema(list(DETECTIONS)[DETECTIONS.names.index("label") :]))
