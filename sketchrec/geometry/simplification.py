"""Douglas-Peucker simplification of strokes, for all tolerances at once."""

import math

import numpy as np

from sketchrec.utils.compilation import compile_kernel

# Below this recursion depth a range is split within its middle half, which bounds the time by O(n log n).
BALANCED_DEPTH = 32


def compute_significance(points: np.ndarray, stroke_offsets: np.ndarray, tolerance: float) -> np.ndarray:
    """Return, per point, the largest tolerance at which the Douglas-Peucker algorithm keeps it.

    The result is infinite for the endpoints of a stroke, and 0 for the points dropped at `tolerance`.
    """
    significance = np.zeros(len(points))
    significance[stroke_offsets[:-1]] = significance[stroke_offsets[1:] - 1] = np.inf
    stack = np.zeros((len(points), 3), np.int64)
    stack[: len(stroke_offsets) - 1, :2] = np.column_stack([stroke_offsets[:-1], stroke_offsets[1:] - 1])
    _split_ranges(np.array(points), stack, len(stroke_offsets) - 1, tolerance, significance)
    return significance


@compile_kernel()
def _split_ranges(
    points: np.ndarray, stack: np.ndarray, stack_size: int, tolerance: float, significance: np.ndarray
) -> None:
    """Process `stack`, whose rows are (first point, last point, depth), until it is empty."""
    while stack_size:
        stack_size -= 1
        first, last, depth = stack[stack_size, 0], stack[stack_size, 1], stack[stack_size, 2]
        dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        inverse_square = 1.0 / (dx * dx + dy * dy + 1e-30)
        margin = (last - first) // 4 if depth > BALANCED_DEPTH else 0
        largest, split_square, split = 0.0, -1.0, first
        for index in range(first + 1, last):
            x, y = points[index, 0] - points[first, 0], points[index, 1] - points[first, 1]
            position = min(max((x * dx + y * dy) * inverse_square, 0.0), 1.0)
            x, y = x - position * dx, y - position * dy
            square = x * x + y * y
            largest = max(largest, square)
            if square > split_square and first + margin <= index <= last - margin:
                split_square, split = square, index
        if largest > tolerance * tolerance:
            significance[split] = min(math.sqrt(largest), min(significance[first], significance[last]))
            stack[stack_size, 1], stack[stack_size, 2] = split, depth + 1
            stack[stack_size + 1, 0], stack[stack_size + 1, 1] = split, last
            stack[stack_size + 1, 2] = depth + 1
            stack_size += 2
