import pyarrow as pa
import pytest

from sketchrec.review import derive_review, flag_review


def test_a_classifier_has_the_product_of_its_scores():
    predictions = pa.table({"sketch_index": [0, 0, 2, 3], "score": [0.95, 0.8, 0.9, 0.99]})
    review = flag_review(derive_review(predictions, "classification", 4)).to_pydict()
    assert review["confidence"] == pytest.approx([0.76, 1, 0.9, 0.99])
    assert review["reason"] == ["close alternative", None, None, None]
    assert review["needs_review"] == [True, False, False, False]


def test_a_detector_doubts_weak_detections_near_misses_and_pages_without_a_detection():
    predictions = pa.table(
        {
            "sketch_index": [0, 0, 1, 1, 2, 3],
            "score": [0.6, 0.1, 1.0, 0.4, 0.95, 0.01],
            "accepted": [True, False, True, False, True, False],
        }
    )
    review = derive_review(predictions, "detection", 5).to_pydict()
    assert review["confidence"] == pytest.approx([0.54, 0.6, 0.95, 0, 0])
    assert review["reason"] == ["close alternative", "unexplained ink", None, *["unexplained ink"] * 2]
