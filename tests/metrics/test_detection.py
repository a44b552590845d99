from dataclasses import replace

import numpy as np
import pytest

from sketchrec.io import result_tables
from sketchrec.metrics import alignment, candidates
from sketchrec.metrics.detection import subsample_curve
from sketchrec.metrics.detection_matching import compute_curve, compute_recall_at_precision
from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.step import Method
from tests.metrics.runs import build_detection, build_sketch, write_run


def evaluate_detections(directory, sketches, detections):
    run = write_run(directory, sketches, detections=detections, methods={"detector": "detection"})
    return evaluate_run(run)["detection"]["detector"], run.read_rows("detection_outcomes")


def test_perfect_detections_score_one(tmp_path):
    sketch = build_sketch("s", [("a", [0, 1]), ("b", [3])])
    scores, outcomes = evaluate_detections(
        tmp_path, [sketch], [build_detection(sketch, "a", [0, 1]), build_detection(sketch, "b", [3])]
    )
    assert {
        scores[name] for name in (*scores["intervals"], "average_precision", "coco_average_precision")
    } == {1}
    assert [(row["outcome"], row["iou"], row["is_exact"]) for row in outcomes] == [
        ("true_positive", 1, True)
    ] * 2


def test_scores_equal_a_manual_calculation(tmp_path):
    first = build_sketch("first", [("a", [0, 1, 2]), ("b", [4]), ("a", [6])], writer_id="x")
    second = build_sketch("second", [("a", [0, 1, 2])], writer_id="y")
    detections = [
        build_detection(second, "a", [0, 1], 0.9),
        build_detection(first, "a", [0, 1, 2], 0.8),
        build_detection(first, "a", [4], 0.7),
        build_detection(first, "a", [6], 0.2, accepted=False),
    ]
    scores, outcomes = evaluate_detections(tmp_path, [first, second], detections)
    expected = {
        "precision": 2 / 3,
        "recall": 2 / 4,
        "f1": 4 / 7,
        "exact_precision": 1 / 3,
        "exact_recall": 1 / 4,
        "average_precision": 0.5 + 0.25 * 0.75,
        "maximum_recall": 0.75,
        "stroke_accuracy": 13 / 16,
        "diagram_accuracy": 0.5,
        "exact_diagram_accuracy": 0,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["recall_at_precision"] == {"0.257": 0.75, "0.5": 0.75, "0.9": 0.5, "0.95": 0.5}
    assert [scores["per_writer"][writer]["f1"] for writer in "xy"] == pytest.approx([0.4, 1])
    assert scores["per_class"]["a"]["recall"] == pytest.approx(2 / 3)
    assert [tuple(cell.values()) for cell in scores["confusion"]] == [
        ("a", None, 1),
        ("a", "a", 2),
        ("b", "a", 1),
    ]
    assert scores["errors"]["wrong_class"]["f1_gain"] == pytest.approx(6 / 7 - 4 / 7)
    assert scores["errors"]["miss"]["f1_gain"] == pytest.approx(6 / 8 - 4 / 7)
    assert [(row["outcome"], row["detection_row"], row["symbol_id"]) for row in outcomes] == [
        ("true_positive", 1, 0),
        ("false_positive", 2, 1),
        ("below_threshold", 3, 2),
        ("false_negative", 2, 1),
        ("false_negative", 3, 2),
        ("true_positive", 0, 0),
    ]


@pytest.mark.parametrize(
    ("symbols", "detections", "expected"),
    [
        ([("a", [0])], [("a", [0]), ("a", [0])], {"duplicate": (1, 0)}),
        ([("a", [0])], [("b", [0])], {"wrong_class": (1, 1)}),
        ([("a", [0]), ("a", [1])], [("a", [0, 1])], {"merge": (1, 2)}),
        ([("a", [0, 1, 2]), ("a", [3])], [("a", [0, 1, 2, 3])], {"merge": (0, 1)}),
        ([("a", [0, 1])], [("a", [0]), ("b", [1])], {"split": (2, 1)}),
        ([("a", [0, 1, 2])], [("a", [0])], {"poor_box": (1, 1)}),
        ([("a", [0])], [("a", [5])], {"false_detection": (1, 0), "miss": (0, 1)}),
        ([("a", [0])], [], {"miss": (0, 1)}),
    ],
)
def test_error_kinds(tmp_path, symbols, detections, expected):
    sketch = build_sketch("s", symbols)
    scores, outcomes = evaluate_detections(
        tmp_path, [sketch], [build_detection(sketch, *row) for row in detections]
    )
    counts = {
        kind: (row["false_positive_count"], row["false_negative_count"])
        for kind, row in scores["errors"].items()
    }
    assert {kind: pair for kind, pair in counts.items() if any(pair)} == expected
    assert {row["error_kind"] for row in outcomes} - {None} == set(expected)


def test_unlabelled_sketches_count_for_nothing_and_background_sketches_count(tmp_path):
    labelled, unlabelled = build_sketch("labelled", [("a", [0])]), build_sketch("unlabelled", [])
    wires = replace(build_sketch("wires", []), background=labelled.symbols)
    sketches = [labelled, unlabelled, wires]
    scores, _ = evaluate_detections(
        tmp_path, sketches, [build_detection(sketch, "a", [0]) for sketch in sketches]
    )
    assert (scores["precision"], scores["recall"]) == (0.5, 1)


def test_scores_above_one_have_no_calibration(tmp_path):
    sketch = build_sketch("s", [("a", [0])])
    scores, _ = evaluate_detections(tmp_path, [sketch], [build_detection(sketch, "a", [0], 7.5)])
    assert scores["calibration"] is None


def test_result_is_independent_of_chunk_sizes_and_sketch_order(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)

    def sample_groups():
        starts = generator.choice(7, generator.integers(4), replace=False)
        return [
            (str(generator.choice(["a", "b"])), list(range(i, i + generator.integers(1, 3)))) for i in starts
        ]

    sketches = [build_sketch(f"s{index}", sample_groups(), writer_id=f"w{index % 3}") for index in range(30)]
    rows = [
        [build_detection(sketch, *group, generator.random()) for group in sample_groups()]
        for sketch in sketches
    ]
    expected, _ = evaluate_detections(tmp_path / "first", sketches, [row for part in rows for row in part])
    monkeypatch.setattr(alignment, "CHUNK_SKETCH_COUNT", 4)
    monkeypatch.setattr(result_tables, "CHUNK_ROW_COUNT", 7)
    scores, _ = evaluate_detections(
        tmp_path / "second", sketches[::-1], [row for part in rows[::-1] for row in part]
    )
    assert scores == expected
    assert 0 < scores["f1"] < 1


def test_subsampled_curve_keeps_the_recall_at_the_thesis_precision():
    generator = np.random.default_rng(0)
    scores = generator.random(50_000)
    curve = compute_curve(generator.random(50_000) < scores**5, scores, 10_000)
    subsampled = subsample_curve(curve)
    assert len(subsampled.recall) < 510
    assert compute_recall_at_precision(subsampled, 0.257) == compute_recall_at_precision(curve, 0.257)


def test_candidate_metrics_follow_the_thesis(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "get_method", lambda name: Method("detection", (), "candidates"))
    monkeypatch.setattr(candidates, "CHUNK_SKETCH_COUNT", 1)
    first = build_sketch("first", [("a", [0, 1, 2]), ("b", [5])])
    second = build_sketch("second", [("b", [0])])
    run = write_run(
        tmp_path, [first, second], test_ids={"first", "second"}, methods={"detector": "detection"}
    )
    run.candidates = [
        build_detection(first, "a", [0, 1], 0.95),
        build_detection(first, "a", [2, 3], 0.55),
        build_detection(first, None, [5], 0.8),
        build_detection(first, None, [7], 0.9),
        build_detection(second, "b", [4], 0.35),
    ]
    scores = evaluate_run(run)["detection"]["detector"]["candidates"]
    assert (scores["coverage"], scores["exact_coverage"]) == pytest.approx((2 / 3, 1 / 3))
    assert (scores["candidate_count"], scores["evaluated_count"], scores["accuracy"]) == (5, 4, 0.5)
    cells = [(cell["label"], cell["predicted_label"]) for cell in scores["confusion"]]
    assert cells == [(None, None), (None, "b"), ("a", "a"), ("b", None)]
    overlap = scores["score_overlap"]
    assert overlap["correlation"] == pytest.approx(np.corrcoef([0.95, 0.55, 0.35], [1, 9 / 19, 0])[0, 1])
    assert [row["mean_overlap"] for row in overlap["bins"] if row["count"]] == pytest.approx([0, 9 / 19, 1])
    assert overlap["per_class"]["b"]["correlation"] is None
