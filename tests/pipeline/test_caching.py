import os
import shutil

from tests.pipeline.workspace import Workspace, list_computed_stages, parse_stage_counts, write_symbol

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--output-directory", "out")
RECOGNIZE = ("RecognizeCorpus", "--corpus", "night", "--model-path", "model", "--output-directory", "out")
AFTER_FEATURES = {"centroids.fit", "centroids", "learning_curve", "tables", "metrics", "report"}


def test_exactly_the_affected_stages_run_again(tmp_path, probe_project):
    project = shutil.copytree(probe_project, tmp_path / "project")
    workspace = Workspace(tmp_path, project)
    workspace.write_corpus()
    all_stages = {"ingest", "folds", "ink", "strokes", "extents"} | AFTER_FEATURES
    assert list_computed_stages(workspace.run_task(*EVALUATE)) == all_stages
    first_results = workspace.read_results("out")

    assert list_computed_stages(workspace.run_task(*EVALUATE, "--centroids-sign=-1")) == AFTER_FEATURES
    assert workspace.read_results("out") != first_results

    counts = parse_stage_counts(workspace.run_task(*EVALUATE))
    assert set(counts) == all_stages
    assert all(computed == 0 for computed, _ in counts.values())
    assert workspace.read_results("out") == first_results

    with (project / "sketchrec" / "classifiers" / "probe_method.py").open("a") as source:
        source.write("# An edit to the second step only.\n")
    assert list_computed_stages(workspace.run_task(*EVALUATE)) == AFTER_FEATURES

    write_symbol(tmp_path / "ink" / "writer0" / "wide0.ndjson", "wide", seed=99)
    counts = parse_stage_counts(workspace.run_task(*EVALUATE))
    assert counts["ingest"] == counts["extents"] == (1, 17)
    # The fold that tests writer0 keeps its model.
    assert counts["centroids.fit"] == (2, 1)


def test_incremental_recognition_equals_a_cold_run(recognition_workspace):
    night = recognition_workspace.directory / "night"
    recognition_workspace.run_task(*RECOGNIZE)
    before = recognition_workspace.read_results("out")

    edited = night / "writer0" / "wide0.ndjson"
    status = edited.stat()
    write_symbol(edited, "tall", seed=1, is_labelled=False)
    os.utime(edited, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert edited.stat().st_size == status.st_size
    write_symbol(night / "added.ndjson", "square", seed=2, is_labelled=False)
    (night / "writer1" / "tall0.ndjson").unlink()

    counts = parse_stage_counts(recognition_workspace.run_task(*RECOGNIZE))
    assert counts["ingest"] == counts["recognition"] == (2, 34)
    after = recognition_workspace.read_results("out")
    labels = {row["sketch_id"]: row["predicted_label"] for row in after["classifications.parquet"]}
    assert (labels["writer0/wide0.ndjson"], labels["added.ndjson"]) == ("tall", "square")
    assert "writer1/tall0.ndjson" not in labels
    assert after != before

    recognition_workspace.run_task(*RECOGNIZE, "--artifact-directory", "cold")
    assert recognition_workspace.read_results("out") == after


def test_sweep_reuses_unaffected_artifacts(workspace):
    workspace.run_task(*EVALUATE)
    output = workspace.run_task("ParameterSweep", "--corpus", "ink.toml", "--grid", "centroids.sign=1,-1")
    counts = parse_stage_counts(output)
    assert counts["extents"] == (0, 18)
    assert counts["centroids.fit"] == (3, 3)
    rows = workspace.read_results("results/ink/ParameterSweep")["sweep.parquet"]
    assert [(row["centroids.sign"], row["accuracy"]) for row in rows] == [(1, 1.0), (-1, 0.0)]
