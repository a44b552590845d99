"""Searches for points in boxes and for overlapping boxes and intervals, without testing all pairs."""

from typing import NamedTuple, Self

import numpy as np

from sketchrec.geometry.boxes import compute_iou
from sketchrec.geometry.ragged import compute_offsets, expand_ranges

# One group index per box, for each of two box arrays.
type GroupPair = tuple[np.ndarray, np.ndarray]


class RangeIndex(NamedTuple):
    """Values sorted by group, then by value. `order` holds their row indices in that order.

    A key is `group + 1j * value`, since NumPy orders complex numbers lexicographically.
    """

    order: np.ndarray
    keys: np.ndarray

    @classmethod
    def from_values(cls, groups: np.ndarray, values: np.ndarray) -> Self:
        keys = groups + 1j * values
        order = np.argsort(keys, kind="stable")
        return cls(order, keys[order])

    def find_ranges(
        self, groups: np.ndarray, intervals: np.ndarray, includes_start: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop in `order` of the values in each interval (low, high) of a group."""
        starts = self.keys.searchsorted(groups + 1j * intervals[:, 0], "left" if includes_start else "right")
        return starts, np.maximum(self.keys.searchsorted(groups + 1j * intervals[:, 1], "right"), starts)

    def expand_pairs(self, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the range index and the row index of each value in the ranges."""
        counts = stops - starts
        return np.repeat(np.arange(len(counts)), counts), self.order[expand_ranges(starts, counts)]


class PointIndex(NamedTuple):
    """Points indexed by horizontal band and x. `bands` are the non-empty bands."""

    x_index: RangeIndex
    bands: np.ndarray
    band_height: float

    @classmethod
    def from_points(cls, points: np.ndarray, band_height: float) -> Self:
        bands = np.floor(points[:, 1] / band_height)
        return cls(RangeIndex.from_values(bands, points[:, 0]), np.unique(bands), band_height)

    @property
    def order(self) -> np.ndarray:
        return self.x_index.order

    def find_ranges(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the starts and stops of ranges of `order`, and their offsets by box.

        The ranges of a box hold all points in it, and points up to `band_height` above and below it.
        """
        first = self.bands.searchsorted(np.floor(boxes[:, 1] / self.band_height))
        counts = self.bands.searchsorted(np.floor(boxes[:, 3] / self.band_height), "right") - first
        bands, intervals = self.bands[expand_ranges(first, counts)], np.repeat(boxes[:, ::2], counts, axis=0)
        return *self.x_index.find_ranges(bands, intervals), compute_offsets(counts)


def join_intervals(
    first_groups: np.ndarray, first: np.ndarray, second_groups: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of all pairs of closed intervals, of shape (n, 2), that intersect in one group.

    Two intervals intersect if one starts inside the other, so the time depends on the number of results.
    """
    index = RangeIndex.from_values(second_groups, second[:, 0])
    first_rows, second_inside = index.expand_pairs(*index.find_ranges(first_groups, first))
    index = RangeIndex.from_values(first_groups, first[:, 0])
    second_rows, first_inside = index.expand_pairs(
        *index.find_ranges(second_groups, second, includes_start=False)
    )
    return np.concatenate([first_rows, first_inside]), np.concatenate([second_inside, second_rows])


def find_overlaps(
    first: np.ndarray, second: np.ndarray, groups: GroupPair | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row indices and the IoU of the pairs of boxes that overlap and, if given, share a group."""
    reach = (second[:, 2:] - second[:, :2]).max(axis=0, initial=0) / 2
    index = PointIndex.from_points((second[:, :2] + second[:, 2:]) / 2, reach[1] or 1.0)
    starts, stops, offsets = index.find_ranges(first + np.concatenate([-reach, reach]))
    range_indices, columns = index.x_index.expand_pairs(starts, stops)
    rows = np.repeat(np.arange(len(first)), np.diff(offsets))[range_indices]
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
