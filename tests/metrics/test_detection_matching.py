from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from schemas.tables import BOX_COLUMNS, DETECTIONS
from sketchrec.geometry.boxes import compute_iou
from sketchrec.metrics.detection_matching import compute_box_overlaps, match_predictions
from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.metrics.regions import Regions, count_shared_points
from sketchrec.metrics.stroke_labels import label_strokes
from tests.metrics.runs import POINT_COUNT, build_detection, build_sketch, describe_symbol, write_run

CLASSES = ["a", "b", "c"]


def build_table(sketches, detections):
    table = pa.Table.from_pylist(detections, DETECTIONS)
    sketch_ids = [sketch.sketch_id for sketch in sketches]
    return table.append_column(
        "sketch_index", pa.array([sketch_ids.index(row["sketch_id"]) for row in detections], pa.int32())
    )


def generate_boxes(seed):
    """Return sketches with crowded boxes, and detections that include duplicates and wrong classes."""
    generator = np.random.default_rng(seed)
    sketches, detections = [], []
    for index in range(12):
        sketch = build_sketch(str(index), [(str(label), [0]) for label in generator.choice(CLASSES, 8)])
        corners = generator.uniform(0, 30, (8, 2))
        boxes = np.hstack([corners, corners + generator.uniform(20, 30, (8, 2))])
        symbols = tuple(
            replace(symbol, box=tuple(box)) for symbol, box in zip(sketch.symbols, boxes, strict=True)
        )
        sketches.append(replace(sketch, symbols=symbols))
        for row in generator.integers(8, size=index * 2):
            label = symbols[row].label if generator.random() < 0.8 else "a"
            box = dict(zip(BOX_COLUMNS, boxes[row] + generator.normal(0, 2.5, 4), strict=True))
            detections.append(build_detection(sketch, label, [0], generator.random()) | box)
    return sketches, detections


def run_pycocotools(sketches, detections):
    def convert_row(row):
        x, y, x_max, y_max = (row[name] for name in BOX_COLUMNS)
        keys = {"image_id": int(row["sketch_id"]), "category_id": CLASSES.index(row["label"])}
        return keys | {
            "bbox": [x, y, x_max - x, y_max - y],
            "area": 1,
            "iscrowd": 0,
            "score": row.get("score"),
        }

    symbols = [describe_symbol(sketch, symbol) for sketch in sketches for symbol in sketch.symbols]
    dataset = COCO()
    dataset.dataset = {
        "images": [{"id": index} for index in range(len(sketches))],
        "categories": [{"id": index} for index in range(len(CLASSES))],
        "annotations": [convert_row(row) | {"id": index} for index, row in enumerate(symbols, 1)],
    }
    dataset.createIndex()
    evaluation = COCOeval(dataset, dataset.loadRes([convert_row(row) for row in detections]), "bbox")
    evaluation.params.iouThrs = np.array([0.5])
    evaluation.params.areaRng = evaluation.params.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


@pytest.mark.parametrize("seed", range(3))
def test_matching_and_average_precision_equal_those_of_pycocotools(tmp_path, seed):
    sketches, detections = generate_boxes(seed)
    evaluation = run_pycocotools(sketches, detections)
    expected_rows = np.full(len(detections), -2)
    for image in filter(None, evaluation.evalImgs):
        expected_rows[np.array(image["dtIds"], int) - 1] = image["dtMatches"][0] - 1
    matching = match_predictions(sketches, build_table(sketches, detections))
    np.testing.assert_array_equal(matching.symbol_rows, expected_rows)
    assert 0.2 < matching.is_correct.mean() < 0.8

    scores = evaluate_run(write_run(tmp_path, sketches, detections=detections))["detection"]["detector"]
    expected_precision = evaluation.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    assert scores["coco_average_precision"] == pytest.approx(expected_precision.mean())
    exact_areas = [scores["per_class"][label]["average_precision"] for label in CLASSES]
    assert exact_areas == pytest.approx(expected_precision, abs=0.01)
    assert {name: scores[name] for name in matching.compute_scores()} == pytest.approx(
        matching.compute_scores()
    )


@pytest.mark.parametrize(("x_max", "is_correct"), [(18, False), (17.9, True)])
def test_iou_must_exceed_one_half(x_max, is_correct):
    sketch = build_sketch("s", [("a", [0])])
    table = build_table([sketch], [build_detection(sketch, "a", [0]) | {"x_max": x_max}])
    assert match_predictions([sketch], table).is_correct.tolist() == [is_correct]


def test_exact_criterion_compares_points_and_not_their_division_into_spans():
    sketch = build_sketch("s", [("a", [0])])
    spans = [{"stroke_index": 0, "start": 0, "stop": 4}, {"stroke_index": 0, "start": 4, "stop": 10}]
    detections = [
        build_detection(sketch, "a", [(0, 0, 9)]),
        build_detection(sketch, "a", [0]) | {"spans": spans},
    ]
    assert match_predictions([sketch], build_table([sketch], detections), True).symbol_rows.tolist() == [
        -1,
        0,
    ]


SPANS = st.tuples(st.integers(0, 2), st.integers(0, POINT_COUNT - 1), st.integers(1, POINT_COUNT)).map(
    lambda span: (span[0], span[1], min(span[1] + span[2], POINT_COUNT))
)
GROUPS = st.lists(st.tuples(st.sampled_from(CLASSES), st.lists(SPANS, min_size=1, max_size=3)), max_size=4)
SKETCH_GROUPS = st.tuples(GROUPS, GROUPS)


def build_regions(sketch_groups):
    """Return the regions of two sketches, and their masks over (sketch, stroke, point)."""
    blank = build_sketch("s", [], 3)
    sketches = [
        replace(blank, symbols=tuple(blank.build_symbol(*group) for group in groups))
        for groups in sketch_groups
    ]
    regions = Regions.from_sketches(sketches, CLASSES)
    masks = np.zeros((regions.row_count, 2, 3, POINT_COUNT), int)
    for row, (stroke_index, start, stop) in zip(regions.get_span_rows(), regions.spans, strict=True):
        masks[row, regions.sketch_index[row], stroke_index, start:stop] = 1
    return regions, masks


@given(SKETCH_GROUPS, SKETCH_GROUPS)
def test_overlaps_equal_those_of_all_pairs(first_groups, second_groups):
    (first, first_masks), (second, second_masks) = build_regions(first_groups), build_regions(second_groups)
    expected_iou = compute_iou(first.boxes[:, None], second.boxes[None])
    for function, expected in (
        (count_shared_points, np.einsum("ixyz,jxyz->ij", first_masks, second_masks)),
        (compute_box_overlaps, expected_iou * (first.sketch_index[:, None] == second.sketch_index)),
    ):
        pairs, matrix = function(first, second), np.zeros(expected.shape)
        np.add.at(matrix, (pairs.symbols, pairs.detections), pairs.overlaps)
        np.testing.assert_allclose(matrix, expected)


@given(SKETCH_GROUPS)
def test_stroke_label_is_the_one_with_the_most_points(sketch_groups):
    regions, masks = build_regions(sketch_groups)
    counts = [masks[regions.labels == label].any(axis=0).sum(axis=-1) for label in range(len(CLASSES))]
    winners = np.argmax([*counts, POINT_COUNT - masks.any(axis=0).sum(axis=-1)], axis=0).ravel()
    labels = label_strokes(regions, np.full(6, POINT_COUNT), np.array([0, 3, 6]))
    np.testing.assert_array_equal(labels, np.where(winners == len(CLASSES), -1, winners))
