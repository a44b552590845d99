"""Ranking of suspected label errors.

A proposal gives some ink a label, and replaces the labelled symbols on that ink. Its suspicion is the
probability of the proposal, given that either it or all of the replaced symbols are right.
Both probabilities are averaged over methods, with weights inverse to their error rates.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_COLUMNS, SPAN_FIELDS
from sketchrec.metrics.alignment import Alignment
from sketchrec.metrics.audit_tables import LABEL_ERRORS
from sketchrec.metrics.detection_matching import IOU_THRESHOLD, compute_ratio, find_matching_pairs
from sketchrec.metrics.method_result import MethodResult
from sketchrec.metrics.reference import Reference
from sketchrec.metrics.regions import Pairs, Regions
from sketchrec.sketch import merge_spans

MAX_SUSPECT_COUNT = 1000
KINDS = ("wrong_class", "merge", "extent", "split", "missing_label")


class Proposals(NamedTuple):
    """`kinds` holds indices into `KINDS`. `replaced` pairs labelled symbols with rows of `regions`.

    `recurrences` is the fraction by which `compute_recurrence` reduces the suspicion.
    """

    regions: Regions
    kinds: np.ndarray
    probabilities: np.ndarray
    recurrences: np.ndarray
    replaced: Pairs


def propose_from_detections(alignment: Alignment) -> Proposals:
    """Return the detections that group ink differently from the labels.

    One below the threshold is evidence against the labelled symbols that it contains, but not for new ones.
    """
    count = alignment.detections.row_count
    contained, splits, ink = alignment.find_contained_symbols(), alignment.find_splits(), alignment.ink_pairs
    contained_counts = np.bincount(contained.detections, minlength=count)
    boxes = alignment.box_pairs
    has_box = np.bincount(boxes.detections[boxes.overlaps > IOU_THRESHOLD], minlength=count) > 0
    is_fragment = (contained_counts == 0) & (np.bincount(splits.detections, minlength=count) > 0)
    is_unlabelled = 2 * np.bincount(ink.detections, ink.overlaps, count) < alignment.detections.count_points()
    conditions = {
        "merge": contained_counts > 1,
        "extent": (contained_counts == 1) & ~has_box,
        "split": is_fragment & ~has_box,
        "missing_label": alignment.is_accepted & is_unlabelled & (contained_counts == 0) & ~has_box,
    }
    kinds = np.select(list(conditions.values()), [KINDS.index(kind) for kind in conditions], -1)
    rows = np.flatnonzero(kinds >= 0)
    pairs = Pairs.concatenate([contained, splits.select_pairs(is_fragment[splits.detections])])
    pairs = pairs.select_pairs(kinds[pairs.detections] >= 0)
    replaced = pairs._replace(detections=rows.searchsorted(pairs.detections))
    return Proposals(
        alignment.detections.select_rows(rows),
        kinds[rows],
        alignment.probabilities[rows],
        np.zeros(len(rows)),
        replaced,
    )


def propose_groupings(
    reference: Reference, alignments: Sequence[Alignment], results: Sequence[MethodResult]
) -> Proposals:
    """Return the best detector's proposals, each with the weighted mean of its scores from all detectors."""
    weights = compute_weights(reference, results)
    proposals = propose_from_detections(alignments[int(weights.argmax())])
    probabilities = np.zeros(proposals.regions.row_count)
    for weight, alignment in zip(weights, alignments, strict=True):
        rows, detections, _ = find_matching_pairs(proposals.regions, alignment.detections)
        is_same_label = proposals.regions.labels[rows] == alignment.detections.labels[detections]
        scores = np.zeros_like(probabilities)
        np.maximum.at(scores, rows, alignment.probabilities[detections] * is_same_label)
        probabilities += weight * scores
    return proposals._replace(probabilities=probabilities)


def compute_weights(reference: Reference, results: Sequence[MethodResult]) -> np.ndarray:
    weights = np.array(
        [1 / (result.error_rate + 1 / (reference.symbols.row_count + 1)) for result in results]
    )
    return weights / weights.sum()


def propose_classes(
    reference: Reference, results: Sequence[MethodResult], weights: np.ndarray, support: np.ndarray
) -> Proposals:
    """Return the symbols for which the methods together give another class more than `support`."""
    symbols = reference.symbols
    labels, probabilities = symbols.labels.copy(), support.copy()
    for proposer in results:
        votes = np.zeros(symbols.row_count)
        for weight, voter in zip(weights, results, strict=True):
            votes += weight * voter.scores * (voter.predicted_labels == proposer.predicted_labels)
        is_better = (proposer.predicted_labels != symbols.labels) & (votes > probabilities)
        labels[is_better], probabilities[is_better] = proposer.predicted_labels[is_better], votes[is_better]
    rows = np.flatnonzero(labels != symbols.labels)
    recurrences = compute_recurrence(reference.writer_index[symbols.sketch_index], symbols.labels, labels)
    kinds = np.full(len(rows), KINDS.index("wrong_class"))
    replaced = Pairs(rows, np.arange(len(rows)), symbols.count_points()[rows])
    return Proposals(
        symbols.select_rows(rows)._replace(labels=labels[rows]),
        kinds,
        probabilities[rows],
        recurrences[rows],
        replaced,
    )


def compute_recurrence(
    writer_index: np.ndarray, labels: np.ndarray, proposed_labels: np.ndarray
) -> np.ndarray:
    """Return, per symbol, the fraction of its writer's symbols with its label that repeat its proposed label.

    Labelling mistakes are mostly independent, whereas methods misclassify one writer's style every time.
    """
    class_count = int(max(labels.max(initial=0), proposed_labels.max(initial=0))) + 1
    keys = writer_index.astype(np.int64) * class_count + labels
    _, classes, class_sizes = np.unique(keys, return_inverse=True, return_counts=True)
    _, cells, cell_sizes = np.unique(
        keys * class_count + proposed_labels, return_inverse=True, return_counts=True
    )
    return (cell_sizes[cells] - 1) / class_sizes[classes]


def rank_label_errors(
    reference: Reference, results: Sequence[MethodResult], detected: Proposals | None
) -> pa.Table:
    """Return the best proposals, at most one per labelled symbol. `detected` are the detectors'."""
    symbols = reference.symbols
    weights = compute_weights(reference, results)
    support = np.zeros(symbols.row_count)
    for weight, result in zip(weights, results, strict=True):
        support += weight * result.label_scores
    sources = [propose_classes(reference, results, weights, support), *([detected] if detected else [])]
    suspects = [suspect for proposals in sources for suspect in list_suspects(reference, proposals, support)]
    rows: list[dict[str, Any]] = []
    replaced_symbols: set[tuple[str, int]] = set()
    for suspect in sorted(suspects, key=lambda suspect: -suspect["suspicion"]):
        keys = {(suspect["sketch_id"], symbol_id) for symbol_id in suspect["symbol_ids"]}
        if replaced_symbols.isdisjoint(keys):
            replaced_symbols |= keys
            rows.append({"rank": len(rows) + 1, **suspect})
    return pa.Table.from_pylist(rows[:MAX_SUSPECT_COUNT], LABEL_ERRORS)


def list_suspects(reference: Reference, proposals: Proposals, support: np.ndarray) -> list[dict[str, Any]]:
    """Return rows of the audit table, without `rank`, for the proposals with the highest suspicion."""
    regions, kinds, probabilities, recurrences, replaced = proposals
    # No other method judges background ink, so it has the support of an average label.
    mean_support = support.mean() if len(support) else 1.0
    joint_support = np.where(kinds == KINDS.index("missing_label"), mean_support, 1.0)
    np.multiply.at(joint_support, replaced.detections, support[replaced.symbols])
    suspicions = compute_ratio(probabilities, probabilities + joint_support) * (1 - recurrences)
    replaced = replaced.select_pairs(np.lexsort((replaced.symbols, replaced.detections)))
    offsets = replaced.detections.searchsorted(np.arange(regions.row_count + 1))
    best_rows = np.argsort(-suspicions, kind="stable")[:MAX_SUSPECT_COUNT]
    suspects = pa.table(reference.get_sketch_columns(regions.sketch_index[best_rows])).to_pylist()
    for row, suspect in zip(best_rows.tolist(), suspects, strict=True):
        symbol_rows = replaced.symbols[offsets[row] : offsets[row + 1]]
        # The ink includes the replaced symbols, so that a correction leaves no remnant of them.
        members = [(regions, row)]
        if KINDS[kinds[row]] != "split":
            members += [(reference.symbols, symbol_row) for symbol_row in symbol_rows.tolist()]
        spans = merge_spans(np.concatenate([owner.get_spans(index) for owner, index in members]))
        boxes = np.array([owner.boxes[index] for owner, index in members])
        suspect |= {
            "kind": KINDS[kinds[row]],
            "suspicion": float(suspicions[row]),
            "symbol_ids": reference.get_symbol_ids(symbol_rows).tolist(),
            "labels": [reference.classes[label] for label in reference.symbols.labels[symbol_rows]],
            "proposed_label": reference.classes[regions.labels[row]],
            **dict(zip(BOX_COLUMNS, [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)], strict=True)),
            "spans": [dict(zip(SPAN_FIELDS, span, strict=True)) for span in spans.tolist()],
        }
    return suspects
