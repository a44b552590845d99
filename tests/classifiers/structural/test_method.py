from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.classifiers.structural.correspondences import Correspondences
from sketchrec.classifiers.structural.primitives import Primitives
from sketchrec.columns import decode_matrix
from sketchrec.io.corpus import load_corpus
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from tests.classifiers.structural.shapes import (
    DEGENERATE_SHAPES,
    SHAPES,
    build_polyline,
    build_sketch,
    distort_strokes,
    generate_shape_sketches,
)

DRAWINGS = st.builds(distort_strokes, st.sampled_from(list(SHAPES.values())), st.integers(100, 10**6))
HOOK = [build_polyline(0, 100, 100 + 50j, 75 + 50j)]


@pytest.fixture(scope="module", params=["default", "paper"])
def recognizer(request):
    paper = {"reference_count": 1, "endpoint_jitter": 0, "neighbor_weight": 0, "ink_weight": 0}
    paper |= {"anchor_count": 1, "matches_lines_to_arcs": False}
    parameters = {"correspondences": paper} if request.param == "paper" else {}
    return Recognizer("structural", parameters).fit(generate_shape_sketches(range(12)))


def compute_class_costs(recognizer, *drawings):
    table = recognizer.transform(list(map(build_sketch, drawings)))["correspondences"]
    return decode_matrix(table["class_costs"])


def assert_equal_costs(recognizer, first, second):
    np.testing.assert_allclose(*compute_class_costs(recognizer, first, second), rtol=1e-3)


@given(strokes=DRAWINGS)
def test_costs_are_invariant_to_stroke_order(recognizer, strokes):
    assert_equal_costs(recognizer, strokes, strokes[::-1])


@given(strokes=DRAWINGS, steps=st.sampled_from([(-1, 1), (1, -1), (-1, -1)]))
def test_costs_are_invariant_to_stroke_direction(recognizer, strokes, steps):
    reversed_strokes = [stroke[::step] for stroke, step in zip(strokes, steps, strict=False)]
    assert_equal_costs(recognizer, strokes, reversed_strokes)


@given(strokes=DRAWINGS, exponent=st.floats(-4, 4), offset=st.complex_numbers(max_magnitude=1e4))
def test_costs_are_invariant_to_scale_and_translation(recognizer, strokes, exponent, offset):
    assert_equal_costs(recognizer, strokes, [stroke * 10**exponent + offset for stroke in strokes])


@given(strokes=DRAWINGS, angle=st.floats(0, 2 * np.pi))
def test_costs_are_invariant_to_rotation(recognizer, strokes, angle):
    assert_equal_costs(recognizer, strokes, [stroke * np.exp(1j * angle) for stroke in strokes])


def test_unseen_drawings_are_classified(recognizer):
    predictions = recognizer.predict(generate_shape_sketches(range(20, 24)))
    assert predictions["predicted_label"].to_pylist() == list(SHAPES) * 4
    assert min(predictions["score"].to_pylist()) > 0.6


def test_rows_do_not_depend_on_the_batch(recognizer):
    sketches = generate_shape_sketches([30]) + list(map(build_sketch, DEGENERATE_SHAPES.values()))
    together = recognizer.transform(sketches * 20)
    for index, sketch in enumerate(sketches):
        for name, table in recognizer.transform([sketch]).items():
            rows = together[name].filter(
                together[name]["sketch_index"].to_numpy() == index + 17 * len(sketches)
            )
            assert rows.drop_columns("sketch_index").equals(table.drop_columns("sketch_index"))


def test_empty_input_yields_empty_tables_with_the_same_schemas(recognizer):
    expected = recognizer.transform(generate_shape_sketches([0]))
    for sketches in ([], [Sketch.from_strokes([])]):
        for name, table in recognizer.transform(sketches).items():
            assert (len(table), table.schema) == (0, expected[name].schema)


def test_best_reference_is_aligned_onto_the_ink():
    recognizer = Recognizer("structural").fit([build_sketch(HOOK)])
    tables = recognizer.transform([build_sketch([HOOK[0][::-1] * 3 * np.exp(0.5j) + 700])])
    (row,) = tables["correspondences"].to_pylist()
    assert row["correspondences"] == [2, 1, 0]
    assert row["rotation"] == pytest.approx(-np.degrees(0.5))
    for axis in "xy":
        expected = decode_matrix(tables["primitives"][axis])[::-1, ::-1]
        np.testing.assert_allclose(row[f"reference_{axis}"], expected, atol=1e-6)


def test_dihedral_symmetry_matches_reflections():
    costs = {
        symmetry: compute_class_costs(
            Recognizer("structural", symmetry=symmetry).fit([build_sketch(HOOK)]), [HOOK[0].conj()]
        ).item()
        for symmetry in ("none", "dihedral")
    }
    assert costs["dihedral"] < 0.01 * costs["none"]


def test_max_rotation_separates_classes_that_differ_by_orientation():
    signs = {"right": 1, "left": -1}
    training, test = (
        [
            build_sketch([stroke * sign * turn for stroke in SHAPES["arrow"]], label)
            for label, sign in signs.items()
        ]
        for turn in (1, np.exp(0.3j))
    )
    recognizer = Recognizer("structural", {"correspondences": {"max_rotation": 30}}).fit(training)
    assert recognizer.predict(test)["predicted_label"].to_pylist() == list(signs)


def test_examples_are_limited_and_excluded_from_calibration():
    sketches = generate_shape_sketches(range(5))
    batch = Batch(sketches, {"primitives": Primitives().transform(Batch(sketches))})
    step = Correspondences(example_count=3, reference_count=3)
    state = step.fit(batch)
    assert np.bincount(state["reference_classes"], state["reference_example_counts"]).tolist() == [3] * 5
    batch = replace(batch, states={step.name: state})
    calibration = step.transform(replace(batch, is_training=True))["sketch_index"].to_pylist()
    examples = np.argsort(step.transform(batch)["cost"].to_numpy())[:15].tolist()
    assert sorted(calibration + examples) == list(range(25))


def test_classes_outside_the_shortlist_have_no_probability():
    recognizer = Recognizer("structural", {"correspondences": {"candidate_count": 2}})
    probabilities = recognizer.fit(generate_shape_sketches([0])).predict_proba(generate_shape_sketches([1]))
    assert np.count_nonzero(probabilities, axis=1).tolist() == [2] * len(SHAPES)


@pytest.mark.parametrize("copy_count", [1, 12])
def test_degenerate_ink_is_ordinary_input(copy_count):
    sketches = [build_sketch(strokes, label) for label, strokes in DEGENERATE_SHAPES.items()]
    recognizer = Recognizer("structural", symmetry="dihedral").fit(sketches * copy_count)
    probabilities = recognizer.predict_proba(sketches + generate_shape_sketches([0]))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_hhreco_accuracy_reaches_the_paper(shared_directory, tmp_path):
    sketches = load_corpus(shared_directory / "corpora/hhreco.toml", tmp_path).sketches
    predictions = Recognizer("structural").fit(sketches[::2]).predict(sketches[1::2])
    expected = np.array([sketch.symbols[0].label for sketch in sketches[1::2]])
    assert np.mean(predictions["predicted_label"].to_numpy() == expected) >= 0.953
