"""The path from strokes to match vectors in plain NumPy, with the default parameters.

It follows the formulas of the thesis, vectorized within each symbol. Tests and `benchmarks/bullseye_path.py`
compare the compiled path with it.
"""

from itertools import pairwise

import numpy as np

DIAMETER = 75.0
RING_RADII = np.array([10.0, 20.0, 40.0])
BOUNDARY_TOLERANCE = 1e-3
INTEREST_INTERVAL = 5
TANGENT_HALF_WIDTH = 9


def normalize_strokes(strokes):
    points = np.concatenate(strokes)
    x, y = points.T
    diameter = np.sqrt(((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2).max())
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    return [(stroke - center) * (DIAMETER / diameter if diameter else 1) for stroke in strokes]


def resample_strokes(strokes, spacing=1.0, point_limit=2048):
    lengths = [np.append(0, np.cumsum(np.hypot(*np.diff(stroke, axis=0).T))) for stroke in strokes]
    spacing = max(spacing, sum(length[-1] for length in lengths) / point_limit)
    resampled = []
    for stroke, length in zip(strokes, lengths, strict=True):
        count = max(int(length[-1] / spacing + 0.500001), 1)
        positions = (np.arange(count) + 0.5) * length[-1] / count
        resampled.append(np.column_stack([np.interp(positions, length, values) for values in stroke.T]))
    return resampled


def fit_tangent_angles(stroke):
    """Return the angle of the orthogonal regression line through each point's neighborhood."""
    indices = np.arange(len(stroke))[:, None] + np.arange(-TANGENT_HALF_WIDTH, TANGENT_HALF_WIDTH + 1)
    is_valid = (indices >= 0) & (indices < len(stroke))
    x, y = stroke.T[:, np.clip(indices, 0, len(stroke) - 1)] * is_valid
    counts = is_valid.sum(axis=1, keepdims=True)
    x, y = ((values - values.sum(axis=1, keepdims=True) / counts) * is_valid for values in (x, y))
    return np.arctan2(2 * (x * y).sum(axis=1), (x * x - y * y).sum(axis=1)) / 2


def select_interest_points(strokes):
    indices, start = [], 0
    for stroke in strokes:
        count = max((len(stroke) + INTEREST_INTERVAL // 2) // INTEREST_INTERVAL, 1)
        indices.append(start + ((np.arange(count) + 0.5) * len(stroke) / count).astype(int))
        start += len(stroke)
    return np.concatenate(indices)


def compute_histograms(strokes, point_limit=2048):
    """Return the weighted unit-sum histograms of one symbol, of shape (bullseye_count, 3, 8, 4)."""
    strokes = resample_strokes(normalize_strokes(strokes), point_limit=point_limit)
    x, y = np.concatenate(strokes).T
    angles = np.concatenate([fit_tangent_angles(stroke) for stroke in strokes])
    centers = select_interest_points(strokes)
    dx, dy, tangents = x - x[centers, None], y - y[centers, None], angles[centers, None]
    distances = np.sqrt(dx**2 + dy**2)
    rings = np.searchsorted(RING_RADII + BOUNDARY_TOLERANCE, distances)
    sectors = np.floor((np.arctan2(dy, dx) - tangents) / (np.pi / 4) + 0.5).astype(int) % 8
    orientations = np.floor((angles - tangents) / (np.pi / 4) + 0.5).astype(int) % 4
    bins = ((np.arange(len(centers))[:, None] * 3 + rings) * 8 + sectors) * 4 + orientations
    is_counted = (rings < 3) & (distances >= BOUNDARY_TOLERANCE)
    counts = np.bincount(bins[is_counted], minlength=len(centers) * 96).reshape(-1, 3, 8, 4)
    counts[:, 0, [0, 4], 0] += 1
    weighted = counts / np.diff(RING_RADII, prepend=0)[:, None, None]
    return weighted / weighted.sum(axis=(1, 2, 3), keepdims=True)


def compute_distances(histograms, codewords):
    """Return the Δ distances, in the nearer direction, of shape (bullseye_count, codeword_count)."""
    codewords = codewords.reshape(-1, 3, 8, 4)
    p = histograms.reshape(-1, 1, 96).astype(np.float32)
    distances = []
    for directed in (codewords, np.roll(codewords, 4, axis=2)):
        q = directed.reshape(1, -1, 96).astype(np.float32)
        distances.append(((p - q) ** 2 / (p + q + np.float32(1e-12))).sum(axis=2))
    return np.minimum(*distances)


def compute_match_vector(strokes, codewords, point_limit=2048):
    return compute_distances(compute_histograms(strokes, point_limit), codewords).min(axis=0)


def crop_strokes(points, stroke_offsets, box):
    """Return the runs of consecutive points of one stroke that lie in `box`."""
    x, y = points.T
    inside = np.flatnonzero((x >= box[0]) & (x <= box[2]) & (y >= box[1]) & (y <= box[3]))
    strokes = np.searchsorted(stroke_offsets, inside, "right")
    breaks = np.flatnonzero((np.diff(inside) > 1) | (np.diff(strokes) > 0)) + 1
    return [points[inside[start:stop]] for start, stop in pairwise([0, *breaks, len(inside)]) if stop > start]
