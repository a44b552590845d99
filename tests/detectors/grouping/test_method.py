from dataclasses import replace

import numpy as np
import pytest

from benchmarks.perturbations import Perturbations, change_sketches
from sketchrec.columns import decode_boxes
from sketchrec.detectors.grouping.holdout import select_fitting_sketches
from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.handwriting import Hand
from sketchrec.synthetic.pages import shuffle_strokes, tile_sketches

SHORT_TRAINING = {"affinities": {"epoch_count": 2}, "shapes": {"epoch_count": 10}}
GLYPHS = {
    "plus": [[[0, 0.5], [1, 0.5]], [[0.5, 0], [0.5, 1]]],
    "equals": [[[0, 0.3], [1, 0.3]], [[0, 0.7], [1, 0.7]]],
    "minus": [[[0, 0.5], [1, 0.5]]],
    "hatching": [[[column / 11, 0], [column / 11, 1]] for column in range(12)],
}


def generate_expression(generator):
    """Return a row of symbols of whole strokes, without background ink."""
    strokes, members = [], []
    labels = generator.choice(list(GLYPHS), 5).tolist()
    for position, label in enumerate(labels):
        members.append(range(len(strokes), len(strokes) + len(GLYPHS[label])))
        strokes += [
            generator.normal(stroke, 0.02) + np.array([1.7 * position, 0]) for stroke in GLYPHS[label]
        ]
    sketch = Sketch.from_strokes(strokes)
    spans = map(sketch.get_stroke_spans, members)
    return replace(sketch, symbols=tuple(map(sketch.build_symbol, labels, spans, strict=True)))


@pytest.fixture(scope="module")
def corpus():
    return generate_sketches(5, 4, 0)


@pytest.fixture(scope="module")
def sketches(corpus):
    return corpus[16:]


@pytest.fixture(scope="module")
def recognizer(corpus):
    return Recognizer("grouping", symmetry="dihedral").fit(corpus[:16])


@pytest.fixture(scope="module")
def detections(recognizer, sketches):
    return recognizer.predict(sketches)


def compute_f1(recognizer, sketches, is_exact=False):
    return match_predictions(sketches, recognizer.predict(sketches), is_exact).compute_scores()["f1"]


def test_symbols_of_a_new_writer_are_found_in_any_stroke_order(recognizer, sketches):
    generator = np.random.default_rng(0)
    assert compute_f1(recognizer, sketches) > 0.85
    assert compute_f1(recognizer, [shuffle_strokes(sketch, generator) for sketch in sketches]) > 0.8


@pytest.mark.parametrize("change", ["taps", "noise", "pieces", "note", "retracing"])
def test_symbols_are_found_in_perturbed_ink(recognizer, sketches, change):
    generator = np.random.default_rng(0)
    words = [Hand.sample_style(generator).write_text(word, generator) for word in ("check", "the", "Voltage")]
    changed = change_sketches(sketches, Perturbations(words).list_page_changes()[change])
    assert compute_f1(recognizer, changed) > compute_f1(recognizer, sketches) - 0.12


def test_a_page_of_expressions_is_doubted_more_than_a_circuit(recognizer, sketches):
    generator = np.random.default_rng(0)
    pages = [generate_expression(generator) for _ in range(4)]
    foreign, familiar = (recognizer.review(values)["confidence"].to_numpy() for values in (pages, sketches))
    assert np.median(foreign) < 0.1 < np.median(familiar)


def test_calibration_sketches_train_the_final_model():
    generator = np.random.default_rng(0)
    corpus = [generate_expression(generator) for _ in range(24)]
    # One other sketch has the class, so that the calibration sketches stay held out.
    bar = Sketch.from_strokes([[[0, 0], [0, 1]]])
    circle = Sketch.from_strokes([[[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 6.2, 20)]])
    bar, circle = (
        replace(sketch, symbols=(sketch.build_symbol("A", sketch.get_stroke_spans()),))
        for sketch in (bar, circle)
    )
    recognizer = Recognizer("grouping", {"shapes": {"epoch_count": 40}})
    recognizer.fit([*corpus, bar, *[circle] * 6], is_calibration=np.arange(31) > 24)
    [detection, *_] = recognizer.predict([circle]).to_pylist()
    assert detection["label"] == "A" and detection["accepted"]


def test_symbols_are_found_on_a_page_of_many_sketches(recognizer, sketches):
    assert compute_f1(recognizer, [tile_sketches(sketches, 500)]) > 0.8


def test_whole_stroke_symbols_without_background_are_found_exactly():
    generator = np.random.default_rng(0)
    corpus = [generate_expression(generator) for _ in range(30)]
    recognizer = Recognizer("grouping", {"shapes": {"epoch_count": 60}}).fit(corpus[:20])
    assert not recognizer.states_["segments"]["splits_strokes"]
    assert compute_f1(recognizer, corpus[20:], is_exact=True) > 0.95


def test_detections_are_disjoint_and_have_the_box_of_their_ink(recognizer, sketches, detections):
    points = []
    for row, box in zip(detections.to_pylist(), decode_boxes(detections), strict=True):
        spans = [list(span.values()) for span in row["spans"]]
        symbol = sketches[row["sketch_index"]].build_symbol(row["label"], spans)
        assert symbol.spans.tolist() == spans
        # The box is that of the repaired ink, which may be smoothed.
        np.testing.assert_allclose(symbol.box, box, atol=2)
        points += [
            (row["sketch_index"], stroke, point) for stroke, *limits in spans for point in range(*limits)
        ]
        assert row["accepted"] == (row["score"] >= recognizer.states_["selection"]["threshold"])
        scores = [alternative["score"] for alternative in row["alternatives"]]
        assert row["alternatives"][0]["label"] == row["label"] and scores == sorted(scores, reverse=True)
    assert len(points) == len(set(points))
    assert any(detections["accepted"].to_pylist())


def test_mean_score_estimates_the_fraction_of_correct_detections(sketches, detections):
    matching = match_predictions(sketches, detections)
    assert matching.scores.mean() == pytest.approx(matching.is_correct.mean(), abs=0.1)


@pytest.mark.parametrize(("factor", "shift"), [(0.01, 0), (100, 0), (1, 12345.678)])
def test_detections_on_an_integer_grid_do_not_depend_on_units(recognizer, sketches, factor, shift):
    rounded = [replace(sketch, points=sketch.points.round()) for sketch in sketches]
    expected = recognizer.predict(rounded)
    changed = recognizer.predict(
        [replace(sketch, points=factor * sketch.points + shift) for sketch in rounded]
    )
    columns = ["sketch_index", "label", "score", "accepted", "spans"]
    assert changed.select(columns).equals(expected.select(columns))
    np.testing.assert_allclose(decode_boxes(changed), factor * decode_boxes(expected) + shift)


def test_box_margin_widens_the_boxes(recognizer, sketches, detections, monkeypatch):
    monkeypatch.setattr(recognizer, "box_margin", 10.0)
    np.testing.assert_allclose(
        decode_boxes(recognizer.predict(sketches)) - decode_boxes(detections),
        [[-10, -10, 10, 10]] * len(detections),
    )


def test_outlier_point_leaves_the_other_symbols_detected(recognizer, sketches):
    changed = []
    for sketch in sketches:
        points = sketch.points.copy()
        stroke, start, _ = sketch.background[0].spans[0]
        points[sketch.stroke_offsets[stroke] + start] = 1e12
        changed.append(replace(sketch, points=points))
    assert compute_f1(recognizer, changed) > 0.75


def test_ensembles_do_not_depend_on_the_thread_count(corpus, sketches):
    parameters = {name: values | {"network_count": 2} for name, values in SHORT_TRAINING.items()}
    first, second = (
        Recognizer("grouping", parameters).fit(corpus[:3], thread_count=count) for count in (1, 2)
    )
    assert first.transform(sketches)["scores"].equals(second.transform(sketches)["scores"])


@pytest.mark.parametrize(
    ("strokes", "span"),
    [
        ([[[3, 4]]], [0, 0, 1]),
        ([[[0, 7], [50, 7], [90, 7]]], [0, 0, 3]),
        ([[[0, 7], [50, 7], [70, 7], [90, 7]]], [0, 0, 1]),
        ([[[0, 0], [10, 5], [1e12, 3], [20, 9]], [[5, 5], [5, 30]]], [0, 0, 4]),
    ],
)
def test_single_training_symbol_is_enough_to_fit(strokes, span, sketches):
    sketch = Sketch.from_strokes(strokes)
    sketch = replace(sketch, symbols=(sketch.build_symbol("A", [span]),))
    tables = Recognizer("grouping", SHORT_TRAINING).fit([sketch]).transform([sketch, sketches[0]])
    assert len(tables["scores"]) and np.isfinite(tables["scores"]["logit"].to_numpy()).all()


def test_held_out_writers_are_only_as_many_as_the_calibration_needs(corpus):
    symbols = corpus[0].symbols[:1] * 400
    sketches = [replace(corpus[0], writer_id=str(writer), symbols=symbols) for writer in range(5)]
    is_fitted = select_fitting_sketches(Batch(sketches, is_calibration=np.arange(5) > 0))
    assert is_fitted[0] and is_fitted.sum() == 3


def test_class_that_only_a_calibration_sketch_has_is_fitted(corpus):
    renamed = replace(corpus[0], symbols=(replace(corpus[0].symbols[0], label="rare"),))
    batch = Batch([corpus[0], renamed, corpus[0]], is_calibration=np.array([False, True, True]))
    assert select_fitting_sketches(batch).tolist() == [True, True, False]
