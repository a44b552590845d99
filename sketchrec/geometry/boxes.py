"""Union and overlap of axis-aligned boxes, given as arrays of shape (..., 4): x_min, y_min, x_max, y_max."""

import numpy as np


def reduce_boxes(minima: np.ndarray, maxima: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the box of each non-empty range of rows of two arrays of shape (n, 2)."""
    return np.hstack([np.minimum.reduceat(minima, offsets[:-1]), np.maximum.reduceat(maxima, offsets[:-1])])


def compute_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def compute_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection areas of two box arrays that broadcast against each other."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union of two box arrays that broadcast against each other.

    Two boxes without area (dots, axis-parallel lines) have an IoU of 1 if they are equal, else 0. For all
    pairs, pass `first[:, None]` and `second[None]`.
    """
    intersection = compute_intersections(first, second)
    union = compute_areas(first) + compute_areas(second) - intersection
    if (has_area := union > 0).all():
        return intersection / union
    return np.where(has_area, intersection / np.where(has_area, union, 1), (first == second).all(axis=-1))
