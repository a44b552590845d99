"""Metrics of a detector's scored candidates: coverage, and the measures of section 5.4.2 of the thesis."""

from typing import Any

import numpy as np

from sketchrec.geometry.boxes import compute_areas, compute_intersections, compute_iou
from sketchrec.io.result_tables import is_evaluation
from sketchrec.metrics.breakdowns import (
    SCORE_BIN_COUNT,
    find_score_bins,
    list_confusion_cells,
    list_score_bins,
)
from sketchrec.metrics.detection_matching import IOU_THRESHOLD, compute_ratio, find_matching_pairs
from sketchrec.metrics.reference import Reference
from sketchrec.metrics.regions import Pairs, Regions, find_maximum_rows, find_touching_boxes, take_or_fill
from sketchrec.registry import get_method
from sketchrec.utils.chunks import iterate_chunks

CHUNK_SKETCH_COUNT = 32
# The count, and the sums of score, overlap, their squares and their product.
MOMENT_COUNT = 6


def evaluate_candidates(reference: Reference, method: str) -> dict[str, Any] | None:
    """Return None for a method without candidates, and for a recognition run, which does not store them."""
    if not is_evaluation(reference.run.directory) or not (step_name := get_method(method).candidate_step):
        return None
    candidate_count = covered_count = exactly_covered_count = 0
    has_spans = False
    cell_parts = []
    moments = np.zeros((MOMENT_COUNT, len(reference.classes), SCORE_BIN_COUNT))
    classes = list(reference.classes)
    for chunk in iterate_chunks(reference.sketch_count, CHUNK_SKETCH_COUNT):
        table = reference.run.load_step_table(method, step_name, reference.sketch_ids[chunk].to_pylist())
        symbols, candidates = reference.select_symbols(chunk), Regions.from_table(table, classes)
        rows, columns = find_touching_boxes(symbols, candidates)
        pairs = Pairs(rows, columns, compute_iou(symbols.boxes[rows], candidates.boxes[columns]))
        candidate_count += len(table)
        covered_count += len(np.unique(rows[pairs.overlaps > IOU_THRESHOLD]))
        if has_spans := "spans" in table.column_names:
            exactly_covered_count += len(np.unique(find_matching_pairs(symbols, candidates, True).symbols))
        cell_parts.append(count_label_pairs(symbols, candidates, pairs))
        add_overlap_moments(moments, symbols, candidates, pairs, table["score"].to_numpy().astype(np.float64))

    labels, predicted_labels, counts = map(np.concatenate, zip(*cell_parts, strict=True))
    symbol_count = reference.symbols.row_count
    per_class = {label: summarize_overlaps(moments[:, index]) for index, label in enumerate(classes)}
    return {
        "candidate_count": candidate_count,
        "coverage": float(compute_ratio(covered_count, symbol_count)),
        "exact_coverage": float(compute_ratio(exactly_covered_count, symbol_count)) if has_spans else None,
        "evaluated_count": int(counts.sum()),
        "accuracy": float(compute_ratio(counts[labels == predicted_labels].sum(), counts.sum())),
        "confusion": list_confusion_cells(classes, labels, predicted_labels, counts),
        "score_overlap": summarize_overlaps(moments.sum(axis=1))
        | {"per_class": {label: scores for label, scores in per_class.items() if scores["count"]}},
    }


def count_label_pairs(
    symbols: Regions, candidates: Regions, pairs: Pairs
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count the (true, predicted) labels of the candidates that match a symbol's box or overlap none."""
    best_pairs = find_maximum_rows(pairs.detections, pairs.overlaps, candidates.row_count)
    iou = take_or_fill(pairs.overlaps, best_pairs, 0)
    labels = np.where(iou > 0, take_or_fill(symbols.labels[pairs.symbols], best_pairs, -1), -1)
    is_evaluated = (iou > IOU_THRESHOLD) | (iou == 0)
    width = int(candidates.labels.max(initial=0)) + 2
    keys = (labels.astype(np.int64) + 1) * width + candidates.labels + 1
    cells, counts = np.unique(keys[is_evaluated], return_counts=True)
    return cells // width - 1, cells % width - 1, counts


def add_overlap_moments(
    moments: np.ndarray, symbols: Regions, candidates: Regions, pairs: Pairs, scores: np.ndarray
) -> None:
    """Accumulate by predicted class and score bin. Background candidates are left out.

    The overlap is the largest fraction of the candidate's area inside one symbol of the predicted class.
    """
    pairs = pairs.select_pairs(symbols.labels[pairs.symbols] == candidates.labels[pairs.detections])
    boxes = candidates.boxes[pairs.detections]
    areas = compute_areas(boxes)
    fractions = compute_ratio(compute_intersections(symbols.boxes[pairs.symbols], boxes), areas)
    overlaps = np.zeros(candidates.row_count)
    np.maximum.at(overlaps, pairs.detections, np.where(areas > 0, fractions, pairs.overlaps))
    has_class = candidates.labels >= 0
    scores, overlaps = scores[has_class], overlaps[has_class]
    cells = candidates.labels[has_class] * SCORE_BIN_COUNT + find_score_bins(scores)
    terms = None, scores, overlaps, scores**2, overlaps**2, scores * overlaps
    for target, values in zip(moments, terms, strict=True):
        target += np.bincount(cells, values, target.size).reshape(target.shape)


def summarize_overlaps(moments: np.ndarray) -> dict[str, Any]:
    """Summarize moments of shape (MOMENT_COUNT, SCORE_BIN_COUNT). The correlation is Pearson's."""
    count = int(moments[0].sum())
    score, overlap, score_square, overlap_square, product = (moments[1:].sum(axis=1) / max(count, 1)).tolist()
    score_variance, overlap_variance = score_square - score**2, overlap_square - overlap**2
    correlation = None
    if min(score_variance, overlap_variance) > 1e-12:
        correlation = (product - score * overlap) / (score_variance * overlap_variance) ** 0.5
    return {
        "count": count,
        "mean_overlap": overlap if count else None,
        "correlation": correlation,
        "bins": list_score_bins(moments[0], {"mean_overlap": moments[2]}),
    }
