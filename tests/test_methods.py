"""The contract of `sketchrec.step`, checked for every registered method."""

import numpy as np
import pytest

from sketchrec import Recognizer, Sketch, load_model, save_model
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.review import REASONS
from sketchrec.synthetic.circuits import generate_sketches

DEGENERATE_STROKES = [
    [],
    [[[3, 4]]],
    [[[3, 4]] * 5, [[3, 4]]],
    [[[0, 7], [50, 7], [90, 7]]],
    [[[0, 0], [10, 5], [1e12, 3], [20, 9]], [[5, 5], [5, 30]]],
]


@pytest.fixture(scope="module", params=METHOD_MODULES)
def recognizer(request):
    return Recognizer(request.param, symmetry="dihedral").fit(generate_sketches(2, 2, 0))


@pytest.fixture(scope="module")
def sketches():
    return [*generate_sketches(1, 2, 1), *map(Sketch.from_strokes, DEGENERATE_STROKES)]


def test_rows_do_not_depend_on_the_batch(recognizer, sketches):
    together = recognizer.transform(sketches)
    for index, sketch in enumerate(sketches):
        for name, alone in recognizer.transform([sketch]).items():
            expected = together[name].filter(together[name]["sketch_index"].to_numpy() == index)
            assert alone.drop_columns("sketch_index").equals(expected.drop_columns("sketch_index")), name


def test_scores_are_probabilities_and_empty_batches_keep_the_schema(recognizer, sketches):
    predictions = recognizer.predict(sketches)
    scores = predictions["score"].to_numpy()
    assert len(scores) and np.all((scores >= 0) & (scores <= 1))
    assert recognizer.predict([]).equals(predictions.slice(0, 0))


def test_review_has_one_row_per_sketch(recognizer, sketches):
    review = recognizer.review(sketches)
    assert review["sketch_index"].to_pylist() == list(range(len(sketches)))
    for row in review.to_pylist():
        assert 0 <= row["confidence"] <= 1
        assert row["needs_review"] == (row["confidence"] < 0.9)
        assert row["reason"] in (REASONS if row["needs_review"] else (*REASONS, None))
    assert recognizer.review([]).equals(review.slice(0, 0))


def test_model_file_round_trip(recognizer, sketches, tmp_path):
    save_model(recognizer, tmp_path / "model")
    assert load_model(tmp_path / "model").predict(sketches).equals(recognizer.predict(sketches))


def test_a_step_name_denotes_one_class():
    classes = {step for method in METHOD_MODULES for step in get_method(method).step_classes}
    assert len({step.name for step in classes}) == len(classes)
