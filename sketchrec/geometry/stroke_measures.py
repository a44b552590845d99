"""Measures of each stroke, from which conditioning and the length unit are derived."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.utils.compilation import compile_kernel

# Chords over this many steps average out the noise of single points.
CHORD_STEP_COUNT = 4


class StrokeMeasures(NamedTuple):
    """Per stroke: its box, its length, and its length along chords of `CHORD_STEP_COUNT` steps."""

    boxes: np.ndarray
    lengths: np.ndarray
    chord_lengths: np.ndarray

    def select_strokes(self, rows: slice) -> StrokeMeasures:
        return StrokeMeasures(*(values[rows] for values in self))

    @property
    def extents(self) -> np.ndarray:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @property
    def diagonals(self) -> np.ndarray:
        return np.hypot(*self.extents.T)


def measure_strokes(points: np.ndarray, stroke_offsets: np.ndarray) -> StrokeMeasures:
    count = len(stroke_offsets) - 1
    measures = StrokeMeasures(np.empty((count, 4)), np.zeros(count), np.zeros(count))
    _measure_strokes(np.require(points, requirements=["C", "W"]), np.array(stroke_offsets), *measures)
    return measures


@compile_kernel()
def _measure_strokes(
    points: np.ndarray, offsets: np.ndarray, boxes: np.ndarray, lengths: np.ndarray, chord_lengths: np.ndarray
) -> None:
    for stroke in range(len(boxes)):
        first, last = offsets[stroke], offsets[stroke + 1] - 1
        x_min = x_max = points[first, 0]
        y_min = y_max = points[first, 1]
        length = chord_length = 0.0
        for index in range(first + 1, last + 1):
            x, y = points[index, 0], points[index, 1]
            x_min, x_max, y_min, y_max = min(x_min, x), max(x_max, x), min(y_min, y), max(y_max, y)
            length += math.sqrt((x - points[index - 1, 0]) ** 2 + (y - points[index - 1, 1]) ** 2)
        for start in range(first, last, CHORD_STEP_COUNT):
            stop = min(start + CHORD_STEP_COUNT, last)
            dx, dy = points[stop, 0] - points[start, 0], points[stop, 1] - points[start, 1]
            chord_length += math.sqrt(dx * dx + dy * dy)
        boxes[stroke, 0], boxes[stroke, 1], boxes[stroke, 2], boxes[stroke, 3] = x_min, y_min, x_max, y_max
        lengths[stroke], chord_lengths[stroke] = length, chord_length
