"""A table of points as delimited text."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from sketchrec.io.delimited_text import Header, clean_cell, find_header
from sketchrec.io.limits import MEBIBYTE
from sketchrec.io.readers.point_table import (
    NUMERIC_COLUMNS,
    check_stroke_column,
    convert_table,
    has_coordinates,
    select_columns,
)
from sketchrec.io.readers.record import FileHead, InkFile, Reader, Record, RecordError
from sketchrec.io.readers.row_groups import Rows

CHUNK_ROW_COUNT = 1024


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
    with open_lines(file) as lines:
        header = find_header(iterate_lines(lines), has_coordinates)
    if header is None:
        raise RecordError("no header row has the columns x and y")
    columns = select_columns(header.names)
    check_stroke_column(columns)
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
    return io.TextIOWrapper(file.open_stream(), encoding="utf-8-sig", newline="")


def iterate_lines(stream: io.TextIOWrapper) -> Iterator[str]:
    """Limit the length of a line, so that a file without line breaks is not read whole."""
    return iter(partial(stream.readline, MEBIBYTE), "")


def read_chunks(file: InkFile, header: Header, columns: dict[str, int]) -> Iterator[Rows]:
    width = len(header.names)
    with open_lines(file) as stream:
        lines = islice(iterate_lines(stream), header.line_number, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
        numbered_rows = ((reader.line_num, row) for row in reader if is_data_row(row, columns["x"]))
        while True:
            try:
                chunk = list(islice(numbered_rows, CHUNK_ROW_COUNT))
            except csv.Error as error:
                position = f"line {header.line_number + reader.line_num}"
                raise RecordError(f"not valid CSV: {error}", position) from None
            if not chunk:
                return
            line_numbers, rows = zip(*chunk, strict=True)
            yield {
                "row_number": np.array(line_numbers) + header.line_number,
                **convert_rows(rows, columns, width),
            }


def is_data_row(row: list[str], x_index: int) -> bool:
    """Whether a row is neither empty, nor a comment, nor a repeated header."""
    if len(row) > x_index and (cell := row[x_index]) and cell[-1].isdigit():
        return True
    is_header = len(row) > x_index and row[x_index].strip().lower() == "x"
    return any(map(str.strip, row)) and not is_header and not row[0].startswith("#")


def convert_rows(rows: tuple[list[str], ...], columns: dict[str, int], width: int) -> Rows:
    errors = np.full(len(rows), "", object)
    if set(map(len, rows)) != {width}:
        for index, row in enumerate(rows):
            if any(map(str.strip, row[width:])):
                errors[index] = f"the row has {len(row)} cells, but the header has {width}"
            row += [""] * (width - len(row))
    chunk = {}
    for name, index in columns.items():
        cells = [row[index] for row in rows]
        cleaned = {} if name in NUMERIC_COLUMNS else {cell: clean_cell(cell) for cell in set(cells)}
        chunk[name] = np.array([cleaned[cell] for cell in cells] if cleaned else cells, object)
    return {"sketch_id": np.zeros(len(rows), np.int8), "error": errors, **chunk}


READER = Reader("csv", matches_head, read_records)
