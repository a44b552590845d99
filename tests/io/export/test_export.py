import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sketchrec.errors import InputError
from sketchrec.io import result_tables
from sketchrec.io.corpus import load_corpus
from sketchrec.io.export.coco import write_coco
from sketchrec.io.export.inkml import format_inkml
from sketchrec.io.export.predictions import RecognizedSketch
from sketchrec.io.export.run_export import FORMATS, build_file_name, export_run, select_method
from sketchrec.sketch import Sketch
from tests.metrics.runs import build_classification, build_detection, build_sketch, write_run

FORMULA_LABEL = '=SUM(1;2) <Ω> & "x", y'


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The first sketch has awkward numbers and one stroke without timestamps. The last has no ink."""
    monkeypatch.setattr(result_tables, "CHUNK_ROW_COUNT", 2)
    first = build_sketch("a/one.inkml", [("old", [0])], writer_id="@Zoë")
    times = np.where(np.arange(80) < 70, 1.7e12 + np.arange(80) / 3, np.nan)
    first = replace(first, points=first.points * [1 / 3, 1e-7] - [5, 0], times=times)
    second, third = build_sketch("-two.inkml", []), build_sketch("three.inkml", [("old", [1])])
    detections = [
        build_detection(first, "other", [0], method="second_detector"),
        build_detection(first, "resistor", [(0, 0, 10), (1, 0, 4)], 0.9),
        build_detection(first, FORMULA_LABEL, [(1, 6, 7)], 0.8),
        build_detection(first, "rejected", [5], 0.1, accepted=False),
        build_detection(second, "resistor", [2], 0.7),
    ]
    sketches = [first, second, third, Sketch.from_strokes([], "empty.inkml")]
    return write_run(tmp_path / "result", sketches, detections=detections)


EXPECTED_SYMBOLS = {
    "a/one.inkml": [("resistor", [[0, 0, 10], [1, 0, 4]]), (FORMULA_LABEL, [[1, 6, 7]])],
    "-two.inkml": [("resistor", [[2, 0, 10]])],
    "three.inkml": [],
    "empty.inkml": [],
}


def list_symbols(sketch):
    return [(symbol.label, symbol.spans.tolist()) for symbol in sketch.symbols]


def test_inkml_ingests_with_the_same_ink_and_the_recognized_labels(run, tmp_path):
    assert export_run(run, "inkml", tmp_path / "export", "detector") == ("detector", 4, 3)
    corpus = load_corpus(tmp_path / "export", tmp_path / "cache")
    assert not corpus.rejections
    by_name = {sketch.sketch_id: sketch for sketch in corpus.sketches}
    for sketch_id, original in run.sketches.items():
        sketch = by_name[build_file_name(sketch_id)]
        assert list_symbols(sketch) == EXPECTED_SYMBOLS[sketch_id]
        assert sketch.compute_ink_digest() == original.compute_ink_digest()
        assert sketch.writer_id == original.writer_id
        assert sketch.is_unreviewed == sketch.is_labelled
        np.testing.assert_array_equal(sketch.times, original.times)


def test_csv_is_an_annotations_file_without_formulas(run, tmp_path):
    export_run(run, "csv", tmp_path / "labels.csv", "detector")
    with (tmp_path / "labels.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["score"] for row in rows] == ["0.9", "0.8", "0.7"]
    assert rows[2]["ink_digest"] == run.sketches["-two.inkml"].compute_ink_digest()
    assert (rows[1]["label"], rows[1]["writer_id"], rows[2]["sketch_id"]) == (
        f"'{FORMULA_LABEL}",
        "'@Zoë",
        "'-two.inkml",
    )
    for sketch_id, sketch in run.sketches.items():
        (tmp_path / "ink" / sketch_id).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "ink" / sketch_id).write_bytes(format_inkml(replace(sketch, symbols=())))
    (tmp_path / "corpus.toml").write_text('path = "ink"\nannotations = "labels.csv"\n')
    sketches = load_corpus(tmp_path / "corpus.toml", tmp_path / "cache").sketches
    assert {sketch.sketch_id: list_symbols(sketch) for sketch in sketches} == EXPECTED_SYMBOLS
    assert [sketch.sketch_id for sketch in sketches if sketch.is_unreviewed] == ["-two.inkml", "a/one.inkml"]
    (tmp_path / "corpus.toml").write_text('path = "ink"\nannotations = "labels.csv"\nreviewed = "a/*"')
    assert [sketch.sketch_id for sketch in load_corpus(tmp_path / "corpus.toml") if sketch.is_unreviewed] == [
        "-two.inkml"
    ]
    (tmp_path / "labels.csv").write_text((tmp_path / "labels.csv").read_text().replace('"no"', "yes"))
    assert not any(sketch.is_unreviewed for sketch in load_corpus(tmp_path / "corpus.toml"))


def test_coco_loads_and_evaluates_in_pycocotools(run, tmp_path):
    export_run(run, "coco", tmp_path / "coco.json", "detector")
    dataset = COCO(str(tmp_path / "coco.json"))
    assert [image["file_name"] for image in dataset.imgs.values()] == list(EXPECTED_SYMBOLS)
    (annotation,) = dataset.imgToAnns[2]
    assert (annotation["bbox"], annotation["area"], annotation["score"]) == ([20, 0, 9, 9], 81, 0.7)
    assert dataset.cats[annotation["category_id"]]["name"] == "resistor"
    results = dataset.loadRes(json.loads((tmp_path / "coco.json").read_bytes())["annotations"])
    evaluation = COCOeval(dataset, results, "bbox")
    evaluation.params.catIds = [annotation["category_id"]]
    evaluation.evaluate()
    evaluation.accumulate()
    assert evaluation.eval["precision"][0, :, 0, 0, -1].mean() == pytest.approx(1)


@pytest.mark.parametrize("y_scale", [1, -1])
def test_coco_boxes_lie_inside_the_image(tmp_path, y_scale):
    sketch = build_sketch("sketch", [])
    sketch = replace(sketch, points=(sketch.points + 0.5) * [1, y_scale])
    symbols = tuple(sketch.build_symbol("a", sketch.get_stroke_spans([index]), 2) for index in (0, 7))
    write_coco(
        tmp_path / "coco.json", [RecognizedSketch(replace(sketch, symbols=symbols), [1, 1])], ["a"], ""
    )
    dataset = json.loads((tmp_path / "coco.json").read_bytes())
    [image] = dataset["images"]
    for annotation, symbol in zip(dataset["annotations"], symbols, strict=True):
        x, y, width, height = annotation["bbox"]
        assert 0 <= x < x + width <= image["width"] and 0 <= y < y + height <= image["height"]
        assert np.add([x, y, x + width, y + height], image["origin"] * 2) == pytest.approx(symbol.box)


def test_classifications_of_test_sketches_are_exported(tmp_path):
    labelled, unlabelled = (
        build_sketch("labelled", [("a", [0]), ("b", [3])]),
        build_sketch("unlabelled", [], 2),
    )
    rows = [
        build_classification(sketch, index, {"c": 0.6}) for sketch, index in ((labelled, 1), (unlabelled, 0))
    ]
    sketches = [build_sketch("training", [("a", [0])]), labelled, unlabelled]
    run = write_run(tmp_path / "result", sketches, rows, test_ids={"labelled", "unlabelled"}, box_margin=1.0)
    assert export_run(run, "csv", tmp_path / "labels.csv") == ("classifier", 2, 2)
    assert (tmp_path / "labels.csv").read_text("utf-8-sig").splitlines()[1:] == [
        f'"labelled","c",0.6,30.0,0.0,39.0,9.0,"3[0:10]","","{labelled.compute_ink_digest()}","no"',
        f'"unlabelled","c",0.6,-1.0,-1.0,20.0,10.0,"0[0:10] 1[0:10]","","'
        f'{unlabelled.compute_ink_digest()}","no"',
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("existing_name", ["output", "output/notes.txt"])
def test_existing_files_are_not_overwritten(run, tmp_path, format, existing_name):
    (tmp_path / existing_name).parent.mkdir(exist_ok=True)
    (tmp_path / existing_name).write_text("notes")
    with pytest.raises(InputError, match="output already exists"):
        export_run(run, format, tmp_path / "output", "detector")
    assert (tmp_path / existing_name).read_text() == "notes"


@pytest.mark.parametrize("format", FORMATS)
def test_file_created_during_the_export_is_kept(run, tmp_path, format):
    def load_sketches(sketch_ids):
        (tmp_path / "output").write_text("notes")
        return [run.sketches[sketch_id] for sketch_id in sketch_ids]

    run.load_sketches = load_sketches
    with pytest.raises(InputError, match="cannot export"):
        export_run(run, format, tmp_path / "output", "detector")
    assert (tmp_path / "output").read_text() == "notes"


@pytest.mark.parametrize("format", FORMATS)
def test_failed_export_leaves_nothing(run, tmp_path, format):
    del run.sketches["three.inkml"]
    with pytest.raises(KeyError):
        export_run(run, format, tmp_path / "exports" / "output", "detector")
    assert list((tmp_path / "exports").iterdir()) == []


def test_inkml_accepts_an_empty_directory_except_the_working_directory(run, tmp_path, monkeypatch):
    (tmp_path / "output").mkdir()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="working directory"):
        patch.chdir(tmp_path / "output")
        export_run(run, "inkml", tmp_path / "output", "detector")
    export_run(run, "inkml", tmp_path / "output", "detector")
    assert len(list((tmp_path / "output").iterdir())) == 4


def test_method_selection():
    assert select_method(["window"], None) == "window"
    assert select_method(["fusion", "window", "grouping"], None) == "grouping"
    assert select_method(["zernike", "fusion"], None) == "fusion"
    with pytest.raises(InputError, match="select one of zernike, window"):
        select_method(["zernike", "window"], None)
    with pytest.raises(InputError, match="no method 'fusion'"):
        select_method(["window"], "fusion")


@given(
    st.lists(
        st.text(max_size=300) | st.sampled_from(["../a", "A", "a", "a#1", "a/1", "𠀀" * 300]), unique=True
    )
)
def test_file_names_are_portable_and_distinct(sketch_ids):
    names = [build_file_name(sketch_id) for sketch_id in sketch_ids]
    assert len({name.casefold() for name in names}) == len(names)
    for name in names:
        assert len(name.encode()) < 255
        assert name[0].isalnum()
        assert not set(name) & set('/\\:*?"<>|#\0 ')
