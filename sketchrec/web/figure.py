"""A figure of polylines and text in pixels, and its SVG and PNG encodings."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from lxml import etree
lazy from PIL import Image, ImageColor, ImageDraw, ImageFont

from sketchrec.errors import InputError

FONT_SIZE = 14
SUPERSAMPLING = 3
SVG_NAMESPACE = "http://www.w3.org/2000/svg"
INVALID_XML_CHARACTERS = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Polyline(NamedTuple):
    """Connected points of shape (point_count, 2), with round ends. One point is a dot."""

    points: np.ndarray
    color: str
    width: float
    opacity: float = 1.0


class Text(NamedTuple):
    """One line of text. (`x`, `y`) is the left end of its baseline."""

    x: float
    y: float
    content: str
    color: str


@dataclass
class Figure:
    """A picture of `width` by `height` pixels. A notebook displays it as SVG."""

    width: int
    height: int
    polylines: list[Polyline] = field(default_factory=list, repr=False)
    texts: list[Text] = field(default_factory=list, repr=False)

    def _repr_svg_(self) -> str:
        return format_svg(self)


def write_figure(figure: Figure, output_path: Path) -> None:
    """Write `figure` in the format that the suffix of `output_path` names."""
    writer = {".svg": write_svg, ".png": write_png}.get(output_path.suffix.lower())
    if writer is None:
        raise InputError(f"{output_path}: the suffix is {output_path.suffix!r}; expected .svg or .png")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    writer(figure, output_path)


def write_svg(figure: Figure, output_path: Path) -> None:
    output_path.write_bytes(format_svg(figure).encode())


def format_svg(figure: Figure) -> str:
    def add_element(parent: etree.Element, tag: str, **attributes: object) -> etree.Element:
        values = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        return etree.SubElement(parent, f"{{{SVG_NAMESPACE}}}{tag}", values)

    size = {"width": str(figure.width), "height": str(figure.height)}
    view_box = f"0 0 {figure.width} {figure.height}"
    root = etree.Element(f"{{{SVG_NAMESPACE}}}svg", size, viewBox=view_box, nsmap={None: SVG_NAMESPACE})
    add_element(root, "rect", fill="white", **size)
    lines = add_element(root, "g", fill="none", stroke_linecap="round", stroke_linejoin="round")
    for points, color, width, opacity in figure.polylines:
        path = "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist()) + "h0"
        add_element(lines, "path", d=path, stroke=color, stroke_width=width, opacity=round(opacity, 2))
    texts = add_element(
        root, "g", font_family="sans-serif", font_size=FONT_SIZE, stroke="white", stroke_width=4
    )
    for x, y, content, color in figure.texts:
        element = add_element(texts, "text", x=f"{x:.1f}", y=f"{y:.1f}", fill=color, paint_order="stroke")
        element.text = INVALID_XML_CHARACTERS.sub(" ", content)
    return etree.tostring(root, encoding="unicode", pretty_print=True)


def write_png(figure: Figure, output_path: Path) -> None:
    """Draw at `SUPERSAMPLING` times the size and reduce, since Pillow does not antialias lines."""
    image = Image.new("RGB", (figure.width * SUPERSAMPLING, figure.height * SUPERSAMPLING), "white")
    canvas = ImageDraw.Draw(image, "RGBA")
    for points, color, width, opacity in figure.polylines:
        fill = (*ImageColor.getrgb(color), round(255 * opacity))
        vertices = [tuple(point) for point in (points * SUPERSAMPLING).tolist()]
        canvas.line(vertices, fill, round(width * SUPERSAMPLING))
        if opacity == 1:
            for vertex in vertices:
                canvas.circle(vertex, (width * SUPERSAMPLING - 1) / 2, fill)
    font = ImageFont.load_default(FONT_SIZE * SUPERSAMPLING)
    for x, y, content, color in figure.texts:
        position = (x * SUPERSAMPLING, y * SUPERSAMPLING)
        line = " ".join(content.splitlines())
        canvas.text(position, line, color, font, "ls", stroke_width=2 * SUPERSAMPLING, stroke_fill="white")
    image.reduce(SUPERSAMPLING).save(output_path, "PNG")
