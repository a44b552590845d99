"""Paper: page backgrounds, ruling, grids and frames, and the marks in the color of the paper."""

import numpy as np
import pyarrow as pa

from sketchrec.io.readers.svg.marks import MIN_OPAQUE_ALPHA, Marks, is_same_color
from sketchrec.io.readers.svg.values import Color

WHITE = np.ones(3)
# A filled rectangle is a pen stroke only if it is at least this many times as long as wide.
MIN_BAR_ASPECT_RATIO = 4
MAX_BAR_WIDTH = 16.0
# Only this many of the largest backgrounds determine the color of the paper.
MAX_BACKGROUND_COUNT = 256
# Fractions of the page's width or height.
MIN_RULE_LENGTH = 0.7
MIN_FRAME_SIZE = 0.8
FULL_LENGTH = 0.98
MIN_RULE_COUNT = 3
MIN_LATTICE_SIDE = 5


def get_page_sizes(marks: Marks) -> np.ndarray:
    """Return the size of each mark's page. Without a stated size, it is that of all marks."""
    sizes = marks.rows["page"][:, 2:] - marks.rows["page"][:, :2]
    return np.where(np.isnan(sizes), [np.ptp(values) for values in marks.points.T], sizes)


def find_rectangles(marks: Marks) -> np.ndarray:
    """Return the mask of the upright rectangles."""
    is_rectangle = marks.rows["is_rect"].copy()
    is_candidate = (marks.counts >= 4) & (marks.counts <= 6) & (marks.sizes.min(axis=1) > 0)
    is_candidate &= marks.rows["is_area"] | (marks.starts == marks.ends).all(axis=1)
    indices = np.flatnonzero(is_candidate)
    positions = np.minimum(np.arange(6), marks.counts[indices, None] - 1)
    corners = marks.points[marks.offsets[indices, None] + positions]
    x, y = (corners - corners[:, :1]).transpose(2, 0, 1)
    areas = np.abs((x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(axis=1)) / 2
    is_rectangle[indices] |= areas >= 0.9999 * marks.sizes[indices].prod(axis=1)
    return is_rectangle


def mark_erasers(marks: Marks, background: Color) -> Marks:
    """Set `is_eraser` for opaque backgrounds, marks in the color below them, and dark marks of masks.

    Other backgrounds, the paper that an exporter declares, and the other marks of masks are removed.
    """
    rows, (widths, lengths) = marks.rows, np.sort(marks.sizes).T
    colors, is_mask = rows["color"], rows["first_masked_shape"] >= 0
    is_opaque = (colors[:, 3] >= MIN_OPAQUE_ALPHA) & ~np.isnan(colors[:, 0])
    is_bar = (lengths >= MIN_BAR_ASPECT_RATIO * widths) & (widths <= MAX_BAR_WIDTH)
    is_page = marks.sizes.prod(axis=1) >= 0.5 * get_page_sizes(marks).prod(axis=1)
    is_page &= widths > MAX_BAR_WIDTH * np.isnan(rows["page"][:, 0])
    is_background = rows["is_area"] & find_rectangles(marks) & ~is_mask
    is_background &= is_page | (rows["is_rect"] & ~is_bar & ~rows["is_stroked"])
    is_other = ~(is_background | is_mask | rows["is_paper"])

    paper_colors = np.tile(background[:3] if background[3] else WHITE, (len(marks), 1)).astype(float)
    has_paper = np.full(len(marks), background[3] > 0)
    indices = np.flatnonzero(is_background & is_opaque)
    indices = indices[np.argsort(-(widths * lengths)[indices])[:MAX_BACKGROUND_COUNT]]
    centers = (marks.boxes[:, :2] + marks.boxes[:, 2:]) / 2
    for index in np.sort(indices):
        box, later = marks.boxes[index], slice(index + 1, None)
        is_above = ((centers[later] >= box[:2]) & (centers[later] <= box[2:])).all(axis=1)
        # Ink outside the viewport lies on the paper of the first page.
        is_above |= is_page[index] & ~has_paper[later]
        paper_colors[later][is_above], has_paper[later][is_above] = colors[index, :3], True
    is_blank = is_same_color(colors, paper_colors) & is_other
    if not (is_other & ~is_blank).any():
        # White ink alone on a transparent page was drawn in a dark theme.
        is_blank &= has_paper
    is_eraser = is_opaque & (is_blank | is_background | (is_mask & (colors[:, :3].max(axis=1) < 0.1)))
    # A mask that starts with a dark page reveals ink through its later marks, and erases nothing.
    is_eraser &= ~(is_mask & rows["is_area"] & is_page)
    return marks.assign("is_eraser", is_eraser).select(is_eraser | (is_other & ~is_blank))


def remove_ruling(marks: Marks) -> Marks:
    """Remove evenly spaced long lines and dot lattices, their margin lines, and frames around the page.

    A person can draw the same with a ruler. Paper differs in that its paint is not that of any free-hand
    mark, or that it runs from edge to edge.
    """
    rows, page_sizes = marks.rows, get_page_sizes(marks)
    is_ink = ~rows["is_eraser"]
    coverage = marks.sizes / np.maximum(page_sizes, 1e-300)
    chords = np.hypot(*(marks.ends - marks.starts).T)
    is_straight = is_ink & (marks.lengths <= chords * (1 + 1e-6) + 0.02 * rows["width"])
    is_dot = is_straight & (chords <= 0.1 * rows["width"])
    is_frame = is_ink & find_rectangles(marks) & (coverage.min(axis=1) >= MIN_FRAME_SIZE)
    # Column 0 marks the horizontal lines, and column 1 the vertical ones.
    is_rule = (
        is_straight[:, None] & (coverage >= MIN_RULE_LENGTH) & (marks.sizes[:, ::-1] <= 1e-4 * marks.sizes)
    )
    if not (is_rule.any() or is_frame.any() or is_dot.sum() >= MIN_LATTICE_SIDE**2):
        return marks
    is_full = (is_rule & (coverage >= FULL_LENGTH)).any(axis=1) & ~np.isnan(rows["page"][:, 0])
    paints = np.nan_to_num(np.column_stack([rows["color"], rows["width"], rows["page"]]), nan=-1).round(4)
    keys = pa.Array.from_buffers(pa.binary(paints[0].nbytes), len(paints), [None, pa.py_buffer(paints)])
    paint_indices = np.array(keys.dictionary_encode().indices)
    paint_counts = np.bincount(paint_indices[is_ink], minlength=len(marks))
    is_free_hand = np.bincount(paint_indices, is_ink & ~is_straight & ~is_frame)[paint_indices] > 0
    is_distinct = ~is_free_hand & (paint_counts[paint_indices] < is_ink.sum())

    is_paper = np.zeros(len(marks), bool)
    candidates = np.flatnonzero(is_rule.any(axis=1) | is_dot)
    order = candidates[np.argsort(paint_indices[candidates], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(paint_indices[order])) + 1)
    for group in (group for group in groups if len(group) >= MIN_RULE_COUNT):
        for axis in range(2):
            lines = group[is_rule[group, axis] & (is_distinct | is_full)[group]]
            if is_evenly_spaced(marks.boxes[lines, 1 - axis]):
                is_paper[lines] = True
        dots = group[is_dot[group]]
        if is_lattice(marks.boxes[dots, :2], page_sizes[group[0]]):
            is_paper[dots] = True
    # Paper is painted before the ink. Its other parts are the diagonals of an isometric grid, the bar lines
    # of staves and margin lines. A straight line that was drawn first has another paint and is shorter.
    is_ruled = np.bincount(paint_indices, is_paper)[paint_indices] > 0
    is_part = is_straight & is_ruled & is_distinct
    if is_paper.any():
        is_part |= is_rule.any(axis=1) & (coverage.max(axis=1) >= FULL_LENGTH) & (is_distinct | is_full)
    margins = np.abs(marks.boxes - rows["page"]).max(axis=1)
    is_border = margins <= 0.01 * page_sizes.max(axis=1) + rows["width"]
    if (is_drawn := is_ink & ~(is_paper | is_part | is_frame)).any() or is_paper.any():
        is_first = np.cumsum(is_drawn) == 0
        has_page = ~np.isnan(margins) | is_paper.any()
        is_paper = (is_paper | is_part) & is_first | is_paper & (is_full | is_dot)
        is_paper |= is_frame & (is_border | (is_distinct & is_first & has_page))
    return marks.select(~is_paper)


def is_evenly_spaced(positions: np.ndarray) -> bool:
    """Whether most gaps are equal. The others lie between staves, or where a grid has a major line."""
    if len(gaps := np.diff(np.unique(positions))) < MIN_RULE_COUNT - 1:
        return False
    typical_gap = np.sort(gaps)[(len(gaps) - 1) // 2]
    return bool(np.mean(np.abs(gaps - typical_gap) <= 0.03 * typical_gap) > 0.6)


def is_lattice(points: np.ndarray, page_size: np.ndarray) -> bool:
    """Whether dots fill a square or isometric lattice over most of the page."""
    if len(points) < MIN_LATTICE_SIDE**2 or (np.ptp(points, axis=0) < MIN_RULE_LENGTH * page_size).any():
        return False
    columns, rows = (np.unique(values) for values in (points / page_size).round(4).T)
    is_filled = min(len(columns), len(rows)) >= MIN_LATTICE_SIDE and len(columns) * len(rows) <= 2.2 * len(
        points
    )
    return is_filled and is_evenly_spaced(columns)
