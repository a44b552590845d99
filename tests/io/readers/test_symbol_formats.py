"""Quick, Draw!, UNIPEN, HOMUS and SML: the formats of isolated symbols."""

import json

import numpy as np
import pytest

from sketchrec.io import ingestion, jobs
from tests.io.support import (
    describe_sketch,
    list_strokes,
    list_symbols,
    load_content,
    load_rejection,
    load_sketch,
    load_with_manifest,
)

TICK = '{"word":"tick","drawing":[[[0,4,12],[6,10,0]]]}'


@pytest.mark.parametrize(
    "content", [f"\ufeff{TICK}\r\n\r\n", f"[{TICK}]", json.dumps(json.loads(TICK), indent=2)]
)
def test_simplified_drawing_as_line_array_or_indented_object(tmp_path, content):
    sketch = load_sketch(tmp_path, content)
    assert (sketch.sketch_id, sketch.times, sketch.symbols[0].box) == ("file", None, (0, 0, 12, 10))


def test_drawing_with_empty_strokes_and_partial_timestamps(tmp_path):
    sketch = load_sketch(tmp_path, '{"drawing":[[[1],[2]],[[],[]],[[3],[4],[5]],[[6],[7]]]}')
    assert list_strokes(sketch) == [[[1, 2]], [[3, 4]], [[6, 7]]]
    np.testing.assert_array_equal(sketch.times, [np.nan, 5, np.nan])
    assert not sketch.is_labelled


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (TICK[:30], "not valid JSON"),
        ("garbage", "not valid JSON"),
        (TICK.replace("12", "NaN"), "NaN"),
        (TICK.replace("12", "null"), "x value null is not a number"),
        (TICK.replace(",12", ""), "unequal lengths [2, 3]"),
        ('{"word":"a"}', '"drawing" list'),
    ],
)
def test_broken_line_is_rejected_and_keeps_its_index(tmp_path, index, line, reason):
    lines = [TICK, TICK]
    lines.insert(index, line)
    corpus = load_content(tmp_path, "\n".join(lines))
    assert [sketch.sketch_id for sketch in corpus.sketches] == [f"file#{1 - index}", "file#2"]
    (rejection,) = corpus.rejections
    assert reason in rejection.reason
    assert rejection.position == f"line {index + 1}"


def test_parts_of_a_large_file_give_the_same_result(tmp_path, monkeypatch):
    lines = [TICK.replace("12", str(index)) for index in range(20)]
    lines[7], lines[13] = "", "{"
    (tmp_path / "labels.csv").write_text("sketch_id,label\nfile#17,corrected\n")
    arguments = tmp_path, {"file": "\n".join(lines)}, 'corrections = "labels.csv"'
    expected = load_with_manifest(*arguments)
    for module in (jobs, ingestion):
        monkeypatch.setattr(module, "PART_BYTES", 100)
    actual = load_with_manifest(*arguments)
    assert actual.rejections == expected.rejections
    assert [(sketch.sketch_id, describe_sketch(sketch)) for sketch in actual.sketches] == [
        (sketch.sketch_id, describe_sketch(sketch)) for sketch in expected.sketches
    ]
    assert actual.sketches[-2].symbols[0].label == "corrected"


UNIPEN_INK = ".PEN_DOWN\n0 0\n1 1\n2 2\n.PEN_UP\n9 9\n.PEN_DOWN\n.PEN_DOWN\n5 5\n6 6\n.PEN_UP\n"


@pytest.mark.parametrize(
    ("delineation", "expected"),
    [
        ("0-2", [[[0, 0], [1, 1], [2, 2]], [[5, 5], [6, 6]]]),
        ("2", [[[5, 5], [6, 6]]]),
        ("0:1-2:0", [[[1, 1], [2, 2]], [[5, 5]]]),
        ("0:0-0:1,2:1", [[[0, 0], [1, 1]], [[6, 6]]]),
    ],
)
def test_unipen_delineation_counts_pen_up_components_with_points(tmp_path, delineation, expected):
    segment = f'.SEGMENT CHARACTER {delineation} OK "a \\"b\\""\n'
    for content in (segment + UNIPEN_INK, UNIPEN_INK + segment):
        sketch = load_sketch(tmp_path, content)
        assert (list_strokes(sketch), sketch.symbols[0].label) == (expected, 'a "b"')


def test_unipen_declarations_sets_and_levels(tmp_path):
    content = """.COORD T Y X\n.HIERARCHY WORD CHARACTER\n.X_POINTS_PER_INCH 100\n.Y_POINTS_PER_INCH 200
        .WRITER_ID w1\n.SEGMENT WORD 0 OK "ab"\n.SEGMENT CHARACTER ? ? "a"\n.PEN_DOWN\n7 4 1
        .START_SET\n.WRITER_ID w2\n.PEN_DOWN\n8 6 2\n.SEGMENT CHARACTER 0 ? "b"\n"""
    assert [describe_sketch(sketch) for sketch in load_content(tmp_path, content).sketches] == [
        ([[[1, 2]]], "[7.0]", ([("a", [[0, 0, 1]])], []), "w1"),
        ([[[2, 3]]], "[8.0]", ([("b", [[0, 0, 1]])], []), "w2"),
    ]


def test_unipen_segments_may_precede_each_set(tmp_path):
    content = "".join(f'.SEGMENT WORD 0 OK "w{n}"\n.START_SET\n.PEN_DOWN\n{n} {n}\n' for n in range(3))
    sketches = load_content(tmp_path, content).sketches
    assert [(item.symbols[0].label, list_strokes(item)) for item in sketches] == [
        (f"w{n}", [[[n, n]]]) for n in range(3)
    ]


@pytest.mark.parametrize("hierarchy", ["", ".HIERARCHY WORD CHARACTER\n"])
def test_unipen_segment_without_delineation_stops_at_a_higher_level(tmp_path, hierarchy):
    statements = ['CHARACTER ? OK "a"\n.SEGMENT WORD', "WORD", "CHARACTER", "CHARACTER"]
    content = "".join(f'.SEGMENT {text} ? OK "b"\n.PEN_DOWN\n{n} 0\n' for n, text in enumerate(statements))
    sketches = load_content(tmp_path, hierarchy + content).sketches
    assert [list_strokes(sketch) for sketch in sketches] == [[[[0, 0]]], [[[2, 0]]], [[[3, 0]]]]


def test_unipen_label_escapes(tmp_path):
    segment = '.SEGMENT WORD 0 OK "a\\tb\\nc\\\\td\te"\n'
    assert load_sketch(tmp_path, segment + UNIPEN_INK).symbols[0].label == "a\tb\nc\\td e"


def test_unipen_include_may_hide_the_order_of_more_than_two_values(tmp_path):
    include, ink = ".INCLUDE header.doc\n", ".PEN_DOWN\n100 0 5\n"
    assert ".INCLUDE header.doc" in load_content(tmp_path, include + ink).rejections[0].reason
    assert list_strokes(load_sketch(tmp_path, f"{include}.COORD T X Y\n{ink}")) == [[[0, 5]]]
    assert list_strokes(load_sketch(tmp_path, f"{include}.PEN_DOWN\n0 5\n")) == [[[0, 5]]]


def test_unipen_without_segments_is_one_unlabelled_sketch(tmp_path):
    sketch = load_sketch(tmp_path, UNIPEN_INK)
    assert (sketch.stroke_count, sketch.is_labelled) == (2, False)


def test_broken_unipen_segments_do_not_affect_the_others(tmp_path):
    segments = "".join(f'.SEGMENT DIGIT {index} ? "1"\n' for index in (0, 7, 2))
    corpus = load_content(tmp_path, segments + UNIPEN_INK.replace("1 1", "1 x"))
    assert [sketch.sketch_id for sketch in corpus.sketches] == ["file#2"]
    assert [rejection.position for rejection in corpus.rejections] == ["line 4", "line 2"]


@pytest.mark.parametrize("label", ["", "2-4-Time"])
def test_homus_with_and_without_label(tmp_path, label):
    sketch = load_sketch(tmp_path, f"{label}\r\n1,2;-3.5,4;\r\n\r\n5,6\r\n")
    assert list_strokes(sketch) == [[[1, 2], [-3.5, 4]], [[5, 6]]]
    assert list_symbols(sketch.symbols) == ([(label, [[0, 0, 2], [1, 0, 1]])] if label else [])


@pytest.mark.parametrize(("line", "reason"), [("nan,1;3,4;", "'nan'"), ("1,2;3", "1 values")])
def test_broken_homus_stroke(tmp_path, line, reason):
    rejection = load_rejection(tmp_path, f"Dot\n{line}")
    assert reason in rejection.reason
    assert rejection.position == "line 2"


def test_sml_keeps_the_examples_before_a_truncation(tmp_path):
    examples = [("+", "1 2 3"), ("+", "1 2 3 4"), ("-", "5 6 7")]
    lines = [f'<example label="{label}"><stroke points="{points}"/></example>' for label, points in examples]
    corpus = load_content(tmp_path, "\n".join(['<MSTrainingModel><type name="a">', *lines, "<exam"]))
    assert [(sketch.sketch_id, sketch.is_labelled) for sketch in corpus.sketches] == [
        ("file#0", True),
        ("file#2", False),
    ]
    assert [rejection.position for rejection in corpus.rejections] == ["line 3", "line 5"]
