import numpy as np
import pytest
from scipy.special import softmax

from sketchrec.classifiers.fusion.method import DEFAULT_INVERSE_TEMPERATURE, select_inverse_temperature
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from tests.classifiers.structural.shapes import (
    DEGENERATE_SHAPES,
    SHAPES,
    build_sketch,
    distort_strokes,
    generate_shape_sketches,
)

NETWORK_STEPS = ("map_network", "trajectory_network")
TEST_SHAPES = [distort_strokes(strokes, 99) for strokes in SHAPES.values()]


def build_sketches(transform=lambda stroke: stroke):
    return [build_sketch(map(transform, strokes)) for strokes in TEST_SHAPES]


def predict_labels(recognizer, sketches):
    return recognizer.predict(sketches)["predicted_label"].to_pylist()


@pytest.fixture(scope="module", params=["none", "dihedral"])
def recognizer(request):
    return Recognizer("fusion", symmetry=request.param).fit(generate_shape_sketches(range(4)))


def test_each_network_classifies_unseen_symbols(recognizer):
    tables = recognizer.transform(build_sketches())
    for name in (*NETWORK_STEPS, "fusion"):
        assert tables[name]["predicted_label"].to_pylist() == list(SHAPES)


@pytest.mark.parametrize("factor", [1e-6, 0.5, 100])
def test_probabilities_do_not_depend_on_units_or_position(recognizer, factor):
    actual = recognizer.predict_proba(build_sketches(lambda stroke: (stroke + 500 - 70j) * factor))
    np.testing.assert_allclose(actual, recognizer.predict_proba(build_sketches()), atol=1e-4)


@pytest.mark.parametrize("transform", [np.conj, np.negative, lambda stroke: 1j * stroke])
def test_quarter_turns_and_reflections_are_ignored_under_dihedral_symmetry_only(recognizer, transform):
    original, moved = map(recognizer.predict_proba, (build_sketches(), build_sketches(transform)))
    assert np.allclose(original, moved, atol=1e-4) == (recognizer.symmetry == "dihedral")


def test_probabilities_are_valid_and_independent_of_the_batch(recognizer):
    sketches = [*map(build_sketch, DEGENERATE_SHAPES.values()), *build_sketches()]
    separate = np.concatenate([recognizer.predict_proba([sketch]) for sketch in sketches])
    np.testing.assert_allclose(separate.sum(axis=1), 1)
    np.testing.assert_array_equal(recognizer.predict_proba(sketches * 9), np.tile(separate, (9, 1)))


@pytest.mark.parametrize("sketches", [[], [Sketch.from_strokes([])]])
def test_batch_without_symbols_has_the_same_schemas(recognizer, sketches):
    expected = recognizer.transform(build_sketches())
    for name, table in recognizer.transform(sketches).items():
        assert table.equals(expected[name].slice(0, 0))


def test_one_example_per_class_is_sufficient():
    recognizer = Recognizer("fusion").fit(generate_shape_sketches([0]))
    assert predict_labels(recognizer, build_sketches()) == list(SHAPES)


@pytest.mark.parametrize("labels", [["dot"], list(DEGENERATE_SHAPES)])
def test_degenerate_training_symbols_give_finite_probabilities(labels):
    sketches = [build_sketch(DEGENERATE_SHAPES[label], label) for label in labels]
    recognizer = Recognizer("fusion", {"fusion": {"size_weight": 1}}).fit(sketches)
    np.testing.assert_allclose(recognizer.predict_proba([*sketches, *build_sketches()]).sum(axis=1), 1)


def test_fit_depends_on_the_seed_but_not_on_the_sketch_order():
    sketches = generate_shape_sketches(range(2))
    parameters = {name: {"training_scale": 0.1} for name in NETWORK_STEPS}
    first, reordered, reseeded = (
        Recognizer("fusion", parameters, seed=seed).fit(training).predict_proba(build_sketches())
        for seed, training in ((0, sketches), (0, sketches[::-1]), (1, sketches))
    )
    np.testing.assert_array_equal(first, reordered)
    assert not np.array_equal(first, reseeded)


def test_large_corpus_is_calibrated_on_held_out_symbols():
    sketches = generate_shape_sketches(range(400))
    parameters = {name: {"training_scale": 0.05} for name in NETWORK_STEPS}
    states = Recognizer("fusion", parameters).fit(sketches).states_
    maps, trajectories = (states[name] for name in NETWORK_STEPS)
    assert len(maps["held_out_targets"]) == 200
    for state in (maps, trajectories):
        np.testing.assert_array_equal(state["held_out_logits"].argmax(axis=1), maps["held_out_targets"])
    assert states["fusion"]["slope"] > DEFAULT_INVERSE_TEMPERATURE


def test_size_separates_equal_shapes_and_is_ignored_far_from_every_class():
    def build_triangle(factor, seed, label="shape"):
        return build_sketch([factor * stroke for stroke in distort_strokes(SHAPES["triangle"], seed)], label)

    factors = {"large": 5, "small": 1}
    training = [build_triangle(factor, seed, label) for label, factor in factors.items() for seed in range(5)]
    recognizer = Recognizer("fusion", {"fusion": {"size_weight": 1}}).fit(training)
    assert predict_labels(recognizer, [build_triangle(factor, 9) for factor in factors.values()]) == list(
        factors
    )
    other_units = [build_triangle(factor, 9) for factor in (0.01, 500)]
    actual = recognizer.predict_proba(other_units)
    recognizer.parameters = None
    np.testing.assert_allclose(actual, recognizer.predict_proba(other_units), atol=1e-6)


@pytest.mark.parametrize("expected", [0.7, 1.9])
def test_inverse_temperature_is_recovered_from_held_out_logits(expected):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (20_000, 5))
    targets = generator.multinomial(1, softmax(expected * logits, axis=1)).argmax(axis=1)
    assert select_inverse_temperature(logits, targets, 100) == pytest.approx(expected, rel=0.08)


def test_inverse_temperature_without_held_out_symbols_rises_with_the_example_count():
    values = [select_inverse_temperature(np.zeros((0, 3)), np.zeros(0, int), count) for count in (1, 5, 1e6)]
    assert values[0] < 1 < values[1] < values[2] == pytest.approx(DEFAULT_INVERSE_TEMPERATURE)


def test_small_corpus_is_calibrated_on_held_out_symbols():
    """With a quarter of the labels wrong, held-out symbols get confident errors."""
    shapes, labels = list(SHAPES.values()), list(SHAPES)
    slopes = []
    for wrong_seeds in (), (0, 1, 2):
        sketches = [
            build_sketch(distort_strokes(strokes, seed), labels[index - (seed in wrong_seeds) * (seed + 1)])
            for index, strokes in enumerate(shapes)
            for seed in range(12)
        ]
        slopes.append(Recognizer("fusion").fit(sketches).states_["fusion"]["slope"])
    assert slopes[1] < 0.9 * slopes[0]


def test_stray_dot_does_not_change_the_label(recognizer):
    generator, sketches = np.random.default_rng(0), []
    for strokes in TEST_SHAPES * 20:
        points = np.concatenate(strokes)
        dot = points.mean() + points.std() * generator.uniform(0, 3, 1) * np.exp(7j * generator.random())
        index = generator.integers(len(strokes) + 1)
        sketches.append(build_sketch([*strokes[:index], dot, *strokes[index:]]))
    assert np.mean(np.array(predict_labels(recognizer, sketches)) == list(SHAPES) * 20) >= 0.98


def test_classes_that_differ_by_a_real_dot_stay_apart():
    stem, circle = 1j * np.linspace(0, 40, 20), 20 * np.exp(1j * np.linspace(0, 6.2, 40))
    shapes = {
        "l": [stem],
        "i": [stem, np.array([-15j])],
        "!": [stem, np.array([55j])],
        "circle": [circle],
        "dotted circle": [circle, np.array([0j])],
    }
    training, test = (
        [
            build_sketch(distort_strokes(strokes, seed), label)
            for seed in seeds
            for label, strokes in shapes.items()
        ]
        for seeds in (range(5), range(5, 15))
    )
    predictions = Recognizer("fusion").fit(training).predict(test)
    assert predictions["predicted_label"].to_pylist() == list(shapes) * 10
    assert np.median(predictions["score"]) > 0.9
