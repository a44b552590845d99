"""Kernels that rasterize ink into orientation, direction and endpoint maps.

`maps` is a C-contiguous float32 array of shape (channel_count, height, width), which the kernels add to.
`transform` is a C-contiguous float64 array of shape (2, 3) that maps (x, y, 1) to grid coordinates, in which
the grid covers [0, width] x [0, height]. Each sample is spread over 3 x 3 cells by a quadratic B-spline
(standard deviation 0.5 cells), so the maps need no smoothing. Weight outside the grid is dropped.
"""

import math

import numpy as np

from sketchrec.utils.compilation import compile_kernel

# Channel k holds the angle k * 45 degrees, from the x axis towards the y axis.
ORIENTATION_COUNT = 4
DIRECTION_COUNT = 8

# Lengths in cells. Joining points into chords suppresses the staircase of integer coordinates.
MINIMUM_CHORD_LENGTH = 0.5
MAXIMUM_SAMPLE_SPACING = 1.0


@compile_kernel()
def add_sample(
    x: float, y: float, maps: np.ndarray, channel: int, weight: float, other_channel: int, other_weight: float
) -> None:
    """Add weights to two channels at the grid coordinates (`x`, `y`)."""
    _, height, width = maps.shape
    if not (-1.0 < x < width + 1.0 and -1.0 < y < height + 1.0):
        return
    column, row = int(x + 1.0) - 1, int(y + 1.0) - 1
    u, v = x - column, y - row
    column_weights = (0.5 * (1.0 - u) * (1.0 - u), 0.5 + u * (1.0 - u), 0.5 * u * u)
    row_weights = (0.5 * (1.0 - v) * (1.0 - v), 0.5 + v * (1.0 - v), 0.5 * v * v)
    # Unsigned indices omit numba's handling of negative indices, and -1 fails the upper bound.
    first, second = np.uint64(channel), np.uint64(other_channel)
    for row_step in range(3):
        row_index = np.uint64(row + row_step - 1)
        if row_index < np.uint64(height):
            for column_step in range(3):
                column_index = np.uint64(column + column_step - 1)
                if column_index < np.uint64(width):
                    fraction = row_weights[row_step] * column_weights[column_step]
                    maps[first, row_index, column_index] += np.float32(fraction * weight)
                    maps[second, row_index, column_index] += np.float32(fraction * other_weight)


@compile_kernel()
def add_chord(
    x: float, y: float, dx: float, dy: float, maps: np.ndarray, first_channel: int, bin_count: int
) -> None:
    """Add the line from (`x`, `y`) to (`x + dx`, `y + dy`), in grid coordinates.

    The vector is decomposed into its two adjacent multiples of 45 degrees by the parallelogram rule.
    """
    _, height, width = maps.shape
    extent = max(abs(dx), abs(dy))
    if extent > 2 * MAXIMUM_SAMPLE_SPACING:
        # Clipping bounds the sample count of a line to a distant point.
        entering, leaving = 0.0, 1.0
        for origin, delta, size in ((x, dx, width), (y, dy, height)):
            if delta != 0.0:
                low, high = (-1.0 - origin) / delta, (size + 1.0 - origin) / delta
                entering, leaving = max(entering, min(low, high)), min(leaving, max(low, high))
        fraction = max(leaving - entering, 0.0)
        x, y, dx, dy, extent = (
            x + entering * dx,
            y + entering * dy,
            fraction * dx,
            fraction * dy,
            fraction * extent,
        )
    if not 0.0 < extent < height + width + 4.0:
        return
    sample_count = math.ceil(extent / MAXIMUM_SAMPLE_SPACING)
    step = 1.0 / sample_count
    axis = (0 if dx > 0 else 4) if abs(dx) >= abs(dy) else (2 if dy > 0 else 6)
    diagonal = (1 if dx > 0 else 3) if dy > 0 else (7 if dx > 0 else 5)
    minor_extent = min(abs(dx), abs(dy))
    for index in range(sample_count):
        position = (index + 0.5) * step
        add_sample(
            x + position * dx,
            y + position * dy,
            maps,
            first_channel + (axis & (bin_count - 1)),
            (extent - minor_extent) * step,
            first_channel + (diagonal & (bin_count - 1)),
            math.sqrt(2.0) * minor_extent * step,
        )


@compile_kernel(inline="always")
def transform_point(points: np.ndarray, index: int, transform: np.ndarray) -> tuple[float, float]:
    x, y = points[index, 0], points[index, 1]
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2],
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2],
    )


@compile_kernel()
def add_stroke(
    points: np.ndarray,
    start: int,
    stop: int,
    transform: np.ndarray,
    maps: np.ndarray,
    first_channel: int,
    bin_count: int,
) -> None:
    """Add the length in cells of the polyline `points[start:stop]` to `bin_count` channels.

    `bin_count` is `ORIENTATION_COUNT` or `DIRECTION_COUNT`. Angles are measured after the transform. The
    polyline has at least one point.
    """
    x, y = transform_point(points, start, transform)
    for index in range(start + 1, stop):
        next_x, next_y = transform_point(points, index, transform)
        dx, dy = next_x - x, next_y - y
        if dx * dx + dy * dy >= MINIMUM_CHORD_LENGTH**2 or index == stop - 1:
            add_chord(x, y, dx, dy, maps, first_channel, bin_count)
            x, y = next_x, next_y


@compile_kernel()
def add_point(
    points: np.ndarray, index: int, transform: np.ndarray, maps: np.ndarray, channel: int, weight: float
) -> None:
    """Add `weight` at `points[index]`, for example an endpoint of a stroke."""
    x, y = transform_point(points, index, transform)
    add_sample(x, y, maps, channel, weight, channel, 0.0)
