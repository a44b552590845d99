"""W3C InkML, with the label and writer conventions of CROHME and the flowchart corpora."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sketchrec.io.annotations import UNREVIEWED_VALUES
from sketchrec.io.readers.erasure import PaintedStroke, apply_erasers
from sketchrec.io.readers.inkml_contexts import XML_ID, ChannelLayout, Context, ContextResolver
from sketchrec.io.readers.inkml_groups import LABEL_TYPES, GroupCollector
from sketchrec.io.readers.record import (
    FileHead,
    Group,
    InkFile,
    NotInkError,
    Reader,
    Record,
    RecordError,
    Span,
    build_record,
    capture_error,
)
from sketchrec.io.readers.trace_grammar import Tokens, TraceSyntaxError, decode_channel, tokenize_traces
from sketchrec.io.readers.xml_document import Element, get_position, parse_document

WRITER_TYPES = ("writer", "writerid", "writer_id", "userid", "user_id")
# A declaration of the InkML namespace, or an `ink` element without one.
WRAPPED_PATTERN = re.compile(
    rb"""xmlns[:\w.-]{0,40}\s*=\s*["']http://www\.w3\.org/2003/InkML|<(?:\w+:)?ink[\s>]"""
)


class Document:
    """The traces of a document in file order, each with its attributes and channel layout."""

    def __init__(self, root: Element):
        self.resolver = ContextResolver(root)
        self.traces: list[Element] = []
        self.attributes: list[dict[str, str]] = []
        self.layout_indices: list[int] = []
        self.layout_index_by_context: dict[Context, int] = {}
        self.defined_traces: set[int] = set()
        self.top_groups: list[Element] = []
        self.annotations: dict[str, str] = {}
        self.visit_root(root)
        self.layouts = [self.resolver.resolve_channels(context) for context in self.layout_index_by_context]

    def visit_root(self, root: Element) -> None:
        prefix, context = self.resolver.prefix, Context()
        trace_tag = f"{prefix}trace"
        for child in root:
            if (tag := child.tag) == trace_tag:
                self.add_trace(child, context)
            elif not isinstance(tag, str):
                raise RecordError(f"the XML entity {child.text} is not expanded", get_position(root))
            elif (name := tag.removeprefix(prefix)) == "annotation":
                if text := (child.text or "").strip():
                    self.annotations.setdefault(child.get("type", "").lower(), text)
            elif name == "context":
                context = self.resolver.advance_context(child, context)
            elif name == "traceFormat":
                context = context._replace(trace_format=child)
            elif name == "inkSource":
                source_format = child.find(f"{prefix}traceFormat")
                context = Context(context.trace_format if source_format is None else source_format, child)
            elif name == "definitions":
                first_index = len(self.traces)
                self.add_nested_traces(child, Context())
                self.defined_traces.update(range(first_index, len(self.traces)))
            elif name in ("traceGroup", "traceView"):
                self.add_nested_traces(child, context)
                self.top_groups.append(child)
            elif name != "annotationXML":
                # An extension such as <symbols> holds groups.
                self.add_nested_traces(child, context)
                self.top_groups += child.iterchildren(f"{prefix}traceGroup")

    def add_nested_traces(self, element: Element, context: Context) -> None:
        for trace in element.iter(f"{self.resolver.prefix}trace"):
            owner = next((parent for parent in trace.iterancestors() if parent.get("contextRef")), None)
            self.add_trace(
                trace, context if owner is None else self.resolver.resolve_reference(owner, context)
            )

    def add_trace(self, trace: Element, context: Context) -> None:
        attributes = dict(trace.items())
        if "contextRef" in attributes:
            context = self.resolver.resolve_reference(trace, context)
        if len(trace):
            raise RecordError("the trace contains an element or an XML entity", get_position(trace))
        self.traces.append(trace)
        self.attributes.append(attributes)
        indices = self.layout_index_by_context
        self.layout_indices.append(indices.setdefault(context, len(indices)))

    def build_error(self, trace_index: int, reason: str) -> RecordError:
        attributes = self.attributes[trace_index]
        name = attributes.get(XML_ID) or attributes.get("id") or f"at index {trace_index}"
        return RecordError(f"trace {name}: {reason}", get_position(self.traces[trace_index]))


def read_records(file: InkFile) -> Iterator[Record]:
    yield convert_ink(parse_document(file.read_document()))


def matches_wrapper(head: FileHead) -> bool:
    if head.root_name in (None, "html"):
        return False
    return head.root_name == "paper" or bool(WRAPPED_PATTERN.search(head.content))


def read_wrapped_records(file: InkFile) -> Iterator[Record | RecordError]:
    """Yield a sketch for each `ink` element in a document of another kind, such as Wacom's `paper`."""
    elements = [
        ink
        for ink in parse_document(file.read_document()).iter("{*}ink")
        if "InkML" in ink.tag or ink.find(".//{*}trace") is not None
    ]
    if not elements:
        raise NotInkError
    for ink in elements:
        result = capture_error(get_position(ink), convert_ink, ink)
        if isinstance(result, Record):
            result.has_new_indices = False
        yield result


def convert_ink(root: Element) -> Record:
    document = Document(root)
    try:
        text = "\0".join([trace.text or "" for trace in document.traces]).encode()
        tokens = tokenize_traces(text, max(len(document.traces), 1))
    except TraceSyntaxError as error:
        raise document.build_error(error.trace_index, str(error)) from None
    offsets = tokens.trace_offsets[: len(document.traces) + 1]
    check_value_counts(document, tokens)
    points, times = decode_points(document, tokens)

    lengths = [stop - start for start, stop in pairwise(offsets.tolist())]
    collector = collect_groups(document, lengths)
    groups = collector.groups
    hidden_traces = document.defined_traces - collector.viewed_traces
    is_stroke = [
        length > 0 and attributes.get("type") != "penUp" and index not in hidden_traces
        for index, (length, attributes) in enumerate(zip(lengths, document.attributes, strict=True))
    ]
    eraser_widths = {index: width for index, width in find_erasers(document).items() if is_stroke[index]}
    if eraser_widths and not groups:
        rows = points if times is None else np.column_stack([points, times])
        ranges = enumerate(pairwise(offsets.tolist()))
        strokes = [
            PaintedStroke(rows[a:b], eraser_widths.get(index)) for index, (a, b) in ranges if is_stroke[index]
        ]
        visible = build_record(apply_erasers(strokes))
        points, offsets, times = visible.points, visible.stroke_offsets, visible.times
    elif eraser_widths or not all(is_stroke):
        is_stroke = [value and index not in eraser_widths for index, value in enumerate(is_stroke)]
        is_kept = np.repeat(is_stroke, lengths)
        points, times = points[is_kept], None if times is None else times[is_kept]
        offsets = np.cumsum([0, *np.compress(is_stroke, lengths)], dtype=np.int64)
        groups = renumber_traces(groups, is_stroke)
    if not groups:
        label = next((text for kind, text in document.annotations.items() if kind in LABEL_TYPES), "")
        groups = [(label, None)]
    writer_id = next(filter(None, map(document.annotations.get, WRITER_TYPES)), None)
    is_unreviewed = document.annotations.get("reviewed", "").lower() in UNREVIEWED_VALUES
    return Record(
        points,
        offsets,
        times,
        groups,
        writer_id,
        has_new_indices=bool(eraser_widths),
        is_unreviewed=is_unreviewed,
    )


def find_erasers(document: Document) -> dict[int, float]:
    """Return the width of each trace whose brush is named as an eraser, in the unit of the points."""
    references = [attributes.get("brushRef", "") for attributes in document.attributes]
    widths = {
        reference: document.resolver.measure_brush(reference, document.layouts[0])
        for reference in set(references)
        if "eraser" in reference.lower()
    }
    return {index: widths[reference] for index, reference in enumerate(references) if reference in widths}


def check_value_counts(document: Document, tokens: Tokens) -> None:
    """Reject a trace with a missing comma or value.

    CROHME files declare more or fewer channels than their points have, so only consistency is required.
    """
    widths = tokens.point_offsets[1:] - tokens.point_offsets[:-1]
    if not len(widths):
        return
    narrowest, widest = int(widths.min()), int(widths.max())
    if all(layout.channel_count == narrowest == widest for layout in document.layouts):
        return
    is_uniform = narrowest == widest and len(widths) > len(document.traces)
    for index, (start, stop) in enumerate(pairwise(tokens.trace_offsets.tolist())):
        if start == stop:
            continue
        layout = document.layouts[document.layout_indices[index]]
        minimum, maximum = int(widths[start:stop].min()), int(widths[start:stop].max())
        if layout.has_intermittent_channels:
            is_valid = maximum <= layout.channel_count
        else:
            is_plausible = is_uniform or stop - start > 1 or maximum <= layout.channel_count + 1
            is_valid = minimum == maximum > max(layout.columns[:2]) and is_plausible
        if not is_valid:
            counts = str(minimum) if minimum == maximum else f"{minimum} to {maximum}"
            reason = f"its points have {counts} values for {layout.channel_count} channels"
            raise document.build_error(index, reason)


def decode_points(document: Document, tokens: Tokens) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the points of all traces in the X unit of the first one, and their times."""
    point_count = len(tokens.point_offsets) - 1
    points = np.empty((point_count, 2))
    if not point_count:
        return points, None
    layout_indices = np.array(document.layout_indices)
    columns = np.array([layout.columns for layout in document.layouts]).T.take(layout_indices, axis=1)
    outputs = [(points, 0), (points, 1)]
    if has_times := any(layout.columns[2] >= 0 for layout in document.layouts):
        outputs.append((np.empty((point_count, 1)), 0))
    for channel_columns, (output, output_column) in zip(columns, outputs, strict=False):
        if (index := decode_channel(*tokens, channel_columns, output, output_column)) >= 0:
            raise document.build_error(index, "its first point is a difference or a repetition")

    lengths = tokens.trace_offsets[1:] - tokens.trace_offsets[:-1]
    scales = [compute_scale(layout, document.layouts[0]) for layout in document.layouts]
    if any(scale != (1, 1) for scale in scales):
        points = points * np.array(scales)[layout_indices].repeat(lengths, axis=0) + 0.0
    if not has_times:
        return points, None
    times = outputs[2][0].ravel()
    if any(start_times := read_start_times(document)):
        times += np.array(start_times).repeat(lengths)
    return points, times


def compute_scale(layout: ChannelLayout, reference: ChannelLayout) -> tuple[float, float]:
    unit = abs((reference if layout.is_physical and reference.is_physical else layout).steps[0])
    return layout.steps[0] / unit, layout.steps[1] / unit


def read_start_times(document: Document) -> list[float]:
    """Return the time to which each trace's T channel is relative. The flowchart corpora use `timeStamp`."""
    if not all(layout.has_millisecond_times for layout in document.layouts):
        return []
    origins = [document.layouts[index].time_origin for index in document.layout_indices]
    first_origin = next((origin for origin in origins if origin is not None), 0.0)
    try:
        return [
            float(item.get("timeOffset") or item.get("timeStamp") or 0)
            if origin is None
            else origin - first_origin
            for item, origin in zip(document.attributes, origins, strict=True)
        ]
    except ValueError:
        return []


def collect_groups(document: Document, lengths: list[int]) -> GroupCollector:
    spans = [(index, 0, length) for index, length in enumerate(lengths)]
    span_by_id: dict[str, Span | None] = {}
    if document.top_groups:
        for attributes, span in zip(document.attributes, spans, strict=True):
            if (identifier := attributes.get(XML_ID) or attributes.get("id")) is not None:
                span_by_id[identifier] = None if identifier in span_by_id else span
    collector = GroupCollector(document.resolver, dict(zip(document.traces, spans, strict=True)), span_by_id)
    for group in document.top_groups:
        collector.collect_group(group)
    return collector


def renumber_traces(groups: list[Group], is_stroke: list[bool]) -> list[Group]:
    """Convert trace indices to stroke indices, and drop the spans of traces that are not strokes."""
    stroke_indices = (np.cumsum(is_stroke) - 1).tolist()
    return [
        (
            label,
            [(stroke_indices[index], start, stop) for index, start, stop in spans or () if is_stroke[index]],
        )
        for label, spans in groups
    ]


READER = Reader("inkml", lambda head: head.root_name == "ink", read_records, (".inkml",))
WRAPPED_READER = Reader("inkml", matches_wrapper, read_wrapped_records)
