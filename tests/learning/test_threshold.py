from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from sketchrec.columns import encode_boxes
from sketchrec.learning.threshold import select_threshold
from sketchrec.sketch import Sketch


def select_for_detections(positions, scores):
    """Select a threshold for unit squares at `positions`, where symbols stand at 0, 10 and 20."""
    sketch = Sketch.from_strokes([[(x, 0), (x + 1, 1)] for x in (0, 10, 20)])
    symbols = tuple(sketch.build_symbol("a", [(index, 0, 2)]) for index in range(3))
    columns = {
        "sketch_index": np.zeros(len(scores), np.int32),
        "label": pa.array(["a"] * len(scores), pa.string()),
        "score": np.array(scores, float),
        **encode_boxes(np.array([(x, 0, x + 1, 1) for x in positions]).reshape(-1, 4)),
    }
    return select_threshold([replace(sketch, symbols=symbols)], pa.table(columns), default=0.3)


def test_threshold_is_midway_between_the_last_useful_score_and_the_next():
    assert select_for_detections([0, 5, 10, 6, 7], [0.9, 0.8, 0.7, 0.5, 0.1]) == pytest.approx(0.6)


def test_all_detections_are_accepted_if_all_are_correct():
    assert select_for_detections([0, 10], [0.9, 0.8]) == pytest.approx(0.4)


@pytest.mark.parametrize("positions", [[], [5]])
def test_default_applies_without_a_correct_detection(positions):
    assert select_for_detections(positions, [0.9] * len(positions)) == 0.3
