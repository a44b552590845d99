"""The CSV files that the manifest keys `annotations` and `corrections` name."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from sketchrec.errors import InputError
from sketchrec.io.delimited_text import clean_cell, find_header

BOX_NAMES = ("x_min", "y_min", "x_max", "y_max")
SPAN_PATTERN = re.compile(r"([0-9]+)(?:\[([0-9]+):([0-9]+)\])?")
# Ignoring such a column would apply its row to the whole sketch.
MISNAMED_SELECTOR_PATTERN = re.compile(
    r"span|(?:sub)?strokes?(?:_ids?|_index|_indices)?|b?box|[xy]m(?:in|ax)|[xy][01]?|left"
)
# The values of a `reviewed` cell or annotation that mark a prediction which nobody has checked.
UNREVIEWED_VALUES = ("no", "false", "0")
# A spreadsheet evaluates a cell that starts with one of these, unless an apostrophe precedes it.
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "'")


class LabelRow(NamedTuple):
    """One row. It selects ink by `spans`, `substroke_ids` or `box`; with none of them, the whole sketch.

    A span whose stop is None covers a whole stroke. `ink_digest` is that of the sketch when the row was
    written, or empty. `origin` names the file and line.
    """

    sketch_id: str
    label: str
    is_correction: bool
    spans: tuple[tuple[int, int, int | None], ...]
    substroke_ids: tuple[str, ...]
    box: tuple[float, ...] | None
    ink_digest: str
    is_unreviewed: bool
    origin: str


def format_spans(spans: Iterable[Sequence[int]]) -> str:
    """Format rows of (stroke_index, start, stop) as a `spans` cell."""
    return " ".join(f"{stroke_index}[{start}:{stop}]" for stroke_index, start, stop in spans)


def escape_cell(text: str) -> str:
    """Keep a spreadsheet from evaluating `text` as a formula. Reading a label file undoes this."""
    return f"'{text}" if text.startswith(FORMULA_PREFIXES) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_PREFIXES) else text


def read_label_rows(path: Path, is_correction: bool) -> list[LabelRow]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(parse_rows(stream, str(path), is_correction))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the file is not UTF-8 text; save it as CSV UTF-8") from error
    except (OSError, csv.Error) as error:
        key = "corrections" if is_correction else "annotations"
        raise InputError(f"{path}: cannot read the {key} file: {error}") from error


def parse_rows(lines: Iterator[str], path: str, is_correction: bool) -> Iterator[LabelRow]:
    header = find_header(lines, lambda names: "label" in names and ("sketch_id" in names or "file" in names))
    if header is None:
        raise InputError(f"{path}: no header row has the columns sketch_id and label")
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [unescape_cell(clean_cell(cell)) for cell in cells]
        if not any(cells):
            continue
        origin = f"{path}, line {header.line_number + reader.line_num}"
        try:
            if any(cells[len(header.names) :]):
                raise ValueError(f"the row has {len(cells)} cells, but the header has {len(header.names)}")
            yield parse_row(dict(zip(header.names, cells, strict=False)), is_correction, origin)
        except ValueError as error:
            raise InputError(f"{origin}: {error}") from error


def parse_row(cells: dict[str, str], is_correction: bool, origin: str) -> LabelRow:
    if not (sketch_id := cells.get("sketch_id") or cells.get("file")):
        raise ValueError("sketch_id is empty")
    if not (label := cells.get("label", "")) and not is_correction:
        raise ValueError("label is empty; only a corrections row can remove a label")
    spans = parse_spans(cells["spans"]) if cells.get("spans") else ()
    substroke_ids = tuple(cells.get("substroke_ids", "").split())
    box_cells = [cells.get(name, "") for name in BOX_NAMES]
    box = parse_box(box_cells) if any(box_cells) and not spans and not substroke_ids else None
    if not (spans or substroke_ids or box):
        for name in filter(MISNAMED_SELECTOR_PATTERN.fullmatch, filter(cells.get, cells)):
            raise ValueError(f"the column {name} selects no ink; use spans, or {', '.join(BOX_NAMES)}")
    ink_digest = cells.get("ink_digest", "").lower()
    is_unreviewed = cells.get("reviewed", "").lower() in UNREVIEWED_VALUES
    return LabelRow(
        sketch_id, label, is_correction, spans, substroke_ids, box, ink_digest, is_unreviewed, origin
    )


def parse_spans(text: str) -> tuple[tuple[int, int, int | None], ...]:
    try:
        items = convert_json_spans(text) if text.startswith("[") else re.findall(r"[^\s,;]+", text)
    except ValueError, KeyError, TypeError:
        items = []
    matches = [match for item in items if (match := SPAN_PATTERN.fullmatch(item))]
    if not matches or len(matches) < len(items):
        raise ValueError(f'spans {text!r} is not a list of STROKE or STROKE[START:STOP], such as "3 4[0:17]"')
    return tuple(
        (int(match[1]), int(match[2] or 0), int(match[3]) if match[3] else None) for match in matches
    )


def convert_json_spans(text: str) -> list[str]:
    """Convert a JSON list of {stroke_index, start, stop} objects or triples to the compact form."""
    spans = [
        (span["stroke_index"], span["start"], span["stop"]) if isinstance(span, dict) else span
        for span in orjson.loads(text.replace("'", '"'))
    ]
    return format_spans(spans).split()


def parse_box(cells: list[str]) -> tuple[float, ...]:
    try:
        box = tuple(float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        box = (math.nan,) * 4
    if not (box[0] <= box[2] and box[1] <= box[3]):
        raise ValueError(f"the box {cells} is not four numbers with x_min <= x_max and y_min <= y_max")
    return box
