"""Remove the ink that later erasers hide."""

import math

import numpy as np

from sketchrec.io.limits import MAX_SKETCH_POINTS, MAX_SVG_ERASER_TESTS
from sketchrec.io.readers.record import RecordError, check_point_count
from sketchrec.io.readers.svg.marks import Marks
from sketchrec.utils.compilation import compile_kernel

# An eraser that is narrower than this fraction of a stroke's width leaves the stroke visible.
MIN_ERASER_WIDTH = 0.9
# A remainder that is shorter than this many widths of its stroke is left out.
MIN_REMAINDER_LENGTH = 0.5


def apply_erasers(marks: Marks) -> Marks:
    """Return the visible parts of the ink. A stroke that is erased in its middle becomes two."""
    rows = marks.rows
    ink = marks.select(~rows["is_eraser"])
    # An eraser before all ink, such as the page, hides nothing.
    erasers = marks.select(rows["is_eraser"] & (np.cumsum(~rows["is_eraser"]) > 0))
    if not (len(ink) and len(erasers)):
        return ink
    radii = erasers.rows["width"] / 2
    points, offsets, sources, test_count = _erase_strokes(
        ink.points.view(np.complex128).ravel(),
        ink.offsets,
        np.column_stack([ink.boxes, ink.rows["width"] / 2, ink.rows["shape"]]),
        erasers.points.view(np.complex128).ravel(),
        erasers.offsets,
        np.column_stack(
            [
                erasers.boxes + radii[:, None] * [-1, -1, 1, 1],
                radii,
                *(erasers.rows[name] for name in ("shape", "first_masked_shape", "is_area")),
            ]
        ),
    )
    if test_count > MAX_SVG_ERASER_TESTS:
        raise RecordError(f"the erasers exceed the limit of {MAX_SVG_ERASER_TESTS:,} tests against the ink")
    check_point_count(len(points))
    parts = Marks(points.view(np.float64).reshape(-1, 2), offsets, ink.rows[sources])
    if not len(parts):
        return parts
    min_lengths = np.minimum(MIN_REMAINDER_LENGTH * parts.rows["width"], 0.999 * ink.lengths[sources])
    return parts.select(parts.lengths >= min_lengths)


@compile_kernel()
def _erase_strokes(
    points: np.ndarray,
    offsets: np.ndarray,
    strokes: np.ndarray,
    eraser_points: np.ndarray,
    eraser_offsets: np.ndarray,
    erasers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the points, offsets and source strokes of the visible parts, and the number of tests.

    A row of `strokes` is a box, a radius and a shape index. A row of `erasers` adds the first shape that it
    applies to, and whether it is an area.
    """
    output, starts, sources = [0j][:0], [0][:0], [0][:0]
    nearby, test_count = np.empty(len(erasers), np.int64), 0
    for stroke in range(len(strokes)):
        left, top, right, bottom, radius, shape = strokes[stroke]
        nearby_count = 0
        for index in range(len(erasers)):
            is_above = erasers[index, 6] <= shape < erasers[index, 5]
            is_wide = erasers[index, 7] > 0 or erasers[index, 4] >= MIN_ERASER_WIDTH * radius
            if is_above and is_wide and _overlaps(erasers, index, left, top, right, bottom):
                nearby[nearby_count] = index
                nearby_count += 1
        test_count += len(erasers)
        first, last = offsets[stroke], offsets[stroke + 1] - 1
        is_drawing = False
        for index in range(first, max(last, first + 1)):
            a, b = points[index], points[min(index + 1, last)]
            box = min(a.real, b.real), min(a.imag, b.imag), max(a.real, b.real), max(a.imag, b.imag)
            hidden = [(1.0, 1.0)]
            for eraser in nearby[:nearby_count]:
                if _overlaps(erasers, eraser, *box):
                    line = eraser_points[eraser_offsets[eraser] : eraser_offsets[eraser + 1]]
                    _add_hidden_intervals(hidden, a, b, line, erasers[eraser, 4], erasers[eraser, 7] > 0)
                    test_count += 2 * len(line)
            test_count += nearby_count + 20 * (len(hidden) - 1)
            if test_count > MAX_SVG_ERASER_TESTS or len(output) > MAX_SKETCH_POINTS:
                return np.array(output), np.array(starts), np.array(sources), test_count
            position = 0.0
            while position < 1:
                # The next visible interval ends where the first of the remaining hidden ones starts.
                start, stop = 1.0, 1.0
                for interval in hidden:
                    if interval[1] > position and interval[0] < start:
                        start, stop = interval
                test_count += len(hidden)
                if start > position + 1e-9:
                    if not is_drawing:
                        starts.append(len(output))
                        sources.append(stroke)
                        output.append(a + (b - a) * position)
                    if first < last:
                        output.append(b if start == 1 else a + (b - a) * start)
                is_drawing, position = start == 1 and start > position + 1e-9, stop
    starts.append(len(output))
    return np.array(output), np.array(starts), np.array(sources), test_count


@compile_kernel()
def _overlaps(boxes: np.ndarray, index: int, left: float, top: float, right: float, bottom: float) -> bool:
    is_beside = boxes[index, 0] > right or boxes[index, 2] < left
    return not (is_beside or boxes[index, 1] > bottom or boxes[index, 3] < top)


@compile_kernel()
def _add_hidden_intervals(
    hidden: list[tuple[float, float]], a: complex, b: complex, line: np.ndarray, radius: float, is_area: bool
) -> None:
    """Append the parameter intervals of the segment from `a` to `b` that one eraser covers."""
    # In these coordinates the segment runs from 0 to 1 on the real axis. A dot is a very short segment.
    scale = 1 / (b - a if a != b else complex(1e-9 * (radius + abs(line[0] - a)) + 1e-30))
    radius *= abs(scale)
    crossings, winding = [(0.0, 0)][:0], 0
    for index in range(len(line)):
        p, q = (line[index - 1 if index or is_area else 0] - a) * scale, (line[index] - a) * scale
        if min(p.imag, q.imag) > radius or max(p.imag, q.imag) < -radius:
            continue
        if is_area and (p.imag > 0) != (q.imag > 0):
            position = p.real + (q.real - p.real) * p.imag / (p.imag - q.imag)
            crossings.append((position, 1 if q.imag > 0 else -1))
        if radius and min(p.real, q.real) < 1 + radius and max(p.real, q.real) > -radius:
            start, stop = _intersect_capsule(p, q, radius)
            if start < 1 and stop > 0 and start < stop:
                hidden.append((start, stop))
    # The area is where the winding number is not zero.
    crossings.sort()
    for index in range(len(crossings) - 1):
        winding += crossings[index][1]
        if winding and crossings[index][0] < 1 and crossings[index + 1][0] > 0:
            hidden.append((crossings[index][0], crossings[index + 1][0]))


@compile_kernel()
def _intersect_capsule(p: complex, q: complex, radius: float) -> tuple[float, float]:
    """Return the interval of the real axis within `radius` of the segment from `p` to `q`."""
    start, stop = math.inf, -math.inf
    for center in (p, q):
        if abs(center.imag) < radius:
            half = math.sqrt(radius**2 - center.imag**2)
            start, stop = min(start, center.real - half), max(stop, center.real + half)
    if p != q:
        normal = (q - p) * (radius / abs(q - p)) * 1j
        for u, v in ((p + normal, q + normal), (p - normal, q - normal)):
            if (u.imag > 0) != (v.imag > 0):
                position = u.real + (v.real - u.real) * u.imag / (u.imag - v.imag)
                start, stop = min(start, position), max(stop, position)
    return start, stop
