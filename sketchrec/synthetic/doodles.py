"""Generated ink of common kinds that is no particular symbol. Each function centers it on the origin."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from sketchrec.synthetic.pen import (
    Strokes,
    connect_strokes,
    imitate_hand,
    place_strokes,
    sample_count,
    sample_offsets,
    sample_option,
)

POLYGONS = {
    "box": [-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j],
    "diamond": [-1j, 1, 1j, -1],
    "parallelogram": [-0.7 - 1j, 1.1 - 1j, 0.7 + 1j, -1.1 + 1j],
    "tag": [-1 - 1j, 0.6 - 1j, 1.4, 0.6 + 1j, -1 + 1j],
}
OUTLINE_KINDS = (*POLYGONS, "ellipse")


def stretch_points(points: np.ndarray, size: complex) -> np.ndarray:
    """Map the square from -1 - i to 1 + i onto a box of `size`."""
    return (points.real * size.real + 1j * points.imag * size.imag) / 2


def generate_outline(kind: str, size: complex, generator: np.random.Generator) -> Strokes:
    """Return a closed shape of one of `OUTLINE_KINDS`, in one stroke or several."""
    if kind == "ellipse":
        angles = generator.uniform(0, 2 * np.pi) + np.linspace(0, generator.uniform(6, 7), 40)
        strokes = [np.exp(1j * sample_option(generator, [-1, 1]) * angles)]
    else:
        corners = np.roll(POLYGONS[kind], generator.integers(4))[:: sample_option(generator, [-1, 1])]
        corners = np.append(corners, corners[0]) * sample_option(generator, [-1, 1])
        lifts = np.flatnonzero(generator.random(len(corners) - 2) < generator.random()) + 1
        strokes = [corners[start : stop + 1] for start, stop in pairwise([0, *lifts, len(corners) - 1])]
    return imitate_hand([stretch_points(stroke, size) for stroke in strokes], generator, abs(size) / 1.6)


def generate_scribble(size: complex, generator: np.random.Generator) -> Strokes:
    """Return a dense hatching or a coil that crosses itself."""
    count = sample_count(generator, 6, 15)
    if generator.random() < 0.5:
        points = np.linspace(-1, 1, 2 * count) * sample_option(generator, [1, 0.5]) + 1j * np.tile(
            [-1, 1], count
        )
        points = (points + sample_offsets(generator, 0.2, 2 * count)) * np.exp(
            1j * generator.uniform(0, np.pi)
        )
        points = np.concatenate([points, 1j * points[: generator.integers(2 * count)]])
    else:
        times = np.linspace(-1, 1, 8 * count)
        radii = np.interp(times, np.linspace(-1, 1, count), generator.uniform(0.4, 1, count))
        points = generator.uniform(0, 0.7) * times + radii * np.exp(1j * np.pi * count * times / 1.5)
    return imitate_hand([stretch_points(points, size)], generator, abs(size) / 2)


def generate_doodle(size: complex, generator: np.random.Generator) -> Strokes:
    """Return a few random curves and polylines."""
    strokes = []
    for _ in range(sample_count(generator, 1, 4)):
        points = sample_offsets(generator, 0.6, sample_count(generator, 4, 8))
        if generator.random() < 0.6:
            points = np.fft.irfft(np.fft.rfft([points.real, points.imag]), 48).T @ [1, 1j] * 48 / len(points)
            points = points[: sample_count(generator, 24, 48)]
        strokes.append(stretch_points(points, size))
    return imitate_hand(strokes, generator, abs(size) / 2)


def generate_figure(size: complex, generator: np.random.Generator) -> Strokes:
    """Return a figure of one to three arcs, polygons and small circles, like a symbol of another notation."""
    strokes = []
    for part in range(sample_count(generator, 1, 3)):
        center, radius = (sample_offsets(generator, 0.5), generator.uniform(0.3, 0.9)) if part else (0, 1)
        turn = 1j ** generator.integers(4)
        if (kind := generator.random()) < 0.45:
            half_angle = generator.uniform(0.7, 2.2)
            angles = np.linspace(-half_angle, half_angle, 21)
            outline = np.exp(1j * angles) + sample_option(generator, [0, 0.8]) * (
                1 - np.abs(angles) / half_angle
            )
            back = outline[-1] + (outline[0] - outline[-1]) * (
                np.linspace(0, 1, 9) + 1j * generator.uniform(0, 0.3) * np.sin(np.linspace(0, np.pi, 9))
            )
            shapes = [outline, back][: sample_option(generator, [1, 2, 2, 2])]
        elif kind < 0.8:
            corner_count = sample_count(generator, 3, 6)
            corners = np.exp(2j * np.pi * np.arange(corner_count) / corner_count) + sample_offsets(
                generator, 0.15, corner_count
            )
            shapes = [np.append(corners, corners[0])]
        else:
            shapes, center = [0.25 * np.exp(1j * np.linspace(0, 6.5, 16))], np.array(1.15 * turn)
        strokes += connect_strokes(
            [center + radius * turn * shape for shape in shapes], 0.1 * generator.integers(2)
        )
    return imitate_hand(
        place_strokes([stretch_points(stroke, size) for stroke in strokes], 0), generator, abs(size) / 1.6
    )


def generate_cross(size: complex, generator: np.random.Generator) -> Strokes:
    lines = np.array([[-1 - 1j, 1 + 1j], [1 - 1j, -1 + 1j]]) + sample_offsets(generator, 0.12, 4).reshape(
        2, 2
    )
    return imitate_hand([stretch_points(line, size) for line in lines], generator, abs(size))


def generate_speck(size: float, generator: np.random.Generator) -> Strokes:
    return [sample_offsets(generator, size / 3, sample_count(generator, 1, 4))]


def generate_arrow(
    start: complex, stop: complex, head_length: float, generator: np.random.Generator
) -> Strokes:
    """Return a straight, bent or angled shaft from `start` to `stop`, and an open or closed head."""
    times = np.linspace(0, 1, 12)
    shaft = start + (stop - start) * (
        times + 1j * sample_option(generator, [0, 0, generator.normal(0, 0.6)]) * times * (1 - times)
    )
    if generator.random() < 0.15 and min(abs((stop - start).real), abs((stop - start).imag)) > head_length:
        shaft = np.array([start, complex(stop.real, start.imag), stop])
    backwards = head_length * np.exp(1j * np.angle(shaft[-2] - stop))
    left, right = stop + backwards * np.exp(1j * generator.uniform(0.35, 0.8) * np.array([1, -1]))
    heads = (
        [[left, stop, right]],
        [[left, stop, right]],
        [[left, stop], [right, stop]],
        [[left, stop, right, left]],
    )
    head = [np.array(stroke) for stroke in sample_option(generator, heads)]
    return [
        *imitate_hand([shaft], generator, 3 * head_length),
        *imitate_hand(head, generator, 2 * head_length),
    ]


MARKS: dict[str, Callable[[complex, np.random.Generator], Strokes]] = {
    "scribble": generate_scribble,
    "doodle": generate_doodle,
}
