"""The irregularity of a hand, applied to ideal strokes. A stroke is an array of points x + iy."""

from collections.abc import Sequence

import numpy as np

type Strokes = list[np.ndarray]


def resample_stroke(stroke: np.ndarray, spacing: float, point_limit: int = 200) -> np.ndarray:
    """Return equidistant points from the first point to the last."""
    positions = np.append(0, np.cumsum(np.abs(np.diff(stroke))))
    count = min(int(positions[-1] / spacing) + 2, point_limit)
    return np.interp(np.linspace(0, positions[-1], count), positions, stroke)


def warp_points(
    points: np.ndarray, generator: np.random.Generator, amplitude: float, wavelength: float
) -> np.ndarray:
    """Add a smooth random displacement field."""
    frequencies = sample_offsets(generator, 2 * np.pi / wavelength, 3)
    phases = (points[:, None] * frequencies).real + generator.uniform(0, 2 * np.pi, 3)
    return points + np.sin(phases) @ sample_offsets(generator, amplitude, 3)


def sample_option[Option](generator: np.random.Generator, options: Sequence[Option]) -> Option:
    return options[int(generator.integers(len(options)))]


def sample_count(generator: np.random.Generator, minimum: int, maximum: int) -> int:
    return int(generator.integers(minimum, maximum + 1))


def sample_offsets(generator: np.random.Generator, deviation: float, count: int = 1) -> np.ndarray:
    return generator.normal(0, deviation, 2 * count).view(complex)


def imitate_hand(
    strokes: Strokes, generator: np.random.Generator, size: float = 1.0, irregularity: float = 1.0
) -> Strokes:
    """Round the corners of strokes of about `size`, bend them, and shift and turn each a little."""
    resampled = [resample_stroke(stroke, 0.06 * size) for stroke in strokes]
    counts = [len(stroke) for stroke in resampled]
    points, first_points = np.concatenate(resampled), np.cumsum([0, *counts[:-1]])
    indices, first = np.arange(len(points)), np.repeat(first_points, counts)
    before, after = (
        np.maximum(indices - 1, first),
        np.minimum(indices + 1, first + np.repeat(counts, counts) - 1),
    )
    for _ in range(generator.integers(1 + round(2 * irregularity))):
        points = (points[before] + 2 * points + points[after]) / 4
    centers = np.repeat(np.add.reduceat(points, first_points) / counts, counts)
    shifts, turns = (
        np.repeat(sample_offsets(generator, 0.02 * irregularity, len(counts)), counts) for _ in range(2)
    )
    points = points + size * shifts + turns * (points - centers)
    return np.split(warp_points(points, generator, 0.018 * size * irregularity, 2 * size), first_points[1:])


def connect_strokes(strokes: Strokes, reach: float) -> Strokes:
    """Keep the pen down between strokes that end and start within `reach` of each other."""
    result = strokes[:1]
    for stroke in strokes[1:]:
        if abs(stroke[0] - result[-1][-1]) < reach:
            result[-1] = np.concatenate([result[-1], stroke])
        else:
            result.append(stroke)
    return result


def compute_bounds(strokes: Strokes) -> tuple[complex, complex]:
    """Return the center of the strokes' box, and its size as width + i height."""
    points = np.concatenate(strokes)
    low, high = complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())
    return (low + high) / 2, high - low


def place_strokes(strokes: Strokes, center: complex, factor: complex = 1) -> Strokes:
    """Scale and rotate strokes by `factor` about the center of their box, and move that to `center`."""
    origin = compute_bounds(strokes)[0]
    return [(stroke - origin) * factor + center for stroke in strokes]
