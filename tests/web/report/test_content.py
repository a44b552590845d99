"""What the report embeds of corpora that exceed its limits."""

import numpy as np
import orjson
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sketchrec.columns import encode_boxes
from sketchrec.io import result_tables
from sketchrec.sketch import Sketch
from sketchrec.web.marks import build_symbol_marks
from sketchrec.web.report import content, ink
from sketchrec.web.report.examples import EXAMPLES_PER_CELL, select_outcome_examples
from sketchrec.web.report.ranking import select_regional_best
from sketchrec.web.report.selection import Limits, select_sketches
from sketchrec.web.report.serialization import serialize_json
from tests.metrics.runs import build_classification, build_sketch
from tests.web.report.runs import ReportRun, write_reported_run

WRONG_INDICES = (17, 250, 399)
STROKES = st.lists(
    arrays(float, st.tuples(st.integers(1, 40), st.just(2)), elements=st.floats(-1e3, 1e3, width=32)),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    """400 sketches of class "a" with rising scores. Those at `WRONG_INDICES` are classified as "b"."""
    sketches = [build_sketch(f"s{index}", [("a", [0])], 1) for index in range(400)]
    rows = [
        build_classification(sketch, 0, {"b" if index in WRONG_INDICES else "a": 0.5 + index / 1000})
        for index, sketch in enumerate(sketches)
    ]
    test_ids = {sketch.sketch_id for sketch in sketches}
    return write_reported_run(
        tmp_path_factory.mktemp("large"), sketches, classifications=rows, test_ids=test_ids
    )


def test_byte_limit_keeps_the_errors_and_a_sample(large_run, monkeypatch):
    monkeypatch.setattr(content, "BYTE_LIMIT", 20_000)
    document = serialize_json(content.build_content(large_run))
    embedded_ids = {sketch["sketch_id"] for sketch in orjson.loads(document)["sketches"]}
    assert len(document) < 20_100
    assert {f"s{index}" for index in WRONG_INDICES} < embedded_ids
    assert 10 < len(embedded_ids) < 100


def test_examples_are_the_most_severe_of_all_batches(large_run, monkeypatch):
    monkeypatch.setattr(result_tables, "CHUNK_ROW_COUNT", 37)
    examples = select_outcome_examples(large_run, "classifier")
    assert [row["sketch_id"] for row in examples if row["kind"]] == ["s399", "s250", "s17"]
    expected_ids = [f"s{index}" for index in range(EXAMPLES_PER_CELL + 1) if index not in WRONG_INDICES]
    assert [row["sketch_id"] for row in examples if not row["kind"]] == expected_ids


def test_steps_of_a_sketch_that_a_stage_rejected_are_not_loaded(tmp_path, monkeypatch):
    loaded_ids = set()

    def load_step_table(self, method, step_name, sketch_ids):
        loaded_ids.update(sketch_ids)
        return pa.table({"sketch_index": pa.array([], pa.int32())})

    sketches = [build_sketch(name, []) for name in ("failed", "complete")]
    monkeypatch.setattr(ReportRun, "load_step_table", load_step_table)
    write_reported_run(
        tmp_path,
        sketches,
        test_ids={"failed", "complete"},
        methods={"window": "detection"},
        rejections=[{"source_path": "file", "position": "failed", "reason": "an exception"}],
    )
    assert loaded_ids == {"complete"}


def test_regional_selection_keeps_the_best_box_of_a_weak_region():
    x = np.array([0, 1, 2, 3, 100, 101.0])
    scores = [0.9, 0.8, 0.7, 0.6, 0.2, 0.1]
    boxes = encode_boxes(np.column_stack([x, 0 * x, x + 10, 0 * x + 10]))
    table = pa.table({**boxes, "label": ["a"] * 6, "score": scores})
    assert select_regional_best(table, 3)["score"].to_pylist() == [0.9, 0.8, 0.2]


def test_selection_skips_sketches_beyond_the_point_limit():
    sketches = pa.table({"sketch_id": ["small", "large", "larger"], "point_count": [5, 60, 70]})
    requests = [{"sketch_id": "larger", "priority": 0.0}, {"sketch_id": "large", "priority": 0.001}]
    assert select_sketches(sketches, requests, Limits(3, 100), seed=0) == ["larger", "small"]
    assert select_sketches(sketches, requests, Limits(3, 10), seed=0) == ["larger"]
    assert select_sketches(sketches, requests, Limits(2, 1000), seed=0) == ["larger", "large"]


@given(STROKES, st.data())
def test_encoded_range_ends_near_the_ends_of_its_span(strokes, data):
    sketch = Sketch.from_strokes(strokes)
    start = data.draw(st.integers(0, len(strokes[-1]) - 1))
    stop = data.draw(st.integers(start + 1, len(strokes[-1])))
    encoder = ink.InkEncoder(sketch)
    encoded = encoder.encode_ink()
    symbol = sketch.build_symbol("a", [(len(strokes) - 1, start, stop)])
    ((first, end),) = encoder.encode_marks(build_symbol_marks([symbol]))[0]["ranges"]
    assert encoded["stroke_offsets"][-2] <= first < end <= encoded["stroke_offsets"][-1]
    points = np.reshape(encoded["deltas"], (-1, 2)).cumsum(axis=0)
    expected_first = encoder.encode_points(strokes[-1][start])
    assert np.abs(points[first] - expected_first).max() <= ink.GRID_UNITS_PER_SPACING + 1
    assert points[-1].tolist() == encoder.encode_points(strokes[-1][-1])


def test_huge_page_is_thinned_and_truncated(monkeypatch):
    monkeypatch.setattr(ink, "STROKE_LIMIT", 50)
    monkeypatch.setattr(ink, "INNER_POINT_LIMIT", 1000)
    sketch = Sketch.from_strokes(np.random.default_rng(0).random((80, 500, 2)))
    encoded = ink.InkEncoder(sketch).encode_ink()
    assert encoded["omitted_stroke_count"] == 30
    assert 1000 <= len(encoded["deltas"]) // 2 <= 1000 + 2 * 50
