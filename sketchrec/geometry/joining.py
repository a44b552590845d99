"""Detection of strokes that are pieces of one pen stroke."""

import math

import numpy as np

from sketchrec.geometry.ragged import SymbolInk
from sketchrec.utils.compilation import compile_kernel

# A pen that is lifted and set down again rarely continues at its previous velocity. If it does so at this
# fraction of a group's stroke boundaries, the strokes were cut, and looser evidence joins the others.
CUT_FRACTION = 0.34
# The largest gap of a cut, in multiples of the longest step beside it.
GAP_FACTOR = 2.51
# A step beyond this fraction of its group's size is an edge of a polygon, and tells no velocity.
STEP_FRACTION = 0.26
END_STEP_COUNT = 3
MINIMUM_COSINE = 0.51
# This many adjoining strokes with one point count are pieces, whatever their directions.
REGULAR_PIECE_COUNT = 6


def find_continuations(ink: SymbolInk) -> np.ndarray:
    """Flag each stroke that continues the previous stroke of its symbol."""
    is_continuation = np.zeros(len(ink.stroke_offsets) - 1, bool)
    _flag_continuations(*ink, is_continuation)
    return is_continuation


@compile_kernel()
def _measure_step(points: np.ndarray, index: int) -> float:
    """Return the distance from point `index - 1` to point `index`."""
    dx, dy = points[index, 0] - points[index - 1, 0], points[index, 1] - points[index - 1, 1]
    return math.sqrt(dx * dx + dy * dy)


@compile_kernel()
def _measure_cosine(first_x: float, first_y: float, second_x: float, second_y: float) -> float:
    """Return the cosine of the angle between two vectors, or NaN if one has no length."""
    return (first_x * second_x + first_y * second_y) / (
        math.hypot(first_x, first_y) * math.hypot(second_x, second_y)
    )


@compile_kernel()
def _measure_group(points: np.ndarray, offsets: np.ndarray) -> tuple[float, float]:
    """Return the length from which a step is an edge of a polygon, and the mean of the shorter steps."""
    x_min = y_min = math.inf
    x_max = y_max = -math.inf
    for index in range(offsets[0], offsets[-1]):
        x_min, x_max = min(x_min, points[index, 0]), max(x_max, points[index, 0])
        y_min, y_max = min(y_min, points[index, 1]), max(y_max, points[index, 1])
    step_limit = STEP_FRACTION * math.hypot(x_max - x_min, y_max - y_min)
    length = step_count = 0.0
    for stroke in range(len(offsets) - 1):
        for index in range(offsets[stroke] + 1, offsets[stroke + 1]):
            step = _measure_step(points, index)
            if step < step_limit:
                length += step
                step_count += 1
    return step_limit, length / max(step_count, 1)


@compile_kernel()
def _flag_continuations(
    points: np.ndarray, offsets: np.ndarray, symbol_offsets: np.ndarray, is_continuation: np.ndarray
) -> None:
    for symbol in range(len(symbol_offsets) - 1):
        first, stop = symbol_offsets[symbol], symbol_offsets[symbol + 1]
        if stop - first < 2:
            continue
        step_limit, mean_step = _measure_group(points, offsets[first : stop + 1])
        smooth_count = pair_count = shared_count = near_count = longest = longest_count = 0
        for stroke in range(first + 1, stop):
            boundary = offsets[stroke]
            before = max(boundary - 1 - END_STEP_COUNT, offsets[stroke - 1])
            after = min(boundary + END_STEP_COUNT, offsets[stroke + 1] - 1)
            step, gap = 0.0, _measure_step(points, boundary)
            for index in range(before + 1, after + 1):
                if index != boundary:
                    step = max(step, _measure_step(points, index))
            # A resting pen has no step of its own to compare a gap with.
            is_continuation[stroke] = (
                gap <= GAP_FACTOR * max(step, mean_step / 2) and max(gap, step) < step_limit
            )
            x, y = points[boundary - 1, 0], points[boundary - 1, 1]
            in_x, in_y = x - points[before, 0], y - points[before, 1]
            out_x, out_y = points[after, 0] - points[boundary, 0], points[after, 1] - points[boundary, 1]
            near_count += is_continuation[stroke]
            # Two points are a line, whose length is no velocity.
            is_ahead = gap == 0 or (
                after - before > 3
                and _measure_cosine(in_x, in_y, points[boundary, 0] - x, points[boundary, 1] - y)
                > MINIMUM_COSINE
            )
            if (
                is_continuation[stroke]
                and is_ahead
                and _measure_cosine(in_x, in_y, out_x, out_y) > MINIMUM_COSINE
            ):
                smooth_count += 1
                shared_count += gap == 0
            # Taps and resting pens have no direction, and count neither way.
            pair_count += min(math.hypot(in_x, in_y), math.hypot(out_x, out_y)) > 0.51 * mean_step
            point_count = boundary - offsets[stroke - 1]
            longest_count = 1 if point_count > longest else longest_count + (point_count == longest)
            longest = max(longest, point_count)
        is_cut = smooth_count > 0 and smooth_count >= CUT_FRACTION * pair_count
        # An exporter cuts regularly: the pieces share their ends, or all but a stroke's last have one size.
        shares_ends = shared_count > 0.95 * smooth_count
        has_one_size = longest_count > max((stop - first) / 2, 2)
        if has_one_size and longest > 2 and longest_count >= REGULAR_PIECE_COUNT:
            is_cut |= near_count > 0.81 * longest_count
        for stroke in range(first + 1, stop):
            is_short = has_one_size and offsets[stroke] - offsets[stroke - 1] < longest
            if not is_cut or is_short or (shares_ends and _measure_step(points, offsets[stroke]) > 0):
                is_continuation[stroke] = False
