"""Repair of ink: pieces are joined, noisy or dense strokes smoothed, and some strokes dropped.

A group is a whole page or one symbol. Lengths are relative to its size: the length unit of a page, and the
diagonal of a symbol's box. Most symbols need no repair, which is decided for all of them at once.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from sketchrec.conditioning.removal import find_originals, find_paper_lines, find_stray_specks
from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.geometry.joining import find_continuations
from sketchrec.geometry.ragged import SymbolInk
from sketchrec.geometry.smoothing import smooth_strokes, thin_strokes
from sketchrec.geometry.stroke_measures import StrokeMeasures, measure_strokes
from sketchrec.geometry.unit import SPECK_SIZE, UnitConstants, estimate_unit, find_ruling

# Noise makes a path longer than its chords by these factors. Corners do too, at steps above the limit.
# Classifiers resample a symbol coarsely, and so tolerate more.
NOISY_PAGE_RATIO, NOISY_SYMBOL_RATIO = 1.4, 1.8
NOISY_STEP_LIMIT = 0.15
NOISY_POINT_COUNT = 16
DENSE_STEP = 0.004
THINNED_SPACING = 0.016


class RepairedInk(NamedTuple):
    """The strokes of one group after repair. Indices refer to the strokes and points of the input.

    Stroke `i` is `points[stroke_offsets[i]:stroke_offsets[i + 1]]`, which is empty if it is dropped. It
    stands for the input strokes `source_strokes[i]` to `source_strokes[i + 1]`, and point `j` for the input
    points from `source_points[j]` on. If stroke `i` is dropped as a copy, `targets[i]` holds the index in
    `points` that each of its input points belongs to.
    """

    group: int
    points: np.ndarray
    stroke_offsets: np.ndarray
    source_strokes: np.ndarray
    source_points: np.ndarray
    targets: list[np.ndarray]
    is_smoothed: bool


def repair_groups(ink: SymbolInk, is_page: np.ndarray) -> Iterator[RepairedInk]:
    """Yield the groups that change. Every group has at least one stroke."""
    source_strokes = np.flatnonzero(np.append(~find_continuations(ink), True))
    offsets, group_offsets = (
        ink.stroke_offsets[source_strokes],
        source_strokes.searchsorted(ink.symbol_offsets),
    )
    strokes = measure_strokes(ink.points, offsets)
    groups = np.repeat(np.arange(ink.symbol_count), np.diff(group_offsets))
    sizes = measure_sizes(strokes, groups, group_offsets, is_page)
    is_speck = strokes.diagonals < SPECK_SIZE * sizes[groups]
    speck_counts, step_counts, lengths, chord_lengths = (
        np.bincount(groups, values, ink.symbol_count)
        for values in (
            is_speck,
            ~is_speck * (np.diff(offsets) - 1),
            ~is_speck * strokes.lengths,
            ~is_speck * strokes.chord_lengths,
        )
    )
    is_noisy = (lengths > np.where(is_page, NOISY_PAGE_RATIO, NOISY_SYMBOL_RATIO) * chord_lengths) & (
        step_counts >= NOISY_POINT_COUNT
    )
    is_noisy &= lengths < NOISY_STEP_LIMIT * sizes * step_counts
    is_thinned = is_noisy | (is_page & (lengths < DENSE_STEP * sizes * step_counts))
    is_joined = np.diff(group_offsets) < np.diff(ink.symbol_offsets)
    has_specks = (speck_counts > 0) & (speck_counts < np.diff(group_offsets))
    for group in np.flatnonzero(is_joined | is_thinned | has_specks | (is_page & (sizes > 0))).tolist():
        first, stop = group_offsets[group : group + 2]
        points, bounds = (
            ink.points[offsets[first] : offsets[stop]],
            offsets[first : stop + 1] - offsets[first],
        )
        points, size = smooth_strokes(points, bounds) if is_noisy[group] else points, sizes[group] or 1.0
        is_dropped, originals = np.zeros(stop - first, bool), np.full(stop - first, -1)
        if has_specks[group]:
            is_dropped = find_stray_specks(points / size, bounds, is_speck[first:stop])
        if is_page[group]:
            measures = strokes.select_strokes(slice(first, stop))
            is_dropped |= find_paper_lines(measures)
            originals = find_originals(
                points / size, bounds, measures.boxes / size, ~is_dropped & ~is_speck[first:stop]
            )
            is_dropped |= originals >= 0
        if is_joined[group] or is_thinned[group] or is_dropped.any():
            kept = thin_strokes(points, bounds, THINNED_SPACING * size * is_thinned[group])
            kept = kept[~np.repeat(is_dropped, np.diff(bounds))[kept]]
            kept_offsets = kept.searchsorted(bounds)
            targets = [np.zeros(0, np.int64)] * len(originals)
            for stroke in np.flatnonzero(originals >= 0):
                start, end = kept_offsets[originals[stroke] : originals[stroke] + 2]
                targets[stroke] = (
                    start
                    + KDTree(points[kept[start:end]]).query(points[bounds[stroke] : bounds[stroke + 1]])[1]
                )
            sources = source_strokes[first : stop + 1], kept + offsets[first]
            yield RepairedInk(group, points[kept], kept_offsets, *sources, targets, bool(is_thinned[group]))


def measure_sizes(
    strokes: StrokeMeasures, groups: np.ndarray, group_offsets: np.ndarray, is_page: np.ndarray
) -> np.ndarray:
    """Return the size of each group, which its specks do not affect."""
    diagonals = strokes.diagonals
    is_small = diagonals < 2 * SPECK_SIZE * np.maximum.reduceat(diagonals, group_offsets[:-1])[groups]
    boxes = np.where(is_small[:, None], [np.inf, np.inf, -np.inf, -np.inf], strokes.boxes)
    boxes = reduce_boxes(boxes[:, :2], boxes[:, 2:], group_offsets)
    sizes = np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)
    for group, (first, stop) in enumerate(pairwise(group_offsets.tolist())) if is_page.any() else ():
        if is_page[group]:
            weights = 1.0 - find_ruling(strokes.select_strokes(slice(first, stop)))
            sizes[group] = estimate_unit(diagonals[first:stop], weights, UnitConstants())
    return sizes
