"""The report artifact of a run."""

from collections.abc import Mapping
from pathlib import Path

from tasks.jobs.linked_inputs import extend_run
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact, ArtifactRecord
lazy from sketchrec.web.report.page import write_report


def write_report_artifact(
    artifact: Artifact, record: ArtifactRecord, run: StoredRun, files: Mapping[str, Path]
) -> None:
    with extend_run(artifact, record, run, files) as extended_run:
        write_report(extended_run)
