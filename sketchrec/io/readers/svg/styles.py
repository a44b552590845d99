"""The CSS cascade, for the properties that decide where a shape is and whether it is visible."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import cssselect2
import tinycss2

from sketchrec.io.limits import MAX_SVG_SELECTOR_TESTS
from sketchrec.io.readers.record import RecordError
from sketchrec.io.readers.svg.values import (
    DEFAULT_FONT_SIZE,
    NO_PAINT,
    Color,
    parse_length,
    parse_opacity,
    parse_paint,
)
from sketchrec.io.readers.xml_document import Element

PROPERTIES = frozenset(
    [
        *("fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width", "color", "opacity"),
        *("display", "visibility", "mask", "background", "background-color", "font-size"),
        *("transform", "transform-origin", "transform-box"),
    ]
)
BLACK: Color = (0, 0, 0, 1)
COMMENT_PATTERN = re.compile(r"/\*.*?(?:\*/|$)", re.DOTALL)
SIMPLE_SELECTOR_PATTERN = re.compile(r"\s*[.#]?[\w-]+\s*")
SELECTOR_LIMIT_ERROR = f"the style sheets exceed the limit of {MAX_SVG_SELECTOR_TESTS:,} selector tests"

# A property, its value, and whether it is `!important`.
type Declaration = tuple[str, str, bool]


@dataclass(slots=True, eq=False)
class Style:
    """Computed values. None stands for `currentColor`, and `opacity` includes that of the ancestors."""

    fill: Color | None = BLACK
    stroke: Color | None = NO_PAINT
    color: Color = BLACK
    fill_opacity: float = 1
    stroke_opacity: float = 1
    opacity: float = 1
    stroke_width: float = 1
    font_size: float = DEFAULT_FONT_SIZE
    is_visible: bool = True
    has_declared_fill: bool = False

    def get_paints(self) -> tuple[float, ...]:
        """Return the colors of the fill and the stroke, with all opacities applied."""
        fill, stroke = self.fill or self.color, self.stroke or self.color
        fill_alpha = fill[3] * self.fill_opacity * self.opacity
        return *fill[:3], fill_alpha, *stroke[:3], stroke[3] * self.stroke_opacity * self.opacity


def parse_declarations(text: str) -> list[Declaration]:
    """Split a declaration list. A full tokenizer is too slow for a `style` on each of 30,000 elements."""
    declarations = []
    for item in (COMMENT_PATTERN.sub("", text) if "/*" in text else text).split(";"):
        name, _, value = item.partition(":")
        if (name := name.strip().lower()) in PROPERTIES:
            value, _, priority = value.partition("!")
            declarations.append((name, value.strip(), bool(priority)))
    return declarations


def cascade_declarations(attributes: dict[str, str], matched: Iterable[Declaration]) -> dict[str, str]:
    """Return the winning value of each property that is declared for an element."""
    declared = {name: value.strip() for name, value in attributes.items() if name in PROPERTIES}
    declarations = [*matched, *parse_declarations(attributes.get("style", ""))]
    declared.update((name, value) for name, value, _ in declarations)
    declared.update((name, value) for name, value, is_important in declarations if is_important)
    return declared


def compute_style(parent: Style, declared: dict[str, str], diagonal: float) -> Style:
    """Apply declared values to inherited ones. As in a renderer, an invalid value is ignored."""
    style = replace(parent)
    for name in sorted(declared, key="font-size".__ne__):
        value = declared[name]
        try:
            match name:
                case "fill":
                    style.fill, style.has_declared_fill = parse_paint(value), True
                case "stroke":
                    style.stroke = parse_paint(value)
                case "color":
                    style.color = parse_paint(value) or parent.color
                case "fill-opacity":
                    style.fill_opacity = parse_opacity(value)
                case "stroke-opacity":
                    style.stroke_opacity = parse_opacity(value)
                case "opacity":
                    style.opacity *= parse_opacity(value)
                case "stroke-width" if (width := parse_length(value, diagonal, style.font_size)) >= 0:
                    style.stroke_width = width
                case "font-size":
                    style.font_size = parse_length(value, parent.font_size, parent.font_size)
                case "visibility" if value in ("visible", "hidden", "collapse"):
                    style.is_visible = value == "visible"
        except ValueError:
            continue
    return style


def match_style_sheets(root: Element) -> tuple[dict[Element, tuple[Declaration, ...]], bool]:
    """Return each element's declarations in ascending priority, and whether a selector is compound.

    At-rules, including `@import`, are ignored.
    """
    matcher, selector_count, has_compound_selector = cssselect2.Matcher(), 0, False
    element_count = 0
    for sheet in root.iter("{*}style"):
        element_count = element_count or int(root.xpath("count(//*)"))
        for rule in tinycss2.parse_stylesheet(sheet.text or "", skip_comments=True, skip_whitespace=True):
            if rule.type != "qualified-rule":
                continue
            if not (declarations := parse_declarations(tinycss2.serialize(rule.content))):
                continue
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError, SyntaxError:
                continue
            if (selector_count := selector_count + len(selectors)) * element_count > MAX_SVG_SELECTOR_TESTS:
                raise RecordError(SELECTOR_LIMIT_ERROR)
            texts = tinycss2.serialize(rule.prelude).split(",")
            has_compound_selector |= not all(map(SIMPLE_SELECTOR_PATTERN.fullmatch, texts))
            for selector in selectors:
                if selector.pseudo_element is None:
                    matcher.add_selector(selector, declarations)
    matches = {}
    if selector_count:
        for wrapper in wrap_document(root).iter_subtree():
            if rules := matcher.match(wrapper):
                matches[wrapper.etree_element] = tuple(item for *_, payload in rules for item in payload)
    return matches, has_compound_selector


def wrap_document(root: Element) -> Any:
    """Wrap a document for cssselect2, and count its traversals: combinators backtrack exponentially."""
    test_count = 0

    def count_tests(elements: Iterable[Any], weight: int) -> tuple[Any, ...]:
        nonlocal test_count
        elements = tuple(elements)
        if (test_count := test_count + weight * (len(elements) + 1)) > MAX_SVG_SELECTOR_TESTS:
            raise RecordError(SELECTOR_LIMIT_ERROR)
        return elements

    class CountingWrapper(cssselect2.ElementWrapper):
        @property
        def ancestors(self) -> tuple[Any, ...]:
            return count_tests(super().ancestors, 4)

        @property
        def previous_siblings(self) -> tuple[Any, ...]:
            return count_tests(super().previous_siblings, 4)

        def iter_children(self) -> Any:
            return iter(count_tests(super().iter_children(), 20))

    return CountingWrapper.from_xml_root(root)
