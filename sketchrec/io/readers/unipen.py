"""UNIPEN: keyword statements, with components of points and segments that label ranges of components.

The first pass locates the components and the second reads those of one segment at a time, so that a segment
may precede or follow its ink and the file is never in memory whole.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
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
    build_record,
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
ESCAPES = {"t": "\t", "n": "\n"}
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
    include_name: str | None = None


class Component(NamedTuple):
    statement: Statement
    declarations: Declarations


@dataclass(slots=True)
class Segment:
    """`components` is the whole set. Without a delineation, the ink is `components[next_index:stop_index]`.

    `is_moved` tells that the segment follows the ink of one set but belongs to the next.
    """

    statement: Statement
    text: str
    components: list[Component]
    next_index: int
    stop_index: int | None = None
    is_moved: bool = False

    @property
    def level(self) -> str:
        return "".join(self.text.split()[:1])


def matches_head(head: FileHead) -> bool:
    return head.content.lstrip().startswith(b".") and bool(HEAD_PATTERN.search(head.content))


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    with file.open_text_stream() as stream:
        segments, component_sets = index_file(stream)
        for segment in segments:
            yield capture_error(f"line {segment.statement.line_number}", read_segment, stream, segment)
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
    segments: list[Segment] = []
    are_segments_first = False
    for statement in find_statements(stream):
        keyword = statement.keyword
        if keyword in ("PEN_DOWN", "PEN_UP"):
            if read_arguments(stream, statement):
                component_sets[-1].append(Component(statement, declarations))
        elif keyword == "START_SET":
            if len(component_sets) == 1:
                are_segments_first = bool(segments) and not component_sets[0]
            component_sets.append([])
            if are_segments_first:
                move_trailing_segments(segments, *component_sets[-2:])
        elif keyword == "SEGMENT":
            text = read_arguments(stream, statement).decode()
            segments.append(Segment(statement, text, component_sets[-1], len(component_sets[-1])))
        elif keyword == "HIERARCHY":
            hierarchy = read_arguments(stream, statement).decode().split()
        elif keyword in ("COORD", "WRITER_ID", "INCLUDE") or keyword[2:] in RESOLUTION_UNITS:
            declarations = apply_declaration(
                declarations, statement, read_arguments(stream, statement).decode()
            )
    return select_segments(segments, hierarchy), component_sets


def move_trailing_segments(
    segments: list[Segment], old_set: list[Component], new_set: list[Component]
) -> None:
    """Give `new_set` the segments that were declared after the last component of `old_set`."""
    for segment in reversed(segments):
        if segment.components is not old_set or segment.next_index < len(old_set):
            break
        segment.components, segment.next_index, segment.is_moved = new_set, 0, bool(old_set)


def select_segments(segments: list[Segment], hierarchy: list[str]) -> list[Segment]:
    """Return the segments of the lowest level. Each stops at the next segment of that or a higher level."""
    counts = Counter(segment.level for segment in segments)
    # Without a hierarchy, the lowest level is the one with the most segments.
    levels = [level for level in hierarchy if level in counts] or [
        level for level, _ in counts.most_common()
    ][::-1]
    known_levels = set(levels)
    selected: list[Segment] = []
    for segment in segments:
        is_lowest = segment.level == levels[-1]
        if selected and (last := selected[-1]).components is segment.components and last.stop_index is None:
            # A higher segment that starts at the same component contains the last one.
            is_boundary = segment.level in known_levels and segment.next_index > last.next_index
            last.stop_index = segment.next_index if is_lowest or is_boundary else None
        if is_lowest:
            selected.append(segment)
    return selected


def apply_declaration(declarations: Declarations, statement: Statement, text: str) -> Declarations:
    position = f"line {statement.line_number}"
    if statement.keyword == "WRITER_ID":
        return declarations._replace(writer_id=None if text in ("", "?") else text.strip('"'))
    if statement.keyword == "INCLUDE":
        return declarations._replace(include_name=text)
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


def read_segment(stream: BinaryIO, segment: Segment) -> Record:
    if not (match := SEGMENT_PATTERN.fullmatch(segment.text)):
        raise RecordError(f'.SEGMENT {segment.text!r:.60} is not LEVEL DELINEATION QUALITY "LABEL"')
    text = re.sub(r"\r\n|[\t\r\n]", " ", match[3] or match[4] or "")
    label = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), text).strip()
    components = segment.components
    ranges: list[ComponentRange] = []
    if match[2] in (None, "?"):
        ranges = [(component, 0, None) for component in components[segment.next_index : segment.stop_index]]
    else:
        for item in match[2].split(","):
            ranges += parse_range(item, components)
            check_point_count(len(ranges))
    record = read_ink(stream, ranges, label)
    record.has_new_indices = segment.is_moved
    return record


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
    strokes, point_count, writer_id = [], 0, None
    for component, start, stop in ranges:
        if component.statement.keyword == "PEN_DOWN":
            rows = read_component(stream, component)
            if not start < (stop := stop or len(rows)) <= len(rows):
                raise RecordError(f"the delineation names points {start} to {stop - 1} of {len(rows)}")
            strokes.append(rows[start:stop])
            check_point_count(point_count := point_count + stop - start)
            writer_id = component.declarations.writer_id
    record = build_record(strokes)
    record.groups, record.writer_id = [(label, None)], writer_id
    return record


def read_component(stream: BinaryIO, component: Component) -> np.ndarray:
    """Return the rows (x, y, t) of a component, in the X unit."""
    statement, (channels, _, x_resolution, y_resolution, include_name) = component
    text = read_arguments(stream, statement).translate(LINE_BREAKS)
    width = len(channels) or max(len(text.partition(b",")[0].split()), 2)
    if include_name and not channels and width > 2:
        raise RecordError(
            f"no .COORD gives the order of the {width} values of a point, and .INCLUDE {include_name:.60} "
            "is not followed; copy its .COORD line into this file",
            f"line {statement.line_number}",
        )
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
