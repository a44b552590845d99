"""The line, ellipse and arc tests of PaleoSketch (Paulson and Hammond, 2008), as Deng et al. describe them.

Each kernel examines the evenly spaced points `first` to `last`, inclusive, of one stroke. `directions` holds
the unwrapped tangent angle at each point. No result depends on the stroke's direction or rotation.
"""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.utils.compilation import compile_kernel


class PrimitiveConstants(NamedTuple):
    # Deviations below this fraction of the point spacing are pen noise, however short the sub-stroke is.
    noise_fraction: float = 0.3
    # A sub-stroke is closed if its end gap is below this fraction of its length, or it turns a full circle.
    max_gap_fraction: float = 0.16
    min_ellipse_turning: float = 1.4 * math.pi
    # The number of points on either side over which the turning angle of a corner is measured.
    corner_window: int = 3
    # The turning angle over the window, relative to that over twice the window, is 0.5 on a circle and 1 at
    # an ideal corner.
    min_corner_sharpness: float = 0.62
    # An arc may have this multiple of the error of two lines through the same points.
    arc_preference: float = 1.5
    max_ellipse_corner_count: int = 3


class Thresholds(NamedTuple):
    """Parameters of corner finding and of the tests; see the fields of `Primitives`."""

    spacing: float
    corner_angle: float
    max_line_error: float
    max_line_area: float
    max_line_length_ratio: float
    max_ellipse_error: float
    max_arc_error: float
    min_ndde: float
    max_dcr: float
    constants: PrimitiveConstants


class Axes(NamedTuple):
    """The mean of points, the unit vector of their least squares line, and their RMS distance from it."""

    x: float
    y: float
    cosine: float
    sine: float
    error: float


class Ellipse(NamedTuple):
    """A center, the unit vector of the major axis, the radii, and the feature area relative to the size."""

    x: float
    y: float
    cosine: float
    sine: float
    major_radius: float
    minor_radius: float
    error: float


@compile_kernel()
def fit_axes(points: np.ndarray, first: int, last: int) -> Axes:
    count = last - first + 1
    x = y = xx = xy = yy = 0.0
    for index in range(first, last + 1):
        x += points[index, 0] / count
        y += points[index, 1] / count
    for index in range(first, last + 1):
        dx, dy = points[index, 0] - x, points[index, 1] - y
        xx += dx * dx
        xy += dx * dy
        yy += dy * dy
    angle = math.atan2(2 * xy, xx - yy) / 2
    residual = (xx + yy - math.hypot(2 * xy, xx - yy)) / 2
    return Axes(x, y, math.cos(angle), math.sin(angle), math.sqrt(abs(residual) / count))


@compile_kernel()
def fit_ellipse(points: np.ndarray, first: int, last: int) -> Ellipse:
    """Fit the ellipse that spans the points' extents along their principal axes."""
    x, y, cosine, sine, _ = fit_axes(points, first, last)
    major_min = major_max = minor_min = minor_max = 0.0
    for index in range(first, last + 1):
        dx, dy = points[index, 0] - x, points[index, 1] - y
        major, minor = dx * cosine + dy * sine, dy * cosine - dx * sine
        major_min, major_max = min(major_min, major), max(major_max, major)
        minor_min, minor_max = min(minor_min, minor), max(minor_max, minor)
    major, minor = (major_min + major_max) / 2, (minor_min + minor_max) / 2
    x, y = x + major * cosine - minor * sine, y + major * sine + minor * cosine
    major_radius, minor_radius = (major_max - major_min) / 2, (minor_max - minor_min) / 2
    error = 0.0
    for index in range(first, last + 1):
        dx, dy = points[index, 0] - x, points[index, 1] - y
        major, minor = (dx * cosine + dy * sine) / major_radius, (dy * cosine - dx * sine) / minor_radius
        error += abs(math.sqrt(major * major + minor * minor) - 1)
    return Ellipse(x, y, cosine, sine, major_radius, minor_radius, error / (last - first + 1))


@compile_kernel()
def is_line(points: np.ndarray, first: int, last: int, length: float, thresholds: Thresholds) -> bool:
    """Test the ratio of length to chord, the least squares error, and the feature area."""
    if last - first < 3:
        return True
    chord_x, chord_y = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
    chord, noise = math.hypot(chord_x, chord_y), thresholds.constants.noise_fraction * thresholds.spacing
    if length > thresholds.max_line_length_ratio * chord + noise:
        return False
    if fit_axes(points, first, last).error > thresholds.max_line_error * chord + noise:
        return False
    area = 0.0
    for index in range(first + 1, last):
        dx, dy = points[index, 0] - points[first, 0], points[index, 1] - points[first, 1]
        area += abs(dx * chord_y - dy * chord_x) / (last - first)
    return area <= (thresholds.max_line_area * chord + noise) * chord


@compile_kernel()
def is_smooth_curve(directions: np.ndarray, first: int, last: int, thresholds: Thresholds) -> bool:
    """Test the normalized distance between direction extremes (NDDE) and the direction change ratio (DCR).

    The 5% of the points at either end are ignored, because strokes start and end with hooks.
    """
    margin = (last - first) // 20 + 1
    lowest = highest = directions[first + margin]
    total_change = max_change = 0.0
    for index in range(first + margin + 1, last - margin + 1):
        change = abs(directions[index] - directions[index - 1])
        total_change += change
        max_change = max(max_change, change)
        lowest, highest = min(lowest, directions[index]), max(highest, directions[index])
    # On a straight part an extreme is attained at several points; the outermost ones count.
    first_extreme, last_extreme = last, first
    for index in range(first + margin, last - margin + 1):
        if min(directions[index] - lowest, highest - directions[index]) < 1e-6:
            first_extreme, last_extreme = min(first_extreme, index), index
    step_count = last - first - 2 * margin
    has_high_ndde = last_extreme - first_extreme >= thresholds.min_ndde * step_count
    return has_high_ndde and max_change * step_count <= thresholds.max_dcr * total_change


@compile_kernel()
def is_closed(
    points: np.ndarray, first: int, last: int, length: float, turning: float, constants: PrimitiveConstants
) -> bool:
    gap = math.hypot(points[last, 0] - points[first, 0], points[last, 1] - points[first, 1])
    return turning > 2 * math.pi or (
        turning > constants.min_ellipse_turning and gap < constants.max_gap_fraction * length
    )


@compile_kernel()
def compute_arc_error(points: np.ndarray, first: int, last: int) -> float:
    """Return the mean distance to a circle around the intersection of two perpendicular bisectors."""
    lower, upper = (first + last) // 2, (first + last + 1) // 2
    x, y = (points[lower, 0] + points[upper, 0]) / 2, (points[lower, 1] + points[upper, 1]) / 2
    start_x, start_y = points[first, 0] - x, points[first, 1] - y
    end_x, end_y = points[last, 0] - x, points[last, 1] - y
    determinant = 2 * (start_x * end_y - start_y * end_x)
    if abs(determinant) < 1e-6:
        return math.inf
    start_square, end_square = start_x * start_x + start_y * start_y, end_x * end_x + end_y * end_y
    x += (start_square * end_y - end_square * start_y) / determinant
    y += (end_square * start_x - start_square * end_x) / determinant
    radius = error = 0.0
    for index in range(first, last + 1):
        radius += math.hypot(points[index, 0] - x, points[index, 1] - y) / (last - first + 1)
    for index in range(first, last + 1):
        error += abs(math.hypot(points[index, 0] - x, points[index, 1] - y) - radius)
    return error / (last - first + 1)
