"""Quick, Draw! ndjson, raw and simplified: one JSON object per line, with one [x, y, t] list per stroke."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from sketchrec.io.limits import MAX_DOCUMENT_BYTES
from sketchrec.io.readers.json_document import convert_numbers, parse_json_document
from sketchrec.io.readers.record import (
    FileHead,
    InkFile,
    Reader,
    Record,
    RecordError,
    capture_error,
    check_encoding,
)

DRAWING_PATTERN = re.compile(rb'"drawing"\s*:\s*\[')
# The start of an array of records, or of an indented record.
DOCUMENT_PATTERN = re.compile(rb'\s*(?:\[\s*\{|\{[ \t\r]*\n\s*")')


def matches_head(head: FileHead) -> bool:
    if head.root_name or not DRAWING_PATTERN.search(head.content):
        return False
    if head.content.lstrip().startswith(b"{") or DOCUMENT_PATTERN.match(head.content):
        return True
    # The first record may be damaged. A README that quotes a record has mostly other lines.
    lines = [line for line in head.content.splitlines() if line.strip()]
    return 2 * sum(line.startswith(b"{") for line in lines) >= len(lines)


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    with file.open_text_stream() as stream:
        start = stream.tell()
        check_encoding(head := stream.read(1024))
        if file.first_line_number == 1 and DOCUMENT_PATTERN.match(head):
            yield from read_document(file)
            return
        stream.seek(start)
        lines = iter(lambda: stream.readline(MAX_DOCUMENT_BYTES + 1), b"")
        for line_number, line in enumerate(lines, file.first_line_number):
            if len(line) > MAX_DOCUMENT_BYTES:
                reason = f"the line exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes"
                raise RecordError(reason, f"line {line_number}")
            if not line.isspace():
                yield capture_error(f"line {line_number}", parse_line, line)


def read_document(file: InkFile) -> Iterator[Record | RecordError]:
    document = parse_json_document(file)
    for index, item in enumerate(document if isinstance(document, list) else [document]):
        yield capture_error(f"record {index}", convert_item, item)


def parse_line(line: bytes) -> Record:
    try:
        # Concatenated files have a byte-order mark at the start of a line.
        return convert_item(orjson.loads(line.removeprefix(codecs.BOM_UTF8)))
    except orjson.JSONDecodeError as error:
        excerpt = error.doc[error.pos : error.pos + 12].strip()
        location = f" at column {error.pos + 1} ({excerpt!r})" if excerpt else ""
        raise RecordError(f"not valid JSON{location}: {error.msg}") from None


def convert_item(item: Any) -> Record:
    if not isinstance(item, dict) or not isinstance(drawing := item.get("drawing"), list):
        raise RecordError('the record is not an object with a "drawing" list')
    x: list[float] = []
    y: list[float] = []
    t: list[float] = []
    offsets = [0]
    for index, stroke in enumerate(drawing):
        match stroke:
            case [list() as stroke_x, list() as stroke_y, list() as stroke_t, *_]:
                is_consistent = len(stroke_x) == len(stroke_y) == len(stroke_t)
                if len(t) < len(x):
                    t += [np.nan] * (len(x) - len(t))
                t += stroke_t
            case [list() as stroke_x, list() as stroke_y]:
                is_consistent = len(stroke_x) == len(stroke_y)
            case []:
                continue
            case _:
                raise RecordError(f"stroke {index} is not a list of an x, a y and an optional t list")
        if not is_consistent:
            raise RecordError(
                f"the lists of stroke {index} have unequal lengths {list(map(len, stroke))[:3]}"
            )
        if stroke_x:
            x += stroke_x
            y += stroke_y
            offsets.append(len(x))
    points = np.empty((len(x), 2))
    points[:, 0], points[:, 1] = convert_numbers(x, "x"), convert_numbers(y, "y")
    times = convert_numbers(t + [np.nan] * (len(x) - len(t)), "t") if t else None
    label, writer_id = get_text(item, "word"), get_text(item, "writer_id")
    return Record(points, np.array(offsets, np.int64), times, [(label, None)], writer_id or None)


def get_text(item: dict[str, Any], key: str) -> str:
    if isinstance(value := item.get(key), list | dict):
        raise RecordError(f'"{key}" is not a string')
    return "" if value is None else str(value).strip()


READER = Reader("quickdraw", matches_head, read_records, (".ndjson",))
