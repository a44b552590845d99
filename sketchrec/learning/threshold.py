"""The score threshold of a detector, chosen on held-out training sketches."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.sketch import Sketch

# Thresholds whose F1 is within this distance of the best are not told apart by a small calibration set.
F1_TOLERANCE = 0.005


def select_threshold(
    sketches: Sequence[Sketch], detections: pa.Table, is_exact: bool = False, default: float = 0.5
) -> float:
    """Return the score threshold that maximizes the F1 of `detections` on the labelled `sketches`.

    The result is the center of the range of thresholds whose F1 is within `F1_TOLERANCE` of the best, which
    varies less between samples than the best threshold itself. Scores are positive. Without a correct
    detection, the result is `default`. `detections` and `is_exact` are as for `match_predictions`.
    """
    curve = match_predictions(sketches, detections, is_exact).compute_curve()
    f1 = curve.f1
    if not f1.any():
        return default
    ranks = np.flatnonzero(f1 >= f1.max() - F1_TOLERANCE)
    # Any threshold in (bounds[rank + 1], bounds[rank]] accepts the detections up to `rank`.
    bounds = np.append(curve.thresholds, 0.0)
    return float(bounds[ranks[0]] + bounds[ranks[-1] + 1]) / 2
