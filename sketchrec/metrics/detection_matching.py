"""Matching of detections to labelled symbols, and the scores that follow from it.

Detections are matched by descending score, each to at most one symbol with its label that no earlier
detection has matched, so a duplicate is wrong. The box criterion requires an IoU above 0.5, and the exact
criterion requires the same points. A ratio with a denominator of 0 is 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sketchrec.geometry.boxes import compute_iou
from sketchrec.metrics.regions import Pairs, Regions, count_shared_points, find_touching_boxes
from sketchrec.sketch import Sketch

IOU_THRESHOLD = 0.5


class Curve(NamedTuple):
    """Precision and recall of the detections at or above each distinct score, by descending score."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @property
    def f1(self) -> np.ndarray:
        return compute_ratio(2 * self.precision * self.recall, self.precision + self.recall)


class Matching(NamedTuple):
    """Per detection: the matched symbol's row (-1 for none), the score and the `accepted` flag."""

    symbol_rows: np.ndarray
    scores: np.ndarray
    is_accepted: np.ndarray
    symbol_count: int

    @property
    def is_correct(self) -> np.ndarray:
        return self.symbol_rows >= 0

    def compute_curve(self) -> Curve:
        return compute_curve(self.is_correct, self.scores, self.symbol_count)

    def compute_scores(self) -> dict[str, float]:
        """Return `precision`, `recall` and `f1` of the accepted detections and `average_precision` of all."""
        correct_count = np.count_nonzero(self.is_correct & self.is_accepted)
        scores = compute_f1_scores(correct_count, np.count_nonzero(self.is_accepted), self.symbol_count)
        average_precision = compute_average_precision(self.compute_curve())
        return {name: float(value) for name, value in scores.items()} | {
            "average_precision": average_precision
        }


def compute_ratio(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """Divide elementwise. The result is 0 where `denominator` is 0."""
    is_defined = np.asarray(denominator) != 0
    return np.where(is_defined, np.divide(numerator, np.where(is_defined, denominator, 1)), 0.0)


def compute_f1_scores(
    correct_count: ArrayLike, detection_count: ArrayLike, symbol_count: ArrayLike
) -> dict[str, np.ndarray]:
    """Return `precision`, `recall` and `f1`, elementwise."""
    return {
        "precision": compute_ratio(correct_count, detection_count),
        "recall": compute_ratio(correct_count, symbol_count),
        "f1": 2 * compute_ratio(correct_count, np.add(detection_count, symbol_count)),
    }


def compute_curve(is_correct: np.ndarray, scores: np.ndarray, symbol_count: int) -> Curve:
    order = np.argsort(-scores, kind="stable")
    last_ranks = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    correct_counts = np.cumsum(is_correct[order])[last_ranks]
    recall = compute_ratio(correct_counts, symbol_count)
    return Curve(scores[order[last_ranks]], correct_counts / (last_ranks + 1), recall)


def compute_average_precision(curve: Curve, recall_levels: np.ndarray | None = None) -> float:
    """Average, over recall from 0 to 1, the best precision at that or a higher recall.

    The result is the exact area, or the mean at `recall_levels`. COCO uses `np.linspace(0, 1, 101)`.
    """
    envelope = np.maximum.accumulate(curve.precision[::-1])[::-1]
    if recall_levels is None:
        return float(np.sum(envelope * np.diff(curve.recall, prepend=0)))
    return float(np.append(envelope, 0)[curve.recall.searchsorted(recall_levels)].mean())


def compute_recall_at_precision(curve: Curve, minimum_precision: float) -> float:
    """Return the highest recall at a precision of at least `minimum_precision`."""
    return float(curve.recall[curve.precision >= minimum_precision].max(initial=0))


def compute_box_overlaps(symbols: Regions, detections: Regions) -> Pairs:
    """Return the pairs with a positive IoU of their boxes, whatever their labels."""
    rows, columns = find_touching_boxes(symbols, detections)
    pairs = Pairs(rows, columns, compute_iou(symbols.boxes[rows], detections.boxes[columns]))
    return pairs.select_pairs(pairs.overlaps > 0)


def compute_ink_overlaps(symbols: Regions, detections: Regions) -> Pairs:
    """Return the pairs with a positive IoU of their sets of points, whatever their labels."""
    rows, columns, counts = count_shared_points(symbols, detections)
    unions = symbols.count_points()[rows] + detections.count_points()[columns] - counts
    return Pairs(rows, columns, counts / unions)


def find_matching_pairs(symbols: Regions, detections: Regions, is_exact: bool = False) -> Pairs:
    """Return the pairs that meet the box criterion or the exact criterion, whatever their labels."""
    if is_exact:
        pairs = compute_ink_overlaps(symbols, detections)
        return pairs.select_pairs(pairs.overlaps == 1)
    pairs = compute_box_overlaps(symbols, detections)
    return pairs.select_pairs(pairs.overlaps > IOU_THRESHOLD)


def match_regions(
    symbols: Regions, detections: Regions, scores: np.ndarray, is_exact: bool = False
) -> np.ndarray:
    """Return the row of each detection's symbol, or -1. Equal scores are matched in row order."""
    return match_pairs(symbols, detections, scores, find_matching_pairs(symbols, detections, is_exact))


def match_pairs(symbols: Regions, detections: Regions, scores: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Like `match_regions`, given the `pairs` that meet the criterion."""
    pairs = pairs.select_pairs(symbols.labels[pairs.symbols] == detections.labels[pairs.detections])
    order = np.lexsort((pairs.symbols, -pairs.overlaps, pairs.detections, -scores[pairs.detections]))
    symbol_rows = [-1] * detections.row_count
    is_matched = [False] * symbols.row_count
    for symbol, detection in zip(
        pairs.symbols[order].tolist(), pairs.detections[order].tolist(), strict=True
    ):
        if symbol_rows[detection] < 0 and not is_matched[symbol]:
            symbol_rows[detection] = symbol
            is_matched[symbol] = True
    return np.array(symbol_rows, np.int64)


def match_predictions(sketches: Sequence[Sketch], predictions: pa.Table, is_exact: bool = False) -> Matching:
    """Match a detector's table, such as the result of `Recognizer.predict`, to the symbols of `sketches`.

    `predictions` has the columns `sketch_index`, `label`, `score`, the box columns and, for the exact
    criterion, `spans`. Without the column `accepted`, every row is accepted.
    """
    classes = sorted({symbol.label for sketch in sketches for symbol in sketch.symbols})
    symbols = Regions.from_sketches(sketches, classes)
    scores = predictions["score"].to_numpy()
    has_flags = "accepted" in predictions.column_names
    is_accepted = predictions["accepted"].to_numpy() if has_flags else np.ones(len(scores), bool)
    symbol_rows = match_regions(symbols, Regions.from_table(predictions, classes), scores, is_exact)
    return Matching(symbol_rows, scores, is_accepted, symbols.row_count)


def find_right_sketches(sketches: Sequence[Sketch], detections: pa.Table) -> np.ndarray:
    """Flag the sketches whose accepted detections are exactly their symbols, by the box criterion."""
    matching = match_predictions(sketches, detections)
    signs = matching.is_accepted * np.where(matching.is_correct, 1, -1)
    totals = np.bincount(detections["sketch_index"].to_numpy(), signs, len(sketches))
    return totals == [len(sketch.symbols) for sketch in sketches]
