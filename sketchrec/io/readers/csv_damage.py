"""Damaged lines of delimited text, which must not affect the rows of other sketches.

Damage is marked in the text by a lone surrogate, as the error handler `surrogateescape` marks invalid bytes.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee

from sketchrec.io.readers.record import ENCODING_ERROR

OPEN_QUOTE, CUT_LINE = "\udc00", "\udc01"
REASONS = {OPEN_QUOTE: "a quotation mark is not closed", CUT_LINE: "the line is too long for a row"}
DAMAGE_PATTERN = re.compile("[\udc00-\udcff]+")
MAX_ROW_LINE_COUNT = 100


def isolate_damage(lines: Iterator[str], delimiter: str, width: int) -> Iterator[str]:
    """Yield the lines, with those marked that would stop the CSV parser or merge with the following rows."""
    (lines,) = tee(lines, 1)
    max_length = csv.field_size_limit()
    for line in lines:
        if len(line) > max_length:
            yield f"{line[: max_length // 2].replace('"', '')}{CUT_LINE}\n"
            while line and not line.endswith(("\n", "\r")):
                line = next(lines, "")
        elif '"' not in line or not line.count('"') % 2:
            yield line
        elif line_count := count_row_lines(line, tee(lines, 1)[0], delimiter, width):
            yield line
            yield from islice(lines, line_count - 1)
        else:
            yield f"{line.replace('"', '').rstrip()}{delimiter}{OPEN_QUOTE}\n"


def count_row_lines(line: str, following: Iterator[str], delimiter: str, width: int) -> int:
    """Return the number of lines of the row that starts with `line`, or 0 if its quote is not closed."""
    lines = [line, next(following, "")]
    reader = csv.reader(
        chain(lines, islice(following, MAX_ROW_LINE_COUNT)),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    try:
        next(reader)
    except csv.Error:
        return 0
    # A cell may hold line breaks, but two lines with all their cells are two rows.
    is_merged = reader.line_num > 1 and all(text.count(delimiter) >= width - 1 for text in lines)
    return 0 if is_merged else reader.line_num


def find_damage(rows: Sequence[list[str]]) -> dict[int, str]:
    """Return the reason for each damaged row, by its index."""
    text = "".join(chain.from_iterable(rows))
    if text.isascii() or not DAMAGE_PATTERN.search(text):
        return {}
    matches = enumerate(DAMAGE_PATTERN.search("".join(row)) for row in rows)
    return {index: REASONS.get(match[0][0], ENCODING_ERROR) for index, match in matches if match}


def restore_identifier(identifier: str, neighbors: Sequence[str]) -> str:
    """Return the first neighbor that differs from `identifier` only in its invalid bytes, or itself."""
    first, *others = DAMAGE_PATTERN.split(identifier)
    # An invalid byte may also have replaced the delimiter after the identifier.
    for neighbor in neighbors if others else ():
        is_similar = neighbor.startswith(first) and neighbor.endswith(others[-1])
        if neighbor and (neighbor == first or (is_similar and len(neighbor) <= len(identifier))):
            return neighbor
    return identifier
