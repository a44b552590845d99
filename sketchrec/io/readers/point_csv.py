"""A table of points as delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from sketchrec.io.delimited_text import Header, clean_cell, find_header
from sketchrec.io.limits import MEBIBYTE
from sketchrec.io.readers.csv_damage import DAMAGE_PATTERN, find_damage, isolate_damage, restore_identifier
from sketchrec.io.readers.pen_state import PEN_COLUMNS
from sketchrec.io.readers.point_table import (
    NUMERIC_COLUMNS,
    convert_table,
    has_coordinates,
    select_columns,
)
from sketchrec.io.readers.record import FileHead, InkFile, Reader, Record, RecordError, check_encoding
from sketchrec.io.readers.row_groups import Rows

CHUNK_ROW_COUNT = 1024
TOTAL_PATTERN = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|average|mean)\s*:?\s*", re.IGNORECASE)


def matches_head(head: FileHead) -> bool:
    if head.root_name or b"\0" in head.content.partition(b"\n")[0]:
        return False
    lines = head.content.decode(errors="replace").splitlines()
    header = find_header(lines, has_coordinates)
    if header is None or header.line_number == 1:
        return header is not None
    # Below title lines, a header starts a table only if mostly rows follow it.
    rows = [line for line in lines[header.line_number :] if line.strip()]
    return 2 * sum(header.delimiter in row for row in rows) > len(rows)


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    with file.open_stream() as stream:
        check_encoding(stream.read(2))
    with open_lines(file) as lines:
        header = find_header(iterate_lines(lines), has_coordinates)
    if header is None:
        raise RecordError("no header row has the columns x and y")
    columns = select_columns(header.names)
    first_pass: Iterable[Rows]
    second_pass: Iterable[Rows] = read_chunks(file, header, columns)
    if file.content is None:
        first_pass = read_chunks(
            file, header, {name: columns[name] for name in columns.keys() & {"x", "sketch_id"}}
        )
    else:
        first_pass = second_pass = list(second_pass)
    yield from convert_table(first_pass, second_pass, "line", has_decimal_comma=header.delimiter == ";")


def open_lines(file: InkFile) -> io.TextIOWrapper:
    return io.TextIOWrapper(file.open_stream(), encoding="utf-8-sig", errors="surrogateescape", newline="")


def iterate_lines(stream: io.TextIOWrapper) -> Iterator[str]:
    """Limit the length of a line, so that a file without line breaks is not read whole."""
    return iter(partial(stream.readline, MEBIBYTE), "")


def read_chunks(file: InkFile, header: Header, columns: dict[str, int]) -> Iterator[Rows]:
    width, previous_id = len(header.names), ""
    with open_lines(file) as stream:
        lines = islice(iterate_lines(stream), header.line_number, None)
        reader = csv.reader(
            isolate_damage(lines, header.delimiter, width), delimiter=header.delimiter, skipinitialspace=True
        )
        numbered_rows = ((reader.line_num, row) for row in reader if is_data_row(row, columns["x"]))
        while True:
            try:
                chunk = list(islice(numbered_rows, CHUNK_ROW_COUNT))
                # The sketch of a damaged row may be known only from the next row.
                if chunk and find_damage([chunk[-1][1]]):
                    chunk += islice(numbered_rows, 1)
            except csv.Error as error:
                position = f"line {header.line_number + reader.line_num}"
                raise RecordError(f"not valid CSV: {error}", position) from None
            if not chunk:
                return
            line_numbers, rows = zip(*chunk, strict=True)
            converted = convert_rows(rows, columns, width, previous_id)
            previous_id = converted["sketch_id"][-1]
            yield {"row_number": np.array(line_numbers) + header.line_number, **converted}


def is_data_row(row: list[str], x_index: int) -> bool:
    """Whether a row is neither empty, nor a comment, nor a repeated header."""
    if len(row) > x_index and (cell := row[x_index]) and cell[-1].isdigit():
        return True
    is_header = len(row) > x_index and row[x_index].strip().lower() == "x"
    return any(map(str.strip, row)) and not is_header and not row[0].startswith("#")


def convert_rows(rows: tuple[list[str], ...], columns: dict[str, int], width: int, previous_id: str) -> Rows:
    """`previous_id` is the `sketch_id` of the row before `rows`."""
    errors = np.full(len(rows), "", object)
    if set(map(len, rows)) != {width}:
        for index, row in enumerate(rows):
            if any(map(str.strip, row[width:])):
                errors[index] = f"the row has {len(row)} cells, but the header has {width}"
            row += [""] * (width - len(row))
    chunk = {}
    for name, index in columns.items():
        cells = [row[index] for row in rows]
        cleaned = (
            {}
            if name in (*NUMERIC_COLUMNS, *PEN_COLUMNS)
            else {cell: clean_cell(cell) for cell in set(cells)}
        )
        chunk[name] = np.array([cleaned[cell] for cell in cells] if cleaned else cells, object)
    for index, reason in find_damage(rows).items():
        errors[index] = reason
        if (ids := chunk.get("sketch_id")) is not None:
            neighbors = [ids[index - 1] if index else previous_id, *ids[index + 1 : index + 2]]
            identifier = restore_identifier(ids[index], neighbors)
            ids[index] = DAMAGE_PATTERN.sub("\N{REPLACEMENT CHARACTER}", identifier)
    totals = find_totals(rows, columns.get("label"))
    return {"sketch_id": np.zeros(len(rows), np.int8), "error": errors, "total": totals, **chunk}


def find_totals(rows: tuple[list[str], ...], label_index: int | None) -> np.ndarray:
    """Return the first non-empty cell of each row if it is a word such as "Total", and otherwise ""."""
    cells = [row[0] or next(filter(None, row), "") for row in rows]
    totals = np.full(len(rows), "", object)
    if words := set(filter(TOTAL_PATTERN.fullmatch, set(cells))):
        for index, (cell, row) in enumerate(zip(cells, rows, strict=True)):
            # The label "sum" on the first row of a symbol is a class.
            is_label = row.index(cell) == label_index and (index + 1 < len(rows) or index == 0)
            totals[index] = cell if cell in words and not is_label else ""
    return totals


READER = Reader("csv", matches_head, read_records)
