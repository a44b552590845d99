"""Features of a stroke and its surroundings, from which a network tells how far off the length unit is."""

import numpy as np
lazy from scipy.spatial import KDTree

from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.geometry.stroke_measures import measure_strokes
from sketchrec.geometry.unit import SPECK_SIZE, find_ruling

FEATURE_COUNT = 26
NEIGHBOR_COUNT = 6
# The spacing of strokes is at most this multiple of their median distance to the neighbor of this rank.
SPACING_FACTOR = 0.55
SPACING_NEIGHBOR_RANK = 16
# In length units.
COORDINATE_LIMIT = 1e5
SIZE_LIMIT = 20


def compute_stroke_features(frame: NormalizedPoints, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the strokes that are neither specks nor ruling, and one float32 row for each."""
    points = frame.points.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT)
    measures = measure_strokes(points, offsets)
    if not len(points) or not len(
        rows := np.flatnonzero((measures.diagonals > SPECK_SIZE) & ~find_ruling(measures))
    ):
        return np.zeros(0, np.int64), np.zeros((0, FEATURE_COUNT), np.float32)
    count, regions = len(rows), frame.regions[rows]
    diagonals, extents, lengths = (
        measures.diagonals[rows],
        measures.extents[rows],
        measures.chord_lengths[rows],
    )
    centers = (measures.boxes[rows, :2] + measures.boxes[rows, 2:]) / 2
    ends = points[np.concatenate([offsets[rows], offsets[rows + 1] - 1])]
    # A missing neighbor has the index `count`, and stands for the stroke itself.
    distances, neighbors = KDTree(centers).query(centers, range(2, 2 + NEIGHBOR_COUNT))
    neighbors = np.where(neighbors < count, neighbors, np.arange(count)[:, None])
    end_distances = KDTree(ends).query(ends, [2, 3])[0].reshape(2, count, 2)
    adjacent = (np.arange(count)[:, None] + [-1, 1]).clip(0, count - 1)
    region_counts = np.bincount(regions)[regions]
    region_sizes = np.hypot(*(frame.boxes[:, 2:] - frame.boxes[:, :2]).T)[regions]
    if (is_outlier := diagonals > SIZE_LIMIT * np.sqrt(count)).any() and not is_outlier.all():
        inner = measures.boxes[rows[~is_outlier]]
        region_sizes = np.minimum(
            region_sizes, np.hypot(*inner[:, 2:].max(axis=0) - inner[:, :2].min(axis=0))
        )
    spacings = region_sizes / np.sqrt(region_counts)
    if count > SPACING_NEIGHBOR_RANK:
        # Empty space between the drawings of a page says nothing about their unit.
        local_distances = KDTree(centers).query(centers, [SPACING_NEIGHBOR_RANK + 1])[0]
        spacings = np.minimum(spacings, SPACING_FACTOR * np.median(local_distances))
    sizes = [
        diagonals,
        extents.min(axis=1),
        lengths,
        np.hypot(*(ends[:count] - ends[count:]).T),
        *distances[:, [0, 2, -1]].T,
        *np.sort(diagonals[neighbors], axis=1)[:, [0, 3, -1]].T,
        *np.sort(end_distances[:, :, 0], axis=0),
        end_distances[:, :, 1].mean(axis=0),
        *np.sort(diagonals[adjacent], axis=1).T,
        *np.sort(np.hypot(*(centers[adjacent] - centers[:, None]).T), axis=0),
        spacings,
        np.bincount(regions, np.minimum(lengths, SIZE_LIMIT))[regions] / region_counts,
    ]
    winding = np.log(lengths / diagonals + 0.1)
    shapes = [
        winding,
        winding[neighbors].mean(axis=1),
        winding[adjacent].mean(axis=1),
        extents.min(axis=1) / diagonals,
        np.log(diagonals[neighbors]).std(axis=1),
        np.log(np.minimum(region_counts, 12)),
        np.bincount(regions, winding)[regions] / region_counts,
    ]
    return rows, np.column_stack([*np.log(np.clip(sizes, 0, SIZE_LIMIT) + 0.03), *shapes]).astype(np.float32)
