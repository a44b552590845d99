"""The training record of a model file, and what the summary says about labels and writers."""

import json

import numpy as np
import pyarrow as pa

from sketchrec import load_corpus
from sketchrec.io.models.model_file import DIGEST_NAMES, TRAINING_NAME, decode_states
from sketchrec.learning.training_record import TrainingRecord
from tasks.runs.summary import format_prediction_counts
from tasks.storage.artifact import Artifact, write_table
from tests.pipeline.workspace import write_symbol

TRAIN = ("TrainModel", "--corpus", "ink.toml", "--method", "probe", "--model-path", "model")


def test_model_is_not_scored_on_its_training_data(workspace):
    workspace.write_corpus(
        manifest_text="background_labels = ['square', 'arrow']\nannotations = 'labels.csv'\n"
        "[split]\ntest = 'writer2/*'"
    )
    (workspace.directory / "labels.csv").write_text(
        "sketch_id,label\nwriter0/wide0.ndjson,wide\nwriter1/tall0.ndjson,Tall\n"
    )
    output = workspace.run_task(*TRAIN)
    for text in ("'arrow' in background_labels", "'Tall' and 'tall'", "'wide' in writer0/wide0.ndjson"):
        assert text in output
    path, corpus = workspace.directory / "model", load_corpus(workspace.directory / "ink.toml")
    expected = TrainingRecord.from_sketches([sketch for sketch in corpus if sketch.writer_id != "writer2"])
    for name in DIGEST_NAMES:
        np.testing.assert_array_equal(
            decode_states(path.read_bytes(), path)[TRAINING_NAME][name], getattr(expected, name)
        )
    assert b"writer0" not in path.read_bytes()

    write_symbol(workspace.directory / "ink" / "writer0" / "new.ndjson", "wide", seed=0)
    workspace.write_corpus()
    output = workspace.run_task(
        "RecognizeCorpus", "--corpus", "ink.toml", "--model-path", "model", "--output-directory", "out"
    )
    metrics = json.loads(workspace.read_results("out")["metrics.json"])
    assert [group["counts"]["symbols"] for group in (metrics, *metrics["seen"].values())] == [4, 1, 8]
    assert metrics["is_writer_independent"] and not metrics["unknown_classes"]
    assert json.loads((workspace.directory / "out" / "run.json").read_text())["is_writer_independent"]
    assert "sketches seen in training, which do not measure accuracy (12)" in output


def test_misspelled_label_name_is_an_error(workspace):
    workspace.write_corpus(manifest_text="background_labels = ['Square']")
    assert "did you mean 'square'?" in workspace.run_task(*TRAIN, is_successful=False)


def test_summary_counts_accepted_detections(tmp_path):
    with (tables := Artifact(tmp_path, "tables/key")).create({"invocation": ""}) as directory:
        write_table(pa.table({"accepted": [True, False, True]}), directory / "detections.parquet")
        write_table(pa.table({"score": [0.5]}), directory / "classifications.parquet")
    assert format_prediction_counts(tables).endswith(", 2 detections")
