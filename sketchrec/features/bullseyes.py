"""Bullseyes: log-polar histograms of ink around interest points (Oltmans 2007, chapter 2).

A bin's index is `32 * ring + 4 * sector + orientation`. Ring 0 is the innermost. Sector `s` is centered
`45 * s` degrees from the tangent at the interest point, turning from the x axis towards the y axis.
Orientation bin `o` is centered `45 * o` degrees from that tangent.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from sketchrec.geometry.ragged import SymbolInk, compute_offsets, expand_ranges
from sketchrec.geometry.resampling import SYMBOL_POINT_LIMIT, normalize_diameter, resample_strokes
from sketchrec.utils.compilation import compile_kernel

RING_COUNT = 3
SECTOR_COUNT = 8
ORIENTATION_COUNT = 4
BIN_COUNT = RING_COUNT * SECTOR_COUNT * ORIENTATION_COUNT
# The index of the same bin for the opposite stroke direction is `index ^ REVERSAL_MASK`.
REVERSAL_MASK = SECTOR_COUNT // 2 * ORIENTATION_COUNT
# Points within this distance of a ring boundary are inside it, so that rounding does not decide their ring.
BOUNDARY_TOLERANCE = 1e-3
SYMBOL_BULLSEYE_LIMIT = 1024
# Symbols per call of `extract_bullseyes` for which the intermediate arrays fit in the processor's cache.
CHUNK_SYMBOL_COUNT = 256
# The float32 values in an AVX2 register. Loops over points are padded to a multiple of it.
LANE_COUNT = 8
HALF_SECTOR_COSINE = math.cos(math.pi / SECTOR_COUNT)
HALF_SECTOR_SINE = math.sin(math.pi / SECTOR_COUNT)


class RingConstants(NamedTuple):
    radius_fractions: tuple[float, float, float] = (0.25, 0.5, 1.0)

    def compute_bin_widths(self) -> np.ndarray:
        """Return the radial width of each bin, as a fraction of the outer radius."""
        return np.repeat(np.diff([0, *self.radius_fractions]), BIN_COUNT // RING_COUNT)


class BullseyeParameters(BaseModel):
    """The parameters of the steps that extract bullseyes. Lengths are in normalized units."""

    diameter: float = Field(75.0, gt=0, description="Largest point distance of a symbol after scaling.")
    radius: float = Field(40.0, gt=0, description="Outer ring radius; inner rings have 1/2 and 1/4 of it.")
    point_spacing: float = Field(1.0, gt=0, description="Arc length between resampled points.")
    point_limit: int = Field(
        SYMBOL_POINT_LIMIT,
        ge=1,
        description="Resampled points per symbol above which the spacing is widened.",
    )
    interest_interval: int = Field(5, ge=1, description="Resampled points per bullseye.")
    tangent_point_count: int = Field(19, ge=3, description="Resampled points that a tangent is fitted to.")
    ring_constants: RingConstants = RingConstants()


class SparseHistograms(NamedTuple):
    """Histogram `i` has the bins `bins[offsets[i]:offsets[i + 1]]` (uint8) with `counts` (uint16)."""

    bins: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray
    rings: RingConstants

    def select_rows(self, indices: np.ndarray) -> SparseHistograms:
        lengths = self.offsets[indices + 1] - self.offsets[indices]
        entries = expand_ranges(self.offsets[indices], lengths)
        return SparseHistograms(
            self.bins[entries], self.counts[entries], compute_offsets(lengths), self.rings
        )


class Bullseyes(NamedTuple):
    """The bullseyes of many symbols. Symbol `i` has the rows `symbol_offsets[i]:symbol_offsets[i + 1]`.

    Attributes:
        ink: The normalized, resampled ink.
        transforms: The normalization of each symbol, as returned by `normalize_diameter`.
        point_indices: The interest point of each bullseye, as an index into `ink.points`.
        tangents: The unit tangent of each bullseye. Its sign is arbitrary.
    """

    histograms: SparseHistograms
    symbol_offsets: np.ndarray
    ink: SymbolInk
    transforms: np.ndarray
    point_indices: np.ndarray
    tangents: np.ndarray


def extract_bullseyes(ink: SymbolInk, parameters: BullseyeParameters) -> Bullseyes:
    """Scale and resample each symbol, fit tangents, and count the points around each interest point."""
    ink, transforms = normalize_diameter(ink, parameters.diameter)
    ink = resample_strokes(ink, parameters.point_spacing, parameters.point_limit)
    point_indices, symbol_offsets = select_interest_points(ink, parameters.interest_interval)
    point_offsets = ink.stroke_offsets[ink.symbol_offsets]
    planes = np.zeros((4, len(ink.points) + LANE_COUNT), np.float32)
    _fit_orientations(ink.points, ink.stroke_offsets, parameters.tangent_point_count // 2, planes)

    capacity = len(point_indices) * BIN_COUNT
    bins, counts = np.empty(capacity, np.uint8), np.empty(capacity, np.uint16)
    offsets = np.zeros(len(point_indices) + 1, np.int64)
    tangents = np.empty((len(point_indices), 2), np.float32)
    rings = parameters.ring_constants
    radii = np.array([0, *rings.radius_fractions]) * parameters.radius + BOUNDARY_TOLERANCE
    _count_points(
        planes,
        point_offsets,
        point_indices,
        symbol_offsets,
        np.square(radii).astype(np.float32),
        np.empty(np.diff(point_offsets).max(initial=0) + LANE_COUNT, np.uint32),
        np.zeros(BIN_COUNT + SECTOR_COUNT * ORIENTATION_COUNT, np.uint32),
        tangents,
        bins,
        counts,
        offsets,
    )
    histograms = SparseHistograms(bins[: offsets[-1]].copy(), counts[: offsets[-1]].copy(), offsets, rings)
    return Bullseyes(histograms, symbol_offsets, ink, transforms, point_indices, tangents)


def select_interest_points(ink: SymbolInk, interval: int) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced point indices, at least one per stroke, and their offsets by symbol."""
    point_counts = np.diff(ink.stroke_offsets)
    counts = np.maximum((point_counts + interval // 2) // interval, 1)
    offsets = compute_offsets(counts)
    ranks = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
    positions = (ranks + 0.5) * np.repeat(point_counts, counts) / np.repeat(counts, counts)
    indices = np.repeat(ink.stroke_offsets[:-1], counts) + positions.astype(np.int64)
    symbol_offsets = offsets[ink.symbol_offsets]
    symbol_counts = np.diff(symbol_offsets)
    if symbol_counts.max(initial=0) > SYMBOL_BULLSEYE_LIMIT:
        strides = np.maximum(-(-symbol_counts // SYMBOL_BULLSEYE_LIMIT), 1)
        ranks = expand_ranges(np.zeros_like(symbol_counts), symbol_counts)
        indices = indices[ranks % np.repeat(strides, symbol_counts) == 0]
        symbol_offsets = compute_offsets(-(-symbol_counts // strides))
    return indices, symbol_offsets


@compile_kernel()
def _fit_orientations(
    points: np.ndarray, stroke_offsets: np.ndarray, half_width: int, planes: np.ndarray
) -> None:
    """Fill `planes` with x, y, and a vector at twice the angle of the orthogonal regression line.

    That vector is (var(x) - var(y), 2 cov(x, y)) up to a factor, from sums over a sliding range of points.
    """
    for stroke in range(len(stroke_offsets) - 1):
        start, stop = stroke_offsets[stroke], stroke_offsets[stroke + 1]
        source = points[start:stop]
        xs, ys = planes[0, start:stop], planes[1, start:stop]
        cosines, sines = planes[2, start:stop], planes[3, start:stop]
        count = sum_x = sum_y = sum_difference = sum_product = 0.0
        for index in range(-half_width, len(source)):
            if index + half_width < len(source):
                x, y = source[np.uint64(index + half_width), 0], source[np.uint64(index + half_width), 1]
                count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y
                sum_difference, sum_product = sum_difference + (x * x - y * y), sum_product + x * y
            if index > half_width:
                removed = np.uint64(index - half_width - 1)
                x, y = source[removed, 0], source[removed, 1]
                count, sum_x, sum_y = count - 1, sum_x - x, sum_y - y
                sum_difference, sum_product = sum_difference - (x * x - y * y), sum_product - x * y
            if index >= 0:
                xs[index], ys[index] = source[index, 0], source[index, 1]
                # The constant gives a dot the orientation of the x axis.
                cosines[index] = count * sum_difference - (sum_x * sum_x - sum_y * sum_y) + 1e-6
                sines[index] = 2 * (count * sum_product - sum_x * sum_y)


@compile_kernel()
def _count_points(
    planes: np.ndarray,
    point_offsets: np.ndarray,
    point_indices: np.ndarray,
    symbol_offsets: np.ndarray,
    squared_radii: np.ndarray,
    point_bins: np.ndarray,
    histogram: np.ndarray,
    tangents: np.ndarray,
    bins: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Compute sparse histograms. The loop over points has no branch and no arctangent, so it vectorizes."""
    coincident, inner, middle, outer = squared_radii[0], squared_radii[1], squared_radii[2], squared_radii[3]
    entry = np.uint64(0)
    for symbol in range(len(point_offsets) - 1):
        start, point_count = point_offsets[symbol], point_offsets[symbol + 1] - point_offsets[symbol]
        stride = (point_count + LANE_COUNT - 1) // LANE_COUNT
        stop = start + stride * LANE_COUNT
        xs, ys = planes[0, start:stop], planes[1, start:stop]
        cosines, sines = planes[2, start:stop], planes[3, start:stop]
        for bullseye in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            center = point_indices[bullseye] - start
            center_x, center_y, cosine, sine = xs[center], ys[center], cosines[center], sines[center]
            norm = math.sqrt(cosine * cosine + sine * sine)
            tangent_x, tangent_y = (norm + cosine, sine) if cosine >= 0 else (sine, norm - cosine)
            norm = math.sqrt(tangent_x * tangent_x + tangent_y * tangent_y)
            tangents[bullseye, 0], tangents[bullseye, 1] = tangent_x / norm, tangent_y / norm
            # Both reference axes are turned back by half a bin, so that the stroke runs through bin centers.
            axis_x = np.float32(tangent_x * HALF_SECTOR_COSINE + tangent_y * HALF_SECTOR_SINE)
            axis_y = np.float32(tangent_y * HALF_SECTOR_COSINE - tangent_x * HALF_SECTOR_SINE)
            axis_cosine, axis_sine = cosine + sine, sine - cosine
            for index in range(len(xs)):
                x, y = xs[index] - center_x, ys[index] - center_y
                along, across = x * axis_x + y * axis_y, y * axis_x - x * axis_y
                is_lower = across < 0
                is_odd_quadrant = is_lower ^ (along < 0)
                is_odd_sector = is_odd_quadrant ^ (abs(along) < abs(across))
                is_obtuse = sines[index] * axis_cosine < cosines[index] * axis_sine
                is_odd = is_obtuse ^ (cosines[index] * axis_cosine < -sines[index] * axis_sine)
                distance = x * x + y * y
                ring = 64 if distance > middle else (32 if distance > inner else 0)
                ring = BIN_COUNT if (distance > outer) | (distance < coincident) else ring
                sector = (16 if is_lower else 0) | (8 if is_odd_quadrant else 0) | (4 if is_odd_sector else 0)
                point_bins[index] = ring | sector | (2 if is_obtuse else 0) | (1 if is_odd else 0)
            # The interest point has no sector: it counts in the two sectors along the tangent.
            histogram[0] = histogram[REVERSAL_MASK] = 1
            for index in range(LANE_COUNT):
                point_bins[np.uint64(point_count + index)] = BIN_COUNT
            # Neighboring points share a bin. In strided order, an increment does not wait for the last one.
            for index in range(stride):
                for lane in range(LANE_COUNT):
                    histogram[point_bins[np.uint64(index + lane * stride)]] += 1
            for index in range(BIN_COUNT):
                count = histogram[index]
                histogram[index] = 0
                bins[entry], counts[entry] = index, min(count, 65535)
                entry += np.uint64(count > 0)
            offsets[bullseye + 1] = entry
