"""Strokes that an exporter cut into pieces, or painted twice."""

import numpy as np

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.readers.svg.marks import MIN_OPAQUE_ALPHA, Marks

# The pieces of a stroke differ in brightness, but by at most this in hue.
MAX_HUE_DIFFERENCE = 0.25
# A piece in the color of the paper continues a stroke that was at most this much darker or brighter.
MAX_FADING_STEP = 0.3
# Gaps between pieces, in pen widths.
MAX_GAP = 0.005
MAX_OUTLINE_GAP = 1.0
# Where at least this fraction of the marks continue their predecessor, an exporter cut the strokes.
MIN_CUT_FRACTION = 1 / 3


def join_pieces(marks: Marks) -> Marks:
    """Join each mark to its predecessor if it continues it.

    A person can also start a stroke exactly where the last one ended. Two marks of equal paint therefore stay
    apart if such contacts are rare in the file and no third mark continues them.
    """
    if len(marks) < 2:
        return marks
    before, after = marks.rows[:-1], marks.rows[1:]
    gaps = np.hypot(*(marks.starts[1:] - marks.ends[:-1]).T)
    widths = np.maximum(before["width"], after["width"])
    steps = np.nan_to_num(after["color"] - before["color"])
    is_open = ~(marks.rows["is_closed"] | marks.rows["is_area"] | marks.rows["is_converted"])
    is_contact = is_open[:-1] & is_open[1:] & (gaps <= MAX_GAP * widths)
    is_contact &= np.ptp(steps[:, :3], axis=1) <= MAX_HUE_DIFFERENCE
    is_contact &= (before["is_eraser"] == after["is_eraser"]) | (np.abs(steps).max(axis=1) <= MAX_FADING_STEP)
    is_contact &= before["first_masked_shape"] == after["first_masked_shape"]
    is_repainted = steps.any(axis=1) | (before["width"] != after["width"])
    is_in_chain = np.append(is_contact[1:], False) | np.append(False, is_contact[:-1])
    is_joined = is_contact & (is_repainted | is_in_chain | (is_contact.mean() >= MIN_CUT_FRACTION))
    # One path may hold an outline for each segment, or for each part between sharp turns.
    is_one_outline = before["is_converted"] & after["is_converted"] & (before["shape"] == after["shape"])
    is_outline_joint = is_one_outline & (gaps <= MAX_OUTLINE_GAP * widths)
    if not (is_joined := is_joined | is_outline_joint).any():
        return marks

    points, joints = marks.points.copy(), marks.offsets[1:-1][is_outline_joint]
    points[joints - 1] = (points[joints - 1] + points[joints]) / 2
    points = np.delete(points, marks.offsets[1:-1][is_joined], axis=0)
    firsts = np.flatnonzero(np.append(True, ~is_joined))
    rows = marks.rows[firsts]
    rows["is_eraser"] = np.logical_and.reduceat(marks.rows["is_eraser"], firsts)
    rows["width"] = np.add.reduceat(marks.rows["width"], firsts) / np.diff(firsts, append=len(marks))
    counts = np.add.reduceat(marks.counts - np.append(False, is_joined), firsts)
    return Marks(points, compute_offsets(counts), rows)


def remove_overlays(marks: Marks) -> Marks:
    """Keep one copy of a translucent stroke. tldraw paints a highlighter below and above the other ink."""
    is_kept, seen = np.ones(len(marks), bool), set()
    for index in np.flatnonzero((marks.rows["color"][:, 3] < MIN_OPAQUE_ALPHA) & (marks.counts > 1)):
        key = marks.points[marks.offsets[index] : marks.offsets[index + 1]].tobytes()
        is_kept[index] = key not in seen
        seen.add(key)
    return marks.select(is_kept)
