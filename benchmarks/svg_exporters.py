"""Write strokes as SVG in the styles of pen applications. Strokes have non-negative coordinates.

These imitate the structure of each application's files: paper, pieces, paints and outlines. Unlike tldraw and
Excalidraw, they do not smooth the pen's path, which no reader could undo.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

type Strokes = Sequence[np.ndarray]

MARGIN = 40
PEN_RADIUS = 2.0


def measure_page(strokes: Strokes) -> tuple[int, int]:
    width, height = np.concatenate(strokes).max(axis=0) + MARGIN
    return int(width), int(height)


def format_document(strokes: Strokes, elements: Sequence[str]) -> str:
    width, height = measure_page(strokes)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n{"\n".join(elements)}\n</svg>\n'


def format_points(points: Sequence[complex] | np.ndarray) -> str:
    return " ".join(f"{point.real:.3f},{point.imag:.3f}" for point in points)


def convert_stroke(stroke: np.ndarray) -> np.ndarray:
    """Return complex points without immediate repetitions."""
    points = stroke @ [1, 1j]
    return points[np.append(True, np.diff(points) != 0)]


def simulate_pressures(points: np.ndarray) -> np.ndarray:
    distances = np.cumsum(np.abs(np.diff(points, prepend=points[0])))
    return 0.8 + 0.2 * np.sin(distances / 25 + points[0].real)


def export_remarkable(strokes: Strokes) -> str:
    """rmc: a polyline for every five points, each with its own gray and width."""
    elements = []
    for points in map(convert_stroke, strokes):
        for index, pressure in list(enumerate(simulate_pressures(points)))[::5]:
            color = (int(255 * (1 - pressure)),) * 3
            style = f"fill:none; stroke:rgb{color}; stroke-width:{3 * pressure:.3f}; opacity:1"
            piece = format_points(points[max(index - 1, 0) : index + 5])
            elements.append(f'<polyline style="{style}" stroke-linecap="round" points="{piece} "/>')
    return format_document(strokes, [*elements, '<rect width="100%" height="100%" fill-opacity="0"/>'])


def export_xournal(strokes: Strokes) -> str:
    """Xournal++: graph paper, and a path for every segment of a stroke with pressure."""
    width, height = measure_page(strokes)
    grid = [f"M {x} -2.5 L {x} {height - 2.5}" for x in range(14, width, 14)]
    grid += [f"M -2.5 {y} L {width - 2.5} {y}" for y in range(14, height, 14)]
    elements = [
        f'<path style="stroke:none;fill:rgb(100%,100%,100%);" d="M 0 0 H {width} V {height} H 0 Z M 0 0"/>',
        f'<path style="fill:none;stroke-width:0.5;stroke:rgb(74%,74%,74%);" d="{" ".join(grid)}"/>',
    ]
    for points in map(convert_stroke, strokes):
        segments = pairwise(points if len(points) > 1 else [*points, *points])
        for (start, end), pressure in zip(segments, simulate_pressures(points), strict=False):
            style = (
                f"fill:none;stroke-width:{1.41 * pressure:.6f};stroke-linecap:round;stroke-linejoin:round;"
                "stroke:rgb(0%,0%,0%);stroke-opacity:1;stroke-miterlimit:10;"
            )
            data = f"M {start.real:.6f} {start.imag:.6f} L {end.real:.6f} {end.imag:.6f} "
            elements.append(f'<path style="{style}" d="{data}"/>')
    return format_document(strokes, elements)


def export_signature_pad(strokes: Strokes) -> str:
    """signature_pad: a cubic curve between points at least 5 px apart, and a circle for a dot."""
    elements = []
    for points in map(convert_stroke, strokes):
        kept = [points[0]]
        for point in points:
            if abs(point - kept[-1]) > 5:
                kept.append(point)
        if len(kept) == 1:
            elements.append(f'<circle r="1.5" cx="{kept[0].real}" cy="{kept[0].imag}" fill="black"/>')
            continue
        points = np.array(kept)
        tangents, pressures = np.gradient(points) / 4, simulate_pressures(points)
        for index, (start, end) in enumerate(pairwise(points)):
            curve = format_points([start + tangents[index], end - tangents[index + 1], end])
            paint = f'stroke-width="{4 * pressures[index]:.3f}" stroke="black" fill="none"'
            elements.append(
                f'<path d="M {format_points([start])} C {curve}" {paint} stroke-linecap="round"/>'
            )
    return format_document(strokes, elements)


def compute_offsets(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the vector from each point to the left side of its stroke."""
    directions = np.exp(1j * np.angle(np.diff(points)))
    tangents = np.append(directions, directions[-1]) + np.append(directions[0], directions)
    return -1j * radii * np.exp(1j * np.angle(tangents))


def format_circle(center: complex, radius: float) -> str:
    arc = f"a{radius},{radius} 0 1,1 "
    return f"M{format_points([center])} m-{radius},0 {arc}{2 * radius},0 {arc}-{2 * radius},0"


def export_excalidraw(strokes: Strokes) -> str:
    """Excalidraw: one filled outline with round caps, as quadratic curves, in a transformed group."""
    elements = ['<rect width="100%" height="100%" fill="#ffffff"/>']
    for points in map(convert_stroke, strokes):
        origin, radii = points[0], PEN_RADIUS * simulate_pressures(points)
        points = points - origin if len(points) > 1 else np.array([0, 0.01])
        offsets, turns = compute_offsets(points, radii), np.exp(1j * np.pi * np.arange(1, 13) / 13)
        end_cap, start_cap = points[-1] + offsets[-1] * turns, points[0] - offsets[0] * turns
        outline = np.concatenate([points + offsets, end_cap, (points - offsets)[::-1], start_cap])
        curves = np.column_stack([outline, (outline + np.roll(outline, -1)) / 2]).ravel()
        data = f"M {format_points(outline[:1])} Q {format_points(curves)} L {format_points(outline[:1])} Z"
        group = f'<g transform="translate({origin.real} {origin.imag}) rotate(0 5 5)" stroke="none">'
        elements.append(f'{group}<path fill="#1e1e1e" d="{data}"/></g>')
    return format_document(strokes, elements)


def export_tldraw(strokes: Strokes) -> str:
    """tldraw: one path with an outline for each part between sharp turns, with arcs as caps."""
    elements = []
    for points in map(convert_stroke, strokes):
        origin, radii = points[0], PEN_RADIUS * simulate_pressures(points)
        points, steps = points - origin, np.diff(points)
        elbows = np.flatnonzero(np.cos(np.angle(steps[1:] / steps[:-1])) < -0.3) + 1
        data = "" if len(steps) else format_circle(0, PEN_RADIUS)
        for first, last in pairwise([0, *elbows, len(steps)] if len(steps) else []):
            part = points[first : last + 1]
            offsets = compute_offsets(part, radii[first : last + 1])
            data += f"M{format_points([part[0] + offsets[0]])}"
            for side, other, radius in (
                (part + offsets, part[-1] - offsets[-1], radii[last]),
                ((part - offsets)[::-1], part[0] + offsets[0], radii[first]),
            ):
                curves = np.column_stack([side[:-1], (side[:-1] + side[1:]) / 2]).ravel()
                data += f"Q{format_points(curves)}L{format_points(side[-1:])}"
                data += f"A{radius:.3f},{radius:.3f} 0 0 1 {format_points([other])}"
            data += "Z"
        group = f'<g transform="matrix(1, 0, 0, 1, {origin.real}, {origin.imag})" opacity="1">'
        elements.append(f'{group}<path d="{data}" stroke-linecap="round" fill="#1d1d1d"/></g>')
    return format_document(strokes, elements)


def format_write_page(strokes: Strokes, paths: Sequence[str]) -> str:
    width, height = measure_page(strokes)
    elements = [
        '<rect width="100%" height="100%" fill="#808080"/>',
        f'<svg class="write-page" width="{width}px" height="{height}px"><g class="write-content">',
        '<g class="ruleline" fill="none" stroke="#0000FF" stroke-opacity="0.624">',
        f'<rect class="pagerect" fill="#FFFFFF" stroke="none" width="{width}" height="{height}"/>',
        *(f'<path d="M0 {y} l{width} 0"/>' for y in range(40, height, 40)),
        f'<path stroke="#FF0000" d="M20 0 l0 {height}"/></g>',
        *(
            f'<path fill="#000000" stroke-width="2" __timestamp="{index:#x}" d="{data}"/>'
            for index, data in enumerate(paths)
        ),
        "</g></svg>",
    ]
    return format_document(strokes, elements)


def export_write_flat(strokes: Strokes) -> str:
    """Write's flat pen: ruled paper, and one unclosed polygon with square caps."""
    paths = []
    for points in map(convert_stroke, strokes):
        radii = simulate_pressures(points)
        points = points.copy() if len(points) > 1 else points + np.array([0, 0.01])
        offsets = compute_offsets(points, radii)
        points[[0, -1]] += offsets[[0, -1]] * [-1j, 1j]
        outline = np.concatenate([points + offsets, (points - offsets)[::-1]])
        paths.append(f"M{format_points(outline[:1])} l{format_points(np.diff(outline.round(3)))}")
    return format_write_page(strokes, paths)


def export_write_round(strokes: Strokes) -> str:
    """Write's round pen: ruled paper, and one path with a capsule for each segment."""
    paths = []
    for points in map(convert_stroke, strokes):
        radii, data = (
            1.5 * simulate_pressures(points),
            "" if len(points) > 1 else format_circle(points[0], 1.5),
        )
        for (a, b), (first, second) in zip(pairwise(points), pairwise(radii), strict=True):
            normal = 1j * (b - a) / abs(b - a)
            data += f"M{format_points([a - normal * first])}"
            data += f"A{first:.3f} {first:.3f} 0 0 0 {format_points([a + normal * first])}"
            data += f"L{format_points([b + normal * second])}"
            data += f"A{second:.3f} {second:.3f} 0 0 0 {format_points([b - normal * second])}Z"
        paths.append(data)
    return format_write_page(strokes, paths)


EXPORTERS: dict[str, Callable[[Strokes], str]] = {
    "reMarkable": export_remarkable,
    "Xournal++": export_xournal,
    "signature_pad": export_signature_pad,
    "Excalidraw": export_excalidraw,
    "tldraw": export_tldraw,
    "Write, flat pen": export_write_flat,
    "Write, round pen": export_write_round,
}
