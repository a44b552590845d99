import pytest

from sketchrec.metrics.evaluation import evaluate_run
from tests.metrics.runs import build_classification, build_detection, build_sketch, write_run


def rank_suspects(directory, sketch, classifications=(), detections=()):
    run = write_run(directory, [sketch], classifications, detections)
    evaluate_run(run)
    return run.read_rows("suspected_label_errors")


@pytest.mark.parametrize(
    ("groups", "detections", "expected"),
    [
        ([("a", [0])], [("a", [0])], []),
        ([("a", [0])], [("b", [0])], [("wrong_class", [0], "b", [0], 0.9 / (0.9 + 1 / 2))]),
        (
            [("a", [0]), ("b", [1])],
            [("a", [0, 1])],
            [("merge", [0, 1], "a", [0, 1], 0.9 / (0.9 + (2 / 3) ** 2))],
        ),
        ([("a", [0])], [("a", [0, 1, 2])], [("extent", [0], "a", [0, 1, 2], 0.9 / (0.9 + 1 / 2))]),
        ([("a", [0, 1])], [("a", [0]), ("a", [1])], [("split", [0], "a", [0], 0.9 / (0.9 + 1 / 2))]),
        ([("a", [0])], [("a", [0]), ("b", [4])], [("missing_label", [], "b", [4], 0.9 / (0.9 + 0.9))]),
    ],
)
def test_proposals_of_a_detector(tmp_path, groups, detections, expected):
    sketch = build_sketch("s", groups)
    suspects = rank_suspects(
        tmp_path, sketch, detections=[build_detection(sketch, *row) for row in detections]
    )
    assert [
        (
            row["kind"],
            row["symbol_ids"],
            row["proposed_label"],
            [span["stroke_index"] for span in row["spans"]],
            pytest.approx(row["suspicion"]),
        )
        for row in suspects
    ] == expected


def test_merge_is_less_suspicious_if_a_classifier_confirms_its_parts(tmp_path):
    sketch = build_sketch("s", [("a", [index]) for index in range(4)])
    classifications = [
        build_classification(sketch, index, {"a": score}) for index, score in enumerate([1, 1, 0.4, 0.4])
    ]
    detections = [build_detection(sketch, "a", [0, 1], 0.95), build_detection(sketch, "a", [2, 3], 0.9)]
    suspects = rank_suspects(tmp_path, sketch, classifications, detections)
    assert [(row["rank"], row["symbol_ids"]) for row in suspects] == [(1, [2, 3]), (2, [0, 1])]


def test_accurate_classifier_outweighs_an_inaccurate_one(tmp_path):
    sketch = build_sketch("s", [("a", [index]) for index in range(8)])
    rows = [
        build_classification(sketch, index, {label: 1.0}, method)
        for method, labels in (("accurate", "aaaaaaab"), ("inaccurate", "cccccaaa"))
        for index, label in enumerate(labels)
    ]
    (suspect,) = rank_suspects(tmp_path, sketch, rows)
    assert (suspect["symbol_ids"], suspect["labels"], suspect["proposed_label"]) == ([7], ["a"], "b")


def test_confusion_that_recurs_for_one_writer_ranks_below_an_isolated_one(tmp_path):
    sketch = build_sketch("s", [(label, [index]) for index, label in enumerate("aaaacccc")], writer_id="w")
    rows = [build_classification(sketch, index, {label: 1.0}) for index, label in enumerate("bbbacccb")]
    suspects = rank_suspects(tmp_path, sketch, rows)
    assert [(*row["symbol_ids"], row["suspicion"]) for row in suspects] == [
        (7, 1),
        (0, 0.5),
        (1, 0.5),
        (2, 0.5),
    ]


def test_detection_below_the_threshold_proposes_a_merge_but_no_new_symbol(tmp_path):
    sketch = build_sketch("s", [("a", [0]), ("a", [1])])
    detections = [build_detection(sketch, "a", ink, 0.3, accepted=False) for ink in ([0, 1], [5])]
    assert [row["kind"] for row in rank_suspects(tmp_path, sketch, detections=detections)] == ["merge"]


def test_proposal_that_a_second_detector_confirms_ranks_first(tmp_path):
    sketch = build_sketch("s", [("a", [0])])
    detections = [
        build_detection(sketch, "a", ink, score) for ink, score in (([0], 1), ([2], 0.9), ([4], 0.8))
    ]
    detections += [build_detection(sketch, "a", [4], 0.8, method="second")]
    suspects = rank_suspects(tmp_path, sketch, detections=detections)
    assert [row["spans"][0]["stroke_index"] for row in suspects] == [4, 2]
