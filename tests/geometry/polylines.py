"""The distance between polylines, as a plain NumPy reference."""

import numpy as np


def measure_distances(points, line):
    """Return the distance from each point to a polyline."""
    starts, steps = line, np.diff(line, axis=0, append=line[-1:])
    offsets = points[:, None] - starts
    positions = np.clip((offsets * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-30), 0, 1)
    return np.linalg.norm(offsets - positions[..., None] * steps, axis=2).min(axis=1)


def measure_deviation(first, second):
    return max(measure_distances(first, second).max(), measure_distances(second, first).max())
