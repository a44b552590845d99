"""JSON-ready breakdowns shared by classifiers, detectors and candidates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

SCORE_BIN_COUNT = 10


def list_confusion_cells(
    classes: Sequence[str], labels: np.ndarray, predicted_labels: np.ndarray, counts: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Return the non-zero cells of a confusion matrix. The class index -1 becomes None."""
    names = [None, *classes]
    keys = (labels.astype(np.int64) + 1) * len(names) + predicted_labels + 1
    cells, inverse = np.unique(keys, return_inverse=True)
    return [
        {"label": names[cell // len(names)], "predicted_label": names[cell % len(names)], "count": int(count)}
        for cell, count in zip(cells.tolist(), np.bincount(inverse, counts).tolist(), strict=True)
    ]


def tabulate_columns(
    names: Sequence[str], columns: dict[str, np.ndarray], is_listed: np.ndarray
) -> dict[str, dict[str, Any]]:
    """Return the values of `columns` by name, for the rows in which `is_listed` is true."""
    return {
        names[row]: {key: values[row].item() for key, values in columns.items()}
        for row in np.flatnonzero(is_listed).tolist()
    }


def find_score_bins(scores: np.ndarray) -> np.ndarray:
    """Return indices of equal-width bins from 0 to 1. The last bin includes 1."""
    return np.clip(scores * SCORE_BIN_COUNT, 0, SCORE_BIN_COUNT - 1).astype(np.int64)


def list_score_bins(counts: np.ndarray, sums: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """Return the bounds, the count and the mean of each of `sums` (None if empty) for every score bin."""
    return [
        {"lower": index / SCORE_BIN_COUNT, "upper": (index + 1) / SCORE_BIN_COUNT, "count": int(count)}
        | {name: float(values[index] / count) if count else None for name, values in sums.items()}
        for index, count in enumerate(counts.tolist())
    ]


def measure_calibration(is_correct: np.ndarray, scores: np.ndarray) -> dict[str, Any] | None:
    """Compare scores with the fraction of correct predictions. Return None unless they are probabilities."""
    if not len(scores) or scores.min() < 0 or scores.max() > 1:
        return None
    bins = find_score_bins(scores)
    counts, score_sums, correct_counts = (
        np.bincount(bins, values, SCORE_BIN_COUNT) for values in (None, scores, is_correct)
    )
    return {
        "expected_calibration_error": float(np.abs(score_sums - correct_counts).sum() / len(scores)),
        "brier_score": float(np.mean((scores - is_correct) ** 2)),
        "bins": list_score_bins(counts, {"mean_score": score_sums, "accuracy": correct_counts}),
    }
