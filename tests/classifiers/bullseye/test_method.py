import numpy as np
import pytest

from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.synthetic.circuits import generate_sketches


@pytest.fixture(scope="module")
def sketches():
    return generate_sketches(5, 4)


@pytest.fixture(scope="module")
def recognizer(sketches):
    return Recognizer("bullseye").fit(sketches[:16])


def compute_accuracy(recognizer, sketches):
    expected = [symbol.label for sketch in sketches for symbol in sketch.symbols]
    return np.mean(np.array(recognizer.predict(sketches)["predicted_label"].to_pylist()) == expected)


def test_symbols_of_a_new_writer_are_recognized(recognizer, sketches):
    assert compute_accuracy(recognizer, sketches[16:]) > 0.75


def test_codeword_counts_of_a_small_codebook_are_selectable(sketches):
    recognizer = Recognizer("bullseye", {"codebook": {"codeword_count": 30, "encoding": "counts"}})
    tables = recognizer.fit(sketches[:16]).transform(sketches[16:])
    counts = np.array(tables["codebook"]["features"].to_pylist())
    assert counts.shape[1] == 30
    assert counts.sum(axis=1).tolist() == list(map(len, tables["bullseyes"]["center_x"].to_pylist()))
    assert compute_accuracy(recognizer, sketches[16:]) > 0.5


def test_ink_of_each_codeword_passes_through_its_center(recognizer):
    state = recognizer.states_["codebook"]
    offsets = state["ink_stroke_offsets"][state["ink_codeword_offsets"]]
    assert len(offsets) == len(state["codewords"]) + 1 == 101
    assert np.minimum.reduceat(np.hypot(*state["ink_points"].T), offsets[:-1]).max() < 0.15
    np.testing.assert_allclose(state["codewords"].sum(axis=1), 1, rtol=1e-5)


def test_rows_do_not_depend_on_the_batch(recognizer, sketches):
    expected = recognizer.predict(sketches[-1:]).drop_columns("sketch_index")
    assert recognizer.predict(sketches).drop_columns("sketch_index")[-len(expected) :].equals(expected)


def test_empty_batch_and_degenerate_sketches_are_ordinary(recognizer):
    strokes = [[], [[(1, 1)]], [[(0, 0), (9, 0)]], [[(0, 0), (3, 4), (1e12, 0)]]]
    table = recognizer.predict([Sketch.from_strokes(item) for item in strokes])
    assert table["sketch_index"].to_pylist() == [1, 2, 3]
    assert np.isfinite(table["score"].to_numpy()).all()
    assert recognizer.predict([]).schema == table.schema
