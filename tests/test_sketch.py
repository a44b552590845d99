import numpy as np
import pyarrow as pa
import pytest
from lxml import etree

from sketchrec import Sketch
from sketchrec.columns import encode_boxes
from sketchrec.utils.source_digest import collect_source_digests
from tests.metrics.runs import build_sketch


def list_texts(figure):
    return [element.text for element in etree.fromstring(figure._repr_svg_()).iter("{*}text")]


def test_strokes_with_and_without_times_can_be_mixed():
    sketch = Sketch.from_strokes([[(0, 1, 10), (2, 3, 20)], [(4, 5)]])
    assert sketch.points.tolist() == [[0, 1], [2, 3], [4, 5]] and sketch.points.flags.c_contiguous
    np.testing.assert_array_equal(sketch.times, [10, 20, np.nan])
    untimed = Sketch.from_strokes(sketch.get_strokes())
    assert untimed.times is None and untimed.compute_digest() == sketch.compute_digest()


@pytest.mark.parametrize(
    "stroke", [[], [1, 2], [(0, 0, 0, 0)], [(0, 0), (1, 1, 1)], [(0, 0, np.inf)], [("a", 0)]]
)
def test_invalid_stroke_is_named(stroke):
    with pytest.raises(ValueError, match="stroke 1 is not"):
        Sketch.from_strokes([[(0, 0)], stroke])


def test_sketch_displays_its_labels_as_text():
    assert list_texts(build_sketch("page", [("<g>&", [0]), ("\u03a9", [5])])) == ["<g>&", "\u03a9"]
    assert list_texts(Sketch.from_strokes([])) == []


def test_draw_selects_the_predictions_of_one_sketch():
    sketch = Sketch.from_strokes([[(0, 0), (9, 9)]])
    boxes = encode_boxes(np.array([[0, 0, 9, 9]] * 2))
    predictions = pa.table({"sketch_index": [0, 2], "label": ["a", "b"], "score": [0.5, 0.75], **boxes})
    assert list_texts(sketch.draw(predictions[:1])) == ["a 0.50"]
    assert list_texts(sketch.draw(predictions, 1)) == ["0 rows"]
    assert list_texts(sketch.draw(predictions, 2)) == list_texts(sketch.draw(predictions[1:])) == ["b 0.75"]
    with pytest.raises(ValueError, match="rows of 2 sketches; pass sketch_index"):
        sketch.draw(predictions)
    with pytest.raises(ValueError, match="sketch_index is -1"):
        sketch.draw(predictions, -1)


def test_drawings_are_not_part_of_the_cache_key_of_a_step():
    modules = collect_source_digests("sketchrec.step")
    assert "sketchrec.sketch" in modules and not any(name.startswith("sketchrec.web") for name in modules)
