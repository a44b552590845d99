"""What users stored with format version 1 opens whole. `create_release_1.sh` wrote the fixtures."""

import csv
import json
import shutil
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sketchrec import load_corpus, load_model, save_model
from sketchrec.metrics.detection_matching import match_predictions
from tests.pipeline.workspace import PROJECT_ROOT, Workspace

FIXTURES = Path(__file__).with_name("release_1")
METHODS = ("bullseye", "zernike", "structural", "fusion", "window", "grouping")


def extract_fixture(name, directory):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(directory)
    return directory / name


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return extract_fixture("tables", tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def sketches(tables):
    return load_corpus(tables).sketches


@pytest.fixture
def workspace(tmp_path):
    """Has the released directories `result` and `artifacts`, and their corpus `small`."""
    extract_fixture("result", tmp_path)
    return Workspace(tmp_path, PROJECT_ROOT)


def test_tables_give_the_same_ink_labels_and_writers(tables, sketches):
    expected = pq.read_table(tables / "sketches.parquet").to_pylist()
    assert len(expected) == 12
    assert [(sketch.sketch_id, sketch.writer_id, sketch.compute_digest()) for sketch in sketches] == [
        (row["sketch_id"], row["writer_id"], row["digest"]) for row in expected
    ]


def check_released_predictions(method, sketches):
    actual, expected = (
        table.filter(table["accepted"]) if "accepted" in table.column_names else table
        for table in (
            load_model(FIXTURES / f"{method}.model").predict(sketches),
            pq.read_table(FIXTURES / f"{method}.parquet"),
        )
    )
    assert len(expected) > 50
    if "accepted" in actual.column_names:
        check_released_detections(actual, expected, sketches)
        return
    sketch_ids = [sketches[index].sketch_id for index in actual["sketch_index"].to_pylist()]
    assert sketch_ids == expected["sketch_id"].to_pylist()
    assert actual["predicted_label"].to_pylist() == expected["predicted_label"].to_pylist()
    assert actual["score"].to_pylist() == pytest.approx(expected["score"].to_pylist(), abs=0.01)


def check_released_detections(actual, expected, sketches):
    """Detections move with the length unit, but the box F1 must not fall by more than 0.01."""
    indices = {sketch.sketch_id: index for index, sketch in enumerate(sketches)}
    expected = expected.append_column(
        "sketch_index", [list(map(indices.get, expected["sketch_id"].to_pylist()))]
    )
    actual_f1, expected_f1 = (
        match_predictions(sketches, table).compute_scores()["f1"] for table in (actual, expected)
    )
    assert actual_f1 >= expected_f1 - 0.01


@pytest.mark.parametrize("method", METHODS)
def test_model_gives_its_released_predictions(method, sketches):
    check_released_predictions(method, sketches)


@pytest.mark.parametrize("method", METHODS)
def test_migrated_model_can_be_saved_again(method, sketches, tmp_path):
    released = load_model(FIXTURES / f"{method}.model")
    save_model(released, tmp_path / "model")
    assert load_model(tmp_path / "model").predict(sketches[:2]).equals(released.predict(sketches[:2]))


def test_pipeline_applies_a_released_model_to_released_tables(workspace, tables):
    arguments = ("--corpus", tables, "--model-path", FIXTURES / "zernike.model", "--output-directory", "out")
    workspace.run_task("RecognizeCorpus", *arguments)
    actual = pq.read_table(workspace.directory / "out" / "classifications.parquet")
    assert actual["predicted_label"].equals(pq.read_table(FIXTURES / "zernike.parquet")["predicted_label"])


def run_audit(workspace, *arguments):
    return workspace.run_command(*arguments, "--artifact-directory", "artifacts")


@pytest.mark.parametrize("has_artifacts", [True, False])
def test_result_exports_the_released_rows(workspace, has_artifacts):
    if not has_artifacts:
        for name in ("artifacts", "small"):
            shutil.rmtree(workspace.directory / name)
        run_audit(workspace, "export", "result", "--format", "inkml", "--output", "ink")
        assert list((workspace.directory / "ink").iterdir())
    run_audit(workspace, "export", "result", "--method", "grouping", "--format", "csv", "--output", "out.csv")
    actual, expected = (
        list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        for path in (workspace.directory / "out.csv", FIXTURES / "export.csv")
    )
    assert len(expected) == 12
    assert [{name: row[name] for name in expected[0]} for row in actual] == expected


def test_result_can_be_audited(workspace):
    assert ": 0 errors" in run_audit(workspace, "verify")
    assert json.loads(run_audit(workspace, "inspect", "result", "--json"))["task"] == "FullEvaluation"
    assert json.loads(run_audit(workspace, "diff", "result", "result", "--json"))["parameters"] == []
    for stage in ("ingest", "zernike", "segments", "shapes", "grouping"):
        sketch_id = "writer-01/circuit-000.inkml"
        run_audit(workspace, "draw", "result", sketch_id, "--stage", stage, "--output", f"{stage}.svg")
        assert "<svg" in (workspace.directory / f"{stage}.svg").read_text()


def test_a_new_run_replaces_a_released_result_and_compares_with_it(workspace):
    released_id = json.loads((workspace.directory / "result" / "run.json").read_text())["run_id"]
    arguments = ("--corpus", "small/synthetic.toml", "--methods", "zernike", "--example-counts", "none")
    workspace.run_task(
        "FullEvaluation", *arguments, "--artifact-directory", "artifacts", "--output-directory", "result"
    )
    assert not workspace.read_results("result")["detections.parquet"]
    difference = json.loads(run_audit(workspace, "diff", released_id, "result", "--json"))
    assert difference["sketches"] == {"added": [], "removed": [], "changed": []}
    assert {row["name"] for row in difference["parameters"]} <= {"example_counts", "methods", "manifest.path"}
