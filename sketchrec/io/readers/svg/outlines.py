"""Filled areas that a pen painted become center lines and dots."""

import numpy as np

from sketchrec.geometry.center_lines import compute_center_lines
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.readers.svg.marks import Marks

# An area that is at least this many widths long is a stroke, however wide it is.
MIN_STROKE_LENGTH = 3.0
# A shorter one is a dot or a short stroke if its width is at most this many median pen widths, or at most
# both this many pixels and this fraction of the page.
MAX_DOT_PEN_WIDTHS = 4.0
MAX_DOT_PIXELS = 16.0
MAX_DOT_PAGE_FRACTION = 0.25
# A center line that is shorter than this many widths is a dot.
MAX_DOT_LENGTH = 0.35


def convert_outlines(marks: Marks) -> Marks:
    """Replace outlines by center lines. An area that no pen painted keeps its boundary."""
    rows = marks.rows
    is_triangle = marks.counts - (marks.starts == marks.ends).all(axis=1) < 4
    indices = np.flatnonzero(rows["is_area"] & ~rows["is_eraser"] & ~is_triangle)
    if not len(indices):
        return marks
    outlines = marks.select(indices)
    points, offsets, widths = compute_center_lines(outlines.points, outlines.offsets)
    is_found = np.diff(offsets) > 0
    if not is_found.any():
        return remove_interiors(marks)
    indices, widths = indices[is_found], widths[is_found]
    lines = Marks(points, compute_offsets(np.diff(offsets)[is_found]), rows[indices])

    shapes = lines.rows["shape"]
    is_long = np.bincount(shapes, lines.lengths)[shapes] >= MIN_STROKE_LENGTH * widths
    is_pen = rows["is_stroked"] & ~rows["is_area"] & ~rows["is_eraser"]
    pen_widths = np.concatenate([widths[is_long], rows["width"][is_pen]])
    page_sides = (lines.rows["page"][:, 2:] - lines.rows["page"][:, :2]).max(axis=1)
    max_widths = np.fmin(MAX_DOT_PIXELS, MAX_DOT_PAGE_FRACTION * page_sides)
    if len(pen_widths):
        max_widths = np.maximum(max_widths, MAX_DOT_PEN_WIDTHS * np.median(pen_widths))
    # A stroked area may also be a solid shape, such as a bar, whose boundary was drawn.
    is_stroke = np.where(lines.rows["is_stroked"], widths <= max_widths, is_long | (widths <= max_widths))
    is_stroke &= ~lines.rows["is_ellipse"] | (lines.lengths + widths <= max_widths)
    lines.rows["width"] += widths
    lines.rows["is_converted"], lines.rows["is_area"], lines.rows["is_closed"] = True, False, False
    return remove_interiors(marks.substitute(indices[is_stroke], lines.select(is_stroke)))


def remove_interiors(marks: Marks) -> Marks:
    """Remove each area that the next mark surrounds: it is the fill of a closed stroke."""
    rows = marks.rows
    offsets = np.abs(np.diff(marks.boxes, axis=0)).max(axis=1, initial=0)
    is_surrounded = (offsets <= 0.1 * marks.sizes[1:].max(axis=1)) & ~(rows["is_area"] | rows["is_eraser"])[
        1:
    ]
    is_interior = rows["is_area"] & ~rows["is_stroked"] & ~rows["is_eraser"] & np.append(is_surrounded, False)
    return marks.select(~is_interior)


def collapse_dots(marks: Marks) -> Marks:
    """Reduce each center line that is much shorter than wide to one point."""
    is_short = marks.lengths < MAX_DOT_LENGTH * marks.rows["width"]
    if not len(indices := np.flatnonzero(marks.rows["is_converted"] & is_short)):
        return marks
    centers = (marks.boxes[indices, :2] + marks.boxes[indices, 2:]) / 2
    # Rounding removes the error of sampling a circle, so that its dot is its stated center.
    return marks.substitute(
        indices, Marks(centers.round(9), np.arange(len(indices) + 1), marks.rows[indices])
    )
