"""The quantities that matching reads from a symbol's primitives. Points and vectors are complex numbers."""

from typing import NamedTuple

import numpy as np

from sketchrec.geometry.primitives import ELLIPSE, OUTLINE_POINT_COUNT, SymbolPrimitives, interpolate_points
from sketchrec.geometry.ragged import expand_ranges
from sketchrec.utils.ranks import rank_in_groups

# A compile-time constant, so that loops over samples are unrolled and vectorized.
SAMPLE_COUNT = 48
# Indices into axis 1 of `Descriptors.vectors`.
START, CENTER, END, DIRECTION, START_NEIGHBORS, END_NEIGHBORS, BEARING = range(7)
# Indices into axis 1 of `Descriptors.samples`.
X, Y, TANGENT_X, TANGENT_Y, HALF_LENGTH, WEIGHT = range(6)
# The position of unused samples, far outside any symbol.
PADDING_COORDINATE = 1e6


class MatchingConstants(NamedTuple):
    """Lengths are in normalized units."""

    # A dot counts as a line of this length.
    min_length: float = 5.0
    neighborhood_radius: float = 25.0
    # Nearer to the centroid than this, the direction of a primitive's center is noise.
    min_bearing_distance: float = 10.0
    # The ink distance between perpendicular pieces at the same position.
    orientation_scale: float = 40.0
    # The rotation with the least ink distance is refined by these angles, in radians, in either direction.
    refinement_angles: tuple[float, ...] = (0.14, 0.07)


class Descriptors(NamedTuple):
    """The input of the matching kernels. A symbol's primitives are sorted by descending distance from 0.

    Attributes:
        offsets: Symbol `i` has the primitives `offsets[i]` to `offsets[i + 1]`.
        source_indices: Each primitive's index within its symbol before sorting.
        vectors: Per primitive, its ends and center; the unit vector of its chord (0 for a dot); at each end,
            the vector towards the ink of neighboring primitives; and the unit vector that orients it
            relative to the symbol, for rotation hypotheses.
        samples: Float32, of shape (symbol_count, 6, SAMPLE_COUNT): short straight pieces that cover each
            symbol's outlines. Their weights sum to 1.
    """

    offsets: np.ndarray
    source_indices: np.ndarray
    kinds: np.ndarray
    lengths: np.ndarray
    vectors: np.ndarray
    samples: np.ndarray


def compute_descriptors(primitives: SymbolPrimitives, constants: MatchingConstants) -> Descriptors:
    """Describe normalized symbols that have from 1 to SAMPLE_COUNT primitives each."""
    outlines, symbols = primitives.outlines, primitives.get_symbol_indices()
    lengths = np.maximum(primitives.compute_lengths(), constants.min_length)
    samples, primitive_indices = sample_outlines(primitives, lengths)
    is_ellipse, middle = primitives.kinds == ELLIPSE, outlines[:, OUTLINE_POINT_COUNT // 2]
    # The "ends" of an ellipse are those of its major axis.
    starts, ends = outlines[:, 0], np.where(is_ellipse, middle, outlines[:, -1])
    centers = np.where(is_ellipse, (starts + ends) / 2, middle)
    directions = normalize_vectors(ends - starts)
    farther_ends = np.where(np.abs(starts) > np.abs(ends), starts, ends)
    bearings = normalize_vectors(
        np.where(np.abs(centers) < constants.min_bearing_distance, farther_ends, centers)
    )
    bearings[bearings == 0] = 1

    nearby = samples[symbols]
    other_lengths = np.where(
        primitive_indices[symbols] == np.arange(len(symbols))[:, None], 0, nearby[:, HALF_LENGTH]
    )
    neighbors = [
        compute_neighbor_vectors(points, nearby, other_lengths, constants.neighborhood_radius)
        for points in (starts, ends)
    ]
    vectors = np.column_stack([starts, centers, ends, directions, *neighbors, bearings])
    order = np.lexsort((-np.abs(centers), symbols))
    return Descriptors(
        primitives.offsets.copy(),
        order - primitives.offsets[symbols],
        primitives.kinds[order],
        lengths[order],
        vectors[order],
        samples,
    )


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Return unit vectors, and 0 for vectors whose length is within rounding error of 0."""
    norms = np.abs(vectors)
    return np.divide(vectors, norms, out=np.zeros_like(vectors), where=norms > 1e-6)


def sample_outlines(primitives: SymbolPrimitives, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `Descriptors.samples` and the primitive of each sample. Every primitive gets at least one."""
    symbols = primitives.get_symbol_indices()
    fractions = lengths / np.bincount(symbols, lengths, primitives.symbol_count)[symbols]
    spare_counts = SAMPLE_COUNT - np.diff(primitives.offsets)[symbols]
    # The tolerance gives primitives of equal length equal counts despite rounding errors.
    counts = 1 + (spare_counts * fractions + 1e-6).astype(np.int64)
    primitive_indices = np.repeat(np.arange(len(counts)), counts)
    steps = ((OUTLINE_POINT_COUNT - 1) / counts)[primitive_indices]
    positions = expand_ranges(np.zeros_like(counts), counts) * steps
    starts, middles, ends = (
        interpolate_points(
            primitives.outlines.ravel(),
            primitive_indices * OUTLINE_POINT_COUNT + positions + fraction * steps,
        )
        for fraction in (0, 0.5, 1)
    )
    tangents = normalize_vectors(ends - starts)

    rows = symbols[primitive_indices]
    columns = rank_in_groups(rows)
    samples = np.zeros((primitives.symbol_count, 6, SAMPLE_COUNT), np.float32)
    samples[:, [X, Y]] = PADDING_COORDINATE
    half_lengths, weights = np.abs(ends - starts) / 2, (fractions / counts)[primitive_indices]
    values = [middles.real, middles.imag, tangents.real, tangents.imag, half_lengths, weights]
    samples[rows, :, columns] = np.column_stack(values)
    sample_primitives = np.full((primitives.symbol_count, SAMPLE_COUNT), -1)
    sample_primitives[rows, columns] = primitive_indices
    return samples, sample_primitives


def compute_neighbor_vectors(
    points: np.ndarray, samples: np.ndarray, half_lengths: np.ndarray, radius: float
) -> np.ndarray:
    """Sum the offsets from each point to its row of samples, weighted by length and by a Gaussian.

    The result is 0 at a free end, and the unit vector of the neighbor at a junction with one long line.
    """
    dx = samples[:, X] - points.real.astype(np.float32)[:, None]
    dy = samples[:, Y] - points.imag.astype(np.float32)[:, None]
    exponents = np.maximum((dx * dx + dy * dy) / (-2 * radius**2), -50)
    weights = np.exp(exponents) * half_lengths * (2 / radius**2)
    return (weights * dx).sum(axis=1) + 1j * (weights * dy).sum(axis=1)
