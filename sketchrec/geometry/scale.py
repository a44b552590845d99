"""The coordinates in which detectors compute, which are independent of the source units."""

from typing import NamedTuple

import numpy as np

from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.geometry.regions import divide_page
from sketchrec.geometry.stroke_measures import measure_strokes
from sketchrec.geometry.unit import UnitConstants, find_ruling
from sketchrec.sketch import Sketch

GRID_STEP = 2.0**-14
# The distance between regions, in units.
REGION_GAP = 16


class NormalizedPoints(NamedTuple):
    """The points of a sketch in length units. Most sketches are one region; others lie side by side.

    Stroke `i` is in region `regions[i]`. In region `r`, source point = `origins[r] + units[r] * point`.
    `source_boxes` and `boxes` hold the box of each region's ink in source units and in length units.
    """

    points: np.ndarray
    regions: np.ndarray
    origins: np.ndarray
    units: np.ndarray
    source_boxes: np.ndarray
    boxes: np.ndarray

    def normalize_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Convert from source units. The rounding undoes the floating-point error of `restore_boxes`."""
        regions = find_nearest_regions(self.source_boxes, boxes)
        return round_to_grid((boxes - np.tile(self.origins, 2)[regions]) / self.units[regions, None])

    def restore_boxes(self, boxes: np.ndarray) -> np.ndarray:
        regions = find_nearest_regions(self.boxes, boxes)
        return round_to_grid(boxes) * self.units[regions, None] + np.tile(self.origins, 2)[regions]


def round_to_grid(values: np.ndarray) -> np.ndarray:
    # Adding 0.0 converts -0.0 to 0.0.
    return np.rint(values / GRID_STEP) * GRID_STEP + 0.0


def find_nearest_regions(region_boxes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the index of the region that is nearest to the center of each box."""
    if len(region_boxes) == 1:
        return np.zeros(len(boxes), np.int64)
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.argmin(
        [np.maximum(box[:2] - centers, centers - box[2:]).max(axis=1) for box in region_boxes], axis=0
    )


def normalize_points(sketch: Sketch, constants: UnitConstants) -> NormalizedPoints:
    """Divide a sketch into regions, and normalize each by the unit that its stroke sizes give.

    A sketch of dots has the diagonal of its box as its unit, and a sketch without extent has the unit 1.
    """
    if not sketch.stroke_count:
        return build_frame(sketch, np.zeros(0, np.int64), np.ones(1))
    strokes = measure_strokes(sketch.points, sketch.stroke_offsets)
    regions, units = divide_page(strokes.boxes, 1.0 - find_ruling(strokes), constants)
    if not units.all():
        units = np.full(len(units), float(np.hypot(*np.ptp(sketch.points, axis=0))) or 1.0)
    return build_frame(sketch, regions, units)


def build_frame(sketch: Sketch, regions: np.ndarray, units: np.ndarray) -> NormalizedPoints:
    """Center each region on its median, divide it by its unit, and round to `GRID_STEP`.

    The rounding removes the floating-point error of a change of units. A scaled or translated copy therefore
    has bit-identical normalized points, and later stages resolve ties in the same way for both.
    """
    if not sketch.stroke_count:
        return NormalizedPoints(np.zeros((0, 2)), regions, np.zeros((1, 2)), np.ones(1), *np.zeros((2, 1, 4)))
    point_regions = np.repeat(regions, np.diff(sketch.stroke_offsets))
    ordered = sketch.points.take(np.argsort(point_regions, kind="stable"), axis=0)
    offsets = compute_offsets(np.bincount(point_regions))
    source_boxes = reduce_boxes(ordered, ordered, offsets)
    origins = np.array([np.median(points, axis=0) for points in np.split(ordered, offsets[1:-1])])
    boxes = round_to_grid((source_boxes - np.tile(origins, 2)) / units[:, None])
    shifts = np.cumsum([0, *np.ceil(boxes[:-1, 2] - boxes[1:, 0] + REGION_GAP)])
    origins[:, 0] -= shifts * units
    boxes[:, ::2] += shifts[:, None]
    points = (sketch.points - origins.take(point_regions, axis=0)) / units[point_regions, None]
    return NormalizedPoints(round_to_grid(points), regions, origins, units, source_boxes, boxes)
