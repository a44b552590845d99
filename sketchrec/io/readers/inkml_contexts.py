"""InkML contexts: the order, direction and physical size of a trace's channels."""

import math
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from sketchrec.io.limits import MAX_NESTING_DEPTH
from sketchrec.io.readers.record import RecordError
from sketchrec.io.readers.xml_document import Element, get_namespace_prefix, get_position

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
MILLIMETERS = {"m": 1000, "cm": 10, "mm": 1, "himetric": 0.01, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6}
DEFAULT_IDS = ("DefaultContext", "DefaultTraceFormat")


class Context(NamedTuple):
    """The `traceFormat` and `inkSource` elements in effect."""

    trace_format: Element | None = None
    ink_source: Element | None = None


class ChannelLayout(NamedTuple):
    """The value indices of X, Y and T (-1 if absent), and the signed length of one step of X and Y.

    `is_physical` tells that the steps are in millimeters. `time_origin` is the time in milliseconds of the
    timestamp that T is relative to, or None if T is relative to the start of each trace.
    """

    columns: tuple[int, int, int] = (0, 1, -1)
    channel_count: int = 2
    has_intermittent_channels: bool = False
    steps: tuple[float, float] = (1.0, 1.0)
    is_physical: bool = False
    has_millisecond_times: bool = True
    time_origin: float | None = None


class ContextResolver:
    """Resolves the references of one document."""

    def __init__(self, root: Element):
        self.root = root
        self.prefix = get_namespace_prefix(root)
        self.context_by_reference: dict[str, Context] = {}

    @cached_property
    def element_by_id(self) -> dict[tuple[str, str], Element]:
        kinds = ("context", "traceFormat", "inkSource", "traceGroup", "traceView", "timestamp", "brush")
        return {
            (element.tag.removeprefix(self.prefix), element.get(XML_ID) or element.get("id")): element
            for element in self.root.iter(*(self.prefix + kind for kind in kinds))
        }

    def find_referenced(self, element: Element, kind: str) -> Element | None:
        """Return the element that the attribute `<kind>Ref` names, or None for no or a default reference."""
        identifier = element.get(f"{kind}Ref", "").removeprefix("#")
        target = self.element_by_id.get((kind, identifier)) if identifier else None
        if target is None and identifier and identifier not in DEFAULT_IDS:
            raise RecordError(f"{kind}Ref names the missing {kind} {identifier}", get_position(element))
        return target

    def resolve_reference(self, element: Element, current: Context, depth: int = 0) -> Context:
        """Return the context that the `contextRef` of an element selects, or `current` without one."""
        if not (reference := element.get("contextRef", "").removeprefix("#")):
            return current
        if reference in self.context_by_reference:
            return self.context_by_reference[reference]
        if depth > MAX_NESTING_DEPTH:
            raise RecordError("the contexts refer to each other in a cycle", get_position(element))
        target = self.find_referenced(element, "context")
        context = Context() if target is None else self.resolve_context(target, Context(), depth + 1)
        self.context_by_reference[reference] = context
        return context

    def advance_context(self, element: Element, current: Context) -> Context:
        """Apply a `context` outside `definitions`. Later references to it include what it inherits here."""
        context = self.resolve_context(element, current)
        if identifier := element.get(XML_ID) or element.get("id"):
            self.context_by_reference[identifier] = context
        return context

    def resolve_context(self, element: Element, current: Context, depth: int = 0) -> Context:
        """Apply a `context` element to the context that it inherits from."""
        context = self.resolve_reference(element, current, depth)
        if (ink_source := self.find_part(element, "inkSource")) is not None:
            source_format = ink_source.find(f"{self.prefix}traceFormat")
            context = Context(context.trace_format if source_format is None else source_format, ink_source)
        if (trace_format := self.find_part(element, "traceFormat")) is not None or element.get(
            "traceFormatRef"
        ):
            context = context._replace(trace_format=trace_format)
        return context

    def find_part(self, context: Element, kind: str) -> Element | None:
        child = context.find(self.prefix + kind)
        return self.find_referenced(context, kind) if child is None else child

    def resolve_channels(self, context: Context) -> ChannelLayout:
        if (trace_format := context.trace_format) is None:
            return ChannelLayout()
        channels = list(trace_format.iterchildren(f"{self.prefix}channel"))
        if not channels:
            channels = trace_format.findall(f"{self.prefix}regularChannels/{self.prefix}channel")
        regular_count = len(channels)
        for group in trace_format.iterchildren(f"{self.prefix}intermittentChannels"):
            channels += group.iterchildren(f"{self.prefix}channel")
        names = [channel.get("name", "").upper() for channel in channels]
        if "X" not in names or "Y" not in names:
            raise RecordError(
                f"the traceFormat has the channels {names}, not X and Y", get_position(trace_format)
            )
        x, y, t = (names.index(name) if name in names else -1 for name in "XYT")
        (x_step, x_unit), (y_step, y_unit) = (self.measure_step(channels[i], context) for i in (x, y))
        if is_physical := x_unit in MILLIMETERS and y_unit in MILLIMETERS:
            x_step, y_step = x_step * MILLIMETERS[x_unit], y_step * MILLIMETERS[y_unit]
        elif x_unit != y_unit:
            x_step, y_step = math.copysign(1, x_step), math.copysign(1, y_step)
        has_millisecond_times = t < 0 or channels[t].get("units", "ms") == "ms"
        has_intermittent_channels = len(channels) > regular_count
        return ChannelLayout(
            (x, y, t),
            len(channels),
            has_intermittent_channels,
            (x_step, y_step),
            is_physical,
            has_millisecond_times,
            self.resolve_timestamp(channels[t].get("respectTo")) if t >= 0 else None,
        )

    def resolve_timestamp(self, reference: str | None, depth: int = 0) -> float | None:
        """Return the time of a `timestamp` in milliseconds, 0 if it is unknown, or None for no reference."""
        if not reference:
            return None
        element = self.element_by_id.get(("timestamp", reference.removeprefix("#")))
        if element is None or depth > MAX_NESTING_DEPTH:
            return 0.0
        try:
            if time := element.get("time"):
                origin = float(time)
            elif text := element.get("timeString"):
                date = datetime.fromisoformat(text)
                origin = date.replace(tzinfo=date.tzinfo or UTC).timestamp() * 1000
            else:
                origin = self.resolve_timestamp(element.get("timestampRef"), depth + 1) or 0.0
            return origin + float(element.get("timeOffset") or 0)
        except ValueError:
            return 0.0

    def measure_brush(self, reference: str, layout: ChannelLayout) -> float:
        """Return the width of a brush in X steps of `layout`, or 0 if that is unknown."""
        brush = self.element_by_id.get(("brush", reference.removeprefix("#")))
        width = None if brush is None else brush.find(f"{self.prefix}brushProperty[@name='width']")
        if width is None:
            return 0.0
        scale = 1.0
        if unit := width.get("units"):
            scale = MILLIMETERS.get(unit, 0) / abs(layout.steps[0]) if layout.is_physical else 0.0
        try:
            return scale * float(width.get("value", ""))
        except ValueError:
            raise RecordError(
                f"the width {width.get('value')!r} is not a number", get_position(width)
            ) from None

    def measure_step(self, channel: Element, context: Context) -> tuple[float, str]:
        """Return the signed length of one step of a channel, and its unit."""
        sign = -1.0 if channel.get("orientation") == "-ve" else 1.0
        unit = channel.get("units", "")
        source = context.ink_source
        for element in () if source is None else source.iter(f"{self.prefix}channelProperty"):
            if element.get("name") == "resolution" and element.get("channel") == channel.get("name"):
                try:
                    resolution = float(element.get("value", ""))
                except ValueError:
                    reason = f"the resolution {element.get('value')!r} is not a number"
                    raise RecordError(reason, get_position(element)) from None
                if 0 < resolution < math.inf:
                    # 0.1 in "mm" equals 10 in "1/mm". Without units, the value counts steps per channel unit.
                    unit = element.get("units") or f"1/{unit}"
                    step = sign / resolution if unit.startswith("1/") else sign * resolution
                    return step, unit.removeprefix("1/")
        return sign, unit
