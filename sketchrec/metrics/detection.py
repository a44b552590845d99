"""Metrics of a detector on the evaluated sketches."""

from typing import Any

import numpy as np
lazy import pyarrow.parquet as pq

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.metrics.alignment import Alignment
from sketchrec.metrics.bootstrap import Bootstrap
from sketchrec.metrics.breakdowns import list_confusion_cells, measure_calibration, tabulate_columns
from sketchrec.metrics.candidates import evaluate_candidates
from sketchrec.metrics.detection_matching import (
    IOU_THRESHOLD,
    Curve,
    compute_average_precision,
    compute_curve,
    compute_f1_scores,
    compute_ratio,
    compute_recall_at_precision,
)
from sketchrec.metrics.error_kinds import (
    ERROR_KINDS,
    Errors,
    classify_errors,
    summarize_errors,
    write_outcomes,
)
from sketchrec.metrics.method_result import MethodResult
from sketchrec.metrics.reference import Reference
from sketchrec.metrics.regions import find_maximum_rows, take_or_fill
from sketchrec.metrics.review import score_review

# 0.257 is the precision at which the thesis reports its highest recall.
PRECISION_LEVELS = (0.257, 0.5, 0.9, 0.95)
COCO_RECALL_LEVELS = np.linspace(0, 1, 101)
CURVE_POINT_COUNT = 500


def evaluate_detector(
    reference: Reference,
    bootstrap: Bootstrap,
    method: str,
    alignment: Alignment,
    outcome_writer: pq.ParquetWriter,
) -> MethodResult:
    """Compute the metrics of `method` and append its rows to the table of detection outcomes."""
    errors = classify_errors(alignment)
    write_outcomes(reference, method, alignment, errors, outcome_writer)
    samples = resample_scores(reference, bootstrap, alignment)
    correct_count = int(np.count_nonzero(alignment.is_true_positive))
    curve = compute_curve(alignment.box_matches >= 0, alignment.scores, reference.symbols.row_count)
    per_class, coco_average_precision = score_classes(reference, alignment)
    metrics = {
        "symbol_count": reference.symbols.row_count,
        "detection_count": int(np.count_nonzero(alignment.is_accepted)),
        "correct_count": correct_count,
        **bootstrap.summarize_statistics(samples),
        "average_precision": compute_average_precision(curve),
        "coco_average_precision": coco_average_precision,
        "best_f1": float(curve.f1.max(initial=0)),
        "maximum_recall": float(curve.recall.max(initial=0)),
        "recall_at_precision": {
            str(level): compute_recall_at_precision(curve, level) for level in PRECISION_LEVELS
        },
        "curve": {name: values.tolist() for name, values in subsample_curve(curve)._asdict().items()},
        "confusion": list_detection_confusion(reference, alignment, *errors),
        "per_class": per_class,
        "per_writer": score_writers(reference, alignment),
        "calibration": measure_calibration(alignment.box_matches >= 0, alignment.scores),
        "review": score_review(
            reference, method, flag_right_sketches(reference, alignment, alignment.box_matches)
        ),
        "errors": summarize_errors(correct_count, *errors),
        "candidates": evaluate_candidates(reference, method),
    }
    return MethodResult(metrics, samples, alignment.flag_found_symbols(), *find_symbol_predictions(alignment))


def count_by_sketch(reference: Reference, alignment: Alignment, matches: np.ndarray) -> list[np.ndarray]:
    """Return the numbers of correct detections, accepted detections and symbols in each sketch."""
    sketch_index = alignment.detections.sketch_index
    return [
        reference.sum_by_sketch(sketch_index[alignment.is_accepted & (matches >= 0)]),
        reference.sum_by_sketch(sketch_index[alignment.is_accepted]),
        np.diff(reference.symbol_offsets),
    ]


def flag_right_sketches(reference: Reference, alignment: Alignment, matches: np.ndarray) -> np.ndarray:
    """Return, per sketch, whether its accepted detections are exactly its symbols."""
    correct_counts, detection_counts, symbol_counts = count_by_sketch(reference, alignment, matches)
    return (correct_counts == detection_counts) & (correct_counts == symbol_counts)


def resample_scores(
    reference: Reference, bootstrap: Bootstrap, alignment: Alignment
) -> dict[str, np.ndarray]:
    samples: dict[str, np.ndarray] = {}
    for prefix, matches in ("", alignment.box_matches), ("exact_", alignment.exact_matches):
        counts = count_by_sketch(reference, alignment, matches)
        scores = compute_f1_scores(*map(bootstrap.resample_sum, counts))
        is_perfect = flag_right_sketches(reference, alignment, matches)
        scores["diagram_accuracy"] = bootstrap.resample_mean(np.arange(reference.sketch_count), is_perfect)
        samples |= {prefix + name: values for name, values in scores.items()}
    samples["stroke_accuracy"] = compute_ratio(
        bootstrap.resample_sum(alignment.correct_stroke_counts),
        bootstrap.resample_sum(np.diff(reference.strokes[1])),
    )
    return samples


def build_score_columns(
    correct_counts: np.ndarray, detection_counts: np.ndarray, symbol_counts: np.ndarray
) -> dict[str, np.ndarray]:
    scores = compute_f1_scores(correct_counts, detection_counts, symbol_counts)
    return {"symbol_count": symbol_counts, "detection_count": detection_counts, **scores}


def score_writers(reference: Reference, alignment: Alignment) -> dict[str, Any]:
    counts = map(reference.sum_by_writer, count_by_sketch(reference, alignment, alignment.box_matches))
    return tabulate_columns(
        reference.writers, build_score_columns(*counts), np.ones(len(reference.writers), bool)
    )


def score_classes(reference: Reference, alignment: Alignment) -> tuple[dict[str, Any], float]:
    """Return the scores by class, and COCO's 101-point average precision over the labelled classes."""
    labels = alignment.detections.labels
    correct_counts, detection_counts, symbol_counts, row_counts = (
        np.bincount(values, minlength=len(reference.classes))
        for values in (
            labels[alignment.is_true_positive],
            labels[alignment.is_accepted],
            reference.symbols.labels,
            labels,
        )
    )
    order, offsets = np.argsort(labels, kind="stable"), compute_offsets(row_counts)
    areas, coco_areas = np.zeros((2, len(reference.classes)))
    for label in np.flatnonzero(symbol_counts).tolist():
        rows = order[offsets[label] : offsets[label + 1]]
        curve = compute_curve(alignment.box_matches[rows] >= 0, alignment.scores[rows], symbol_counts[label])
        areas[label] = compute_average_precision(curve)
        coco_areas[label] = compute_average_precision(curve, COCO_RECALL_LEVELS)
    columns = build_score_columns(correct_counts, detection_counts, symbol_counts) | {
        "average_precision": areas
    }
    per_class = tabulate_columns(reference.classes, columns, symbol_counts + detection_counts > 0)
    return per_class, float(compute_ratio(coco_areas.sum(), np.count_nonzero(symbol_counts)))


def subsample_curve(curve: Curve) -> Curve:
    """Keep evenly spaced points, the point of the best F1 and the last point at each precision level."""
    if len(curve.recall) <= CURVE_POINT_COUNT:
        return curve
    spaced = np.linspace(0, len(curve.recall) - 1, CURVE_POINT_COUNT).astype(np.int64)
    at_levels = [np.flatnonzero(curve.precision >= level)[-1:] for level in PRECISION_LEVELS]
    indices = np.unique(np.concatenate([spaced, [curve.f1.argmax()], *at_levels]))
    return Curve(*(values[indices] for values in curve))


def list_detection_confusion(
    reference: Reference, alignment: Alignment, false_positives: Errors, false_negatives: Errors
) -> list[dict[str, Any]]:
    """Count every symbol once, and as unlabelled every false positive that is not a symbol's wrong class."""
    is_confused = false_negatives.kinds == ERROR_KINDS.index("wrong_class")
    confused_detections = np.where(is_confused, false_negatives.related_rows, -1)
    predicted_labels = reference.symbols.labels.copy()
    predicted_labels[false_negatives.rows] = take_or_fill(
        alignment.detections.labels, confused_detections, -1
    )
    other_labels = alignment.detections.labels[np.setdiff1d(false_positives.rows, confused_detections)]
    labels = np.append(reference.symbols.labels, np.full(len(other_labels), -1))
    return list_confusion_cells(reference.classes, labels, np.append(predicted_labels, other_labels))


def find_symbol_predictions(alignment: Alignment) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each symbol's `label_scores`, `predicted_labels` and `scores`, as in `MethodResult`.

    A detector also misses correctly labelled symbols, so its miss rate is the lower bound of `label_scores`.
    """
    probabilities, matches = alignment.probabilities, alignment.box_matches
    label_scores = np.zeros(alignment.symbols.row_count)
    label_scores[matches[matches >= 0]] = probabilities[matches >= 0]
    miss_rate = np.count_nonzero(~alignment.flag_found_symbols()) / (len(label_scores) + 1)
    label_scores = np.maximum(label_scores, miss_rate)
    pairs = alignment.box_pairs.select_pairs(alignment.box_pairs.overlaps > IOU_THRESHOLD)
    best_pairs = find_maximum_rows(pairs.symbols, probabilities[pairs.detections], len(label_scores))
    rows = take_or_fill(pairs.detections, best_pairs, -1)
    return (
        label_scores,
        take_or_fill(alignment.detections.labels, rows, -1),
        take_or_fill(probabilities, rows, 0),
    )
