"""SVG: each subpath of a visible shape is a stroke. svgelements interprets styles, paths and transforms."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from lxml import etree
lazy import svgelements

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.limits import MAX_SVG_POINTS
from sketchrec.io.readers.record import InkFile, Reader, Record, RecordError, check_point_count
from sketchrec.io.readers.xml_document import Element, get_namespace_prefix, get_position, parse_document

CONTAINER_NAMES = ("svg", "g", "a", "switch", "style")
SHAPE_NAMES = ("path", "polyline", "polygon", "line", "rect", "circle", "ellipse")
LENGTH_NAMES = ("x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry", "width", "height")
NUMBER = r"[-+]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
NUMBER_PATTERN = re.compile(NUMBER)
# svgelements ignores the text from the first invalid token on, so these patterns match the valid prefix.
PATH_PATTERN = re.compile(rf"\s*+(?:[Mm](?:[MmZzLlHhVvCcSsQqTtAa\s,]++|{NUMBER})*+)?")
TRANSFORM_PATTERN = re.compile(
    rf"(?i)(?:[\s,]++|none|(?:matrix|translate|scale|rotate|skew)[xy]?\s*\((?:[\s,]++|{NUMBER}[a-z%]*+)++\))*+"
)
LENGTH_PATTERN = re.compile(rf"\s*+(?:{NUMBER}[a-zA-Z%]*+|auto)?\s*")
# svgelements has no exception type of its own.
LIBRARY_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
# The largest distance of a Bezier curve from its polyline, as a fraction of its control polygon's length.
CURVE_TOLERANCE = 0.001
ARC_STEP = math.radians(5)


def read_records(file: InkFile) -> Iterator[Record]:
    root = parse_document(file.read_document())
    has_references = next(root.iter("{*}use"), None) is not None
    document = io.BytesIO(etree.tostring(reduce_document(root)))
    strokes, point_count = [], 0
    try:
        with np.errstate(all="ignore"):
            for shape in filter(
                is_ink, svgelements.SVG.parse(document, reify=False, on_error="raise").elements()
            ):
                strokes += (shape_strokes := flatten_shape(shape))
                check_point_count(point_count := point_count + sum(map(len, shape_strokes)))
    except LIBRARY_ERRORS as error:
        raise RecordError(f"a path or transform has missing or invalid numbers ({error!r:.100})") from error
    if has_references and not strokes:
        raise RecordError(
            "the only ink is behind <use> references, which are not followed; unlink the clones"
        )
    yield Record(np.concatenate([np.empty((0, 2)), *strokes]), compute_offsets(list(map(len, strokes))))


def reduce_document(root: Element) -> Element:
    """Validate the geometry, and remove every element that refers to another or is not drawn in place."""
    prefix = get_namespace_prefix(root)
    # Style sheets apply wherever they are, but svgelements applies them only to the elements after them.
    root[:0] = list(root.iter(f"{prefix}style"))
    pending, number_count = [root], 0
    while pending:
        element = pending.pop()
        name = element.tag.removeprefix(prefix) if isinstance(element.tag, str) else ""
        if name in ("polyline", "polygon") and (points := element.get("points", "").strip()):
            element.set("d", f"M{points}{'Z' if name == 'polygon' else ''}")
            element.tag = f"{prefix}{(name := 'path')}"
        if name not in (*CONTAINER_NAMES, *SHAPE_NAMES) or (name == "path" and not element.get("d")):
            element.getparent().remove(element)
            continue
        number_count += 2 + NUMBER_PATTERN.subn("", element.get("d", ""), 2 * MAX_SVG_POINTS)[1]
        if number_count > 2 * MAX_SVG_POINTS:
            raise RecordError(f"the SVG file exceeds the limit of {MAX_SVG_POINTS:,} points")
        validate_attributes(element, name)
        pending += element
    return root


def validate_attributes(element: Element, name: str) -> None:
    patterns = {"transform": TRANSFORM_PATTERN, "d": PATH_PATTERN}
    if name in SHAPE_NAMES:
        patterns |= dict.fromkeys(LENGTH_NAMES, LENGTH_PATTERN)
    for key, text in element.items():
        if key in patterns and (match := patterns[key].match(text)) and match.end() < len(text):
            reason = f"the attribute {key} of <{name}> is invalid at {text[match.end() :]!r:.20}"
            raise RecordError(reason, get_position(element))


def is_ink(element: Any) -> bool:
    """Whether an element is a visible shape other than a page background."""
    if not isinstance(element, svgelements.Shape) or element.values.get("visibility") in (
        "hidden",
        "collapse",
    ):
        return False
    if element.values.get("stroke", "none") != "none":
        return True
    return not isinstance(element, svgelements.Rect) and element.fill != svgelements.Color("white")


def flatten_shape(shape: Any) -> list[np.ndarray]:
    """Return one polyline per subpath. Curves are sampled before the transform, which may skew arcs."""
    subpaths: list[list[Sequence[float]]] = []
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move):
            subpaths.append([])
        elif not isinstance(segment, svgelements.Linear):
            subpaths[-1] += segment.npoint(np.linspace(0, 1, count_steps(segment) + 1)[1:-1]).tolist()
        subpaths[-1].append((segment.end.x, segment.end.y))
    # A move without a line draws nothing, but pen applications write a dot as a path of one move.
    subpaths = [points for points in subpaths if len(points) > 1 or len(subpaths) == 1]
    matrix = shape.transform
    arrays = [np.array(points, np.float64) for points in subpaths]
    return [
        points[:, :1] * (matrix.a, matrix.b) + points[:, 1:] * (matrix.c, matrix.d) + (matrix.e, matrix.f)
        for points in arrays
    ]


def count_steps(segment: Any) -> int:
    """Return the number of lines that approximate an arc or a Bezier curve, independently of its size."""
    if isinstance(segment, svgelements.Arc):
        return max(math.ceil(abs(segment.sweep) / ARC_STEP - 1e-6), 1)
    controls = np.array([complex(point.x, point.y) for point in segment])
    if not (length := np.abs(np.diff(controls)).sum()):
        return 1
    degree = len(controls) - 1
    # A chord over a parameter step h is within h² / 8 times the largest second derivative of the curve.
    curvature = degree * (degree - 1) * np.abs(np.diff(controls, 2)).max() / length
    return max(math.ceil(math.sqrt(curvature / (8 * CURVE_TOLERANCE))), 1)


READER = Reader("svg", lambda head: head.root_name == "svg", read_records, (".svg",))
