"""Smoothing and thinning of strokes that are noisy or densely sampled."""

import math

import numpy as np

from sketchrec.utils.compilation import compile_kernel

# The deviation of the smoothing kernel along the ink, in deviations of the noise.
SMOOTHING_FACTOR = 1.8
SMOOTHING_RANGE = (0.5, 32.0)
# The median absolute second difference of white noise, in its deviations.
NOISE_GAIN = 0.6745 * math.sqrt(6)


def estimate_noise(points: np.ndarray, stroke_offsets: np.ndarray) -> tuple[float, float]:
    """Return the deviation of the points' noise, and the distance that the pen moves per point.

    The distance comes from the shortest chords that are long against the noise.
    """
    strokes = np.repeat(np.arange(len(stroke_offsets) - 1), np.diff(stroke_offsets))
    second_differences = np.diff(points, 2, axis=0)[strokes[2:] == strokes[:-2]]
    noise = float(np.median(np.abs(second_differences))) / NOISE_GAIN if len(second_differences) else 0.0
    step = 0.0
    for lag in 2 ** np.arange(9):
        if not len(chords := (points[lag:] - points[:-lag])[strokes[lag:] == strokes[:-lag]]):
            break
        chord = float(np.hypot(*chords.T).mean())
        step = chord / lag
        if chord > 10 * noise:
            break
    return noise, step


def smooth_strokes(points: np.ndarray, stroke_offsets: np.ndarray) -> np.ndarray:
    """Return the points after a Gaussian filter along each stroke, whose width suits the noise."""
    noise, step = estimate_noise(points, stroke_offsets)
    width = float(np.clip(SMOOTHING_FACTOR * noise / (step or 1), *SMOOTHING_RANGE))
    weights = np.exp(-0.5 * (np.arange(math.ceil(2.5 * width) + 1) / width) ** 2)
    smoothed = np.empty_like(points)
    _filter_strokes(points, stroke_offsets, weights, smoothed)
    return smoothed


def thin_strokes(points: np.ndarray, stroke_offsets: np.ndarray, spacing: float) -> np.ndarray:
    """Return the indices of each stroke's ends, and of the points `spacing` away from the last such point."""
    is_kept = np.zeros(len(points), bool)
    is_kept[stroke_offsets[:-1]] = is_kept[stroke_offsets[1:] - 1] = True
    _keep_spaced_points(points, spacing, is_kept)
    return np.flatnonzero(is_kept)


@compile_kernel()
def _filter_strokes(points: np.ndarray, offsets: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
    for stroke in range(len(offsets) - 1):
        first, last = offsets[stroke], offsets[stroke + 1] - 1
        for index in range(first, last + 1):
            x = y = total = 0.0
            for other in range(index - len(weights) + 1, index + len(weights)):
                # Repeating the end points shortens a stroke less than a truncated kernel does.
                source, weight = min(max(other, first), last), weights[abs(other - index)]
                x, y, total = x + weight * points[source, 0], y + weight * points[source, 1], total + weight
            result[index, 0], result[index, 1] = x / total, y / total


@compile_kernel()
def _keep_spaced_points(points: np.ndarray, spacing: float, is_kept: np.ndarray) -> None:
    previous = 0
    for index in range(len(points)):
        dx, dy = points[index, 0] - points[previous, 0], points[index, 1] - points[previous, 1]
        if is_kept[index] or dx * dx + dy * dy >= spacing * spacing:
            is_kept[index], previous = True, index
