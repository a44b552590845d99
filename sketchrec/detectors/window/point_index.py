"""A spatial index that keeps box queries linear in the size of a page."""

from typing import NamedTuple, Self

import numpy as np

from sketchrec.geometry.boxes import compute_iou
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.utils.compilation import compile_kernel

# One group index per box, for each of two box arrays.
type GroupPair = tuple[np.ndarray, np.ndarray]


class PointIndex(NamedTuple):
    """Points sorted by horizontal band, then by x. `order` holds their indices in that order.

    A key is `band + 1j * x`, since NumPy orders complex numbers lexicographically. `bands` are the
    non-empty bands.
    """

    order: np.ndarray
    keys: np.ndarray
    bands: np.ndarray
    band_height: float

    @classmethod
    def from_points(cls, points: np.ndarray, band_height: float) -> Self:
        keys = np.floor(points[:, 1] / band_height) + 1j * points[:, 0]
        order = np.argsort(keys, kind="stable")
        return cls(order, keys[order], np.unique(keys.real), band_height)

    def find_ranges(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the starts and stops of ranges of `order`, and their offsets by box.

        The ranges of a box hold all points in it, and points up to `band_height` above and below it.
        """
        first = self.bands.searchsorted(np.floor(boxes[:, 1] / self.band_height))
        counts = self.bands.searchsorted(np.floor(boxes[:, 3] / self.band_height), "right") - first
        bands = self.bands[expand_ranges(first, counts)]
        starts = self.keys.searchsorted(bands + 1j * np.repeat(boxes[:, 0], counts))
        stops = self.keys.searchsorted(bands + 1j * np.repeat(boxes[:, 2], counts), "right")
        return starts, stops, compute_offsets(counts)


def find_overlaps(
    first: np.ndarray, second: np.ndarray, groups: GroupPair | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row indices and the IoU of the pairs of boxes that overlap and, if given, share a group."""
    reach = (second[:, 2:] - second[:, :2]).max(axis=0, initial=0) / 2
    index = PointIndex.from_points((second[:, :2] + second[:, 2:]) / 2, reach[1] or 1.0)
    starts, stops, offsets = index.find_ranges(first + np.concatenate([-reach, reach]))
    rows = np.repeat(np.repeat(np.arange(len(first)), np.diff(offsets)), stops - starts)
    columns = index.order[expand_ranges(starts, stops - starts)]
    if groups is not None:
        shares_group = groups[0][rows] == groups[1][columns]
        rows, columns = rows[shares_group], columns[shares_group]
    overlaps = compute_iou(first.take(rows, axis=0), second.take(columns, axis=0))
    return rows[overlaps > 0], columns[overlaps > 0], overlaps[overlaps > 0]


def find_best_overlaps(
    references: np.ndarray, boxes: np.ndarray, groups: GroupPair | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each box, the reference of greatest IoU (-1 for none) and that IoU."""
    rows, columns, overlaps = find_overlaps(references, boxes, groups)
    best_rows, best_overlaps = np.full(len(boxes), -1), np.zeros(len(boxes))
    np.maximum.at(best_overlaps, columns, overlaps)
    is_best = overlaps == best_overlaps[columns]
    np.maximum.at(best_rows, columns[is_best], rows[is_best])
    return best_rows, best_overlaps


def suppress_overlaps(boxes: np.ndarray, groups: np.ndarray, overlap_limit: float) -> np.ndarray:
    """Keep boxes in row order, unless their IoU with a kept box of their group exceeds `overlap_limit`.

    Returns:
        For each box, the row of the kept box that suppressed it, or its own row if it is kept.
    """
    suppressor_indices = np.full(len(boxes), -1)
    # A box that overlaps another by the limit t has its center within (1 - t) times the larger size.
    reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=0, initial=0) * (1 - overlap_limit)
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    index = PointIndex.from_points(centers, reach[1] or 1.0)
    ranges = index.find_ranges(np.hstack([centers - reach, centers + reach]))
    _assign_suppressors(
        boxes.astype(float, "C"),
        groups.astype(np.int64),
        index.order,
        *ranges,
        overlap_limit,
        suppressor_indices,
    )
    return suppressor_indices


@compile_kernel()
def _assign_suppressors(
    boxes: np.ndarray,
    groups: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    range_offsets: np.ndarray,
    overlap_limit: float,
    suppressor_indices: np.ndarray,
) -> None:
    for row in range(len(boxes)):
        if suppressor_indices[row] >= 0:
            continue
        suppressor_indices[row] = row
        x_min, y_min, x_max, y_max = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        for band in range(range_offsets[row], range_offsets[row + 1]):
            for position in range(starts[band], stops[band]):
                other = order[position]
                if suppressor_indices[other] < 0 and groups[other] == groups[row]:
                    width = min(x_max, boxes[other, 2]) - max(x_min, boxes[other, 0])
                    height = min(y_max, boxes[other, 3]) - max(y_min, boxes[other, 1])
                    intersection = max(width, 0.0) * max(height, 0.0)
                    areas = (boxes[other, 2] - boxes[other, 0]) * (boxes[other, 3] - boxes[other, 1])
                    areas += (x_max - x_min) * (y_max - y_min)
                    if intersection > overlap_limit * (areas - intersection):
                        suppressor_indices[other] = row
