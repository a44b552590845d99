"""A distance between outlines that does not depend on where they are segmented."""

import math

import numpy as np

from sketchrec.classifiers.structural.descriptors import (
    HALF_LENGTH,
    SAMPLE_COUNT,
    TANGENT_X,
    TANGENT_Y,
    WEIGHT,
    X,
    Y,
)
from sketchrec.utils.compilation import compile_kernel

MAX_SQUARED_DISTANCE = 1e8


@compile_kernel(fastmath={"nnan", "ninf", "nsz"})
def sum_squared_distances(
    first: np.ndarray, second: np.ndarray, rotation: complex, limit: float, orientation_scale: float
) -> float:
    """Return the weighted sum of squared distances from the rotated samples `first` to the nearest `second`.

    Both are rows of `Descriptors.samples`. The summation stops once it exceeds `limit`.
    """
    cosine, sine = np.float32(rotation.real), np.float32(rotation.imag)
    scale, zero = np.float32(orientation_scale), np.float32(0)
    total = 0.0
    for index in range(SAMPLE_COUNT):
        if first[WEIGHT, index] == 0 or total > limit:
            break
        x = first[X, index] * cosine - first[Y, index] * sine
        y = first[X, index] * sine + first[Y, index] * cosine
        tangent_x = scale * (first[TANGENT_X, index] * cosine - first[TANGENT_Y, index] * sine)
        tangent_y = scale * (first[TANGENT_X, index] * sine + first[TANGENT_Y, index] * cosine)
        # Non-negative floats have the order of their bit patterns, and LLVM vectorizes an integer minimum.
        minimum = np.float32(MAX_SQUARED_DISTANCE).view(np.int32)
        for other in range(SAMPLE_COUNT):
            dx, dy = x - second[X, other], y - second[Y, other]
            along = dx * second[TANGENT_X, other] + dy * second[TANGENT_Y, other]
            beyond = abs(along) - second[HALF_LENGTH, other]
            beyond = beyond if beyond > zero else zero
            cross = tangent_x * second[TANGENT_Y, other] - tangent_y * second[TANGENT_X, other]
            square = dx * dx + dy * dy - along * along + beyond * beyond + cross * cross
            minimum = min(minimum, np.float32(abs(square)).view(np.int32))
        total += first[WEIGHT, index] * np.int32(minimum).view(np.float32)
    return total


@compile_kernel()
def compute_ink_distance(
    first: np.ndarray, second: np.ndarray, rotation: complex, limit: float, orientation_scale: float
) -> float:
    """Return the RMS distance to the other outline, over both outlines, or some value above `limit`."""
    sum_limit = 2 * limit * limit
    total = sum_squared_distances(first, second, rotation, sum_limit, orientation_scale)
    total += sum_squared_distances(second, first, rotation.conjugate(), sum_limit - total, orientation_scale)
    return math.sqrt(total / 2)
