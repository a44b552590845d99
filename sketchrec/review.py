"""A sketch's review: the probability that its whole result is right, and the reason for doubt."""

import numpy as np
import pyarrow as pa

from sketchrec.step import MethodKind

UNFAMILIAR_INK = "unfamiliar ink"
CLOSE_ALTERNATIVE = "close alternative"
UNEXPLAINED_INK = "unexplained ink"
REASONS = (UNFAMILIAR_INK, CLOSE_ALTERNATIVE, UNEXPLAINED_INK)
# A sketch with a lower confidence needs review.
CONFIDENCE_THRESHOLD = 0.9


def derive_review(predictions: pa.Table, kind: MethodKind, sketch_count: int) -> pa.Table:
    """Return the review of a method without a review step, taking its scores as independent probabilities.

    A detector is right if its accepted detections are right and its other detections are wrong. Without an
    accepted detection it explains no ink, and the confidence is 0.
    """
    sketch_index, scores = predictions["sketch_index"].to_numpy(), predictions["score"].to_numpy().clip(0, 1)
    is_accepted = predictions["accepted"].to_numpy() if kind == "detection" else np.ones(len(scores), bool)
    label_confidence, ink_confidence = np.ones((2, sketch_count))
    np.multiply.at(label_confidence, sketch_index[is_accepted], scores[is_accepted])
    np.multiply.at(ink_confidence, sketch_index[~is_accepted], 1 - scores[~is_accepted])
    if kind == "detection":
        ink_confidence *= np.bincount(sketch_index[is_accepted], minlength=sketch_count) > 0
    confidence = label_confidence * ink_confidence
    reasons = np.where(ink_confidence < label_confidence, UNEXPLAINED_INK, CLOSE_ALTERNATIVE)
    return pa.table(
        {
            "sketch_index": np.arange(sketch_count, dtype=np.int32),
            "confidence": confidence,
            "reason": pa.array(reasons, pa.string(), mask=confidence >= CONFIDENCE_THRESHOLD),
        }
    )


def flag_review(review: pa.Table) -> pa.Table:
    """Return the columns that every review has, and `needs_review`."""
    needs_review = ~(review["confidence"].to_numpy() >= CONFIDENCE_THRESHOLD)
    columns = review.select(["sketch_index", "confidence", "reason"])
    return columns.append_column("needs_review", pa.array(needs_review))
