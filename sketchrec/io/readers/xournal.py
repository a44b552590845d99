"""Xournal++ and Xournal documents: XML, usually compressed with gzip, with one sketch per page."""

from collections.abc import Iterator
from itertools import pairwise

from sketchrec.io.readers.erasure import PaintedStroke, apply_erasers
from sketchrec.io.readers.record import InkFile, Reader, Record, RecordError, build_record, capture_error
from sketchrec.io.readers.trace_grammar import TraceSyntaxError, tokenize_traces
from sketchrec.io.readers.xml_document import Element, get_position, parse_document

# The color names that both the background and the pen of a Xournal file can have with one value.
NAMED_COLORS = {"white": "#ffffffff"}


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    for page in parse_document(file.read_gzip_document()).iterchildren("page"):
        yield capture_error(get_position(page), convert_page, page)


def convert_page(page: Element) -> Record:
    elements = page.findall("layer/stroke")
    try:
        text = "\0".join([element.text or "" for element in elements]).encode()
        tokens = tokenize_traces(text, max(len(elements), 1), is_decimal_only=True)
    except TraceSyntaxError as error:
        raise RecordError(str(error), get_position(elements[error.trace_index])) from None
    background = page.find("background[@type='solid']")
    page_color = None if background is None else get_color(background)
    strokes = []
    ranges = pairwise(tokens.point_offsets[tokens.trace_offsets].tolist())
    for element, (start, stop) in zip(elements, ranges, strict=False):
        if (stop - start) % 2 or "," in (element.text or ""):
            raise RecordError(
                "the stroke is not a list of x and y separated by spaces", get_position(element)
            )
        color, tool = get_color(element), element.get("tool", "pen")
        is_transparent = len(color) == len("#rrggbbaa") and color.startswith("#") and color.endswith("00")
        if start < stop and not is_transparent:
            is_eraser = tool == "eraser" or (tool == "pen" and color == page_color)
            points = tokens.values[start:stop].reshape(-1, 2)
            strokes.append(PaintedStroke(points, parse_width(element) if is_eraser else None))
    return build_record(apply_erasers(strokes))


def get_color(element: Element) -> str:
    color = element.get("color", "black").lower()
    return NAMED_COLORS.get(color, color)


def parse_width(stroke: Element) -> float:
    """Return the mean width. The nominal width is followed by one per segment if the pen reports pressure."""
    try:
        nominal_width, *widths = map(float, stroke.get("width", "").split())
    except ValueError:
        reason = f"the width {stroke.get('width')!r:.40} is not a list of numbers"
        raise RecordError(reason, get_position(stroke)) from None
    return sum(widths) / len(widths) if widths else nominal_width


READER = Reader(
    "xournal", lambda head: head.root_name == "xournal", read_records, (".xopp", ".xoj"), reads_gzip=True
)
