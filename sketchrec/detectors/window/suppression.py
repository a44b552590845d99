"""Non-maximum suppression of boxes, in time linear in the size of a page."""

import numpy as np

from sketchrec.geometry.range_search import PointIndex
from sketchrec.utils.compilation import compile_kernel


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
