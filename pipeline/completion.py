"""The end of a run: its record, its published files and its summary."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from sketchrec.io.models.model_file import MODEL_FORMAT_VERSION
from sketchrec.io.result_files import HIDDEN_NAME, RUN_FILE_NAME
from sketchrec.utils.file_digest import hash_file
from sketchrec.utils.locks import hold_lock
from tasks.runs.default_output import select_default_output
from tasks.runs.description import describe_layout, describe_run, summarize_stages
from tasks.runs.plan import Plan
from tasks.runs.records import save_run
from tasks.runs.skipped_files import merge_skipped_files
from tasks.runs.summary import format_closing_summary
from tasks.stages.base import Stage, get_artifact_names
from tasks.stages.ingestion import IngestFiles
from tasks.storage.layout import SKIPPED_NAME, STAGES
from tasks.storage.publication import publish_files


def finish_run(
    plan: Plan,
    stages: Iterable[Stage],
    files: Mapping[str, Path],
    result_text: str = "",
    failures: pa.Table | None = None,
) -> None:
    """Record the run, publish `files` in the output directory if there are any, and print the summary.

    `failures` are the rejections by stages after the ingestion, for a run whose `files` do not list them.
    """
    if not plan.has_default_output:
        record_run(plan, stages, files, result_text, failures)
        return
    # A concurrent run on another corpus of the same name may have taken the directory since the planning.
    with hold_lock(plan.output_path / HIDDEN_NAME / "selection.lock", str(plan.output_path)):
        output_path = select_default_output(plan.corpus_name, plan.task, plan.corpus_locations)
        record_run(plan.model_copy(update={"output_path": output_path}), stages, files, result_text, failures)


def record_run(
    plan: Plan,
    stages: Iterable[Stage],
    files: Mapping[str, Path],
    result_text: str,
    failures: pa.Table | None,
) -> None:
    ingestion, root = IngestFiles(plan), plan.artifact_directory
    rejections = pq.read_table(
        files.get("rejections.parquet", ingestion.artifact.path / "rejections.parquet")
    )
    if failures is not None:
        rejections = pa.concat_tables([rejections, failures])
    skipped = merge_skipped_files(plan, ingestion.artifact)
    if files:
        files = {**files, SKIPPED_NAME: skipped.path / SKIPPED_NAME}
    description = describe_run(plan, len(rejections))
    if metrics_path := files.get("metrics.json"):
        # In a recognition run these depend on the sketches that were scored.
        metrics = orjson.loads(metrics_path.read_bytes())
        description |= {key: metrics[key] for key in ("protocol", "is_writer_independent")}
    stage_names = get_artifact_names([ingestion, *stages])
    source_names = [*plan.get_artifact(plan.sources).read_record()["upstream"], plan.sources, plan.model]
    run = save_run(
        root,
        {
            **description,
            "model_format_version": MODEL_FORMAT_VERSION,
            "manifest": plan.manifest.model_dump(mode="json", exclude_defaults=True),
            "corpus_locations": plan.corpus_locations,
            "corpus_root": plan.corpus_root,
            "artifact_directory": str(root),
            "output_path": str(plan.output_path),
            "artifacts": [*filter(None, source_names), *stage_names, skipped.name],
            "files": {name: path.relative_to(root / STAGES).as_posix() for name, path in files.items()},
            "checksums": {name: hash_file(path)[1] for name, path in files.items()},
            "example_counts": plan.example_counts,
            "layout": describe_layout(plan),
        },
    )
    if files:
        publish_files(plan.output_path, {**files, RUN_FILE_NAME: run.record_path})
    stage_summaries = summarize_stages(plan, stage_names)
    summary = format_closing_summary(
        plan, description, stage_summaries, rejections, skipped, run.run_id, result_text
    )
    print(summary, flush=True)
