"""The end of a run: its record, its published files and its summary."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pyarrow.parquet as pq

from sketchrec.io.models.model_file import MODEL_FORMAT_VERSION
from sketchrec.io.result_files import RUN_FILE_NAME
from sketchrec.utils.file_digest import hash_file
from tasks.runs.description import describe_layout, describe_run, summarize_stages
from tasks.runs.plan import Plan
from tasks.runs.records import save_run
from tasks.runs.summary import format_closing_summary
from tasks.stages.base import Stage, get_artifact_names
from tasks.stages.ingestion import IngestFiles
from tasks.storage.layout import STAGES
from tasks.storage.publication import publish_files


def finish_run(plan: Plan, stages: Iterable[Stage], files: Mapping[str, Path], result_text: str = "") -> None:
    """Record the run, publish `files` in the output directory if there are any, and print the summary."""
    ingestion, root = IngestFiles(plan), plan.artifact_directory
    rejections = pq.read_table(
        files.get("rejections.parquet", ingestion.artifact.path / "rejections.parquet")
    )
    description = describe_run(plan, len(rejections))
    stage_names = get_artifact_names([ingestion, *stages])
    source_names = [*plan.get_artifact(plan.sources).read_record()["upstream"], plan.sources, plan.model]
    run = save_run(
        root,
        {
            **description,
            "model_format_version": MODEL_FORMAT_VERSION,
            "manifest": plan.manifest.model_dump(mode="json", exclude_defaults=True),
            "corpus_root": plan.corpus_root,
            "artifact_directory": str(root),
            "output_path": str(plan.output_path),
            "artifacts": [*filter(None, source_names), *stage_names],
            "files": {name: path.relative_to(root / STAGES).as_posix() for name, path in files.items()},
            "checksums": {name: hash_file(path)[1] for name, path in files.items()},
            "example_counts": plan.example_counts,
            "layout": describe_layout(plan),
        },
    )
    if files:
        publish_files(plan.output_path, {**files, RUN_FILE_NAME: run.record_path})
    stage_summaries = summarize_stages(plan, stage_names)
    summary = format_closing_summary(plan, description, stage_summaries, rejections, run.run_id, result_text)
    print(summary, flush=True)
