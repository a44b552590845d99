"""A length unit per sketch, which makes detectors independent of the source units."""

from typing import NamedTuple

import numpy as np

from sketchrec.sketch import Sketch

GRID_STEP = 2.0**-14


class UnitConstants(NamedTuple):
    """Quantiles of the stroke diagonals: the one that caps their weights, and the averaged range."""

    weight_cap_quantile: float = 0.75
    trim_start: float = 0.1
    trim_stop: float = 0.8


class NormalizedPoints(NamedTuple):
    """The points of a sketch in its length unit: source point = `origin + unit * points[i]`."""

    points: np.ndarray
    origin: np.ndarray
    unit: float


def estimate_unit(sketch: Sketch, constants: UnitConstants) -> float:
    """Return a positive length, in source units, that is proportional to the size of the handwriting.

    The unit is a trimmed geometric mean of the diagonals of the stroke boxes. A stroke's weight is the square
    root of its diagonal, so that dots have no effect, and is capped, so that an outlier has little. A sketch
    of dots has the diagonal of its box as its unit, and a sketch without extent has the unit 1.
    """
    if not sketch.stroke_count:
        return 1.0
    starts = sketch.stroke_offsets[:-1]
    extents = np.maximum.reduceat(sketch.points, starts) - np.minimum.reduceat(sketch.points, starts)
    diagonals = np.sort(np.hypot(*extents.T))
    diagonals = diagonals[diagonals > 0]
    if not len(diagonals):
        return float(np.hypot(*np.ptp(sketch.points, axis=0))) or 1.0
    cap = diagonals[int(constants.weight_cap_quantile * (len(diagonals) - 1))]
    cumulative_weights = np.cumsum(np.sqrt(np.minimum(diagonals / cap, 1)))
    fractions = np.clip(
        cumulative_weights / cumulative_weights[-1], constants.trim_start, constants.trim_stop
    )
    weights = np.diff(fractions, prepend=constants.trim_start)
    return float(cap * np.exp(np.average(np.log(diagonals / cap), weights=weights)))


def normalize_points(sketch: Sketch, constants: UnitConstants) -> NormalizedPoints:
    """Center the points on their median, divide them by `estimate_unit` and round them to `GRID_STEP`.

    The rounding removes the floating-point error of a change of units. A scaled or translated copy therefore
    has bit-identical normalized points, and later stages resolve ties in the same way for both.
    """
    unit = estimate_unit(sketch, constants)
    origin = np.median(sketch.points, axis=0) if sketch.stroke_count else np.zeros(2)
    # Adding 0.0 converts -0.0 to 0.0.
    points = np.rint((sketch.points - origin) / unit / GRID_STEP) * GRID_STEP + 0.0
    return NormalizedPoints(points, origin, unit)
