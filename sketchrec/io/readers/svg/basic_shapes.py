"""The equivalent paths of the basic shapes, as the SVG specification defines them."""

import math

from sketchrec.io.readers.svg.values import parse_length

LENGTH_AXES = {
    **dict.fromkeys(("x", "x1", "x2", "cx", "rx", "width"), 0),
    **dict.fromkeys(("y", "y1", "y2", "cy", "ry", "height"), 1),
    "r": 2,
}


def compute_diagonal(size: tuple[float, float]) -> float:
    """Return the reference of percentages that are neither horizontal nor vertical."""
    return math.hypot(*size) / math.sqrt(2)


def pop_lengths(attributes: dict[str, str]) -> dict[str, str]:
    return {name: attributes.pop(name) for name in LENGTH_AXES.keys() & attributes.keys()}


def resolve_lengths(texts: dict[str, str], size: tuple[float, float], font_size: float) -> dict[str, float]:
    """Convert geometry attributes to user units. `auto` is the same as an absent attribute."""
    references, lengths = (*size, compute_diagonal(size)), {}
    for name, text in texts.items():
        if name in LENGTH_AXES and text.strip() not in ("", "auto"):
            try:
                lengths[name] = parse_length(text, references[LENGTH_AXES[name]], font_size)
            except ValueError:
                raise ValueError(f"the attribute {name} is invalid at {text!r:.20}") from None
    return lengths


def format_path(name: str, lengths: dict[str, float]) -> str:
    """Return the path data of a `line`, `rect`, `circle` or `ellipse`; empty if it has no size."""
    get = lengths.get
    if name == "line":
        return f"M{get('x1', 0)} {get('y1', 0)} {get('x2', 0)} {get('y2', 0)}"
    rx, ry = get("rx", get("ry", 0)), get("ry", get("rx", 0))
    if name != "rect":
        rx, ry = (get("r", 0),) * 2 if name == "circle" else (rx, ry)
        x, y, arc = get("cx", 0), get("cy", 0), f"A{rx} {ry} 0 0 1"
        path = f"M{x + rx} {y}{arc} {x} {y + ry}{arc} {x - rx} {y}{arc} {x} {y - ry}{arc} {x + rx} {y}"
        return f"{path}Z" if min(rx, ry) > 0 else ""
    left, top, width, height = get("x", 0), get("y", 0), get("width", 0), get("height", 0)
    right, bottom, rx, ry = left + width, top + height, min(rx, width / 2), min(ry, height / 2)
    if min(width, height) <= 0:
        return ""
    if min(rx, ry) <= 0:
        return f"M{left} {top}H{right}V{bottom}H{left}Z"
    arc = f"A{rx} {ry} 0 0 1"
    return (
        f"M{left + rx} {top}H{right - rx}{arc} {right} {top + ry}V{bottom - ry}{arc} {right - rx} {bottom}"
        f"H{left + rx}{arc} {left} {bottom - ry}V{top + ry}{arc} {left + rx} {top}Z"
    )
