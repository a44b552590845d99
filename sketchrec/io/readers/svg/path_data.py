"""Path data to polylines, for all shapes of a document at once."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.limits import MAX_SKETCH_POINTS
from sketchrec.io.readers.record import RecordError, check_point_count
from sketchrec.io.readers.svg.document import Shapes
from sketchrec.utils.compilation import compile_kernel

# The largest distance of a Bezier curve from its polyline, as a fraction of its control polygon's length.
CURVE_TOLERANCE = 0.001
ARC_STEP = math.radians(5)
# A filled outline with more segments is sampled coarsely, because its segments are short.
MAX_SIMPLE_SEGMENTS = 8
COARSE_CURVE_TOLERANCE = 0.02
COARSE_ARC_STEP = math.radians(45)

MOVE, LINE, HORIZONTAL, VERTICAL, CUBIC, SMOOTH_CUBIC, QUADRATIC, SMOOTH_QUADRATIC, ARC, CLOSE = b"mlhvcsqtaz"
# XML text cannot contain this byte, which ends the data of each shape.
END = 0
LOWER_CASE_BIT = 32
PLUS, COMMA, MINUS, POINT, ZERO, ONE, NINE, SPACE, EXPONENT = b"+,-.019 e"
ARGUMENT_COUNTS = np.full(256, -1)
ARGUMENT_COUNTS[list(b"mlhvcsqtazMLHVCSQTAZ")] = [2, 2, 1, 1, 6, 4, 4, 2, 7, 0] * 2


class Subpaths(NamedTuple):
    """Polylines in user units. `has_new_samples` says that the first release sampled a curve differently."""

    points: np.ndarray
    offsets: np.ndarray
    shape_indices: np.ndarray
    is_closed: np.ndarray
    has_new_samples: bool


def flatten_shapes(shapes: Shapes, is_outline: np.ndarray) -> Subpaths:
    """Return one polyline per subpath. `is_outline` marks the shapes that may be sampled coarsely."""
    content = "\0".join([*shapes.path_data, ""]).encode()
    text = np.frombuffer(bytearray(content), np.uint8)
    max_command_count = MAX_SKETCH_POINTS + len(shapes.names)
    commands, digits, offsets, error_index = _tokenize(text, max_command_count)
    if len(commands) > max_command_count:
        check_point_count(len(commands))
    if error_index >= 0:
        index = content.count(END, 0, error_index)
        rest = content[error_index : error_index + 40].partition(b"\0")[0].decode(errors="ignore")
        location = f"it is invalid at {rest!r:.20}" if rest else "it ends within a command"
        reason = f"the geometry of <{shapes.names[index]}> has missing or invalid numbers: {location}"
        raise RecordError(reason, f"line {shapes.line_numbers[index]}")
    # Arrow rounds correctly, so a coordinate equals the same text in any other format.
    tokens = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(digits))
    numbers = np.array(tokens.cast(pa.float64()))
    if not np.isfinite(numbers).all():
        raise RecordError("a coordinate is not finite")
    segment_counts = np.diff(np.flatnonzero(commands == END), prepend=-1) - 1
    is_coarse = is_outline & (segment_counts > MAX_SIMPLE_SEGMENTS)
    points, rows, has_new_samples = _flatten(commands, numbers, is_coarse, MAX_SKETCH_POINTS)
    check_point_count(len(points))
    points, counts = points.view(np.float64).reshape(-1, 2), np.diff(rows[:, 0], append=len(points))
    # A move without a line draws nothing, but pen applications write a dot as a path of one move.
    is_kept = (counts > 1) | (np.bincount(rows[:, 1])[rows[:, 1]] == 1)
    points, rows = points[np.repeat(is_kept, counts)], rows[is_kept]
    return Subpaths(points, compute_offsets(counts[is_kept]), rows[:, 1], rows[:, 2] > 0, has_new_samples)


@compile_kernel()
def _tokenize(text: np.ndarray, max_command_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return one command per segment, the numbers' text and offsets, and an error's index or -1."""
    commands = np.empty(min(len(text), max_command_count + 1), np.uint8)
    digits, offsets = np.empty(len(text), np.uint8), np.empty(min(len(text), 7 * len(commands)) + 1, np.int32)
    offsets[0] = command_count = number_count = size = index = pending_count = 0
    command, error_index = END, -1
    while index < len(text) and command_count <= max_command_count:
        byte = int(np.int64(text[index]))
        if byte == COMMA or END < byte <= SPACE:
            index += 1
            continue
        if byte == END or ARGUMENT_COUNTS[byte] >= 0:
            if pending_count or (command == END and byte != END and byte | LOWER_CASE_BIT != MOVE):
                error_index = index
                break
            command, pending_count = byte, max(ARGUMENT_COUNTS[byte], 0)
            commands[command_count] = command
            command_count += 1
            index += 1
            continue
        is_flag = command | LOWER_CASE_BIT == ARC and 3 <= pending_count <= 4
        stop = index + (ZERO <= byte <= ONE) if is_flag else _find_number_end(text, index)
        if stop == index or ARGUMENT_COUNTS[command] <= 0:
            error_index = index
            break
        if not pending_count:
            command += LINE - MOVE if command | LOWER_CASE_BIT == MOVE else 0
            pending_count, commands[command_count] = ARGUMENT_COUNTS[command], command
            command_count += 1
        for source in range(index + (byte == PLUS), stop):
            digits[size] = text[source]
            size += 1
        number_count += 1
        offsets[number_count], index = size, stop
        pending_count -= 1
    return commands[:command_count], digits[:size], offsets[: number_count + 1], error_index


@compile_kernel()
def _find_number_end(text: np.ndarray, start: int) -> int:
    """Return the index after the number at `start`, or `start` if there is none."""
    index = start + (text[start] == PLUS or text[start] == MINUS)
    has_digit = has_point = False
    while ZERO <= text[index] <= NINE or (text[index] == POINT and not has_point):
        has_point |= text[index] == POINT
        has_digit |= text[index] != POINT
        index += 1
    if text[index] | LOWER_CASE_BIT == EXPONENT:
        exponent = index + 1 + (text[index + 1] == PLUS or text[index + 1] == MINUS)
        while ZERO <= text[exponent] <= NINE:
            index = exponent = exponent + 1
    return index if has_digit else start


@compile_kernel()
def _flatten(
    commands: np.ndarray, numbers: np.ndarray, is_coarse: np.ndarray, max_point_count: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return complex points and, per subpath, its first point, its shape and whether it is closed."""
    # A segment has fewer than 80 points.
    points = np.empty(min(80 * len(commands), max_point_count + 80), np.complex128)
    rows = np.empty((len(commands), 3), np.int64)
    count = row_count = shape = position = previous = 0
    current = first = control = 0j
    has_new_samples = False
    for command in commands:
        if count > max_point_count:
            break
        if command == END:
            shape, current = shape + 1, 0j
            continue
        kind, origin = command | LOWER_CASE_BIT, current if command & LOWER_CASE_BIT else 0j
        start, position = position, position + ARGUMENT_COUNTS[command]
        if kind == CLOSE:
            end, rows[row_count - 1, 2] = first, 1
        elif kind == HORIZONTAL:
            end = complex(origin.real + numbers[start], current.imag)
        elif kind == VERTICAL:
            end = complex(current.real, origin.imag + numbers[start])
        else:
            end = origin + complex(numbers[position - 2], numbers[position - 1])
        tolerance = COARSE_CURVE_TOLERANCE if is_coarse[shape] else CURVE_TOLERANCE
        if kind == MOVE:
            rows[row_count, 0], rows[row_count, 1], rows[row_count, 2] = count, shape, 0
            row_count, first = row_count + 1, end
        elif kind in (CUBIC, SMOOTH_CUBIC):
            first_control = 2 * current - control if previous in (CUBIC, SMOOTH_CUBIC) else current
            if kind == CUBIC:
                first_control = origin + complex(numbers[start], numbers[start + 1])
            control = origin + complex(numbers[position - 4], numbers[position - 3])
            length = abs(first_control - current) + abs(control - first_control) + abs(end - control)
            count = _sample_cubic(points, count, current, first_control, control, end, tolerance * length)
        elif kind in (QUADRATIC, SMOOTH_QUADRATIC):
            control = 2 * current - control if previous in (QUADRATIC, SMOOTH_QUADRATIC) else current
            if kind == QUADRATIC:
                control = origin + complex(numbers[start], numbers[start + 1])
            tolerance *= abs(control - current) + abs(end - control)
            count = _sample_cubic(
                points, count, current, (current + 2 * control) / 3, (end + 2 * control) / 3, end, tolerance
            )
        elif kind == ARC:
            step = COARSE_ARC_STEP if is_coarse[shape] else ARC_STEP
            count = _sample_arc(points, count, current, end, numbers[start:position], step)
        is_curve = kind in (CUBIC, SMOOTH_CUBIC, QUADRATIC, SMOOTH_QUADRATIC, ARC)
        has_new_samples |= is_coarse[shape] and is_curve
        # The first release also reflected the control point of a curve of the other degree.
        has_new_samples |= kind == SMOOTH_CUBIC and previous in (QUADRATIC, SMOOTH_QUADRATIC)
        has_new_samples |= kind == SMOOTH_QUADRATIC and previous in (CUBIC, SMOOTH_CUBIC)
        points[count] = current = end
        count, previous = count + 1, kind
    return points[:count], rows[:row_count], has_new_samples


@compile_kernel()
def _sample_cubic(
    points: np.ndarray, count: int, a: complex, b: complex, c: complex, d: complex, tolerance: float
) -> int:
    """Append the interior points of a cubic Bezier curve, and return the new point count."""
    # A chord over a parameter step h is within h² / 8 times the largest second derivative of the curve.
    curvature = 6 * max(abs(a - 2 * b + c), abs(b - 2 * c + d))
    if not 0 < curvature < 8 * 79**2 * tolerance:
        return count
    step_count = max(math.ceil(math.sqrt(curvature / (8 * tolerance))), 1)
    for step in range(1, step_count):
        t = step / step_count
        s = 1 - t
        points[count + step - 1] = s * s * (s * a + 3 * t * b) + t * t * (3 * s * c + t * d)
    return count + step_count - 1


@compile_kernel()
def _sample_arc(
    points: np.ndarray, count: int, start: complex, end: complex, arguments: np.ndarray, max_step: float
) -> int:
    """Append the interior points of an elliptical arc, and return the new point count."""
    rx, ry, angle = abs(arguments[0]), abs(arguments[1]), math.radians(arguments[2])
    if not (rx and ry):
        return count
    rotation = complex(math.cos(angle), math.sin(angle))
    # In these coordinates the ellipse is a unit circle, and the chord runs from `half` to `-half`.
    half = (start - end) / 2 * rotation.conjugate()
    half = complex(half.real / rx, half.imag / ry)
    length = abs(half)
    if length < 1e-150 or not math.isfinite(length):
        return count
    if length > 1:
        rx, ry, half, length = rx * length, ry * length, half * (1 / length), 1.0
    is_large, is_positive = arguments[3] != 0, arguments[4] != 0
    center = half * (math.sqrt(1 - length * length) / length) * (1j if is_large == is_positive else -1j)
    sweep = 2 * (math.pi - math.asin(length) if is_large else math.asin(length))
    step_count = max(math.ceil(sweep / max_step - 1e-6), 1)
    for step in range(1, step_count):
        angle = (sweep if is_positive else -sweep) * step / step_count
        unit = center + (half - center) * complex(math.cos(angle), math.sin(angle))
        points[count + step - 1] = (start + end) / 2 + rotation * complex(unit.real * rx, unit.imag * ry)
    return count + step_count - 1
