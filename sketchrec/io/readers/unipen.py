"""UNIPEN: keyword statements, with components of points and segments that label ranges of components.

The first pass locates the components and the second reads those of one segment at a time, so that a segment
may precede or follow its ink and the file is never in memory whole.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import BinaryIO, NamedTuple

import numpy as np

from sketchrec.io.limits import MAX_DOCUMENT_BYTES, MEBIBYTE
from sketchrec.io.readers.record import (
    FileHead,
    InkFile,
    NotInkError,
    Reader,
    Record,
    RecordError,
    capture_error,
    check_encoding,
    check_point_count,
)
from sketchrec.io.readers.trace_grammar import TraceSyntaxError, parse_point_rows

HEAD_PATTERN = re.compile(
    rb"(?:^|[\r\n])[ \t]*\.(?:PEN_DOWN|PEN_UP|SEGMENT|COORD|HIERARCHY|LEXICON|DATA_SOURCE|WRITER_ID)\s"
)
KEYWORD_PATTERN = re.compile(rb"\.([A-Z][A-Z0-9_]+)")
SEGMENT_PATTERN = re.compile(r'(\S+)(?:\s+([^\s"]+))?(?:\s+[^\s"]+)?(?:\s+"(.*)"|\s+([^\s"]+))?', re.DOTALL)
RANGE_PATTERN = re.compile(r"([0-9]{1,18})(?::([0-9]{1,18}))?(?:-([0-9]{1,18})(?::([0-9]{1,18}))?)?")
LINE_BREAKS = bytes.maketrans(b"\r\n,", b",,;")
RESOLUTION_UNITS = {"POINTS_PER_INCH": 1.0, "POINTS_PER_MM": 25.4}


class Statement(NamedTuple):
    """A keyword and the byte range of its arguments."""

    keyword: str
    line_number: int
    start: int
    stop: int


class Declarations(NamedTuple):
    """The declarations in effect. `channels` is empty without `.COORD`."""

    channels: tuple[str, ...] = ()
    writer_id: str | None = None
    x_resolution: float | None = None
    y_resolution: float | None = None


class Component(NamedTuple):
    statement: Statement
    declarations: Declarations


@dataclass(slots=True)
class Segment:
    """`components` is the whole set. `next_index` is the index in it of the first one after the segment."""

    statement: Statement
    text: str
    components: list[Component]
    next_index: int


def matches_head(head: FileHead) -> bool:
    return head.content.lstrip().startswith(b".") and bool(HEAD_PATTERN.search(head.content))


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    with file.open_text_stream() as stream:
        segments, component_sets = index_file(stream)
        for segment, following in zip_longest(segments, segments[1:]):
            is_same_set = following is not None and following.components is segment.components
            stop = following.next_index if following and is_same_set else len(segment.components)
            position = f"line {segment.statement.line_number}"
            yield capture_error(position, read_segment, stream, segment, stop)
        for components in [] if segments else filter(None, component_sets):
            ranges: list[ComponentRange] = [(component, 0, None) for component in components]
            yield capture_error(f"line {components[0].statement.line_number}", read_ink, stream, ranges, "")
        if not segments and not any(component_sets):
            raise NotInkError


def find_statements(stream: BinaryIO) -> list[Statement]:
    keywords, line_number, offset = [], 1, stream.tell()
    while block := stream.read(MEBIBYTE) + stream.readline(MEBIBYTE):
        check_encoding(block)
        line_break, counted = b"\n" if b"\n" in block else b"\r", 0
        for match in KEYWORD_PATTERN.finditer(block):
            start = match.start()
            if not block[max(start - 80, 0) : start].rpartition(line_break)[2].strip():
                line_number += block.count(line_break, counted, start)
                counted = start
                keywords.append((match[1].decode(), line_number, offset + start, offset + match.end()))
        line_number += block.count(line_break, counted)
        offset += len(block)
    return [
        Statement(keyword, line_number, start, following[2])
        for (keyword, line_number, _, start), following in pairwise([*keywords, ("", 0, offset, 0)])
    ]


def read_arguments(stream: BinaryIO, statement: Statement) -> bytes:
    if statement.stop - statement.start > MAX_DOCUMENT_BYTES:
        reason = f".{statement.keyword} exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes"
        raise RecordError(reason, f"line {statement.line_number}")
    stream.seek(statement.start)
    return stream.read(statement.stop - statement.start).strip()


def index_file(stream: BinaryIO) -> tuple[list[Segment], list[list[Component]]]:
    """Return the segments of the lowest level, and the non-empty components of each `.START_SET`."""
    declarations, hierarchy = Declarations(), []
    component_sets: list[list[Component]] = [[]]
    segments_by_level: dict[str, list[Segment]] = {}
    for statement in find_statements(stream):
        keyword = statement.keyword
        if keyword in ("PEN_DOWN", "PEN_UP"):
            if read_arguments(stream, statement):
                component_sets[-1].append(Component(statement, declarations))
        elif keyword == "START_SET":
            component_sets.append([])
        elif keyword == "SEGMENT":
            text = read_arguments(stream, statement).decode()
            segment = Segment(statement, text, component_sets[-1], len(component_sets[-1]))
            segments_by_level.setdefault("".join(text.split()[:1]), []).append(segment)
        elif keyword == "HIERARCHY":
            hierarchy = read_arguments(stream, statement).decode().split()
        elif keyword in ("COORD", "WRITER_ID") or keyword[2:] in RESOLUTION_UNITS:
            declarations = apply_declaration(
                declarations, statement, read_arguments(stream, statement).decode()
            )
    # Without a hierarchy, the lowest level is the one with the most segments.
    levels = [level for level in hierarchy if level in segments_by_level]
    segments = (
        segments_by_level[levels[-1]] if levels else max(segments_by_level.values(), key=len, default=[])
    )
    return segments, component_sets


def apply_declaration(declarations: Declarations, statement: Statement, text: str) -> Declarations:
    position = f"line {statement.line_number}"
    if statement.keyword == "WRITER_ID":
        return declarations._replace(writer_id=None if text in ("", "?") else text.strip('"'))
    if statement.keyword == "COORD":
        if not {"X", "Y"} <= set(channels := tuple(text.upper().split())):
            raise RecordError(f".COORD {text} lacks X or Y", position)
        return declarations._replace(channels=channels)
    try:
        resolution = 0.0 if text in ("", "?") else float(text) * RESOLUTION_UNITS[statement.keyword[2:]]
    except ValueError:
        raise RecordError(f".{statement.keyword} {text!r:.40} is not a number", position) from None
    value = resolution if 0 < resolution < math.inf else None
    if statement.keyword.startswith("X"):
        return declarations._replace(x_resolution=value)
    return declarations._replace(y_resolution=value) if statement.keyword.startswith("Y") else declarations


# A component and a range of its points. The stop None is the end of the component.
type ComponentRange = tuple[Component, int, int | None]


def read_segment(stream: BinaryIO, segment: Segment, default_stop: int) -> Record:
    """Read the ink of a segment: without a delineation, the components up to index `default_stop`."""
    if not (match := SEGMENT_PATTERN.fullmatch(segment.text)):
        raise RecordError(f'.SEGMENT {segment.text!r:.60} is not LEVEL DELINEATION QUALITY "LABEL"')
    label = re.sub(r"\\(.)", r"\1", match[3] or match[4] or "").strip()
    components = segment.components
    ranges: list[ComponentRange] = []
    if match[2] in (None, "?"):
        ranges = [(component, 0, None) for component in components[segment.next_index : default_stop]]
    else:
        for item in match[2].split(","):
            ranges += parse_range(item, components)
            check_point_count(len(ranges))
    return read_ink(stream, ranges, label)


def parse_range(text: str, components: list[Component]) -> list[ComponentRange]:
    """Parse COMPONENT[:POINT][-COMPONENT[:POINT]], whose indices are zero-based and inclusive."""
    if not (match := RANGE_PATTERN.fullmatch(text)):
        raise RecordError(f"the delineation {text!r:.40} is not COMPONENT[:POINT][-COMPONENT[:POINT]]")
    first, last = int(match[1]), int(match[3] or match[1])
    last_point = match[4] if match[3] else match[2]
    if not first <= last < len(components):
        raise RecordError(f"the delineation {text} is not a range of the {len(components)} components")
    return [
        (
            components[index],
            int(match[2] or 0) if index == first else 0,
            int(last_point) + 1 if last_point and index == last else None,
        )
        for index in range(first, last + 1)
    ]


def read_ink(stream: BinaryIO, ranges: list[ComponentRange], label: str) -> Record:
    strokes, offsets, writer_id = [np.empty((0, 3))], [0], None
    for component, start, stop in ranges:
        if component.statement.keyword == "PEN_DOWN":
            rows = read_component(stream, component)
            if not start < (stop := stop or len(rows)) <= len(rows):
                raise RecordError(f"the delineation names points {start} to {stop - 1} of {len(rows)}")
            strokes.append(rows[start:stop])
            offsets.append(offsets[-1] + stop - start)
            check_point_count(offsets[-1])
            writer_id = component.declarations.writer_id
    rows = np.concatenate(strokes)
    times = None if np.isnan(rows[:, 2]).all() else rows[:, 2].copy()
    return Record(rows[:, :2].copy(), np.array(offsets, np.int64), times, [(label, None)], writer_id)


def read_component(stream: BinaryIO, component: Component) -> np.ndarray:
    """Return the rows (x, y, t) of a component, in the X unit."""
    statement, (channels, _, x_resolution, y_resolution) = component
    text = read_arguments(stream, statement).translate(LINE_BREAKS)
    width = len(channels) or max(len(text.partition(b",")[0].split()), 2)
    try:
        values, _ = parse_point_rows([text], width)
    except TraceSyntaxError as error:
        raise RecordError(f".PEN_DOWN: {error}", f"line {statement.line_number}") from None
    rows = np.full((len(values), 3), np.nan)
    for column, name in enumerate("XYT"):
        if name in (names := channels or ("X", "Y")):
            rows[:, column] = values[:, names.index(name)]
    if x_resolution and y_resolution:
        rows[:, 1] *= x_resolution / y_resolution
    return rows


READER = Reader("unipen", matches_head, read_records)
