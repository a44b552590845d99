"""What a recognition run scores, given what its model was trained on."""

from dataclasses import replace

import pytest

from sketchrec.learning.training_record import TrainingRecord
from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.metrics.summary import format_summary
from sketchrec.model import Model
from sketchrec.registry import get_method
from tests.metrics.runs import build_classification, build_detection, build_sketch, write_run

GROUPS = [("Wire", [0]), ("diode", [1]), ("a", [2])]
SEEN, SEEN_WRITER, NEW = (
    build_sketch(f"sketch{index}", GROUPS, 4 + index, writer)
    for index, writer in enumerate(["Ann", "ann", "Bo"])
)
TRAINING = TrainingRecord.from_columns([SEEN.compute_ink_digest()], ["Ann"], ["Wire"], [])


def evaluate_sketches(directory, sketches, training=TRAINING, classes=("a", "b")):
    """Both methods are right on the symbol "a", except in `SEEN_WRITER`."""
    labels = ["b" if sketch is SEEN_WRITER else "a" for sketch in sketches]
    pairs = list(zip(sketches, labels, strict=True))
    classifications = [
        build_classification(sketch, index, {label: 1.0}) for sketch, label in pairs for index in range(3)
    ]
    detections = [build_detection(sketch, label, [2]) for sketch, label in pairs]
    run = write_run(directory, sketches, classifications, detections, is_writer_independent=False)
    return evaluate_run(run, Model(get_method("zernike"), classes=classes, training=training))


def get_scores(group):
    return (
        group["counts"]["sketches"],
        group["classification"]["classifier"]["accuracy"],
        group["detection"]["detector"]["f1"],
    )


def test_seen_sketches_and_writers_are_scored_apart(tmp_path):
    metrics = evaluate_sketches(tmp_path, [SEEN, SEEN_WRITER, NEW])
    groups = metrics, metrics["seen"]["writers"], metrics["seen"]["sketches"]
    assert list(map(get_scores, groups)) == [(1, 1, 1), (1, 0, 0), (1, 1, 1)]
    assert metrics["is_writer_independent"]
    assert metrics["unknown_classes"] == {"diode": 3}
    assert "classes that the model lacks: 'diode' (3)" in format_summary(metrics)


def test_new_sketches_of_seen_writers_are_the_headline_if_there_is_no_other(tmp_path):
    metrics = evaluate_sketches(tmp_path, [SEEN, SEEN_WRITER])
    assert (get_scores(metrics), list(metrics["seen"])) == ((1, 0, 0), ["sketches"])
    assert not metrics["is_writer_independent"]


@pytest.mark.parametrize(
    ("sketch", "classes", "text"),
    [
        (SEEN, ("a",), "sketches seen in training"),
        (replace(NEW, is_unreviewed=True), ("a",), "unreviewed predictions (1)"),
        (NEW, ("z",), "the model lacks: 'a' (1)"),
    ],
)
def test_no_headline_without_an_honest_score(tmp_path, sketch, classes, text):
    metrics = evaluate_sketches(tmp_path, [sketch], classes=classes)
    assert metrics["classification"] == metrics["detection"] == {}
    assert text in format_summary(metrics)


def test_model_without_a_record_is_scored_on_its_classes(tmp_path):
    metrics = evaluate_sketches(tmp_path, [SEEN, NEW], training=None)
    assert (get_scores(metrics), metrics["unknown_classes"]) == ((2, 1, 1), {"Wire": 2, "diode": 2})
