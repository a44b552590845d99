"""Marks: painted polylines in the coordinates of the root viewport. Each later stage transforms them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.io.limits import MAX_COORDINATE
from sketchrec.io.readers.record import RecordError
from sketchrec.io.readers.svg.document import Drawing
from sketchrec.io.readers.svg.path_data import flatten_shapes
from sketchrec.io.readers.svg.values import NO_PAINT

MARK_TYPE = np.dtype(
    [
        ("shape", np.int64),
        # Red, green, blue and alpha of the stroke paint or, without one, of the fill.
        ("color", np.float64, 4),
        ("width", np.float64),
        ("page", np.float64, 4),
        ("first_masked_shape", np.int64),
        ("is_closed", bool),
        # The polyline bounds a filled area.
        ("is_area", bool),
        ("is_stroked", bool),
        ("is_rect", bool),
        ("is_ellipse", bool),
        ("is_paper", bool),
        # The mark hides earlier ink, and is not ink itself.
        ("is_eraser", bool),
        # The polyline is the center line of an area.
        ("is_converted", bool),
    ],
    align=True,
)
# Colors that differ by at most this in each channel look the same.
COLOR_TOLERANCE = 0.02
MIN_VISIBLE_ALPHA = 0.004
MIN_OPAQUE_ALPHA = 0.95


@dataclass(frozen=True)
class Marks:
    """Non-empty polylines in painting order, with one row of `MARK_TYPE` each."""

    points: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def boxes(self) -> np.ndarray:
        starts = self.offsets[:-1]
        return np.hstack([np.minimum.reduceat(self.points, starts), np.maximum.reduceat(self.points, starts)])

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @cached_property
    def lengths(self) -> np.ndarray:
        steps = np.append(np.hypot(*np.diff(self.points, axis=0).T), 0)
        steps[self.offsets[1:] - 1] = 0
        return np.add.reduceat(steps, self.offsets[:-1])

    @property
    def starts(self) -> np.ndarray:
        return self.points[self.offsets[:-1]]

    @property
    def ends(self) -> np.ndarray:
        return self.points[self.offsets[1:] - 1]

    def select(self, indices: np.ndarray) -> Marks:
        """Return the marks at integer indices or a Boolean mask."""
        if indices.dtype == bool and indices.all():
            return self
        counts = self.counts[indices]
        points = self.points.take(expand_ranges(self.offsets[:-1][indices], counts), axis=0)
        return Marks(points, compute_offsets(counts), self.rows[indices])

    def substitute(self, indices: np.ndarray, others: Marks) -> Marks:
        """Return these marks with `others` at `indices`."""
        order = np.arange(len(self))
        order[indices] = len(self) + np.arange(len(others))
        offsets = compute_offsets(np.concatenate([self.counts, others.counts]))
        rows = np.concatenate([self.rows, others.rows])
        return Marks(np.concatenate([self.points, others.points]), offsets, rows).select(order)

    def assign(self, name: str, values: np.ndarray) -> Marks:
        rows = self.rows.copy()
        rows[name] = values
        return replace(self, rows=rows)


def is_same_color(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first[..., :3] - second[..., :3]).max(axis=-1) <= COLOR_TOLERANCE


def create_marks(drawing: Drawing) -> tuple[Marks, Marks | None]:
    """Return the visible marks, and the marks that the first release read if they are still comparable."""
    _, context_indices, stroke_widths, shape_names, _ = drawing.shapes
    indices, widths, names = np.array(context_indices), np.array(stroke_widths), np.array(shape_names)
    contexts = np.array(
        [
            (
                *item.style.get_paints(),
                *item.matrix,
                *item.page,
                item.first_masked_shape,
                item.is_paper,
                item.style.has_declared_fill,
                item.style.stroke is not NO_PAINT,
            )
            for item in drawing.contexts
        ]
    )[indices]
    fills, strokes, matrices, pages = np.split(contexts[:, :18], [4, 8, 14], axis=1)
    first_masked_shapes, is_paper, has_declared_fill, has_stroke_paint = contexts[:, 18:].T
    scales = np.sqrt(np.abs(matrices[:, 0] * matrices[:, 3] - matrices[:, 1] * matrices[:, 2]))
    is_stroked = (strokes[:, 3] >= MIN_VISIBLE_ALPHA) & (widths > 0)
    is_filled = (fills[:, 3] >= MIN_VISIBLE_ALPHA) & (names != "line")
    # Some exporters also stroke an outline, in the color of its fill.
    is_uniform = (has_declared_fill > 0) & is_same_color(fills, strokes) & (fills[:, 3] == strokes[:, 3])
    is_area = is_filled & (~is_stroked | is_uniform)
    # A fill that nobody declared is no evidence of an outline: scripts write bare open paths as center lines.
    for index in np.flatnonzero(is_area & (has_declared_fill == 0)):
        is_area[index] = drawing.shapes.path_data[index][-1] in "Zz"
    subpaths = flatten_shapes(drawing.shapes, is_area & ~is_stroked & (names == "path"))

    rows = np.zeros(len(names), MARK_TYPE)
    rows["shape"], rows["page"] = np.arange(len(rows)), pages
    rows["color"] = np.where(is_stroked[:, None], strokes, fills)
    rows["width"] = np.where(is_stroked, widths * scales, 0)
    rows["first_masked_shape"], rows["is_paper"] = first_masked_shapes, is_paper
    rows["is_area"], rows["is_stroked"], rows["is_rect"] = is_area, is_stroked, names == "rect"
    rows["is_ellipse"] = (names == "circle") | (names == "ellipse")
    shapes = subpaths.shape_indices
    rows = rows[shapes]
    rows["is_closed"] = subpaths.is_closed
    a, b, c, d, e, f = np.repeat(matrices[shapes].T, np.diff(subpaths.offsets), axis=1)
    x, y = subpaths.points.T
    points = np.column_stack([a * x + c * y + e, b * x + d * y + f])
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise RecordError(f"a coordinate is not finite or exceeds the limit of {MAX_COORDINATE:g}")
    marks = Marks(points, subpaths.offsets, rows)
    is_bare = is_filled & (has_stroke_paint == 0)
    is_visible = (is_stroked | is_area | is_bare) & (scales > 0)
    was_ink = (has_stroke_paint > 0) | ((names != "rect") & (fills[:, :3] != 1).any(axis=1))
    was_ink &= first_masked_shapes < 0
    is_comparable = not (drawing.has_new_indices or subpaths.has_new_samples)
    return marks.select(is_visible[shapes]), marks.select(was_ink[shapes]) if is_comparable else None
