"""Strokes with known geometry, as complex arrays x + iy."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from sketchrec.classifiers.structural.primitives import Primitives, decode_primitives
from sketchrec.geometry.primitives import KIND_NAMES, OUTLINE_POINT_COUNT, SymbolPrimitives
from sketchrec.sketch import Sketch
from sketchrec.step import Batch


def build_polyline(*vertices):
    edges = [np.linspace(start, end, 12, endpoint=False) for start, end in pairwise(vertices)]
    return np.concatenate([*edges, [vertices[-1]]]).astype(complex)


def build_arc(center, radius, start_degrees=0, stop_degrees=360, count=50):
    return center + radius * np.exp(1j * np.radians(np.linspace(start_degrees, stop_degrees, count)))


SHAPES = {
    "triangle": [build_polyline(0, 100, 35 + 80j, 0)],
    "rectangle": [build_polyline(0, 100, 100 + 60j), build_polyline(0, 60j, 100 + 60j)],
    "key": [build_arc(0, 25), build_polyline(25, 120, 120 + 30j)],
    "dome": [build_arc(0, 50, 0, 180), build_polyline(-50, 50)],
    "arrow": [build_polyline(0, 100), build_polyline(70 + 25j, 100, 70 - 25j)],
}
DEGENERATE_SHAPES = {
    "dot": [np.array([3 + 4j])],
    "repeated": [np.full(9, 3 + 4j)],
    "dots": [np.array([0j]), np.array([10 + 0j]), np.array([5j])],
    "flat": [build_polyline(0, 100)],
    "retraced": [build_polyline(0, 100, 0, 100, 0)],
    "outlier": [np.array([0, 1, 1 + 1j, 1e12, 2j])],
    "outlier dot": [build_polyline(0, 1e-9), np.array([1e18 + 0j])],
    "text": [build_polyline(10 * index, 10 * index + 4 + 9j, 10 * index + 8) for index in range(60)],
}


def distort_strokes(strokes, seed):
    """Apply a smooth random deformation, which also removes the ties of exact symmetry."""
    shear, bend = np.random.default_rng(seed).normal(size=(2, 2)) @ [1, 1j]
    return [stroke + 0.03 * shear * stroke.conj() + 3e-4 * bend * stroke**2 for stroke in strokes]


def build_sketch(strokes, label="shape"):
    sketch = Sketch.from_strokes(np.column_stack([stroke.real, stroke.imag]) for stroke in strokes)
    return replace(sketch, symbols=(sketch.build_symbol(label, sketch.get_stroke_spans()),))


def generate_shape_sketches(seeds):
    return [build_sketch(distort_strokes(SHAPES[label], seed), label) for seed in seeds for label in SHAPES]


def extract_primitives(*shapes, **parameters):
    return decode_primitives(Primitives(**parameters).transform(Batch(list(map(build_sketch, shapes)))))


def build_lines(*symbols):
    """Return symbols whose primitives are the given (start, end) lines, in normalized units."""
    outlines = [np.linspace(*line, OUTLINE_POINT_COUNT, dtype=complex) for lines in symbols for line in lines]
    kinds = np.full(len(outlines), KIND_NAMES.index("line"), np.int8)
    return SymbolPrimitives(kinds, np.array(outlines), np.cumsum([0, *map(len, symbols)]))
