from dataclasses import replace

import numpy as np
import pytest

from schemas.tables import BOX_COLUMNS, DETECTIONS
from sketchrec.columns import decode_boxes, decode_matrix
from sketchrec.conditioning.repaired_batch import RepairedBatch
from sketchrec.detectors.units import UnitEstimation, iterate_frames
from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.detectors.window.scanning import POINT_SPACING, WindowScan
from sketchrec.geometry.boxes import compute_iou
from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.clutter import generate_text_page
from sketchrec.synthetic.handwriting import Hand
from tests.features import bullseye_reference as reference


@pytest.fixture(scope="module")
def sketches():
    return generate_sketches(5, 3)


@pytest.fixture(scope="module")
def recognizer(sketches):
    return Recognizer("window", symmetry="dihedral").fit(sketches[:12])


@pytest.fixture(scope="module")
def tables(recognizer, sketches):
    return recognizer.transform(sketches[12:13])


def copy_recognizer(recognizer, **arguments):
    copy = Recognizer("window", **arguments)
    vars(copy).update({name: value for name, value in vars(recognizer).items() if name.endswith("_")})
    return copy


def repair_sketch(recognizer, sketch):
    """Return the batch that the `windows` step gets for `sketch`, and the sketch's frame."""
    tables = recognizer.transform([sketch])
    batch = RepairedBatch(Batch([sketch], {"ink": tables["ink"]}, recognizer.states_), "detection").batch
    batch = replace(batch, tables={"units": UnitEstimation().transform(batch)})
    return batch, next(iterate_frames(batch))


def label_strokes(strokes, *labels):
    sketch = Sketch.from_strokes(strokes)
    symbols = [
        sketch.build_symbol(label, sketch.get_stroke_spans([index])) for index, label in enumerate(labels)
    ]
    return replace(sketch, symbols=tuple(symbols))


def test_refinement_improves_the_detections_of_a_new_writer(recognizer, sketches):
    unrefined = copy_recognizer(recognizer, parameters={"window_refinement": {"mode": "none"}})
    refined_scores, unrefined_scores = (
        match_predictions(sketches[12:], model.predict(sketches[12:])).compute_scores()
        for model in (recognizer, unrefined)
    )
    assert refined_scores["f1"] > 0.6
    assert refined_scores["average_precision"] > unrefined_scores["average_precision"] > 0.2


def test_strokes_of_a_text_page_are_foreign_and_give_no_detection(recognizer, tables):
    generator = np.random.default_rng(0)
    page = generate_text_page(generator, Hand.sample_style(generator), 5, 20).build_sketch()
    page_tables = recognizer.transform([page])
    foreign, familiar = (
        values["window_context"]["foreign_score"].to_numpy() for values in (page_tables, tables)
    )
    assert familiar.mean() < 0.2 < 0.8 < foreign.mean()
    assert not any(page_tables["window_detections"]["accepted"].to_pylist())


def test_windows_overlap_by_at_most_the_limit(tables):
    boxes = decode_boxes(tables["windows"])
    assert 0.69 < np.triu(compute_iou(boxes[:, None], boxes[None]), 1).max() < 0.7 + 1e-9


def test_window_features_are_the_match_vectors_of_the_cropped_ink(recognizer, sketches, tables):
    batch, frame = repair_sketch(recognizer, sketches[12])
    offsets = batch.sketches[0].stroke_offsets
    state = recognizer.states_["windows"]
    ink = IndexedInk.from_resampled_strokes(
        frame.points, offsets, state["symbol_size"], POINT_SPACING, state["speck_size"]
    )
    codewords = recognizer.states_["window_codebook"]["codewords"]
    expected = [
        reference.compute_match_vector(
            reference.crop_strokes(ink.points, np.flatnonzero(~ink.continues), box), codewords, 384
        )
        for box in frame.normalize_boxes(decode_boxes(tables["windows"]))[::60]
    ]
    np.testing.assert_allclose(
        decode_matrix(tables["window_codebook"]["features"])[::60], expected, atol=0.02
    )


def test_training_windows_overlap_their_symbol_or_none(recognizer, sketches):
    batch, frame = repair_sketch(recognizer, sketches[0])
    [sketch], table = batch.sketches, WindowScan().transform(replace(batch, is_training=True))
    padding = recognizer.states_["windows"]["padding"] * frame.units[0]
    ideal = np.array([symbol.box for symbol in sketch.symbols]) + padding * np.array([-1, -1, 1, 1])
    labels = table["training_label"].to_pylist()
    assert set(labels) == {None, *(symbol.label for symbol in sketch.symbols)}
    for label, overlaps in zip(labels, compute_iou(decode_boxes(table)[:, None], ideal), strict=True):
        if label is None:
            assert overlaps.max() < 0.251
        else:
            assert overlaps.max() > 0.499
            assert sketch.symbols[overlaps.argmax()].label == label


def test_detections_have_their_ink_and_ranked_alternatives(recognizer, sketches, tables):
    table, sketch = tables["window_detections"], sketches[12]
    assert list(table.schema)[1:] == list(DETECTIONS)[3:]
    for row, box in zip(table.to_pylist(), decode_boxes(table), strict=True):
        assert row["alternatives"][0] == {"label": row["label"], "score": row["score"]}
        assert row["accepted"] == (row["score"] >= recognizer.states_["window_detections"]["threshold"])
        spans = [tuple(span.values()) for span in row["spans"]]
        points = np.concatenate([np.empty((0, 2)), *sketch.get_span_points(spans)])
        is_inside = ((sketch.points >= box[:2]) & (sketch.points <= box[2:])).all(axis=1)
        assert set(map(tuple, sketch.points[is_inside])) <= set(map(tuple, points))
        assert len(points) < len(sketch.points) / 2
        assert spans == sorted(spans)


@pytest.mark.parametrize(("scale", "shift"), [(0.01, 0), (100, -5e4)])
def test_detections_do_not_depend_on_units(recognizer, sketches, tables, scale, shift):
    expected = tables["window_detections"]
    actual = recognizer.predict([Sketch(sketches[12].points * scale + shift, sketches[12].stroke_offsets)])
    assert actual.drop_columns(list(BOX_COLUMNS)).equals(expected.drop_columns(list(BOX_COLUMNS)))
    np.testing.assert_allclose(decode_boxes(actual), decode_boxes(expected) * scale + shift, atol=1e-6)


def test_box_margin_widens_the_boxes_only(recognizer, sketches, tables):
    expected = tables["window_detections"]
    actual = copy_recognizer(recognizer, box_margin=10).predict(sketches[12:13])
    assert actual.drop_columns(list(BOX_COLUMNS)).equals(expected.drop_columns(list(BOX_COLUMNS)))
    np.testing.assert_allclose(decode_boxes(actual), decode_boxes(expected) + np.array([-10, -10, 10, 10]))


def test_degenerate_sketches_in_the_batch_change_no_other_row(recognizer, sketches, tables):
    strokes = [[], [[(1, 1)]], [[(2, 2)] * 4], [[(0, 0), (9, 0)]], [[(0, 0), (3, 4), (1e12, 0)]]]
    table = recognizer.predict([*map(Sketch.from_strokes, strokes), sketches[12]])
    expected = tables["window_detections"].drop_columns("sketch_index")
    assert table.drop_columns("sketch_index")[-len(expected) :].equals(expected)
    assert np.isfinite(decode_boxes(table)).all()
    assert recognizer.predict([]).schema == table.schema


def test_outlier_point_leaves_the_other_symbols_detected(recognizer, sketches, tables):
    points = sketches[12].points.copy()
    points[3] = 1e12
    moved = replace(sketches[12], points=points)
    expected = match_predictions([moved], tables["window_detections"]).is_correct.sum()
    assert match_predictions([moved], recognizer.predict([moved])).is_correct.sum() >= expected - 2 > 0


@pytest.mark.parametrize(
    "strokes",
    [
        [[(0, 0), (5, 9), (10, 0)], [(10, 0), (90, 0)]],
        [[(0, 0), (10, 0)]],
        [[(0, 0)], [(5, 5), (50, 5)]],
        [[(0, 0)]],
        [[(0, 0), (1e12, 9), (10, 0)], [(10, 0), (90, 0)], [(0, 5), (90, 5)]],
    ],
)
def test_single_training_symbol_is_enough_to_fit(strokes):
    sketch = label_strokes(strokes, "a")
    table = Recognizer("window").fit([sketch]).predict([sketch])
    assert set(table["label"].to_pylist()) <= {"a"}
    assert np.isfinite(decode_boxes(table)).all()
