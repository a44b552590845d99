"""The strokes that conditioning removes: stray specks, the lines of ruled paper, and retraced copies.

Points are in multiples of the size of their page or symbol.
"""

import numpy as np
lazy from scipy.spatial import KDTree

from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.geometry.stroke_measures import StrokeMeasures
from sketchrec.geometry.unit import find_ruling

# A speck is stray if it is farther than this from all other ink. Real dots are nearer.
STRAY_DISTANCE = 1.01
# Ruled paper has this many lines, whose width is below this fraction of their length.
PAPER_LINE_COUNT = 5
STRAIGHTNESS = 1.1e-3
# A copy stays within this distance of an earlier stroke, and within this fraction of its own size.
RETRACE_DISTANCE = 0.056
RETRACE_FRACTION = 0.21
SAMPLE_LIMIT = 2**20


def sample_lines(points: np.ndarray, offsets: np.ndarray, strokes: np.ndarray, spacing: float) -> np.ndarray:
    """Return evenly spaced points on `strokes`, which may have no points but their ends."""
    ink = SymbolInk(points, offsets, np.arange(len(offsets))).select_symbols(strokes)
    lines = resample_strokes(
        ink._replace(symbol_offsets=compute_offsets([len(strokes)])), spacing, SAMPLE_LIMIT
    )
    return np.concatenate([lines.points, points[offsets[strokes]]])


def find_stray_specks(points: np.ndarray, offsets: np.ndarray, is_speck: np.ndarray) -> np.ndarray:
    is_stray = is_speck.copy()
    tree = KDTree(sample_lines(points, offsets, np.flatnonzero(~is_speck), 0.2))
    is_stray[is_speck] = tree.query(points[offsets[:-1][is_speck]])[0] > STRAY_DISTANCE
    return is_stray


def find_paper_lines(strokes: StrokeMeasures) -> np.ndarray:
    """Flag the exactly straight, evenly spaced lines that cover a page."""
    is_line = strokes.extents.min(axis=1) < STRAIGHTNESS * strokes.extents.max(axis=1)
    if is_line.sum() < PAPER_LINE_COUNT:
        return np.zeros_like(is_line)
    is_line &= find_ruling(strokes)
    page_extent = strokes.boxes[:, 2:].max(axis=0) - strokes.boxes[:, :2].min(axis=0)
    for axis in range(2):
        is_parallel = is_line & (strokes.extents.argmin(axis=1) == axis)
        gaps = np.diff(np.sort(strokes.boxes[is_parallel, axis]))
        is_covering = len(gaps) + 1 >= PAPER_LINE_COUNT and gaps.sum() > 0.61 * page_extent[axis]
        if not is_covering or np.quantile(np.abs(gaps - np.median(gaps)), 0.75) >= 0.03 * np.median(gaps):
            is_line &= ~is_parallel
    return is_line


def find_originals(
    points: np.ndarray, offsets: np.ndarray, boxes: np.ndarray, is_eligible: np.ndarray
) -> np.ndarray:
    """Return, per stroke, the earlier stroke that it retraces from end to end, or -1. That one is no copy."""
    originals, eligible = np.full(len(boxes), -1), np.flatnonzero(is_eligible)
    if len(eligible) < 2:
        return originals
    nearest = KDTree(boxes[eligible]).query(
        boxes[eligible], 4, p=np.inf, distance_upper_bound=RETRACE_DISTANCE
    )[1]
    for row, column in np.argwhere(nearest < np.arange(len(eligible))[:, None]).tolist():
        stroke, other = eligible[row], eligible[nearest[row, column]]
        if originals[stroke] < 0 and originals[other] < 0:
            limit = min(
                RETRACE_DISTANCE, RETRACE_FRACTION * np.hypot(*(boxes[stroke, 2:] - boxes[stroke, :2]))
            )
            first, second = (
                sample_lines(points, offsets, np.array([index]), limit / 4) for index in (stroke, other)
            )
            if max(KDTree(first).query(second)[0].max(), KDTree(second).query(first)[0].max()) < limit:
                originals[stroke] = other
    return originals
