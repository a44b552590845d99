"""The compact form in which the report embeds a sketch's ink and marks."""

from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np

from sketchrec.sketch import Sketch
from sketchrec.web.marks import Mark
from sketchrec.web.viewport import Viewport

STROKE_LIMIT = 30_000
# The limit of points between the ends of strokes.
INNER_POINT_LIMIT = 150_000
# The longer side of a sketch is this many point spacings long, times the square root of its stroke count.
SPACINGS_PER_SIDE = 72
GRID_UNITS_PER_SPACING = 6
SCORE_DIGITS = 4


class InkEncoder:
    """Thins a sketch's points by arc length, and rounds them and other geometry to an integer grid."""

    def __init__(self, sketch: Sketch) -> None:
        offsets = sketch.stroke_offsets[: STROKE_LIMIT + 1]
        self.omitted_stroke_count = sketch.stroke_count + 1 - len(offsets)
        self.viewport = Viewport.from_points(sketch.points)
        spacing_count = SPACINGS_PER_SIDE * len(offsets) ** 0.5
        self.grid_size = round(spacing_count * GRID_UNITS_PER_SPACING)
        points = self.viewport.normalize_points(sketch.points[: offsets[-1]])

        steps = np.zeros(len(points))
        steps[1:] = np.hypot(*(points[1:] - points[:-1]).T)
        steps[offsets[:-1]] = 0
        spacing = max(1 / spacing_count, steps.sum() / INNER_POINT_LIMIT)
        cells = (steps.cumsum() / spacing).astype(np.int64)
        is_kept = np.zeros(len(points), bool)
        is_kept[1:] = cells[1:] != cells[:-1]
        is_kept[offsets[:-1]] = is_kept[offsets[1:] - 1] = True
        self.points = (points[is_kept] * self.grid_size).round().astype(np.int64)
        self.source_indices: list[int] = is_kept.nonzero()[0].tolist()
        self.source_offsets: list[int] = offsets.tolist()

    def encode_ink(self) -> dict[str, Any]:
        """Return the ink. `deltas` holds x, y of each point relative to the point before it."""
        deltas = self.points.copy()
        deltas[1:] -= self.points[:-1]
        return {
            "box": [0, 0, *self.encode_points(self.viewport.origin + self.viewport.size)],
            "deltas": deltas.ravel().tolist(),
            "stroke_offsets": [bisect_left(self.source_indices, offset) for offset in self.source_offsets],
            "omitted_stroke_count": self.omitted_stroke_count,
        }

    def encode_points(self, points: Any) -> list[int]:
        """Convert source coordinates x, y, x, y, ... of any shape to a flat list on the grid."""
        normalized = self.viewport.normalize_points(np.reshape(points, (-1, 2)))
        return (normalized * self.grid_size).round().astype(np.int64).ravel().tolist()

    def encode_marks(self, marks: list[Mark]) -> list[dict[str, Any]]:
        """Encode marks that have boxes. `ranges` holds each span as [start, stop) in the thinned points."""
        corners = self.encode_points([mark.box for mark in marks])
        return [
            encode_prediction(mark)
            | {"box": corners[4 * index : 4 * index + 4], "ranges": self.get_ranges(mark)}
            for index, mark in enumerate(marks)
        ]

    def get_ranges(self, mark: Mark) -> list[tuple[int, int]]:
        indices, offsets = self.source_indices, self.source_offsets
        return [
            (
                bisect_right(indices, offsets[stroke_index] + start) - 1,
                bisect_left(indices, offsets[stroke_index] + stop - 1) + 1,
            )
            for stroke_index, start, stop in mark.spans
            if stroke_index < STROKE_LIMIT
        ]


def encode_prediction(mark: Mark) -> dict[str, Any]:
    """Encode all but the geometry of a mark. Keys with their default values are omitted."""
    encoded: dict[str, Any] = {"label": mark.label}
    if mark.symbol_id is not None:
        encoded["symbol_id"] = mark.symbol_id
    if mark.score is not None:
        encoded["score"] = round(mark.score, SCORE_DIGITS)
    if not mark.is_accepted:
        encoded["is_rejected"] = True
    if mark.alternatives:
        encoded["alternatives"] = [(label, round(score, SCORE_DIGITS)) for label, score in mark.alternatives]
    return encoded
