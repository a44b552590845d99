"""The InkML trace grammar. The other text formats translate their separators into it.

Whitespace separates values where needed, a comma ends a point, and a NUL byte ends a trace.
"""

from typing import NamedTuple

import numpy as np

from sketchrec.io.readers.record import check_point_count
from sketchrec.utils.compilation import compile_kernel

# A value's marker: the prefix in the low two bits, plus flags.
EXPLICIT, FIRST_DIFFERENCE, SECOND_DIFFERENCE, PREFIX_MASK = 1, 2, 3, 3
REPEATED, UNKNOWN, NOT_DECIMAL = 4, 8, 16
POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])
MAX_EXACT_MANTISSA = 2**53


class TraceSyntaxError(ValueError):
    """`trace_index` counts all traces of the text, including empty ones."""

    def __init__(self, reason: str, trace_index: int):
        super().__init__(reason)
        self.trace_index = trace_index


class Tokens(NamedTuple):
    """Point `p` has `values[point_offsets[p]:point_offsets[p + 1]]`. `trace_offsets` index the points."""

    values: np.ndarray
    markers: np.ndarray
    point_offsets: np.ndarray
    trace_offsets: np.ndarray


@compile_kernel()
def scan_tokens(
    text: bytes,
    is_decimal_only: bool,
    values: np.ndarray,
    markers: np.ndarray,
    point_offsets: np.ndarray,
    trace_offsets: np.ndarray,
    deferred: np.ndarray,
) -> tuple[np.int64, int, int, int]:
    """Fill the arrays of `Tokens` from a text that ends with NUL.

    A decimal that one multiplication or division cannot convert exactly is left to the caller, as the triple
    (value index, start, stop) in `deferred`. Returns the offset of a syntax error or -1, and the counts of
    points, traces and deferred values.
    """
    value_count = point_count = trace_count = deferred_count = prefix = 0
    point_offsets[0] = trace_offsets[0] = 0
    # Unsigned indices spare numba's check for negative ones.
    one = np.uint64(1)
    position, length = np.uint64(0), np.uint64(len(text))
    while position < length:
        character = text[position]
        if character == 32:
            position += one
            continue
        start = position
        sign = 1.0
        if character == 45 or character == 43:
            sign = -1.0 if character == 45 else 1.0
            position += one
            character = text[position]
        if 48 <= character <= 57 or character == 46:
            mantissa = digit_count = exponent = 0
            while 48 <= character <= 57:
                mantissa = mantissa * 10 + (character - 48)
                digit_count += 1
                position += one
                character = text[position]
            if character == 46:
                position += one
                character = text[position]
                while 48 <= character <= 57:
                    mantissa = mantissa * 10 + (character - 48)
                    digit_count += 1
                    exponent += 1
                    position += one
                    character = text[position]
                # "1.2.3" could be read as two values, but is far more likely a damaged number.
                if digit_count == 0 or (character == 46 and is_decimal_only):
                    return np.int64(start), point_count, trace_count, deferred_count
            is_exact = digit_count <= 18 and mantissa <= MAX_EXACT_MANTISSA
            if character == 101 or character == 69:
                is_exact = False
                position += one
                if text[position] == 45 or text[position] == 43:
                    position += one
                if not 48 <= text[position] <= 57:
                    return np.int64(start), point_count, trace_count, deferred_count
                while 48 <= text[position] <= 57:
                    position += one
            if not is_exact:
                deferred[3 * deferred_count] = value_count
                deferred[3 * deferred_count + 1] = start
                deferred[3 * deferred_count + 2] = position
                deferred_count += 1
                value = 0.0
            elif exponent:
                value = sign * mantissa / POWERS_OF_TEN[exponent]
            else:
                value = sign * mantissa
        elif character == 35 and not is_decimal_only:
            value = 0.0
            position += one
            first_digit = position
            while 48 <= text[position] <= 57 or 97 <= (text[position] | 32) <= 102:
                value = value * 16 + (text[position] & 15) + (9 if text[position] > 57 else 0)
                position += one
            if position == first_digit:
                return np.int64(start), point_count, trace_count, deferred_count
            value *= sign
        elif position != start:
            return np.int64(start), point_count, trace_count, deferred_count
        elif (character == 44 or character == 0) and prefix == 0:
            if value_count > point_offsets[point_count]:
                point_count += 1
                point_offsets[point_count] = value_count
            if character == 0:
                trace_count += 1
                trace_offsets[trace_count] = point_count
            position += one
            continue
        elif 9 <= character <= 13:
            position += one
            continue
        elif is_decimal_only:
            return np.int64(start), point_count, trace_count, deferred_count
        elif (character == 33 or character == 39 or character == 34) and prefix == 0:
            prefix = (
                EXPLICIT if character == 33 else FIRST_DIFFERENCE if character == 39 else SECOND_DIFFERENCE
            )
            position += one
            continue
        elif character == 42 or character == 63 or character == 84 or character == 70:
            value = 0.0
            prefix |= REPEATED if character == 42 else UNKNOWN if character == 63 else NOT_DECIMAL
            position += one
        else:
            return np.int64(start), point_count, trace_count, deferred_count
        values[np.uint64(value_count)] = value
        markers[np.uint64(value_count)] = prefix
        value_count += 1
        prefix = 0
    return np.int64(-1), point_count, trace_count, deferred_count


def tokenize_traces(text: bytes, trace_count: int, is_decimal_only: bool = False) -> Tokens:
    """Tokenize `trace_count` traces that NUL bytes separate. Points without values are dropped."""
    text += b"\0"
    # Pages of these upper bounds that are never written cost no memory.
    size = len(text)
    values, markers = np.empty(size), np.empty(size, np.uint8)
    point_offsets, trace_offsets = np.empty(size // 2 + 2, np.int64), np.empty(trace_count + 1, np.int64)
    deferred = np.empty(size + 3, np.int64)
    error_offset, point_count, scanned_count, deferred_count = scan_tokens(
        text, is_decimal_only, values, markers, point_offsets, trace_offsets, deferred
    )
    if error_offset >= 0:
        excerpt = text[error_offset : error_offset + 20].replace(b"\0", b" ").replace(b",", b" ").split()
        value = excerpt[0].decode(errors="replace") if excerpt else ""
        raise TraceSyntaxError(f"{value!r} is not a finite number", scanned_count)
    check_point_count(point_count)
    if deferred_count:
        indices, starts, stops = deferred[: 3 * deferred_count].reshape(-1, 3).T
        ranges = zip(starts.tolist(), stops.tolist(), strict=True)
        values[indices] = [float(text[start:stop]) for start, stop in ranges]
    return Tokens(values, markers, point_offsets[: point_count + 1], trace_offsets)


def remove_empty_traces(offsets: np.ndarray) -> np.ndarray:
    """Drop repeated offsets. For the few strokes of one symbol, this is faster than `np.unique`."""
    return np.array(list(dict.fromkeys(offsets.tolist())))


def parse_point_rows(traces: list[bytes], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Parse traces of plain decimals with `width` values per point.

    Returns an array of shape (point_count, width) and the offsets of the traces that have points.
    """
    text = b"\0".join(traces)
    if text.count(0) != max(len(traces) - 1, 0):
        raise TraceSyntaxError(
            "the text contains a NUL byte", next(i for i, t in enumerate(traces) if 0 in t)
        )
    values, _, point_offsets, trace_offsets = tokenize_traces(text, max(len(traces), 1), is_decimal_only=True)
    widths = point_offsets[1:] - point_offsets[:-1]
    if (is_invalid := widths != width).any():
        point_index = is_invalid.argmax()
        trace_index = int(np.searchsorted(trace_offsets, point_index, side="right")) - 1
        raise TraceSyntaxError(f"a point has {widths[point_index]} values; expected {width}", trace_index)
    return values[: point_offsets[-1]].reshape(-1, width), remove_empty_traces(trace_offsets)


@compile_kernel()
def decode_channel(
    values: np.ndarray,
    markers: np.ndarray,
    point_offsets: np.ndarray,
    trace_offsets: np.ndarray,
    columns: np.ndarray,
    output: np.ndarray,
    output_column: int,
) -> int:
    """Undo the difference encoding of the channel that is value `columns[trace]` of each point.

    Writes NaN where a trace lacks the channel or its value is unknown. Returns the index of the first trace
    that starts with a difference or a repetition, or -1.
    """
    for trace in range(len(columns)):
        column, first = columns[trace], trace_offsets[trace]
        mode, value, velocity, acceleration = EXPLICIT, np.nan, 0.0, 0.0
        for point in range(np.uint64(first), np.uint64(trace_offsets[trace + 1])):
            index = np.uint64(point_offsets[point] + column)
            if column < 0 or np.int64(index) >= point_offsets[point + np.uint64(1)]:
                # An intermittent channel that a point omits is unchanged.
                output[point, output_column] = value
                continue
            marker = markers[index]
            if marker & (UNKNOWN | NOT_DECIMAL):
                output[point, output_column] = np.nan
                continue
            if marker:
                if marker & PREFIX_MASK:
                    mode = marker & PREFIX_MASK
                if np.int64(point) == first and marker != EXPLICIT:
                    return trace
            is_repeated = marker & REPEATED
            if mode == EXPLICIT:
                current = value if is_repeated else values[index]
                velocity = 0.0 if np.int64(point) == first else current - value
                value = current
            else:
                if mode == SECOND_DIFFERENCE:
                    acceleration = acceleration if is_repeated else values[index]
                    velocity += acceleration
                elif not is_repeated:
                    acceleration = values[index] - velocity
                    velocity = values[index]
                value += velocity
            output[point, output_column] = value
    return -1
