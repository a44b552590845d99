"""Removal of the ink that later eraser strokes paint over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from PIL import Image, ImageDraw

from sketchrec.io.limits import MAX_COORDINATE
from sketchrec.io.readers.record import RecordError

# The erasers are rasterized. The last two values bound the memory and the time, at the cost of precision.
PIXELS_PER_RADIUS = 8
MAX_RASTER_SIZE = 4096
MAX_SAMPLE_COUNT = 2_000_000


class PaintedStroke(NamedTuple):
    """`points` has at least one row, of x, y and any further columns. `eraser_width` is None for ink."""

    points: np.ndarray
    eraser_width: float | None = None


class EraserRaster:
    """An image of the index of the last eraser that covers each pixel."""

    def __init__(self, erasers: dict[int, tuple[np.ndarray, float]]):
        """`erasers` maps the ascending index of a stroke to its points and its positive radius."""
        radii = [radius for _, radius in erasers.values()]
        points = np.concatenate([points for points, _ in erasers.values()])
        self.origin = points.min(axis=0) - max(radii)
        extent = points.max(axis=0) + max(radii) - self.origin
        self.pixel_size = max(min(radii) / PIXELS_PER_RADIUS, extent.max() / MAX_RASTER_SIZE)
        image = Image.new("I", tuple((extent / self.pixel_size + 1).astype(int).tolist()))
        canvas = ImageDraw.Draw(image)
        for index, (points, radius) in erasers.items():
            centers = np.floor((points - self.origin) / self.pixel_size).tolist()
            canvas.line(centers, index, round(2 * radius / self.pixel_size))
            for center in centers:
                canvas.circle(center, radius / self.pixel_size, index)
        self.indices = np.asarray(image)

    def find_covered(self, x: np.ndarray, y: np.ndarray, stroke_index: int) -> np.ndarray:
        """Return whether an eraser after `stroke_index` covers each point."""
        columns, rows = (x - self.origin[0]) / self.pixel_size, (y - self.origin[1]) / self.pixel_size
        height, width = self.indices.shape
        mask = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        mask[mask] = self.indices[rows[mask].astype(int), columns[mask].astype(int)] > stroke_index
        return mask


def apply_erasers(strokes: Sequence[PaintedStroke]) -> list[np.ndarray]:
    """Return the visible pieces of strokes that are in painting order. A cut adds an interpolated point."""
    ink = {index: points for index, (points, width) in enumerate(strokes) if width is None}
    erasers = {
        index: (points[:, :2], width / 2)
        for index, (points, width) in enumerate(strokes)
        if width is not None and 1 / MAX_COORDINATE < width < MAX_COORDINATE
    }
    if not erasers or not ink:
        return list(ink.values())
    all_points = np.concatenate([stroke.points[:, :2] for stroke in strokes])
    if not (abs(all_points) <= MAX_COORDINATE).all():
        raise RecordError(f"a coordinate is not finite or exceeds the limit of {MAX_COORDINATE:g}")
    raster = EraserRaster(erasers)
    lengths = [np.hypot(*np.diff(points[:, :2], axis=0).T) for points in ink.values()]
    spacing = max(2 * raster.pixel_size, np.concatenate(lengths).sum() / MAX_SAMPLE_COUNT)
    pieces = []
    for (index, points), segment_lengths in zip(ink.items(), lengths, strict=True):
        pieces += cut_stroke(points, (segment_lengths // spacing).astype(int) + 1, raster, index)
    return pieces


def cut_stroke(
    points: np.ndarray, sample_counts: np.ndarray, raster: EraserRaster, index: int
) -> list[np.ndarray]:
    """Return the uncovered pieces of stroke `index`, testing `sample_counts` points per segment."""
    vertex_samples = np.append(0, sample_counts.cumsum())
    samples = np.arange(vertex_samples[-1] + 1)
    x, y = (np.interp(samples, vertex_samples, points[:, axis]) for axis in (0, 1))
    if not (is_covered := raster.find_covered(x, y, index)).any():
        return [points]
    pieces = []
    for start, stop in np.flatnonzero(np.diff(np.r_[True, is_covered, True])).reshape(-1, 2).tolist():
        # A single uncovered sample is within the raster's error.
        if stop - start > 1:
            first, last = np.searchsorted(vertex_samples, [start + 1, stop - 1])
            kept = np.concatenate([[start], vertex_samples[first:last], [stop - 1]])
            nearby = slice(first - 1, last + 1)
            columns = [np.interp(kept, vertex_samples[nearby], column) for column in points[nearby].T]
            pieces.append(np.column_stack(columns))
    return pieces
