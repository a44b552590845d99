"""The text that closes a run."""

import time
from typing import Any

import pyarrow as pa

from sketchrec.utils.text_table import escape_line, format_columns
from tasks.runs.checks import format_rejections
from tasks.runs.plan import Plan
from tasks.runs.skipped_files import format_skipped_files
from tasks.storage.artifact import Artifact


def format_closing_summary(
    plan: Plan,
    description: dict[str, Any],
    stages: list[dict[str, Any]],
    rejections: pa.Table,
    skipped: Artifact,
    run_id: str,
    result: str,
) -> str:
    stage_rows = [
        [
            stage["stage"],
            f"{stage['computed_count']:,}",
            f"{stage['cached_count']:,}",
            "cached" if stage["is_cached"] else f"{stage['seconds']:.1f}",
        ]
        for stage in stages
    ]
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in description["counts"].items())
    corpus = f"Corpus {plan.corpus_name}{' (synthetic)' if description['is_synthetic'] else ''}: {counts}"
    sections = (
        format_columns([["stage", "computed", "cached", "worker seconds"], *stage_rows]),
        "\n".join(
            [
                corpus,
                *format_rejections(rejections),
                *format_skipped_files(skipped),
                *map(escape_line, description["notes"]),
            ]
        ),
        result,
        f"Run {run_id} finished in {time.time() - plan.start_time:.1f} s: {plan.output_path}",
    )
    return "\n" + "\n\n".join(filter(None, sections))


def format_prediction_counts(tables: Artifact) -> str:
    """Count the results of a recognition run. A detection below the threshold is not a result."""
    classification_count = tables.read_record()["files"]["classifications.parquet"]["row_count"]
    detection_count = int(tables.read_table("detections.parquet", ["accepted"])["accepted"].to_numpy().sum())
    return f"Recognized: {classification_count:,} classifications, {detection_count:,} detections"
