"""The length unit of a drawing: a typical stroke size that specks and ruling do not move."""

from typing import NamedTuple

import numpy as np

from sketchrec.geometry.stroke_measures import StrokeMeasures

# The diagonal of a speck, in units.
SPECK_SIZE = 0.07
# Strokes below this fraction of the size that most ink has take no part in the first estimate.
NEGLIGIBLE_FRACTION = 0.031
# Ruling is at least this many straight strokes that each cross this fraction of the page.
RULING_COUNT = 4
RULING_FRACTION = 0.87


class UnitConstants(NamedTuple):
    """Quantiles of the stroke diagonals: the one that caps their weights, and the averaged range."""

    weight_cap_quantile: float = 0.75
    trim_start: float = 0.1
    trim_stop: float = 0.8


def average_diagonals(diagonals: np.ndarray, weights: np.ndarray, constants: UnitConstants) -> float:
    """Return a trimmed geometric mean of the diagonals with a positive weight, or 0 if there are none.

    A weight is multiplied by the square root of its diagonal, which is capped so that outliers count little.
    """
    order = np.argsort(diagonals)
    order = order[(diagonals[order] > 0) & (weights[order] > 0)]
    if not len(order):
        return 0.0
    diagonals, weights = diagonals[order], weights[order]
    ranks = np.cumsum(weights) - weights[0]
    cap = diagonals[ranks.searchsorted(constants.weight_cap_quantile * ranks[-1], "right") - 1]
    cumulative_weights = np.cumsum(weights * np.sqrt(np.minimum(diagonals / cap, 1)))
    fractions = np.clip(
        cumulative_weights / cumulative_weights[-1], constants.trim_start, constants.trim_stop
    )
    return float(
        cap
        * np.exp(
            np.average(np.log(diagonals / cap), weights=np.diff(fractions, prepend=constants.trim_start))
        )
    )


def estimate_unit(diagonals: np.ndarray, weights: np.ndarray, constants: UnitConstants) -> float:
    """Return the average of the strokes' diagonals without the specks, or 0 if no stroke has an extent."""
    sizes = np.sort(diagonals[weights > 0])
    if not len(sizes):
        return 0.0
    # The largest strokes may be outliers.
    ink = np.cumsum(np.minimum(sizes, sizes[max(len(sizes) - 3, (len(sizes) - 1) // 2)]))
    common_size = sizes[ink.searchsorted(ink[-1] / 2.001)]
    unit = average_diagonals(diagonals, weights * (diagonals > NEGLIGIBLE_FRACTION * common_size), constants)
    return average_diagonals(diagonals, weights * (diagonals > SPECK_SIZE * unit), constants)


def find_ruling(strokes: StrokeMeasures) -> np.ndarray:
    """Flag straight strokes across the whole page, if there are several and other ink beside them."""
    page_extent = strokes.boxes[:, 2:].max(axis=0) - strokes.boxes[:, :2].min(axis=0)
    is_ruling = (strokes.extents > RULING_FRACTION * page_extent).any(axis=1)
    is_ruling &= strokes.extents.min(axis=1) < 0.051 * strokes.extents.max(axis=1)
    is_ruling &= strokes.diagonals > 0.26 * page_extent.max()
    return is_ruling & (RULING_COUNT <= is_ruling.sum() <= len(is_ruling) - RULING_COUNT)
