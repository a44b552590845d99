"""InkML labels: the ink that trace groups and trace views select."""

from sketchrec.io.limits import MAX_NESTING_DEPTH, MAX_SKETCH_SPANS
from sketchrec.io.readers.inkml_contexts import ContextResolver
from sketchrec.io.readers.record import Group, RecordError, Span
from sketchrec.io.readers.xml_document import Element, get_position

LABEL_TYPES = frozenset(("truth", "label", "class"))
# CROHME gives these labels to the group that holds the symbols.
CONTAINER_LABELS = frozenset(("Segmentation", "Closest Strk", "From ITF", "Connected Strk"))

# A range of one trace, as (trace_index, start, stop), or a sequence of selections.
type Selection = Span | list[Selection]


class GroupCollector:
    """Collects the labelled groups of a document. Their spans hold trace indices."""

    def __init__(self, resolver: ContextResolver, traces: dict[Element, Span], ids: dict[str, Span | None]):
        """`traces` and `ids` give the span of each trace. An identifier of several traces maps to None."""
        self.resolver = resolver
        self.span_by_trace = traces
        self.span_by_id = ids
        self.trace_tag, self.group_tag, self.view_tag, self.annotation_tag = (
            resolver.prefix + name for name in ("trace", "traceGroup", "traceView", "annotation")
        )
        self.groups: list[Group] = []
        self.viewed_traces: set[int] = set()
        self.span_count = 0

    def collect_group(self, element: Element) -> list[Span]:
        """Record the labelled groups at and below `element`. Return its ink that is in none of them."""
        label, group_count = "", len(self.groups)
        spans: list[Span] = []
        if element.tag == self.view_tag and element.get("traceDataRef") is not None:
            self.flatten_selection(self.select_ink(element, 0), spans)
        for child in element:
            tag = child.tag
            if tag == self.view_tag and not len(child):
                # Most views have one attribute, which names a whole trace.
                match child.items():
                    case [("traceDataRef", name)] if span := self.span_by_id.get(name.removeprefix("#")):
                        spans.append(span)
                        self.viewed_traces.add(span[0])
                    case _:
                        self.flatten_selection(self.select_ink(child, 0), spans)
            elif tag == self.annotation_tag:
                if not label and child.get("type", "").lower() in LABEL_TYPES:
                    label = (child.text or "").strip()
            elif tag == self.trace_tag:
                spans.append(self.span_by_trace[child])
            elif tag in (self.group_tag, self.view_tag):
                spans += self.collect_group(child)
        if not label or (label in CONTAINER_LABELS and element.find(self.group_tag) is not None):
            return spans
        self.groups.insert(group_count, (label, spans))
        return []

    def flatten_selection(self, selection: Selection, spans: list[Span]) -> None:
        if isinstance(selection, tuple):
            spans.append(selection)
            self.viewed_traces.add(selection[0])
        else:
            for part in selection:
                self.flatten_selection(part, spans)

    def select_ink(self, element: Element, depth: int) -> Selection:
        """Return the ink of a trace, a trace group or a trace view, with its hierarchy."""
        self.span_count += 1
        if depth > MAX_NESTING_DEPTH or self.span_count > MAX_SKETCH_SPANS:
            raise RecordError(
                f"the traceView references form a cycle, or exceed the limits of {MAX_NESTING_DEPTH} levels "
                f"and {MAX_SKETCH_SPANS:,} spans",
                get_position(element),
            )
        selection: Selection
        if (reference := element.get("traceDataRef")) is not None:
            identifier = reference.strip().removeprefix("#")
            selection = self.span_by_id.get(identifier) or self.select_referenced(element, identifier, depth)
        elif element.tag == self.trace_tag:
            return self.span_by_trace[element]
        else:
            children = element.iterchildren(self.trace_tag, self.group_tag, self.view_tag)
            selection = [self.select_ink(child, depth + 1) for child in children]
        first, last = element.get("from"), element.get("to")
        if not first and not last:
            return selection
        try:
            return select_range(selection, parse_indices(first), parse_indices(last))
        except ValueError as error:
            reason = f"the traceView from={first!r} to={last!r} of {reference} is invalid: {error}"
            raise RecordError(reason, get_position(element)) from None

    def select_referenced(self, view: Element, identifier: str, depth: int) -> Selection:
        if identifier in self.span_by_id:
            raise RecordError(f"several traces have the identifier {identifier}", get_position(view))
        for kind in ("traceGroup", "traceView"):
            target = self.resolver.element_by_id.get((kind, identifier))
            # Some corpora number traces and groups separately, so that an ancestor may have the identifier.
            if target is not None and target not in view.iterancestors():
                return self.select_ink(target, depth + 1)
        raise RecordError(f"a traceView refers to the missing trace {identifier}", get_position(view))


def parse_indices(text: str | None) -> list[int]:
    return [int(index) for index in text.split(":")] if text else []


def select_range(selection: Selection, first: list[int], last: list[int]) -> Selection:
    """Apply one-based inclusive bounds, which have one index for each level of the hierarchy."""
    length = selection[2] - selection[1] if isinstance(selection, tuple) else len(selection)
    if not first and not last:
        return selection
    start, stop = first[0] - 1 if first else 0, last[0] if last else length
    if not 0 <= start < stop <= length:
        raise ValueError(f"the range is not within 1 to {length}")
    if isinstance(selection, tuple):
        if len(first) > 1 or len(last) > 1:
            raise ValueError("it has more indices than the ink has levels")
        return selection[0], selection[1] + start, selection[1] + stop
    return [
        select_range(part, first[1:] if index == start else [], last[1:] if index == stop - 1 else [])
        for index, part in enumerate(selection[start:stop], start)
    ]
