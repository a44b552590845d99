import numpy as np
import pyarrow as pa
import pytest
from lxml import etree
from PIL import Image, ImageColor

from sketchrec.errors import InputError
from sketchrec.sketch import Sketch
from sketchrec.web.drawing import draw_sketch
from sketchrec.web.palette import PALETTE
from sketchrec.web.viewport import Viewport
from tests.metrics.runs import build_detection, build_sketch


def list_drawn_texts(sketch, table, directory):
    draw_sketch(sketch, table, directory / "sketch.svg")
    return [element.text for element in etree.parse(directory / "sketch.svg").iter("{*}text")]


def test_labels_are_text_in_svg(tmp_path):
    sketch = build_sketch("page", [("<g>&", [0]), ("a\0b", [5])])
    assert list_drawn_texts(sketch, None, tmp_path) == ["<g>&", "a b"]


def test_only_accepted_detections_have_captions(tmp_path):
    sketch = build_sketch("page", [("truth", [0])])
    rows = [build_detection(sketch, "kept", [0], 0.75), build_detection(sketch, "other", [5], 0.1, False)]
    assert list_drawn_texts(sketch, pa.Table.from_pylist(rows), tmp_path) == ["kept 0.75"]


def test_classification_of_an_unlabelled_sketch_is_drawn_on_all_ink(tmp_path):
    table = pa.table({"symbol_id": [0], "predicted_label": ["a"], "score": [0.5]})
    assert list_drawn_texts(build_sketch("page", []), table, tmp_path) == ["a 0.50"]


def test_table_without_geometry_is_summarized(tmp_path):
    table = pa.table({"sketch_index": [0], "unit": [2.5]})
    assert list_drawn_texts(build_sketch("page", []), table, tmp_path) == ["1 row: unit = 2.5"]


def test_png_colors_each_symbol_at_its_position(tmp_path):
    draw_sketch(build_sketch("page", [("a", [0]), ("b", [7])]), None, tmp_path / "images" / "sketch.PNG")
    pixels = np.asarray(Image.open(tmp_path / "images" / "sketch.PNG"))
    left, right = ((pixels == ImageColor.getrgb(color)).all(axis=2).nonzero()[1] for color in PALETTE[:2])
    assert left.max() < pixels.shape[1] / 4 < 3 * pixels.shape[1] / 4 < right.min()


@pytest.mark.parametrize(
    "strokes", [[], [[[3, 3]]], [[[0, 1], [9, 1]]], [[[0, 0], [1, 2], [2, 0], [1e12, 0]]]]
)
def test_degenerate_ink_has_a_small_finite_drawing(tmp_path, strokes):
    for name in "sketch.svg", "sketch.png":
        draw_sketch(Sketch.from_strokes(strokes), None, tmp_path / name)
    assert "nan" not in (tmp_path / "sketch.svg").read_text()
    assert max(Image.open(tmp_path / "sketch.png").size) < 1000


def test_viewport_excludes_a_far_outlier_only():
    points = np.array([[0, 0], [1, 2], [2, 1], [3, 0], [90, 0.0]])
    assert Viewport.from_points(points).size.tolist() == [90, 2]
    assert Viewport.from_points(np.vstack([points, [0, -1e12]])).size.tolist() == [90, 2]


def test_unknown_suffix_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"sketch\.pdf.*expected \.svg or \.png"):
        draw_sketch(build_sketch("page", []), None, tmp_path / "sketch.pdf")
