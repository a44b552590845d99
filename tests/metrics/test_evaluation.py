import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.metrics.summary import format_summary
from tests.metrics.runs import build_classification, build_detection, build_sketch, write_run

CLASSES = ["a", "b", "c", "d"]


def test_classification_metrics_equal_those_of_scikit_learn(tmp_path):
    generator = np.random.default_rng(0)
    labels = generator.choice(CLASSES, 120, p=[0.5, 0.3, 0.1, 0.1]).tolist()
    probabilities = generator.dirichlet(np.ones(4), 120)
    sketches = [
        build_sketch(f"s{index}", [(label, [0])], 1, f"w{index % 5}") for index, label in enumerate(labels)
    ]
    rows = [
        build_classification(sketch, 0, dict(zip(CLASSES, row, strict=True)))
        for sketch, row in zip(sketches, probabilities, strict=True)
    ]
    scores = evaluate_run(write_run(tmp_path, sketches, rows))["classification"]["classifier"]
    predicted = np.array(CLASSES)[probabilities.argmax(axis=1)]
    is_correct = predicted == labels
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(labels, predicted),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(labels, predicted),
        "top_2_accuracy": sklearn_metrics.top_k_accuracy_score(labels, probabilities, k=2),
        "top_3_accuracy": sklearn_metrics.top_k_accuracy_score(labels, probabilities, k=3),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert all(low < scores[name] < high for name, (low, high) in scores["intervals"].items())
    matrix = sklearn_metrics.confusion_matrix(labels, predicted)
    assert [cell["count"] for cell in scores["confusion"]] == matrix[matrix > 0].tolist()
    expected_f1 = sklearn_metrics.f1_score(labels, predicted, average=None)
    assert [scores["per_class"][label]["f1"] for label in CLASSES] == pytest.approx(expected_f1)
    assert scores["per_writer"]["w2"] == {"symbol_count": 24, "accuracy": is_correct[2::5].mean()}
    expected_brier_score = sklearn_metrics.brier_score_loss(is_correct, probabilities.max(axis=1))
    assert scores["calibration"]["brier_score"] == pytest.approx(expected_brier_score)


def test_calibration_error_weights_bins_by_count(tmp_path):
    sketch = build_sketch("s", [("a", [0]), ("a", [1]), ("b", [2])])
    rows = [build_classification(sketch, index, {"a": score}) for index, score in enumerate([0.55, 1.0, 0.9])]
    calibration = evaluate_run(write_run(tmp_path, [sketch], rows))["classification"]["classifier"][
        "calibration"
    ]
    assert calibration["expected_calibration_error"] == pytest.approx((0.45 + 2 * 0.45) / 3)
    assert calibration["bins"][9] == {
        "lower": 0.9,
        "upper": 1,
        "count": 2,
        "mean_score": 0.95,
        "accuracy": 0.5,
    }


def test_only_labelled_test_sketches_count_and_a_missing_prediction_is_wrong(tmp_path):
    training, tested, rejected = (
        build_sketch(name, [("a", [0])]) for name in ("training", "tested", "rejected")
    )
    unlabelled = build_sketch("unlabelled", [])
    rows = [build_classification(sketch, 0, {"a": 1.0}) for sketch in (tested, unlabelled)]
    run = write_run(
        tmp_path, [training, tested, rejected, unlabelled], rows, [], {"tested", "rejected", "unlabelled"}
    )
    scores = evaluate_run(run)["classification"]["classifier"]
    assert (scores["symbol_count"], scores["unclassified_count"], scores["accuracy"]) == (2, 1, 0.5)
    outcomes = run.read_rows("classification_outcomes")
    assert [(row["sketch_id"], row["predicted_label"], row["label_rank"]) for row in outcomes] == [
        ("rejected", None, None),
        ("tested", "a", 1),
    ]


def test_learning_curve_has_one_point_per_example_count(tmp_path):
    sketch = build_sketch("s", [("a", [0]), ("b", [1])])
    rows = [build_classification(sketch, index, {"a": 0.6, "b": 0.4}) for index in (0, 1)]
    better_rows = [rows[0], build_classification(sketch, 1, {"b": 1.0})]
    curve_rows = [
        row | {"example_count": count} for count, part in ((10, better_rows), (1, rows)) for row in part
    ]
    metrics = evaluate_run(write_run(tmp_path, [sketch], rows, [], {"s"}, curve_rows))
    curve = metrics["classification"]["classifier"]["learning_curve"]
    assert [(row["example_count"], row["accuracy"], row["top_2_accuracy"]) for row in curve] == [
        (1, 0.5, 1),
        (10, 1, 1),
    ]


def test_comparison_is_paired_over_writers(tmp_path):
    sketches = [
        build_sketch(f"s{index}", [("a", [i]) for i in range(8)], 8, f"w{index}") for index in range(8)
    ]
    rows = [
        build_classification(sketch, symbol_id, {"a" if symbol_id < index + extra else "b": 1.0}, method)
        for method, extra in (("better", 1), ("worse", 0))
        for index, sketch in enumerate(sketches)
        for symbol_id in range(8)
    ]
    metrics = evaluate_run(write_run(tmp_path, sketches, rows))
    (comparison,) = metrics["comparisons"]["classification"]
    assert comparison["interval"] == pytest.approx([1 / 8, 1 / 8])
    assert (comparison["first"], comparison["first_only_count"], comparison["second_only_count"]) == (
        "better",
        8,
        0,
    )
    assert np.ptp(metrics["classification"]["better"]["intervals"]["accuracy"]) > 0.3


@pytest.fixture
def run(tmp_path):
    sketches = [build_sketch(name, [("a", [0]), ("b", [2])], writer_id=name) for name in ("x", "y")]
    classifications = [
        build_classification(sketch, index, {"a": 0.7}) for sketch in sketches for index in (0, 1)
    ]
    return write_run(tmp_path, sketches, classifications, [build_detection(sketches[0], "a", [0])])


def test_files_are_reproducible_and_hold_the_returned_metrics(run):
    metrics = evaluate_run(run)
    contents = {path: path.read_bytes() for path in run.directory.iterdir()}
    assert json.loads(contents[run.directory / "metrics.json"]) == metrics
    evaluate_run(run)
    assert {path: path.read_bytes() for path in run.directory.iterdir()} == contents


def test_summary_marks_synthetic_and_writer_dependent_scores(run):
    metrics = evaluate_run(run)
    lines = format_summary(metrics).splitlines()
    assert sum("(synthetic)" in line for line in lines) == 2
    assert ["classifier", "0.500", "0.500-0.500", "0.500", "0.500", "0.500"] in [
        line.split() for line in lines
    ]
    text = format_summary(metrics | {"is_synthetic": False, "is_writer_independent": False})
    assert "synthetic" not in text.lower()
    assert "Not writer-independent" in text


@pytest.mark.parametrize("sketch_count", [0, 1])
def test_run_without_labels_has_no_scores(tmp_path, sketch_count):
    sketches = [build_sketch("s", [])][:sketch_count]
    run = write_run(tmp_path, sketches, detections=[build_detection(sketch, "a", [0]) for sketch in sketches])
    metrics = evaluate_run(run)
    assert metrics["detection"] == metrics["classification"] == {}
    assert run.read_rows("detection_outcomes") == run.read_rows("suspected_label_errors") == []
    assert "no labelled sketch" in format_summary(metrics)


def test_summary_imports_no_numeric_library():
    program = "import sys, sketchrec.metrics.summary; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
