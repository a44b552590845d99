"""Conditions that a corpus must meet for a run to go on."""

import pyarrow as pa

from sketchrec.errors import InputError
from sketchrec.registry import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR, METHOD_MODULES, get_method
from sketchrec.utils.text_table import escape_line
from tasks.runs.plan import Plan
from tasks.runs.skipped_files import format_skipped_files, merge_skipped_files
from tasks.storage.artifact import Artifact

SHOWN_REJECTION_COUNT = 20


def format_rejections(rejections: pa.Table) -> list[str]:
    lines = [
        f"rejected {', '.join(filter(None, (row['source_path'], row['position'])))}: {row['reason']}"
        for row in rejections.slice(0, SHOWN_REJECTION_COUNT).to_pylist()
    ]
    if len(rejections) > len(lines):
        lines.append(f"and {len(rejections) - len(lines):,} more rejections")
    return list(map(escape_line, lines))


def check_rejections(plan: Plan, ingestion: Artifact, tables: Artifact | None = None) -> None:
    """Fail if nothing is left, or if too much was rejected by ingestion and, given `tables`, later stages."""
    record = ingestion.read_record()
    counts, ingestion_count = record["counts"], record["rejected_sketch_count"]
    total_count = counts["sketches"] + ingestion_count
    rejected_count = ingestion_count + (tables.read_record()["failed_sketch_count"] if tables else 0)
    if not total_count:
        lines = format_skipped_files(merge_skipped_files(plan, ingestion))
        raise InputError(
            "\n".join([f"corpus {plan.corpus_name} holds no file in a known ink format", *lines])
        )
    if rejected_count == total_count:
        cause = "no sketch could be processed"
    elif rejected_count / total_count > plan.max_rejected_share:
        cause = (
            f"{rejected_count:,} of {total_count:,} sketches ({rejected_count / total_count:.1%}) were "
            f"rejected, more than --max-rejected-share {plan.max_rejected_share}"
        )
        if ingestion_count > counts["rejections"]:
            cause += "; an unreadable file counts as the sketches that fit in its size"
    else:
        return
    artifact = tables or ingestion
    lines = format_rejections(artifact.read_table("rejections.parquet"))
    location = f"All rejections: {artifact.path / 'rejections.parquet'}"
    raise InputError("\n".join([f"corpus {plan.corpus_name}: {cause}", *lines, location]))


def select_methods(plan: Plan, ingestion: Artifact) -> tuple[str, ...]:
    """Return the requested or default methods, or fail if the corpus's labels do not support them."""
    record = ingestion.read_record()
    problem = f"corpus {plan.corpus_name} cannot be {'evaluated' if plan.is_evaluation else 'trained on'}"
    if not record["classes"]:
        raise InputError(f"{problem}: it has no labels. A manifest's `annotations` key adds them")
    applicable = [
        name
        for name in METHOD_MODULES
        if not record["is_isolated"] or get_method(name).kind == "classification"
    ]
    default = DEFAULT_CLASSIFIER if record["is_isolated"] else DEFAULT_DETECTOR
    methods = plan.methods or (tuple(applicable) if plan.is_evaluation else (default,))
    for method in methods:
        if method not in applicable:
            raise InputError(
                f"detection method {method} does not apply to corpus {plan.corpus_name}, in which every "
                f"labelled sketch is one isolated symbol; use one of {', '.join(applicable)}"
            )
    if len(record["classes"]) == 1 and (
        plan.is_evaluation or get_method(methods[0]).kind == "classification"
    ):
        raise InputError(f"{problem}: it has only one class, {record['classes'][0]!r}")
    return methods
