"""The metrics artifact of a run."""

from collections.abc import Mapping
from pathlib import Path

from tasks.jobs.linked_inputs import extend_run
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact, ArtifactRecord
lazy from sketchrec.metrics.evaluation import evaluate_run


def write_metrics_artifact(
    artifact: Artifact, record: ArtifactRecord, run: StoredRun, files: Mapping[str, Path]
) -> None:
    with extend_run(artifact, record, run, files) as extended_run:
        model = run.load_model(next(iter(run.description["methods"])), "") if "model" in run.layout else None
        evaluate_run(extended_run, model)
