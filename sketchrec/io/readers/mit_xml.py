"""MIT sketch XML: points, substrokes of points, strokes of substrokes, and labelled shapes."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from sketchrec.io.limits import MAX_NESTING_DEPTH, MAX_SKETCH_SPANS
from sketchrec.io.readers.record import Group, InkFile, Reader, Record, RecordError, Span, check_point_count
from sketchrec.io.readers.xml_document import Element, get_namespace_prefix, get_position, parse_document

# The span of a stroke or substroke without points.
EMPTY_SPAN = (0, 0, 0)


def read_records(file: InkFile) -> Iterator[Record]:
    root = parse_document(file)
    prefix = get_namespace_prefix(root)
    point_elements = list(root.iter(f"{prefix}point"))
    check_point_count(len(point_elements))
    strokes, substrokes, shapes = [], {}, []
    for shape in root.iter(f"{prefix}shape"):
        kind = shape.get("type", "").lower()
        if kind == "stroke":
            strokes.append(shape)
        elif kind == "substroke":
            substrokes[shape.get("id")] = shape
        else:
            shapes.append(shape)

    layout = StrokeLayout(point_elements, substrokes, f"{prefix}arg")
    for stroke in strokes:
        layout.add_stroke(stroke)
    for identifier, substroke in substrokes.items():
        if identifier not in layout.spans:
            layout.add_substroke(substroke)
    if point_elements and not layout.point_indices:
        raise RecordError(f"the file has {len(point_elements)} points, but no stroke refers to them")

    order = np.array(layout.point_indices, dtype=np.int64)
    points = np.column_stack([read_attribute(point_elements, name)[order] for name in ("x", "y")])
    has_times = bool(point_elements) and point_elements[0].get("time") is not None
    times = read_attribute(point_elements, "time", "nan")[order] if has_times else None
    author = next(root.iterchildren(f"{prefix}author"), None)
    yield Record(
        points,
        np.array(layout.stroke_offsets, dtype=np.int64),
        times,
        collect_groups(shapes, layout),
        None if author is None else author.get("id") or author.findtext(f"{prefix}id"),
        named_spans=layout.spans,
    )


def read_attribute(elements: list[Element], name: str, default: str = "") -> np.ndarray:
    key = name.encode()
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

    def __init__(self, point_elements: list[Element], substrokes: dict[str, Element], argument_tag: str):
        self.index_by_id = {element.get(b"id"): index for index, element in enumerate(point_elements)}
        self.substrokes = substrokes
        self.argument_tag = argument_tag
        self.point_indices: list[int] = []
        self.stroke_offsets = [0]
        self.spans: dict[str, Span] = {}

    def get_references(self, shape: Element) -> list[str]:
        return [(argument.text or "").strip() for argument in shape.iterchildren(self.argument_tag)]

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
            indices = [self.index_by_id[argument.text] for argument in substroke]
        except KeyError:
            references = self.get_references(substroke)
            if missing := [reference for reference in references if reference not in self.index_by_id]:
                reason = f"the substroke refers to the missing point {missing[0]}"
                raise RecordError(reason, get_position(substroke)) from None
            indices = [self.index_by_id[reference] for reference in references]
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
