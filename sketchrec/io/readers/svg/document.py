"""Reduce a document to shapes in painting order. Only references within the document are followed."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

from sketchrec.io.limits import MAX_NESTING_DEPTH, MAX_SVG_COPIES, MAX_SVG_COPY_BYTES, MAX_SVG_ELEMENTS
from sketchrec.io.readers.record import RecordError
from sketchrec.io.readers.svg import values
from sketchrec.io.readers.svg.basic_shapes import compute_diagonal, format_path, pop_lengths, resolve_lengths
from sketchrec.io.readers.svg.styles import Style, cascade_declarations, compute_style, match_style_sheets
from sketchrec.io.readers.svg.values import Color, Matrix, multiply_matrices, translate_matrix
from sketchrec.io.readers.xml_document import Element, get_namespace_prefix, get_position

SHAPE_NAMES = frozenset(["path", "polyline", "polygon", "line", "rect", "circle", "ellipse"])
CONTAINER_NAMES = frozenset(["svg", "g", "a", "switch", "use"])
OTHER_CONTENT_NAMES = frozenset(["text", "image", "foreignObject"])
XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
# The size that browsers give a document without one.
DEFAULT_SIZE = (300.0, 150.0)
UNKNOWN_PAGE = (math.nan,) * 4
# Cairo, and so Xournal++, writes text as references to glyph outlines.
GLYPH_PATTERN = re.compile(r"#glyph-?\d+-\d+")
# Write puts the paper of a page, which users can design freely, in a group of this class.
PAPER_CLASS = "ruleline"

# Maps the attributes of a shape to the index of its context, if it is rendered, and to its mask.
type ContextCache = dict[object, tuple[int | None, str | None]]


class Context(NamedTuple):
    """What an element inherits. `page` is the box of the nearest viewport, in the root's coordinates.

    Within a mask, `first_masked_shape` is the index of the first shape that it applies to.
    """

    style: Style
    matrix: Matrix
    size: tuple[float, float]
    page: tuple[float, ...] = UNKNOWN_PAGE
    is_paper: bool = False
    first_masked_shape: int = -1


class Shapes(NamedTuple):
    """Parallel lists. An object per shape would double the time for a page with a path for each segment."""

    path_data: list[str]
    context_indices: list[int]
    stroke_widths: list[float]
    names: list[str]
    line_numbers: list[int]


class Drawing:
    """The shapes of a document.

    `has_content` says that it has a shape, text, an image or a reference, visible or not.
    `has_new_indices` says that it uses a feature with which the first release found other shapes.
    """

    def __init__(self, root: Element):
        if root.xpath("count(descendant::*)") > MAX_SVG_ELEMENTS:
            raise RecordError(f"the SVG file exceeds the limit of {MAX_SVG_ELEMENTS:,} elements")
        self.shapes = Shapes([], [], [], [], [])
        self.contexts: list[Context] = []
        self.background: Color = values.NO_PAINT
        self.has_content = False
        self._matches, self.has_new_indices = match_style_sheets(root)
        self._root, self._prefix = root, get_namespace_prefix(root)
        self._elements_by_id: dict[str, Element] = {}
        self._ancestors: list[Element] = []
        self._reference_depth = self._copy_count = self._copy_size = 0
        self._add_elements([root], Context(Style(), values.IDENTITY, DEFAULT_SIZE))

    def _add_elements(self, elements: Element | list[Element], parent: Context) -> None:
        # Siblings mostly differ in geometry and stroke width alone, and then share a context.
        contexts: ContextCache = {}
        for element in elements:
            name, attributes = element.tag.removeprefix(self._prefix), dict(element.items())
            if self._reference_depth:
                self._count_copy(attributes)
            try:
                if name in SHAPE_NAMES:
                    self._add_shape(element, name, attributes, parent, contexts)
                elif name in CONTAINER_NAMES:
                    self._add_container(element, name, attributes, parent)
                elif name in OTHER_CONTENT_NAMES:
                    self.has_content = True
            except (ValueError, ArithmeticError) as error:
                raise RecordError(f"in <{name}>, {error}", get_position(element)) from error

    def _count_copy(self, attributes: dict[str, str]) -> None:
        self._copy_count += 1
        self._copy_size += sum(map(len, attributes.values()))
        if self._copy_count > MAX_SVG_COPIES or self._copy_size > MAX_SVG_COPY_BYTES:
            limits = f"{MAX_SVG_COPIES:,} elements or {MAX_SVG_COPY_BYTES:,} bytes"
            raise RecordError(f"the copies that references make exceed the limit of {limits}")

    def _add_shape(
        self,
        element: Element,
        name: str,
        attributes: dict[str, str],
        parent: Context,
        contexts: ContextCache,
    ) -> None:
        lengths = None
        if name == "path":
            path_data = attributes.pop("d", "").strip()
        elif name in ("polyline", "polygon"):
            if path_data := attributes.pop("points", "").strip():
                path_data = f"M{path_data}Z" if name == "polygon" else f"M{path_data}"
        else:
            path_data, lengths = "", pop_lengths(attributes)
        if lengths is None and path_data in ("", "none"):
            return
        self.has_content = True
        matched = self._matches.get(element)
        width = None if matched else pop_stroke_width(attributes)
        attributes.pop("id", None)
        if not (entry := contexts.get(key := (matched, *attributes, *attributes.values()))):
            own_context, declared = self._compute_context(element, attributes, parent)
            entry = contexts[key] = self._register_context(own_context), declared.get("mask")
        index, mask = entry
        if index is None:
            return
        context = self.contexts[index]
        if lengths is not None:
            path_data = format_path(name, resolve_lengths(lengths, context.size, context.style.font_size))
        if path_data:
            shapes = self.shapes
            shapes.path_data.append(path_data)
            shapes.context_indices.append(index)
            shapes.stroke_widths.append(context.style.stroke_width if width is None else width)
            shapes.names.append(name)
            shapes.line_numbers.append(element.sourceline)
            if mask:
                self._add_mask(mask, context, len(self.shapes.names) - 1)

    def _register_context(self, context: Context | None) -> int | None:
        if context is None or not context.style.is_visible:
            return None
        self.contexts.append(context)
        return len(self.contexts) - 1

    def _compute_context(
        self, element: Element, attributes: dict[str, str], parent: Context
    ) -> tuple[Context | None, dict[str, str]]:
        """Return the context of an element, or None if it is not rendered, and its declared properties."""
        matched = self._matches.get(element, ())
        declared = cascade_declarations(attributes, matched)
        self.has_new_indices |= "!" in attributes.get("style", "") or any(item[2] for item in matched)
        if declared.get("display") == "none":
            return None, declared
        if not passes_conditions(attributes):
            self.has_new_indices = True
            return None, declared
        style = compute_style(parent.style, declared, compute_diagonal(parent.size))
        matrix = parent.matrix
        if "transform" in declared:
            matrix = multiply_matrices(matrix, resolve_transform(declared, parent.size, style.font_size))
        is_paper = parent.is_paper or PAPER_CLASS in attributes.get("class", "").split()
        return Context(style, matrix, parent.size, parent.page, is_paper, parent.first_masked_shape), declared

    def _add_container(
        self, element: Element, name: str, attributes: dict[str, str], parent: Context
    ) -> None:
        context, declared = self._compute_context(element, attributes, parent)
        if context is None:
            return
        if len(self._ancestors) >= MAX_NESTING_DEPTH:
            raise RecordError(f"elements exceed the nesting depth of {MAX_NESTING_DEPTH}")
        first_shape = len(self.shapes.names)
        self._ancestors.append(element)
        if name == "use":
            self._add_reference(attributes, context)
        elif name == "switch":
            self.has_new_indices |= len(element) > 1
            self._add_elements(self._choose_branch(element), context)
        elif name in ("svg", "symbol"):
            if element is self._root:
                with suppress(ValueError):
                    text = declared.get("background-color") or declared.get("background", "none")
                    self.background = values.parse_paint(text) or values.NO_PAINT
            if viewport := enter_viewport(attributes, context, element is self._root):
                self._add_elements(element, viewport)
        else:
            self._add_elements(element, context)
        self._ancestors.pop()
        if "mask" in declared:
            self._add_mask(declared["mask"], context, first_shape)

    def _choose_branch(self, switch: Element) -> list[Element]:
        names = SHAPE_NAMES | CONTAINER_NAMES | OTHER_CONTENT_NAMES
        for child in switch:
            if self._reference_depth:
                self._count_copy({})
            if child.tag.removeprefix(self._prefix) in names and passes_conditions(child.attrib):
                return [child]
        return []

    def _find_target(self, reference: str) -> Element | None:
        """Return the element that a fragment names, unless it is being drawn, which would be a cycle."""
        if not self._elements_by_id:
            self._elements_by_id = {
                item.get("id"): item for item in reversed(self._root.xpath("descendant::*[@id]"))
            }
            self._elements_by_id[""] = self._root
        target = self._elements_by_id.get(reference[1:]) if reference.startswith("#") else None
        return None if target in self._ancestors else target

    def _add_reference(self, attributes: dict[str, str], context: Context) -> None:
        self.has_content = True
        reference = attributes.get("href", attributes.get(XLINK_HREF, "")).strip()
        if GLYPH_PATTERN.fullmatch(reference) or (target := self._find_target(reference)) is None:
            return
        lengths = resolve_lengths(attributes, context.size, context.style.font_size)
        matrix = translate_matrix(context.matrix, lengths.get("x", 0), lengths.get("y", 0))
        context, shape_count = context._replace(matrix=matrix), len(self.shapes.names)
        self._reference_depth += 1
        if (name := target.tag.removeprefix(self._prefix)) in ("svg", "symbol"):
            size = {key: attributes[key] for key in ("width", "height") if key in lengths}
            self._count_copy(target_attributes := dict(target.items()) | size)
            self._add_container(target, name, target_attributes, context)
        else:
            self._add_elements([target], context)
        self._reference_depth -= 1
        self.has_new_indices |= len(self.shapes.names) > shape_count

    def _add_mask(self, reference: str, context: Context, first_shape: int) -> None:
        """Add the shapes of an element's mask after its own: their dark paint erases."""
        match = re.fullmatch(r"""url\(["']?(#[^"')]*)["']?\)""", reference)
        if not match or context.first_masked_shape >= 0 or (mask := self._find_target(match[1])) is None:
            return
        # The paint of an alpha mask reveals ink, whatever its color.
        if (
            "alpha" in mask.get("mask-type", "") + mask.get("style", "")
            or mask.find("*[@filter]") is not None
        ):
            return
        if mask.get("maskContentUnits") != "objectBoundingBox":
            self._reference_depth += 1
            mask_context = context._replace(style=Style(), first_masked_shape=first_shape)
            self._add_container(mask, "mask", dict(mask.items()), mask_context)
            self._reference_depth -= 1


def pop_stroke_width(attributes: dict[str, str]) -> float | None:
    """Remove and return an element's only declaration of `stroke-width`, if it is a plain number."""
    head, found, tail = attributes.get("style", "").partition("stroke-width")
    text, _, tail = tail.partition(";") if found else (attributes.get("stroke-width", ""), "", "")
    if not (text := text.lstrip(": ")).replace(".", "", 1).isdecimal() or "stroke-width" in tail:
        return None
    if found:
        if head[-1:] not in "; " or "/*" in head:
            return None
        attributes["style"] = head + tail
    attributes.pop("stroke-width", None)
    return float(text)


def passes_conditions(attributes: dict[str, str]) -> bool:
    """Evaluate conditional attributes as an English renderer without extensions does."""
    languages = attributes.get("systemLanguage", "en").lower().split(",")
    return "requiredExtensions" not in attributes and any(
        language.strip().partition("-")[0] == "en" for language in languages
    )


def resolve_transform(declared: dict[str, str], size: tuple[float, float], font_size: float) -> Matrix:
    try:
        matrix = values.parse_transform(declared["transform"], size, font_size)
        x, y = values.parse_origin(declared.get("transform-origin") or "0 0", size, font_size)
    except ValueError as error:
        raise ValueError(f"the attribute transform is invalid at {str(error)!r:.20}") from error
    if declared.get("transform-box", "view-box") != "view-box" and matrix[:4] != values.IDENTITY[:4]:
        raise ValueError("only view-box is supported as transform-box; apply the transform to the shape")
    return translate_matrix(multiply_matrices((1, 0, 0, 1, x, y), matrix), -x, -y)


def enter_viewport(attributes: dict[str, str], context: Context, is_root: bool) -> Context | None:
    """Return the context of the children of `svg` or `symbol`, or None if its size disables rendering."""
    box = values.parse_view_box(attributes.get("viewBox", ""))
    size = (box[2], box[3]) if box and is_root else context.size
    lengths = resolve_lengths(attributes, size, context.style.font_size)
    width, height = lengths.get("width", size[0]), lengths.get("height", size[1])
    if box and is_root and ("width" in lengths) != ("height" in lengths):
        scale = width / box[2] if "width" in lengths else height / box[3]
        width, height = box[2] * scale, box[3] * scale
    if min(width, height) <= 0:
        return None
    matrix = context.matrix
    if not is_root:
        matrix = translate_matrix(matrix, lengths.get("x", 0), lengths.get("y", 0))
    if box:
        fit = values.fit_view_box(box, width, height, attributes.get("preserveAspectRatio", ""))
        matrix = multiply_matrices(matrix, fit)
    left, top, width, height = box or (0, 0, width, height)
    page = context.page
    if box or all(key in lengths and "%" not in attributes[key] for key in ("width", "height")):
        xs, ys = zip(
            *(translate_matrix(matrix, x, y)[4:] for x in (left, left + width) for y in (top, top + height)),
            strict=True,
        )
        page = min(xs), min(ys), max(xs), max(ys)
    return context._replace(matrix=matrix, size=(width, height), page=page)
