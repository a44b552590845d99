import pytest

from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.metrics.review_summary import add_review_summary, count_reviews
from tests.metrics.runs import build_classification, build_detection, build_review, build_sketch, write_run

SKETCHES = [build_sketch(f"sketch{index}", [("a", [0]), ("b", [1])]) for index in range(6)]


@pytest.mark.parametrize("kind", ["classification", "detection"])
def test_confident_sketches_are_compared_with_entirely_right_ones(tmp_path, kind):
    labels = ["ab", "ab", "aa", "ab", "bb", "ab"]
    rows = [
        build_detection(sketch, label, [index], method="m")
        if kind == "detection"
        else build_classification(sketch, index, {label: 1.0}, "m")
        for sketch, predicted in zip(SKETCHES, labels, strict=True)
        for index, label in enumerate(predicted)
    ]
    # The last sketch has no review.
    confidences = [0.9, 0.99, 0.95, 0.89, 0.1]
    review = [build_review(*pair, method="m") for pair in zip(SKETCHES[:5], confidences, strict=True)]
    run = write_run(tmp_path, SKETCHES, review=review[::-1], **{f"{kind}s": rows})
    scores = evaluate_run(run)[kind]["m"]["review"]
    assert scores.pop("calibration")["brier_score"] == pytest.approx(1.9347 / 6)
    assert scores == {"confident_count": 3, "right_count": 4, "precision": 2 / 3, "recall": 2 / 4}


@pytest.mark.parametrize(("unfamiliar_count", "has_warning"), [(1, False), (2, True)])
def test_summary_counts_by_reason_and_warns_ahead_of_the_scores(tmp_path, unfamiliar_count, has_warning):
    doubts = [(0.01, "unfamiliar ink")] * unfamiliar_count + [(0.95, "unfamiliar ink"), (0.5, None)]
    doubts += [(0.8, "close alternative")] * (6 - len(doubts))
    review = [build_review(sketch, *doubt) for sketch, doubt in zip(SKETCHES, doubts, strict=True)]
    write_run(tmp_path, SKETCHES, review=review)
    reason_counts = {
        "unfamiliar ink": unfamiliar_count,
        "close alternative": 4 - unfamiliar_count,
        "unexplained ink": 0,
        "no reason given": 1,
    }
    assert count_reviews(tmp_path / "review.parquet") == {
        "detector": {"sketch_count": 6, "review_count": 5, "reason_counts": reason_counts}
    }
    before, after = add_review_summary("SCORES", tmp_path / "review.parquet").split("SCORES")
    assert ("unlike the training data: detector finds unfamiliar ink in 2 of 6" in before) == has_warning
    assert bool(before) == has_warning
    assert f"detector 5 of 6 {unfamiliar_count} {4 - unfamiliar_count} 0 1" in " ".join(after.split())
