"""Excalidraw scenes: JSON whose `freedraw` elements are pen strokes."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
lazy from PIL import ImageColor

from sketchrec.io.readers.erasure import PaintedStroke, apply_erasers
from sketchrec.io.readers.json_document import convert_numbers, parse_json_document
from sketchrec.io.readers.record import (
    FileHead,
    InkFile,
    NotInkError,
    Reader,
    Record,
    RecordError,
    build_record,
)

# With sorted keys, the scene's own type follows its elements and may be beyond the head.
HEAD_PATTERN = re.compile(rb'"type"\s*:\s*"(?:excalidraw(?:/clipboard)?|freedraw)"|"versionNonce"\s*:')
# Early versions named the type "draw".
FREE_HAND_TYPES = ("freedraw", "draw")
# Excalidraw draws a free-hand stroke this many times as wide as its strokeWidth.
WIDTH_FACTOR = 4.25


def matches_head(head: FileHead) -> bool:
    return head.content.lstrip().startswith(b"{") and bool(HEAD_PATTERN.search(head.content))


def read_records(file: InkFile) -> Iterator[Record]:
    scene = parse_json_document(file)
    if "elements" not in scene and scene.get("type") != "excalidraw":
        raise NotInkError
    elements = scene.get("elements")
    if not isinstance(elements, list) or not all(isinstance(element, dict) for element in elements):
        raise RecordError('"elements" is not a list of objects')
    state = scene.get("appState")
    page_color = parse_color(isinstance(state, dict) and state.get("viewBackgroundColor"), "white")
    strokes, other_types = [], set()
    for index, element in enumerate(elements):
        if element.get("isDeleted") or element.get("opacity") == 0:
            continue
        if (kind := f"{element.get('type')!s:.20}") not in FREE_HAND_TYPES:
            if "points" in element and kind not in ("line", "arrow"):
                raise RecordError(f"an element with points has the unknown type {kind!r}", f"element {index}")
            other_types.add(kind)
            continue
        try:
            strokes += convert_element(element, page_color)
        except RecordError as error:
            raise RecordError(error.reason, f"element {index}") from None
    if other_types and not strokes:
        names = ", ".join(sorted(other_types)[:10])
        raise RecordError(f"the scene has no free-hand stroke, only elements that are not ink: {names}")
    yield build_record(apply_erasers(strokes))


def convert_element(element: dict[str, Any], page_color: tuple[int, ...]) -> list[PaintedStroke]:
    """Return the stroke of a `freedraw` element in scene coordinates, or nothing if it is invisible."""
    items = element.get("points")
    if not isinstance(items, list) or not all(type(item) is list and len(item) >= 2 for item in items):
        raise RecordError('"points" is not a list of [x, y] lists')
    color = parse_color(element.get("strokeColor"), "black")
    if not items or not color[3]:
        return []
    points = convert_numbers(list(chain.from_iterable(item[:2] for item in items)), "point").reshape(-1, 2)
    x, y, angle, width = (
        convert_numbers([element.get(name, default)], name)[0]
        for name, default in (("x", None), ("y", None), ("angle", 0), ("strokeWidth", 1))
    )
    if angle:
        center, cosine, sine = (points.min(axis=0) + points.max(axis=0)) / 2, math.cos(angle), math.sin(angle)
        points = (points - center) @ np.array([[cosine, sine], [-sine, cosine]]) + center
    if color != page_color:
        return [PaintedStroke(points + np.array([x, y]))]
    is_opaque = element.get("opacity", 100) == 100
    return [PaintedStroke(points + np.array([x, y]), WIDTH_FACTOR * width)] if is_opaque else []


def parse_color(value: object, default: str) -> tuple[int, ...]:
    """Return (red, green, blue, alpha) of a CSS color, or of `default` for any other value."""
    try:
        color = ImageColor.getrgb("#0000" if value == "transparent" else str(value))
    except ValueError:
        color = ImageColor.getrgb(default)
    return (*color, 255)[:4]


READER = Reader("excalidraw", matches_head, read_records, (".excalidraw",))
