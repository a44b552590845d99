"""MIT sketch XML: points, substrokes of points, strokes of substrokes, and labelled shapes."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from sketchrec.io.limits import MAX_NESTING_DEPTH, MAX_SKETCH_SPANS
from sketchrec.io.readers.record import Group, InkFile, Reader, Record, RecordError, Span, check_point_count
from sketchrec.io.readers.xml_document import Element, get_namespace_prefix, get_position, parse_document

# The span of a stroke or substroke without points.
EMPTY_SPAN = (0, 0, 0)
# Points and references to points, as the sketch tools write them.
POINT_PATTERN = re.compile(
    rb'<point x="(NUMBER)" y="(NUMBER)" (?:pressure="[0-9]++" |)time="([0-9]++)" name="point" '
    rb'id="([0-9a-f-]++)" />'.replace(b"NUMBER", rb"-?+[0-9]++\.?+[0-9]*+")
)
REFERENCE_START, REFERENCE_END = b'<arg type="point">', b"</arg>"
REFERENCE_RUN_PATTERN = re.compile(
    rb"%b[0-9a-f-]++%b(?:\s*+%b[0-9a-f-]++%b){0,10000}+" % (2 * (REFERENCE_START, REFERENCE_END))
)


def condense_document(content: bytes) -> tuple[bytes, list[str], list[list[bytes]]]:
    """Take the points out of a document, and merge each run of references to points into an `args` element.

    These are 98% of the elements, and building their nodes would be most of the reading time. Elements that
    are written differently stay in the document, and line numbers do not change. Returns the document, and
    the identifiers and the x, y and time texts of the removed points.
    """
    # Markup inside a comment, a CDATA section or a declaration is not an element.
    if b"!" in content and b"<!" in content:
        return content, [], [[], [], []]
    pieces = POINT_PATTERN.split(content)
    document = REFERENCE_RUN_PATTERN.sub(merge_references, b"".join(pieces[::5]))
    return document, b" ".join(pieces[4::5]).decode().split(), [pieces[1::5], pieces[2::5], pieces[3::5]]


def merge_references(run: re.Match[bytes]) -> bytes:
    return b"<args>%b</args>" % run[0].replace(REFERENCE_START, b"").replace(REFERENCE_END, b" ")


def read_records(file: InkFile) -> Iterator[Record]:
    document, point_ids, point_texts = condense_document(file.read_document())
    root = parse_document(document)
    prefix = get_namespace_prefix(root)
    point_elements = list(root.iter(f"{prefix}point"))
    point_ids += [element.get("id", "").strip() for element in point_elements]
    check_point_count(len(point_ids))
    strokes, substrokes, shapes = [], {}, []
    for shape in root.iter(f"{prefix}shape"):
        kind = shape.get("type", "").lower()
        if kind == "stroke":
            strokes.append(shape)
        elif kind == "substroke":
            substrokes[shape.get("id")] = shape
        else:
            shapes.append(shape)

    layout = StrokeLayout(point_ids, substrokes, prefix)
    for stroke in strokes:
        layout.add_stroke(stroke)
    for identifier, substroke in substrokes.items():
        if identifier not in layout.spans:
            layout.add_substroke(substroke)
    if point_ids and not layout.point_indices:
        raise RecordError(f"the file has {len(point_ids)} points, but no stroke refers to them")

    order = np.array(layout.point_indices, dtype=np.int64)
    x, y, times = (
        np.append(
            np.fromiter(map(float, texts), np.float64, len(texts)), read_attribute(point_elements, name)
        )[order]
        for name, texts in zip(("x", "y", "time"), point_texts, strict=True)
    )
    author = next(root.iterchildren(f"{prefix}author"), None)
    yield Record(
        np.column_stack([x, y]),
        np.array(layout.stroke_offsets, dtype=np.int64),
        None if np.isnan(times).all() else times,
        collect_groups(shapes, layout),
        None if author is None else author.get("id") or author.findtext(f"{prefix}id"),
        named_spans=layout.spans,
    )


def read_attribute(elements: list[Element], name: str) -> np.ndarray:
    key, default = name.encode(), "nan" if name == "time" else ""
    try:
        return np.array([float(element.get(key, default)) for element in elements], dtype=np.float64)
    except ValueError:
        for element in elements:
            try:
                float(element.get(key, default))
            except ValueError:
                reason = f"the point's {name} is {element.get(key)!r}, not a number"
                raise RecordError(reason, get_position(element)) from None
        raise


class StrokeLayout:
    """The points of the strokes in order, and the span of each stroke and substroke by identifier."""

    def __init__(self, point_ids: list[str], substrokes: dict[str, Element], prefix: str):
        self.index_by_id = dict(zip(point_ids, range(len(point_ids)), strict=True))
        self.substrokes = substrokes
        self.reference_tag, self.run_tag = f"{prefix}arg", f"{prefix}args"
        self.point_indices: list[int] = []
        self.stroke_offsets = [0]
        self.spans: dict[str, Span] = {}

    def get_references(self, shape: Element) -> list[str]:
        references = []
        for child in shape:
            if (tag := child.tag) == self.reference_tag:
                references.append((child.text or "").strip())
            elif tag == self.run_tag:
                references += (child.text or "").split()
        return references

    def add_stroke(self, stroke: Element) -> None:
        for reference in self.get_references(stroke):
            if reference in self.substrokes:
                self.append_points(self.substrokes[reference])
            elif reference in self.index_by_id:
                self.point_indices.append(self.index_by_id[reference])
            else:
                reason = f"the stroke refers to the missing substroke or point {reference}"
                raise RecordError(reason, get_position(stroke))
        self.spans[stroke.get("id")] = self.end_stroke()

    def add_substroke(self, substroke: Element) -> None:
        """Add a substroke that no stroke holds: a range of an existing stroke, or else a stroke itself."""
        start = len(self.point_indices)
        self.append_points(substroke)
        indices = self.point_indices[start:]
        if (span := self.find_range(indices, start)) is None:
            self.end_stroke()
        else:
            del self.point_indices[start:]
            self.spans[substroke.get("id")] = span

    def find_range(self, indices: list[int], stop: int) -> Span | None:
        """Return the span of the first `stop` laid-out points that equals `indices`."""
        try:
            first = self.point_indices.index(indices[0], 0, stop)
        except IndexError, ValueError:
            return None
        stroke_index = int(np.searchsorted(self.stroke_offsets, first, side="right")) - 1
        stroke_start, stroke_stop = self.stroke_offsets[stroke_index : stroke_index + 2]
        if self.point_indices[first : min(first + len(indices), stroke_stop)] != indices:
            return None
        return stroke_index, first - stroke_start, first - stroke_start + len(indices)

    def append_points(self, substroke: Element) -> None:
        start = len(self.point_indices) - self.stroke_offsets[-1]
        try:
            indices = list(map(self.index_by_id.__getitem__, self.get_references(substroke)))
        except KeyError as error:
            reason = f"the substroke refers to the missing point {error.args[0]}"
            raise RecordError(reason, get_position(substroke)) from None
        self.point_indices += indices
        check_point_count(len(self.point_indices))
        span = (len(self.stroke_offsets) - 1, start, start + len(indices))
        self.spans[substroke.get("id")] = span if indices else EMPTY_SPAN

    def end_stroke(self) -> Span:
        if not (point_count := len(self.point_indices) - self.stroke_offsets[-1]):
            return EMPTY_SPAN
        self.stroke_offsets.append(len(self.point_indices))
        return len(self.stroke_offsets) - 2, 0, point_count


def collect_groups(shapes: list[Element], layout: StrokeLayout) -> list[Group]:
    """Return the label and spans of each shape. A shape may hold substrokes, strokes and other shapes."""
    shape_by_id = {shape.get("id"): shape for shape in shapes}
    resolved: dict[Element, set[Span]] = {}
    span_count = 0

    def resolve_shape(shape: Element, depth: int) -> set[Span]:
        nonlocal span_count
        if shape not in resolved:
            if depth > MAX_NESTING_DEPTH:
                reason = f"the shape contains itself or exceeds the nesting limit of {MAX_NESTING_DEPTH}"
                raise RecordError(reason, get_position(shape))
            parts = [resolve_reference(shape, reference, depth) for reference in layout.get_references(shape)]
            if (span_count := span_count + sum(map(len, parts))) > MAX_SKETCH_SPANS:
                raise RecordError(f"the shapes exceed the limit of {MAX_SKETCH_SPANS:,} spans")
            resolved[shape] = set(chain.from_iterable(parts)) - {EMPTY_SPAN}
        return resolved[shape]

    def resolve_reference(shape: Element, reference: str, depth: int) -> set[Span]:
        if reference in layout.spans:
            return {layout.spans[reference]}
        if reference in shape_by_id:
            return resolve_shape(shape_by_id[reference], depth + 1)
        if reference in layout.index_by_id:
            # A control point of a geometric shape, such as the end of a line, is not a range of ink.
            return set()
        reason = f"the shape {shape.get('type')!r} refers to the missing substroke {reference}"
        raise RecordError(reason, get_position(shape))

    return [(shape.get("type", "").strip(), list(resolve_shape(shape, 0))) for shape in shapes]


READER = Reader("mit-xml", lambda head: head.root_name == "sketch", read_records)
