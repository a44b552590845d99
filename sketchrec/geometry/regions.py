"""Division of a page into drawings of different sizes, by recursive cuts along empty gutters."""

import math

import numpy as np

from sketchrec.geometry.unit import SPECK_SIZE, UnitConstants, estimate_unit

# A drawing has at least this weight of strokes, and this width and height in its own unit.
MINIMUM_WEIGHT = 9.0
MINIMUM_EXTENT = 2.51
# The narrowest gutter, in the geometric mean of the units of its two sides.
MINIMUM_GUTTER = 0.45
TESTED_GUTTER_COUNT = 4
MAXIMUM_DEPTH = 8
# Drawings whose units differ by less than this factor have one unit, which is then more precise.
UNIT_RATIO = 1.6


def divide_page(
    boxes: np.ndarray, weights: np.ndarray, constants: UnitConstants
) -> tuple[np.ndarray, np.ndarray]:
    """Return the region of each stroke and the unit of each region. Drawings of one size are one region."""
    diagonals = np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)
    page_unit = estimate_unit(diagonals, weights, constants)
    parts = cut_strokes(
        boxes,
        diagonals,
        weights * (diagonals > SPECK_SIZE**2 * page_unit),
        np.arange(len(boxes)),
        0,
        constants,
    )
    regions, units = np.zeros(len(boxes), np.int64), np.array([page_unit])
    if len(parts) == 1:
        return regions, units
    units = np.array([estimate_unit(diagonals[part], weights[part], constants) for part in parts])
    sizes, smallest = np.zeros(len(parts), np.int64), units.min()
    for index in np.argsort(units, kind="stable"):
        if units[index] > UNIT_RATIO * smallest:
            sizes[units >= units[index]], smallest = sizes[index] + 1, units[index]
    if not sizes.any():
        return regions, np.array([page_unit])
    for index, part in enumerate(parts):
        regions[part] = index
    stroke_sizes = sizes[regions]
    size_units = [
        estimate_unit(diagonals, weights * (stroke_sizes == size), constants)
        for size in range(sizes.max() + 1)
    ]
    return regions, np.array(size_units)[sizes]


def cut_strokes(
    boxes: np.ndarray,
    diagonals: np.ndarray,
    weights: np.ndarray,
    strokes: np.ndarray,
    depth: int,
    constants: UnitConstants,
) -> list[np.ndarray]:
    """Divide `strokes` at the widest gutter that has a drawing on each side, and likewise each side."""
    weighted = strokes[weights[strokes] > 0]
    gutters = []
    for axis in range(2) if depth < MAXIMUM_DEPTH and weights[weighted].sum() >= 2 * MINIMUM_WEIGHT else ():
        order = weighted[np.argsort(boxes[weighted, axis], kind="stable")]
        starts, stops = np.maximum.accumulate(boxes[order, axis + 2])[:-1], boxes[order[1:], axis]
        totals = np.cumsum(weights[order])
        is_gutter = (stops > starts) & (np.minimum(totals, totals[-1] - totals)[:-1] >= MINIMUM_WEIGHT)
        gutters += [
            (stop - start, axis, (start + stop) / 2)
            for start, stop in zip(starts[is_gutter], stops[is_gutter], strict=True)
        ]
    for width, axis, position in sorted(gutters, reverse=True)[:TESTED_GUTTER_COUNT]:
        is_first = boxes[strokes, axis] + boxes[strokes, axis + 2] < 2 * position
        sides = strokes[is_first], strokes[~is_first]
        units = [estimate_unit(diagonals[side], weights[side], constants) for side in sides]
        extents = [min(boxes[side, 2:].max(axis=0) - boxes[side, :2].min(axis=0)) for side in sides]
        is_drawing = [
            extent > MINIMUM_EXTENT * unit
            and weights[side] @ (diagonals[side] > SPECK_SIZE * unit) >= MINIMUM_WEIGHT
            for side, extent, unit in zip(sides, extents, units, strict=True)
        ]
        if all(is_drawing) and width > MINIMUM_GUTTER * math.sqrt(math.prod(units)):
            return [
                part
                for side in sides
                for part in cut_strokes(boxes, diagonals, weights, side, depth + 1, constants)
            ]
    return [strokes]
