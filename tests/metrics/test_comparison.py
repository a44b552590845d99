import json

import pytest

from sketchrec.errors import InputError
from sketchrec.metrics.comparison import compare_results, get_headline_scores
from sketchrec.metrics.evaluation import evaluate_run
from tests.metrics.runs import build_classification, build_detection, build_sketch, write_run


def write_result(directory, groups, predicted_labels, extra_detections=()):
    sketch = build_sketch("s", groups)
    classifications = [
        build_classification(sketch, index, {label: 1.0}) for index, label in enumerate(predicted_labels)
    ]
    detections = [
        build_detection(sketch, label, ink) for label, (_, ink) in zip(predicted_labels, groups, strict=True)
    ]
    detections += [build_detection(sketch, "a", ink, method="extra") for ink in extra_detections]
    return evaluate_run(write_run(directory, [sketch], classifications, detections))


def test_symbols_are_paired_by_ink_when_their_identifiers_change(tmp_path):
    groups = [("a", [0]), ("a", [2]), ("b", [4]), ("b", [6])]
    write_result(tmp_path / "before", groups, "abab")
    write_result(tmp_path / "after", groups[1:], "aba", [[0]])
    comparison = compare_results(tmp_path / "before", tmp_path / "after", example_limit=1)
    assert json.loads(json.dumps(comparison)) == comparison
    assert list(comparison["symbols"]) == ["classifier", "detector"]
    for symbols in comparison["symbols"].values():
        counts = [
            symbols[f"{name}_count"] for name in ("fixed", "broken", "common", "only_before", "only_after")
        ]
        assert counts == [2, 1, 3, 1, 0]
        assert symbols["fixed"] == [
            {
                "sketch_id": "s",
                "label": "a",
                "before": {"symbol_id": 1, "predicted_label": "b", "error_kind": "wrong_class"},
                "after": {"symbol_id": 0, "predicted_label": "a", "error_kind": None},
            }
        ]
    changes = {(row["method"], row["metric"]): row for row in comparison["metrics"]}
    assert changes["classifier", "accuracy"]["change"] == pytest.approx(2 / 3 - 1 / 2)
    assert changes["detector", "errors.wrong_class.false_negative_count"]["change"] == -1
    assert (changes["extra", "f1"]["before"], changes["extra", "f1"]["change"]) == (None, None)


def test_result_equals_itself_even_with_repeated_symbols(tmp_path):
    write_result(tmp_path, [("a", [0]), ("a", [0])], "ab")
    comparison = compare_results(tmp_path, tmp_path)
    assert {row["change"] for row in comparison["metrics"]} == {0}
    assert all(symbols["fixed"] == symbols["broken"] == [] for symbols in comparison["symbols"].values())


def test_result_without_metrics_has_no_changes_and_a_missing_one_is_an_error(tmp_path):
    assert compare_results(tmp_path, tmp_path) == {"metrics": [], "symbols": {}}
    with pytest.raises(InputError, match="absent"):
        compare_results(tmp_path, tmp_path / "absent")


def test_headline_scores_start_with_the_main_score(tmp_path):
    scores = get_headline_scores(write_result(tmp_path, [("a", [0]), ("b", [1])], "aa"))
    first_scores = {method: next(iter(values.items())) for method, values in scores.items()}
    assert first_scores == {"classifier": ("accuracy", 0.5), "detector": ("f1", 0.5)}
