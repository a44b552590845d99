import shutil

import pytest

from tests.pipeline.workspace import Workspace, list_computed_stages, write_symbol

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--example-counts", "none", "--output-directory", "out")
RECOGNIZE = (
    "RecognizeCorpus",
    "--corpus",
    "night",
    "--model-path",
    "model",
    "--output-directory",
    "night_out",
)
REVIEW_STEP = """
import pyarrow as pa
from sketchrec.step import FittedStep


class Doubt(FittedStep):
    name = "doubt"
    inputs = ("centroids",)
    confidence: float = Field(0.25, description="The confidence in a wide symbol.")

    def fit(self, batch):
        return {"confidence": np.array(self.confidence)}

    def transform(self, batch):
        table = batch.tables["centroids"]
        is_wide = table["predicted_label"].to_numpy() == "wide"
        confidence = np.where(is_wide, batch.states["doubt"]["confidence"], 1.0)
        reason = pa.array(["unfamiliar ink" if flag else None for flag in is_wide], pa.string())
        return pa.table({"sketch_index": table["sketch_index"], "confidence": confidence, "reason": reason})


METHOD = Method("classification", (ProbeFeatures, Centroids, Doubt), review_step="doubt")
"""


def check_review(results, sketch_count, confidence):
    review = results["review.parquet"]
    assert len(review) == sketch_count
    for row, prediction in zip(review, results["classifications.parquet"], strict=True):
        is_wide = prediction["predicted_label"] == "wide"
        assert row == {name: prediction[name] for name in ("method", "fold", "sketch_id")} | {
            "confidence": confidence if is_wide else 1,
            "reason": "unfamiliar ink" if is_wide else None,
            "needs_review": is_wide,
        }


def test_a_review_step_is_run_cached_stored_and_verified(tmp_path, probe_project):
    project = shutil.copytree(probe_project, tmp_path / "project")
    with (project / "sketchrec" / "classifiers" / "probe_method.py").open("a") as source:
        source.write(REVIEW_STEP)
    workspace = Workspace(tmp_path, project)
    workspace.write_corpus()
    workspace.run_task(*EVALUATE)
    check_review(workspace.read_results("out"), 18, 0.25)
    output = workspace.run_task(*EVALUATE, "--doubt-confidence", "0.5")
    assert list_computed_stages(output) == {"doubt.fit", "doubt", "tables", "metrics", "report"}
    check_review(workspace.read_results("out"), 18, 0.5)

    workspace.write_corpus("night", count=4, is_labelled=False)
    write_symbol(tmp_path / "night" / "failing.ndjson", "wide", 0, is_labelled=False, x=666)
    workspace.run_task("TrainModel", "--corpus", "ink.toml", "--method", "probe", "--model-path", "model")
    output = workspace.run_task(*RECOGNIZE)
    assert output.index("probe finds unfamiliar ink in 12 of 36") < output.index("Recognized:")
    check_review(workspace.read_results("night_out"), 36, 0.25)
    assert "recomputed a sample of 4 runs: 0 errors" in workspace.run_command("verify", "--recompute", "3")
    workspace.run_command(
        "draw", "night_out", "writer0/wide0.ndjson", "--stage", "probe", "--output", "a.svg"
    )
    assert "wide 0." in (tmp_path / "a.svg").read_text()


def test_a_method_without_a_review_step_is_reviewed_by_its_scores(recognized_workspace):
    results = recognized_workspace.read_results("out")
    expected = {row["sketch_id"]: row["score"] for row in results["classifications.parquet"]}
    assert len(expected) == 36
    assert {row["sketch_id"]: row["confidence"] for row in results["review.parquet"]} == pytest.approx(
        expected
    )
