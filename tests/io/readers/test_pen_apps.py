"""Xournal++, Excalidraw, gesture XML and wrapped InkML."""

import gzip
import json
import math
from pathlib import Path

import numpy as np
import pytest

from sketchrec.io.corpus import load_corpus, read_sketches
from sketchrec.io.readers import record
from tests.io.support import list_strokes, load_content, load_rejection, load_sketch

CASE_DIRECTORY = Path(__file__).with_name("pen_app_cases")
CASES = json.loads((CASE_DIRECTORY / "expected.json").read_text())
INKML_NAMESPACE = 'xmlns="http://www.w3.org/2003/InkML"'


@pytest.mark.parametrize("name", CASES)
def test_case_has_its_expected_values(tmp_path, name):
    corpus, expected = load_corpus(CASE_DIRECTORY / name, tmp_path), CASES[name]
    if "rejected" in expected:
        assert not corpus.sketches
        assert expected["rejected"] in corpus.rejections[0].reason
        return
    (sketch,) = corpus.sketches
    width, height = np.ptp(sketch.points, axis=0)
    actual = {
        "strokes": list_strokes(sketch),
        "labels": [symbol.label for symbol in sketch.symbols],
        "writer_id": sketch.writer_id,
        "aspect_ratio": pytest.approx(width / height),
    }
    assert {key: actual[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "count"), [("xournal.xopp", 7), ("drawing.excalidraw", 6), ("wacom.paper", 9)]
)
def test_real_file(shared_directory, name, count):
    (sketch,) = read_sketches(shared_directory / "inputs" / "pen-apps" / "real" / name)
    assert sketch.stroke_count == count
    if name == "wacom.paper":
        assert (len(sketch.points), sketch.times[0]) == (2127, 2862)


def format_stroke(points, tool="pen", color="#000000ff"):
    return f'<stroke tool="{tool}" color="{color}" width="10">{points}</stroke>'


def format_xournal(*pages, color="#ffffffff"):
    background = f'<background type="solid" color="{color}" style="graph"/>'
    return (
        f"<xournal>{''.join(f'\n<page>{background}<layer>{page}</layer></page>' for page in pages)}</xournal>"
    )


def test_xournal_has_one_sketch_per_page_and_a_broken_page_costs_only_itself(tmp_path):
    layers = f"{format_stroke('1 2 3 4')}</layer><layer><text/>{format_stroke('5 6', 'highlighter')}"
    content = format_xournal(layers, format_stroke("1 2 3"), "", format_stroke("1e1 -.5"))
    corpus = load_content(tmp_path, gzip.compress(content.encode()))
    assert {sketch.sketch_id: list_strokes(sketch) for sketch in corpus.sketches} == {
        "file#0": [[[1, 2], [3, 4]], [[5, 6]]],
        "file#2": [],
        "file#3": [[[10, -0.5]]],
    }
    assert [rejection.position for rejection in corpus.rejections] == ["line 3"]


@pytest.mark.parametrize(
    ("tool", "color", "page_color"),
    [("eraser", "#ffffffff", "#ffffffff"), ("pen", "white", "#ffffffff"), ("pen", "#101010ff", "#101010ff")],
)
def test_xournal_eraser_hides_only_earlier_ink(tmp_path, tool, color, page_color):
    strokes = [format_stroke(points) for points in ("0 0 100 0", "49 9 51 9", "50 -9 50 9")]
    strokes.insert(2, format_stroke("50 -20 50 20", tool, color))
    actual = load_sketch(tmp_path, format_xournal("".join(strokes), color=page_color)).get_strokes()
    expected = [[[0, 0], [45, 0]], [[55, 0], [100, 0]], [[50, -9], [50, 9]]]
    np.testing.assert_allclose(actual, expected, atol=2)


def test_xournal_white_ink_on_a_dark_page_is_ink_and_transparent_ink_is_not(tmp_path):
    page = format_stroke("1 2", color="#ffffffff") + format_stroke("3 4", color="#ff000000")
    assert list_strokes(load_sketch(tmp_path, format_xournal(page, color="#000000ff"))) == [[[1, 2]]]


def test_damaged_or_oversized_gzip_is_rejected(tmp_path, monkeypatch):
    content = gzip.compress(format_xournal(format_stroke("1 2 " * 1000)).encode())
    assert "gzip data is damaged" in load_rejection(tmp_path, content[:-6]).reason
    monkeypatch.setattr(record, "MAX_DOCUMENT_BYTES", 1000)
    assert "decompressed file exceeds" in load_rejection(tmp_path, content).reason


def format_scene(*elements):
    line = {"type": "freedraw", "x": 10, "y": 20, "points": [[0, 0], [10, 0], [40, 0]]}
    return json.dumps({"type": "excalidraw", "elements": [line | element for element in elements]})


def test_excalidraw_rotates_clockwise_about_the_center_of_the_points(tmp_path):
    sketch = load_sketch(tmp_path, format_scene({"angle": math.pi / 2}))
    np.testing.assert_allclose(sketch.points, [[30, 0], [30, 10], [30, 40]], atol=1e-9)


@pytest.mark.parametrize(
    "element",
    [{"isDeleted": True}, {"opacity": 0}, {"strokeColor": "transparent"}, {"type": "arrow"}, {"points": []}],
)
def test_excalidraw_element_that_is_not_ink(tmp_path, element):
    assert list_strokes(load_sketch(tmp_path, format_scene({"points": [[1, 1]]}, element))) == [[[11, 21]]]


def test_excalidraw_stroke_in_the_page_color_is_an_eraser(tmp_path):
    content = format_scene({}, {"y": 90, "points": [[0, 0]]}, {"strokeColor": "#FFF"})
    assert list_strokes(load_sketch(tmp_path, content)) == [[[10, 90]]]


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        ({"type": "line"}, "not ink: line"),
        ({"type": None}, "unknown type"),
        ({"x": "a"}, 'x value "a"'),
        ({"points": [1]}, '"points" is not'),
    ],
)
def test_excalidraw_rejection(tmp_path, element, reason):
    assert reason in load_rejection(tmp_path, format_scene(element)).reason


@pytest.mark.parametrize(
    ("name", "number", "expected"),
    [
        ("left_sq_bracket10", "10", "left_sq_bracket"),
        ("five_point_star~07", "", "five_point_star"),
        ("f102", "2", "f1"),
        ("502", "", "5"),
        ("5", "5", "5"),
        ("arrow_3", "", "arrow"),
        ("-01", "1", "-"),
        ("circle", "1", "circle"),
    ],
)
def test_gesture_label_is_its_name_without_the_example_number(tmp_path, name, number, expected):
    sketch = load_sketch(
        tmp_path, f'<Gesture Name="{name}" Number="{number}"><Point X="1,5" Y="2"/></Gesture>'
    )
    assert (sketch.symbols[0].label, list_strokes(sketch), sketch.times) == (expected, [[[1.5, 2]]], None)


def test_gesture_point_without_a_coordinate_is_rejected(tmp_path):
    assert load_rejection(tmp_path, '<Gesture>\n<Point X="1"/></Gesture>').position == "line 2"


@pytest.mark.parametrize("content", ['<Gesture Action="swipe"/>', "<paper><ink>blue</ink></paper>"])
def test_other_xml_with_these_element_names_is_not_ink(tmp_path, content):
    corpus = load_content(tmp_path, content)
    assert corpus.sketches == corpus.rejections == []


@pytest.mark.parametrize("namespace", ["", INKML_NAMESPACE])
def test_each_wrapped_ink_element_is_a_sketch(tmp_path, namespace):
    pages = "".join(f"<page><ink {namespace}><trace>{n} 0</trace></ink></page>" for n in range(2))
    sketches = load_content(tmp_path, f"<notebook>{pages}</notebook>").sketches
    assert [list_strokes(sketch) for sketch in sketches] == [[[[0, 0]]], [[[1, 0]]]]


def test_inkml_eraser_brush_hides_ink(tmp_path):
    content = f"""<paper><resource>{"A" * 40000}</resource><ink {INKML_NAMESPACE}>
        <brush xml:id="br_eraser"><brushProperty name="width" value="1" units="cm"/></brush>
        <traceFormat><channel name="X" units="mm"/><channel name="Y" units="mm"/></traceFormat>
        <trace>0 4</trace><trace>0 8</trace><trace brushRef="#br_eraser">-9 0, 9 0</trace></ink></paper>"""
    assert list_strokes(load_sketch(tmp_path, content)) == [[[0, 8]]]
