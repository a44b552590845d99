from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.columns import decode_spans, encode_span_arrays
from sketchrec.conditioning.repaired_batch import RepairedBatch
from sketchrec.conditioning.step import Conditioning
from sketchrec.learning.visibility import get_visible_sketches
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from sketchrec.synthetic import clutter, habits
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.page import Page, PageStroke

CIRCUITS = generate_sketches(2, 2, 0)
CIRCLE = 50 * np.column_stack([np.cos(np.linspace(0, 6, 60)), np.sin(np.linspace(0, 6, 60))])


def repair_sketches(sketches, kind="detection"):
    table = Conditioning().transform(Batch(get_visible_sketches(sketches, kind, Batch(()))))
    return RepairedBatch(Batch(sketches, {"ink": table}), kind)


def repair_strokes(strokes, kind):
    sketch = Sketch.from_strokes(strokes)
    sketch = replace(sketch, symbols=(sketch.build_symbol("a", sketch.get_stroke_spans()),))
    return repair_sketches([sketch], kind).batch.sketches[0].get_strokes()


def restore_spans(repaired, span_arrays):
    rows = {"sketch_index": np.zeros(len(span_arrays), np.int32), "spans": encode_span_arrays(span_arrays)}
    spans, offsets = decode_spans(repaired.restore_spans(pa.table(rows))["spans"])
    return [values.tolist() for values in np.split(spans, offsets[1:-1])]


@pytest.mark.parametrize("kind", ["detection", "classification"])
@pytest.mark.parametrize("shares_ends", [False, True])
def test_pieces_become_one_stroke(kind, shares_ends):
    pieces = [CIRCLE[start : start + 5 + shares_ends] for start in range(0, 60, 5)]
    first, second = repair_strokes([*pieces, [[0, -20], [0, 0], [0, 20]]], kind)
    np.testing.assert_array_equal(first, np.vstack(pieces))
    assert len(second) == 3


@pytest.mark.parametrize("kind", ["detection", "classification"])
@pytest.mark.parametrize(
    "strokes",
    [
        [[[0, 0], [9, 0]], [[9, 0], [9, 9]], [[9, 9], [0, 9]], [[0, 9], [0, 0]]],
        [np.linspace([0, 0], [9, 0], 20), np.linspace([9, 0], [9, 9], 20)],
        [[[x, 10 * (x % 2)] for x in range(24)]],
        [np.linspace([0, 10], [0, 30], 20), [[0, 0]]],
        [CIRCLE, 0.85 * CIRCLE],
        [[[0, 0]], [[0, 10]]],
        [np.linspace([0, y], [50, y], 20) for y in range(0, 50, 10)],
    ],
    ids=["square", "corner", "zigzag", "letter i", "double circle", "colon", "hatching"],
)
def test_intended_ink_is_unchanged(kind, strokes):
    assert [stroke.tolist() for stroke in repair_strokes(strokes, kind)] == [
        np.array(stroke).tolist() for stroke in strokes
    ]


@pytest.mark.parametrize("kind", ["detection", "classification"])
def test_stray_dot_is_dropped(kind):
    assert [len(stroke) for stroke in repair_strokes([[[400, 0]], CIRCLE, [[60, 0]]], kind)] == [60, 1]


@pytest.mark.parametrize("kind", ["detection", "classification"])
def test_noisy_circle_becomes_smooth_and_sparse(kind):
    angles = np.linspace(0, 6, 1500)
    points = 50 * np.column_stack([np.cos(angles), np.sin(angles)]) + np.random.default_rng(0).normal(
        0, 0.5, (1500, 2)
    )
    [stroke] = repair_strokes([points], kind)
    assert len(stroke) < 200
    assert np.abs(np.hypot(*stroke.T) - 50).mean() < 0.2


def test_ruled_paper_is_dropped():
    page = Page.from_sketch(CIRCUITS[0])
    clutter.add_ruling(page, np.random.default_rng(0), 20, is_grid=True)
    [repaired] = repair_sketches([page.build_sketch()]).batch.sketches
    np.testing.assert_array_equal(repaired.points, repair_sketches(CIRCUITS[:1]).batch.sketches[0].points)


def test_retraced_copy_follows_its_original_in_the_spans():
    repaired = repair_sketches([Sketch.from_strokes([CIRCLE, CIRCLE + 200, CIRCLE[::-1] + 0.5])])
    assert repaired.batch.sketches[0].stroke_count == 2
    spans = restore_spans(repaired, [np.array([[0, 0, 20]]), np.array([[1, 0, 60]])])
    assert spans == [[[0, 0, 20], [2, 40, 60]], [[1, 0, 60]]]


@given(st.integers(0, 1000), st.sampled_from(CIRCUITS))
def test_spans_of_repaired_ink_partition_the_source_points_and_keep_the_labels(seed, circuit):
    page, generator = Page.from_sketch(circuit), np.random.default_rng(seed)
    page.strokes += [PageStroke(points + 0.2, items) for points, items in page.strokes[:2]]
    habits.add_noise(page, generator, 0.5, rate=int(generator.integers(1, 7)))
    habits.cut_pieces(page, int(generator.integers(5, 12)), shares_ends=seed % 2 == 0)
    sketch = page.build_sketch()
    repaired = repair_sketches([sketch])
    [result] = repaired.batch.sketches
    assert result.stroke_count < 1.5 * circuit.stroke_count
    assert restore_spans(repaired, [result.get_stroke_spans()]) == [sketch.get_stroke_spans().tolist()]
    restored = restore_spans(repaired, [symbol.spans for symbol in result.symbols])
    for symbol, spans in zip(sketch.symbols, restored, strict=True):
        np.testing.assert_allclose(sketch.build_symbol("", spans).box, symbol.box, atol=6)


def test_a_classifier_sees_each_symbol_repaired_in_order():
    page = Page.from_sketch(CIRCUITS[0])
    habits.cut_pieces(page, 5, shares_ends=False)
    [result] = repair_sketches([page.build_sketch()], "classification").batch.sketches
    for expected, actual in zip(CIRCUITS[0].symbols, result.symbols, strict=True):
        assert actual.label == expected.label
        assert result.build_symbol("", actual.spans).box == expected.box
    assert result.stroke_count < 1.5 * sum(len(symbol.spans) for symbol in CIRCUITS[0].symbols)
