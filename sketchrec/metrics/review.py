"""How well a method's confidence in whole sketches tells the right sketches from the others."""

from typing import Any

import numpy as np

from sketchrec.io.result_tables import iterate_method_rows
from sketchrec.metrics.breakdowns import measure_calibration
from sketchrec.metrics.detection_matching import compute_ratio
from sketchrec.metrics.reference import Reference, index_sketches
from sketchrec.review import CONFIDENCE_THRESHOLD


def score_review(reference: Reference, method: str, is_right: np.ndarray) -> dict[str, Any]:
    """`is_right` has one flag per evaluated sketch. A sketch without a review has the confidence 0."""
    confidence = np.zeros(reference.sketch_count)
    path = reference.run.directory / "review.parquet"
    for chunk in iterate_method_rows(path, method, ["sketch_id", "confidence"]):
        table = index_sketches(chunk, reference.sketch_ids)
        confidence[table["sketch_index"].to_numpy()] = table["confidence"].to_numpy()
    is_confident = confidence >= CONFIDENCE_THRESHOLD
    confident_count, right_count, both_count = (
        int(np.count_nonzero(flags)) for flags in (is_confident, is_right, is_confident & is_right)
    )
    return {
        "confident_count": confident_count,
        "right_count": right_count,
        "precision": float(compute_ratio(both_count, confident_count)),
        "recall": float(compute_ratio(both_count, right_count)),
        "calibration": measure_calibration(is_right, confidence),
    }
