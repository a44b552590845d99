"""Lengths, transforms and colors. Invalid text raises ValueError."""

import math
import re
from functools import lru_cache

from tinycss2.color3 import parse_color as parse_css_color

# The affine map (a, b, c, d, e, f) takes (x, y) to (a x + c y + e, b x + d y + f).
type Matrix = tuple[float, float, float, float, float, float]
# Red, green, blue and alpha, from 0 to 1.
type Color = tuple[float, float, float, float]

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
NO_PAINT: Color = (0, 0, 0, 0)
# A gradient, a pattern or a CSS variable: visible, and equal to no color.
UNKNOWN_PAINT: Color = (math.nan, math.nan, math.nan, 1)
DEFAULT_FONT_SIZE = 16.0

NUMBER = r"[-+]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
QUANTITY_PATTERN = re.compile(rf"({NUMBER})([a-zA-Z%]*+)")
FUNCTION_PATTERN = re.compile(rf"[\s,]*+([a-zA-Z]++)\s*+\(((?:[\s,]++|{NUMBER}[a-zA-Z%]*+)++)\)[\s,]*+")
PIXELS_PER_UNIT = {
    "": 1,
    "px": 1,
    "pt": 96 / 72,
    "pc": 16,
    "in": 96,
    "cm": 96 / 2.54,
    "mm": 96 / 25.4,
    "q": 96 / 101.6,
    "rem": DEFAULT_FONT_SIZE,
}
DEGREES_PER_UNIT = {"": 1, "deg": 1, "rad": 180 / math.pi, "grad": 0.9, "turn": 360}
ORIGIN_KEYWORDS = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}
ALIGNMENTS = {"Min": 0.0, "Mid": 0.5, "Max": 1.0}


def parse_quantity(text: str, units: dict[str, float]) -> float:
    if not (match := QUANTITY_PATTERN.fullmatch(text.strip())) or match[2].lower() not in units:
        raise ValueError(text)
    return float(match[1]) * units[match[2].lower()]


def parse_length(text: str, reference: float, font_size: float) -> float:
    """Return user units. A percentage is relative to `reference`."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    relative = dict.fromkeys(("%", "vw", "vh"), reference / 100) | {"em": font_size, "ex": font_size / 2}
    return parse_quantity(text, PIXELS_PER_UNIT | relative)


def parse_opacity(text: str) -> float:
    return min(max(parse_quantity(text, {"": 1, "%": 0.01}), 0), 1)


@lru_cache(4096)
def parse_paint(text: str) -> Color | None:
    """Return a color, or None for `currentColor`."""
    if text.lower() == "none":
        return NO_PAINT
    if (color := parse_css_color(text[:200])) is not None:
        return None if isinstance(color, str) else (color.red, color.green, color.blue, color.alpha)
    if match := re.fullmatch(r"(?i)rgba?\(([^()]*)\)", text):
        # Exporters also write fractional channels and the space-separated syntax.
        red, green, blue, *alpha = re.findall(r"[^\s,/]+", match[1])
        red, green, blue = (parse_quantity(item, {"": 1 / 255, "%": 0.01}) for item in (red, green, blue))
        return red, green, blue, parse_opacity(alpha[0]) if alpha else 1
    if re.match(r"[\w-]+\(", text):
        return UNKNOWN_PAINT
    raise ValueError(text)


def multiply_matrices(outer: Matrix, inner: Matrix) -> Matrix:
    a, b, c, d, e, f = outer
    g, h, i, j, k, m = inner
    return a * g + c * h, b * g + d * h, a * i + c * j, b * i + d * j, a * k + c * m + e, b * k + d * m + f


def translate_matrix(matrix: Matrix, x: float, y: float) -> Matrix:
    return multiply_matrices(matrix, (1, 0, 0, 1, x, y))


def parse_transform(text: str, size: tuple[float, float], font_size: float) -> Matrix:
    """Parse an SVG or CSS transform list in a viewport of the given size."""
    matrix, position = IDENTITY, 0
    if text.strip().lower() in ("", "none"):
        return matrix
    while position < len(text):
        if not (function := FUNCTION_PATTERN.match(text, position)):
            raise ValueError(text[position:])
        arguments = [match[0] for match in QUANTITY_PATTERN.finditer(function[2])]
        matrix = multiply_matrices(matrix, create_matrix(function[1].lower(), arguments, size, font_size))
        position = function.end()
    return matrix


def create_matrix(name: str, arguments: list[str], size: tuple[float, float], font_size: float) -> Matrix:
    match name, arguments:
        case "matrix", [a, b, c, d, e, f]:
            return float(a), float(b), float(c), float(d), float(e), float(f)
        case "translate", [x, y]:
            return 1, 0, 0, 1, parse_length(x, size[0], font_size), parse_length(y, size[1], font_size)
        case "scale", [x, y]:
            return float(x), 0, 0, float(y), 0, 0
        case "skew", [x, y]:
            return 1, math.tan(parse_angle(y)), math.tan(parse_angle(x)), 1, 0, 0
        case "rotate", [angle, x, y]:
            cosine, sine = math.cos(parse_angle(angle)), math.sin(parse_angle(angle))
            return translate_matrix((cosine, sine, -sine, cosine, float(x), float(y)), -float(x), -float(y))
        case "rotate", [angle]:
            return create_matrix(name, [angle, "0", "0"], size, font_size)
        case "scale", [x]:
            return create_matrix(name, [x, x], size, font_size)
        case _, [value] if (base_name := name.rstrip("xy")) in ("translate", "scale", "skew"):
            neutral = "1" if base_name == "scale" else "0"
            pair = [neutral, value] if name.endswith("y") else [value, neutral]
            return create_matrix(base_name, pair, size, font_size)
    raise ValueError(name)


def parse_angle(text: str) -> float:
    return math.radians(parse_quantity(text, DEGREES_PER_UNIT))


def parse_origin(text: str, size: tuple[float, float], font_size: float) -> tuple[float, float]:
    x, y, *_ = *text.lower().split(), "center"
    if x in ("top", "bottom") or y in ("left", "right"):
        x, y = y, x
    x, y = ORIGIN_KEYWORDS.get(x, x), ORIGIN_KEYWORDS.get(y, y)
    return parse_length(x, size[0], font_size), parse_length(y, size[1], font_size)


def parse_view_box(text: str) -> list[float] | None:
    """Return x, y, width and height, or None for a value that renderers ignore."""
    box = [float(number) for number in re.findall(NUMBER, text)]
    return box if len(box) == 4 and min(box[2:]) > 0 else None


def fit_view_box(box: list[float], width: float, height: float, aspect_ratio: str) -> Matrix:
    """Return the map from a `viewBox` to a viewport, for a value of `preserveAspectRatio`."""
    x_scale, y_scale = width / box[2], height / box[3]
    if "none" not in aspect_ratio:
        x_scale = y_scale = (max if "slice" in aspect_ratio else min)(x_scale, y_scale)
    match = re.search("x(Min|Mid|Max)Y(Min|Mid|Max)", aspect_ratio)
    x_alignment, y_alignment = (ALIGNMENTS[match[1]], ALIGNMENTS[match[2]]) if match else (0.5, 0.5)
    x = (width - box[2] * x_scale) * x_alignment - box[0] * x_scale
    y = (height - box[3] * y_scale) * y_alignment - box[1] * y_scale
    return x_scale, 0, 0, y_scale, x, y
