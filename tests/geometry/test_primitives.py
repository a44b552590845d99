import numpy as np
import pytest

from sketchrec.classifiers.structural.primitives import Primitives
from sketchrec.columns import decode_matrix
from sketchrec.geometry.primitives import KIND_NAMES
from sketchrec.step import Batch
from tests.classifiers.structural.shapes import (
    SHAPES,
    build_arc,
    build_polyline,
    build_sketch,
    extract_primitives,
)

CIRCLE = build_arc(0, 50)


@pytest.mark.parametrize(
    ("strokes", "expected"),
    [
        pytest.param([np.array([2 + 3j])], ["line"], id="dot"),
        pytest.param([build_polyline(0, 30 + 70j)], ["line"], id="line"),
        pytest.param([build_polyline(0, 100, 200 + 60j)], ["line"] * 2, id="obtuse corner"),
        pytest.param([build_polyline(0, 100, 0)], ["line"] * 2, id="retraced line"),
        pytest.param([build_arc(0, 50, count=7)], ["line"] * 6, id="hexagon"),
        pytest.param([build_arc(0, 50, 20, 110)], ["arc"], id="quarter circle"),
        pytest.param([build_arc(0, 50, 0, 270)], ["arc"], id="open circle"),
        pytest.param([CIRCLE], ["ellipse"], id="circle"),
        pytest.param([build_arc(0, 50, 0, 450)], ["ellipse"], id="overtraced circle"),
        pytest.param([2 * CIRCLE.real + 1j * CIRCLE.imag], ["ellipse"], id="ellipse"),
        pytest.param(SHAPES["key"], ["ellipse", "line", "line"], id="key"),
        pytest.param([np.concatenate(SHAPES["dome"])], ["arc", "line"], id="dome in one stroke"),
    ],
)
def test_shapes_yield_their_primitives(strokes, expected):
    assert [KIND_NAMES[kind] for kind in extract_primitives(strokes).kinds] == expected


def test_table_holds_outlines_in_source_units():
    sketch = build_sketch([stroke + 500 - 300j for stroke in SHAPES["key"]])
    table = Primitives().transform(Batch([sketch]))
    ellipse, shaft, tooth = decode_matrix(table["x"]) + 1j * decode_matrix(table["y"]) - (500 - 300j)
    np.testing.assert_allclose(np.abs(ellipse), 25, atol=0.5)
    np.testing.assert_allclose([*shaft[[0, -1]], *tooth[[0, -1]]], [25, 120, 120, 120 + 30j], atol=2)


def test_second_moment_defines_normalized_units():
    outline = extract_primitives([CIRCLE], second_moment=900).outlines[0]
    np.testing.assert_allclose(np.abs(outline), 30, rtol=0.02)


def test_max_count_keeps_the_longest_primitives():
    strokes = [build_polyline(0, length) + 10j * length for length in (3, 9, 1, 6)]
    all_lengths = extract_primitives(strokes).compute_lengths()
    assert extract_primitives(strokes, max_count=2).compute_lengths().tolist() == all_lengths[[1, 3]].tolist()
