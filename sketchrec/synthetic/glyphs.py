"""Ideal shapes of circuit symbols.

A point is the complex number x + iy, in units of the symbol size. The axis of a glyph is the real axis.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

POINT_SPACING = 0.07


class Glyph(NamedTuple):
    """The strokes of a symbol whose wires end at `-half_length` and `half_length`."""

    strokes: tuple[np.ndarray, ...]
    half_length: float

    @property
    def starts_at_terminal(self) -> bool:
        """Whether the incoming wire can continue into the first stroke without a pen lift."""
        return abs(self.strokes[0][0] + self.half_length) < POINT_SPACING


def sample_polyline(*vertices: complex) -> np.ndarray:
    """Return points about `POINT_SPACING` apart that include every vertex."""
    edges = []
    for start, stop in pairwise(vertices):
        step_count = max(2, round(abs(stop - start) / POINT_SPACING))
        edges.append(start + (stop - start) / step_count * np.arange(step_count))
    return np.concatenate([*edges, vertices[-1:]])


def build_plate(x: float, half_height: float) -> np.ndarray:
    return sample_polyline(complex(x, -half_height), complex(x, half_height))


def build_resistor(peak_count: int) -> Glyph:
    peaks = [complex((index + 0.5) / peak_count - 0.5, 0.2 * (-1) ** index) for index in range(peak_count)]
    return Glyph((sample_polyline(-0.5, *peaks, 0.5),), 0.5)


def build_inductor(loop_count: int) -> Glyph:
    angles = np.linspace(0, (2 * loop_count - 1) * np.pi, 15 * loop_count)
    x = 0.8 * (angles / angles[-1] - 0.5) - 0.15 * np.cos(angles)
    return Glyph((x - 0.2j * np.sin(angles),), 0.55)


def build_plates(*half_heights: float, gap: float) -> Glyph:
    half_length = gap * (len(half_heights) - 1) / 2
    plates = (build_plate(index * gap - half_length, height) for index, height in enumerate(half_heights))
    return Glyph(tuple(plates), half_length)


def build_source(*strokes: np.ndarray) -> Glyph:
    circle = -0.42 * np.exp(1j * np.linspace(0, 2.06 * np.pi, 38))
    return Glyph((circle, *strokes), 0.42)


def build_glyphs() -> dict[str, tuple[Glyph, ...]]:
    """Return the variants of each class."""
    triangle = sample_polyline(-0.27, -0.27 - 0.3j, 0.27, -0.27 + 0.3j, -0.27)
    arc = np.linspace(-0.36, 0.36, 12)
    wave = np.linspace(-1, 1, 14)
    arrowhead = sample_polyline(0.08 - 0.14j, 0.26, 0.08 + 0.14j)
    return {
        "ac-source": (build_source(0.12 * np.sin(np.pi * wave) + 0.26j * wave),),
        "battery": (build_plates(0.4, 0.17, gap=0.2), build_plates(0.38, 0.17, 0.38, 0.17, gap=0.17)),
        "capacitor": (
            build_plates(0.36, 0.36, gap=0.22),
            Glyph((build_plate(-0.11, 0.36), 0.11 + arc**2 + 1j * arc), 0.11),
        ),
        "current-source": (build_source(sample_polyline(-0.26, 0.24), arrowhead),),
        "diode": (Glyph((triangle, build_plate(0.27, 0.3)), 0.27),),
        "ground": (build_plates(0.38, 0.24, 0.1, gap=0.16), build_plates(0.4, 0.29, 0.18, 0.07, gap=0.13)),
        "inductor": (build_inductor(4), build_inductor(5)),
        "resistor": (build_resistor(5), build_resistor(6), build_resistor(7)),
    }


GLYPHS = build_glyphs()
