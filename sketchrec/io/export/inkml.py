"""Serialization of a labelled sketch as InkML."""

import re
from itertools import pairwise
lazy from xml.sax.saxutils import escape

import numpy as np
import orjson

from sketchrec.sketch import Sketch, Symbol

NON_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
EXPONENT_NUMBER = re.compile(r"-?[\d.]+e[-+]?\d+")
CONTEXT = (
    '<context xml:id="{name}"><traceFormat><channel name="X" type="decimal"/>'
    '<channel name="Y" type="decimal"/>{time_channel}</traceFormat></context>'
)
DEFINITIONS = (
    "<definitions>",
    CONTEXT.format(name="xy", time_channel=""),
    CONTEXT.format(name="xyt", time_channel='<channel name="T" type="decimal"/>'),
    "</definitions>",
)


def format_inkml(sketch: Sketch, source_id: str | None = None) -> bytes:
    """Return a UTF-8 InkML document with the strokes, timestamps, writer and labels of `sketch`.

    Each symbol, and each item of `sketch.background`, is a `traceGroup` with a `truth` annotation. Numbers
    have the fewest digits that parse to the same float64 value. `source_id` becomes an annotation.
    """
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<ink xmlns="http://www.w3.org/2003/InkML">']
    lines.extend(DEFINITIONS)
    if source_id is not None:
        lines.append(format_annotation("sourceSketchId", source_id))
    if sketch.is_unreviewed:
        lines.append(format_annotation("reviewed", "no"))
    if sketch.writer_id is not None:
        lines.append(format_annotation("writer", sketch.writer_id))
    for index, (start, stop) in enumerate(pairwise(sketch.stroke_offsets.tolist())):
        values, context = sketch.points[start:stop], "xy"
        if sketch.times is not None and np.isfinite(sketch.times[start:stop]).all():
            values, context = np.column_stack([values, sketch.times[start:stop]]), "xyt"
        lines.append(f'<trace xml:id="t{index}" contextRef="#{context}">{format_points(values)}</trace>')
    point_counts = np.diff(sketch.stroke_offsets).tolist()
    lines.extend(format_group(symbol, point_counts) for symbol in (*sketch.symbols, *sketch.background))
    return "\n".join([*lines, "</ink>", ""]).encode()


def format_points(values: np.ndarray) -> str:
    """Format an array of shape (point_count, channel_count) in the trace grammar, without exponents."""
    rows = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    text = rows[2:-1].replace(".0,", ",").replace(".0]", "]")[:-1].replace(",", " ").replace("] [", ", ")
    if "e" in text:
        return EXPONENT_NUMBER.sub(lambda match: np.format_float_positional(float(match[0]), trim="-"), text)
    return text


def format_annotation(annotation_type: str, text: str) -> str:
    """Format an annotation. Characters that XML cannot represent become U+FFFD."""
    content = escape(NON_XML_CHARACTERS.sub("\ufffd", text), {"\r": "&#13;"})
    return f'<annotation type="{annotation_type}">{content}</annotation>'


def format_group(symbol: Symbol, point_counts: list[int]) -> str:
    """Format a symbol. The `from` and `to` attributes of a `traceView` are one-based and inclusive."""
    views = []
    for stroke_index, start, stop in symbol.spans.tolist():
        point_range = "" if stop - start == point_counts[stroke_index] else f' from="{start + 1}" to="{stop}"'
        views.append(f'<traceView traceDataRef="#t{stroke_index}"{point_range}/>')
    return f"<traceGroup>{format_annotation('truth', symbol.label)}{''.join(views)}</traceGroup>"
