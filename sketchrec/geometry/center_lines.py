"""The center lines of pen strokes that are given as outlines.

An outline runs along one side of its stroke and returns along the other, also where the stroke crosses or
retraces itself. Matching the two sides therefore recovers the pen's path in its order, which a skeleton of
the filled area cannot. The kernels hold points as complex numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.utils.compilation import compile_kernel

# The number of matchings that the search keeps.
BEAM_WIDTH = 20
TIP_CANDIDATE_COUNT = 6
# Matched sides are on average at most this many times as far apart as the area implies. Below the first
# ratio the search for a better tip ends.
GOOD_WIDTH_RATIO = 1.15
MAX_WIDTH_RATIO = 1.7
# The largest cosine between a chord and the outline at which the chord's midpoint is on the center line.
MAX_SKEW = 0.3
# On an arc, the centers of curvature of three consecutive points are within this many radii.
MAX_ARC_DRIFT = 0.3
# The number of ring points that a cap may extend past its last disc.
CAP_POINT_COUNT = 6
# The number of chords on either side with which a chord is compared.
DISC_WINDOW = 24
# A convex outline up to this many widths long is one straight segment.
MAX_COMPACT_LENGTH = 3.0
# Consecutive midpoints within this many widths of their mean become one point.
RUN_RADIUS = 0.3


class CenterLines(NamedTuple):
    """One polyline and pen width per outline. The polyline is empty if the outline is not a stroke's."""

    points: np.ndarray
    offsets: np.ndarray
    widths: np.ndarray


def compute_center_lines(points: np.ndarray, offsets: np.ndarray) -> CenterLines:
    """Convert polygons, which may repeat their first point. Time is linear in the number of points.

    A line starts at the tip that is nearer to the first point of its outline. It ends in the center of a
    round cap and on the edge of a flat one. For a circle or square, its two points nearly coincide.
    """
    vertices = np.array(points, np.float64).view(np.complex128).ravel()
    lines, line_offsets, widths = _convert_outlines(vertices, np.array(offsets, np.int64))
    return CenterLines(lines.view(np.float64).reshape(-1, 2), line_offsets, widths)


@compile_kernel()
def _convert_outlines(vertices: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lines = np.empty(len(vertices) + 2, np.complex128)
    line_offsets, widths = np.zeros(len(offsets), np.int64), np.zeros(len(offsets) - 1)
    for index in range(len(widths)):
        line, widths[index] = _convert_outline(vertices[offsets[index] : offsets[index + 1]])
        size = line_offsets[index]
        if size + len(line) > len(lines):
            lines = np.concatenate((lines, np.empty(len(lines) + len(line), np.complex128)))
        for point in line:
            lines[size] = point
            size += 1
        line_offsets[index + 1] = size
    return lines[: line_offsets[-1]], line_offsets, widths


@compile_kernel()
def _measure_distance(a: complex, b: complex) -> float:
    return math.sqrt((a.real - b.real) ** 2 + (a.imag - b.imag) ** 2)


@compile_kernel()
def _create_segment(start: complex, end: complex) -> np.ndarray:
    segment = np.empty(2, np.complex128)
    segment[0], segment[1] = start, end
    return segment


@compile_kernel()
def _convert_outline(outline: np.ndarray) -> tuple[np.ndarray, float]:
    failure = np.empty(0, np.complex128), 0.0
    perimeter = area = 0.0
    for index in range(len(outline)):
        perimeter += _measure_distance(outline[index], outline[index - 1])
        area += ((outline[index - 1] - outline[0]).conjugate() * (outline[index] - outline[0])).imag / 2
    orientation, area = math.copysign(1, area), abs(area)
    if len(outline) < 4 or not 1e-12 * perimeter**2 < area < math.inf:
        return failure
    if len(outline) <= 7 and _is_swept_rectangle(outline):
        start, end = (outline[0] + outline[2]) / 2, (outline[3] + outline[5]) / 2
        return _create_segment(start, end), _measure_distance(outline[0], outline[2])
    if perimeter**2 < 40 * area or len(outline) <= 24:
        segment, width = _fit_segment(outline, area)
        if width:
            return segment, width
    # The width of the rectangle with this area and perimeter.
    width = (perimeter - math.sqrt(max(perimeter**2 - 16 * area, 0))) / 4
    ring = _resample_ring(
        outline, perimeter, max(int(min(4 * perimeter / width, 24 * len(outline) + 64)), 16)
    )
    spacing = perimeter / len(ring)
    width_bound = math.hypot(width, spacing / 2)
    # Exporters start an outline at a tip. Otherwise the tips are among the sharpest turns.
    middles, distances, pairs = _match_sides(ring, 0)
    if distances.mean() > GOOD_WIDTH_RATIO * width_bound:
        reach = max(int(1.5 * width / spacing), 1)
        chords = np.empty(len(ring))
        for index in range(len(ring)):
            chords[index] = _measure_distance(ring[index - reach], ring[(index + reach) % len(ring)])
        for _ in range(TIP_CANDIDATE_COUNT):
            tip = int(np.argmin(chords))
            for index in range(tip - 2 * reach, tip + 2 * reach + 1):
                chords[index % len(ring)] = np.inf
            other_middles, other_distances, other_pairs = _match_sides(ring, tip)
            if other_distances.mean() < 0.9 * distances.mean():
                middles, distances, pairs = other_middles, other_distances, other_pairs
            if distances.mean() <= GOOD_WIDTH_RATIO * width_bound:
                break
    if distances.mean() > MAX_WIDTH_RATIO * width_bound:
        return failure
    indices = _find_discs(middles, distances, pairs, ring, orientation, width, spacing)
    indices = _select_maximal_discs(middles, distances, indices, spacing)
    line = _finish_line(middles, indices, ring, width, spacing)
    if _measure_distance(line[-1], outline[0]) + width < _measure_distance(line[0], outline[0]):
        line = line[::-1].copy()
    return line, width


@compile_kernel()
def _is_swept_rectangle(outline: np.ndarray) -> bool:
    """Whether a hexagon is two corners of an upright chisel tip, at the start and the end of a move."""
    if len(outline) < 6 or (len(outline) == 7 and outline[6] != outline[0]):
        return False
    for corner in (1, 4):
        before, after = outline[corner] - outline[corner - 1], outline[corner + 1] - outline[corner]
        error = min(abs(before.real) + abs(after.imag), abs(before.imag) + abs(after.real))
        if error > 1e-3 * min(abs(before), abs(after)):
            return False
    start, end = outline[2] - outline[0], outline[3] - outline[5]
    return abs(start - end) < 0.5 * abs(start) and (outline[3] - outline[2]) != 0


@compile_kernel()
def _fit_segment(outline: np.ndarray, area: float) -> tuple[np.ndarray, float]:
    """Return the axis and width of a rectangle or short capsule. The width is 0 for any other outline."""
    perimeter, mean, moment = 0.0, 0j, 0j
    for index in range(len(outline)):
        a, b = outline[index - 1] - outline[0], outline[index] - outline[0]
        length = _measure_distance(a, b)
        perimeter += length
        mean += length * (a + b) / 2
        moment += length * (a * a + a * b + b * b) / 3
    moment -= mean * mean / perimeter
    # The second moment of a circle or square has no direction.
    axis = np.sqrt(moment / abs(moment)) if abs(moment) > 1e-6 * perimeter**3 else 1 + 0j
    left = right = top = bottom = 0.0
    for vertex in outline:
        local = (vertex - outline[0]) * axis.conjugate()
        left, right = min(left, local.real), max(right, local.real)
        top, bottom = min(top, local.imag), max(bottom, local.imag)
    length, width = right - left, bottom - top
    center = outline[0] + axis * complex(left + right, top + bottom) / 2
    # Round caps leave 0.21 squared widths of the box uncovered.
    uncovered = (length * width - area) / width**2
    is_compact = length < MAX_COMPACT_LENGTH * width and area > 0.66 * length * width
    if not is_compact and not (abs(uncovered) < 0.35 and len(outline) <= 24):
        return _create_segment(center, center), 0.0
    is_flat = len(outline) <= 8 and uncovered < 0.1 and length > 1.5 * width
    half = axis * (length if is_flat else max(length - width, 0)) / 2 * (1 if left + right > 0 else -1)
    return _create_segment(center - half, center + half), width


@compile_kernel()
def _resample_ring(outline: np.ndarray, perimeter: float, count: int) -> np.ndarray:
    ring = np.empty(count, np.complex128)
    size, position = 0, 0.0
    for index in range(len(outline)):
        a, b = outline[index], outline[(index + 1) % len(outline)]
        length = _measure_distance(a, b)
        while size < count and size * perimeter / count < position + length:
            ring[size] = a + (b - a) * ((size * perimeter / count - position) / length)
            size += 1
        position += length
    return ring[:size]


@compile_kernel()
def _match_sides(ring: np.ndarray, tip: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk from `tip` in both directions until the walks meet, with the least sum of distances between them.

    This is dynamic time warping with a beam. After `step` steps, one walk has taken `forward` of them.
    Return, for each matched pair, its midpoint, its distance, and its indices in `ring`.
    """
    count = len(ring)
    ring = np.concatenate((ring[tip:], ring[: tip + 1]))
    beam_starts = np.zeros(count + 1, np.int64)
    moved_forward = np.zeros((count + 1, BEAM_WIDTH), np.bool_)
    # Slot s of the beam is at index s + 1, between infinite costs.
    costs, next_costs = np.full(BEAM_WIDTH + 3, np.inf), np.full(BEAM_WIDTH + 3, np.inf)
    costs[1], best_slot = 0.0, 0
    for step in range(1, count + 1):
        shift = int(best_slot >= BEAM_WIDTH // 2)
        beam_starts[step], best_cost = beam_starts[step - 1] + shift, np.inf
        for slot in range(BEAM_WIDTH):
            forward = beam_starts[step] + slot
            cost = min(costs[slot + shift], costs[slot + shift + 1])
            if forward <= step:
                moved_forward[step, slot] = costs[slot + shift] < costs[slot + shift + 1]
                cost += _measure_distance(ring[forward], ring[count - step + forward])
            next_costs[slot + 1] = cost
            if cost < best_cost:
                best_cost, best_slot = cost, slot
        costs, next_costs = next_costs, costs
    middles, distances = np.empty(count + 1, np.complex128), np.empty(count + 1)
    pairs, forward = np.empty((count + 1, 2), np.int64), beam_starts[count] + best_slot
    for step in range(count, -1, -1):
        a, b = ring[forward], ring[count - step + forward]
        middles[step], distances[step] = (a + b) / 2, _measure_distance(a, b)
        pairs[step, 0], pairs[step, 1] = (tip + forward) % count, (tip - step + forward) % count
        forward -= moved_forward[step, forward - beam_starts[step]]
    return middles, distances, pairs


@compile_kernel()
def _find_discs(
    middles: np.ndarray,
    distances: np.ndarray,
    pairs: np.ndarray,
    ring: np.ndarray,
    orientation: float,
    width: float,
    spacing: float,
) -> np.ndarray:
    """Return the indices of the pairs that locate the pen's tip.

    A chord does if it is normal to both sides. In a round cap or corner the outline is an arc of the tip
    itself, whose center and diameter then replace the values in `middles` and `distances`.
    """
    count = len(ring)
    tangents, centers = np.empty(count, np.complex128), np.full(count, np.inf + 0j)
    for index in range(count):
        before, after = ring[index - 1] - ring[index], ring[(index + 1) % count] - ring[index]
        tangents[index] = (after - before) * (1 / (_measure_distance(after, before) + 1e-300))
        cross = (after.conjugate() * before).imag
        if cross * orientation > 1e-3 * spacing**2:
            center = before * after * (before - after).conjugate() * (0.5j / cross)
            centers[index] = ring[index] + center
    is_disc = np.zeros(len(middles), np.bool_)
    for step in range(1, len(middles) - 1):
        first, second = pairs[step, 0], pairs[step, 1]
        chord = (ring[first] - ring[second]).conjugate()
        skew = max(abs((chord * tangents[first]).real), abs((chord * tangents[second]).real))
        is_disc[step] = skew <= MAX_SKEW * distances[step] + max(spacing - width / 2, 0)
        for index in (first, second):
            center = centers[index]
            radius = _measure_distance(center, ring[index])
            drift = _measure_distance(center, centers[index - 1])
            drift += _measure_distance(center, centers[(index + 1) % count])
            if not is_disc[step] and radius < 0.9 * width and drift < MAX_ARC_DRIFT * radius:
                middles[step], distances[step], is_disc[step] = center, 2 * radius, True
    return np.flatnonzero(is_disc)


@compile_kernel()
def _select_maximal_discs(
    middles: np.ndarray, distances: np.ndarray, indices: np.ndarray, spacing: float
) -> np.ndarray:
    """Drop each chord whose midpoint lies in the disc of a much longer one: it joins two inner loops."""
    is_maximal = np.ones(len(indices), np.bool_)
    for position, index in enumerate(indices):
        for other in indices[max(position - DISC_WINDOW, 0) : position + DISC_WINDOW + 1]:
            is_longer = distances[index] + spacing / 2 < 0.85 * distances[other]
            if is_longer and _measure_distance(middles[index], middles[other]) < 0.6 * distances[other]:
                is_maximal[position] = False
    return indices[is_maximal]


@compile_kernel()
def _finish_line(
    middles: np.ndarray, indices: np.ndarray, ring: np.ndarray, width: float, spacing: float
) -> np.ndarray:
    """Average each run of nearby midpoints at `indices`, and move the end points into the caps."""
    line, size, run_length = np.empty(len(indices) + 1, np.complex128), 0, 0
    for index in indices:
        if size and _measure_distance(middles[index], line[size - 1]) < max(
            RUN_RADIUS * width, 0.4 * spacing
        ):
            run_length += 1
            line[size - 1] += (middles[index] - line[size - 1]) * (1 / run_length)
        else:
            line[size], size, run_length = middles[index], size + 1, 1
    if size < 2:
        return _create_segment(line[0], line[0]) if size else _create_segment(middles[0], middles[-1])
    inner = min(2, size - 1)
    first, last = indices[0], indices[-1]
    start = _find_end(ring, middles[0], first, middles[first], line[0] - line[inner], width)
    direction = line[size - 1] - line[size - 1 - inner]
    line[size - 1] = _find_end(ring, middles[-1], len(ring) - last, middles[last], direction, width)
    line[0] = start
    return line[:size]


@compile_kernel()
def _find_end(
    ring: np.ndarray, tip: complex, reach: int, base: complex, direction: complex, width: float
) -> complex:
    """Extend a center line from `base` into a cap, which its pair reached in `reach` steps from `tip`."""
    if direction == 0:
        return base
    direction *= 1 / abs(direction)
    tip_index = 0
    for index in range(len(ring)):
        if ring[index] == tip:
            tip_index = index
    extent = diagonal = radius = 0.0
    for index in range(tip_index - reach - CAP_POINT_COUNT, tip_index + reach + CAP_POINT_COUNT + 1):
        local = (ring[index % len(ring)] - base) * direction.conjugate()
        if local.real > -width / 4 and abs(local) < 2 * width and abs(local.imag) < width:
            extent, radius = max(extent, local.real), max(radius, abs(local.imag))
            diagonal = max(diagonal, local.real + abs(local.imag))
    # Along a diagonal, a flat cap reaches one radius past its edge, and a round cap 0.41 radii.
    is_flat = diagonal - extent > 0.6 * radius
    return base + direction * (extent if is_flat else max(extent - min(radius, width / 2), 0))
