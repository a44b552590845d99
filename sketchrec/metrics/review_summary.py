"""The counts of the sketches that need review, which need no labels, and their text."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sketchrec.io.result_tables import iterate_table_chunks
from sketchrec.review import CONFIDENCE_THRESHOLD, REASONS, UNFAMILIAR_INK
from sketchrec.utils.text_table import format_columns

# A corpus is unlike the training data if at least this fraction of its sketches has unfamiliar ink.
UNFAMILIAR_FRACTION = 0.25
NO_REASON = "no reason given"

type ReviewCounts = Mapping[str, Mapping[str, Any]]


def count_reviews(path: Path) -> ReviewCounts:
    """Return `sketch_count`, `review_count` and its parts `reason_counts`, by method, for a review table."""
    sketch_counts, reason_counts = Counter[str](), Counter[tuple[str, str]]()
    for chunk in iterate_table_chunks(path, columns := ["method", "reason", "needs_review"]):
        for row in chunk.group_by(columns, use_threads=False).aggregate([([], "count_all")]).to_pylist():
            sketch_counts[row["method"]] += row["count_all"]
            if row["needs_review"]:
                reason_counts[row["method"], row["reason"] or NO_REASON] += row["count_all"]
    reasons = dict.fromkeys([*REASONS, *sorted(reason for _, reason in reason_counts)])
    return {
        method: {
            "sketch_count": sketch_count,
            "review_count": sum(reason_counts[method, reason] for reason in reasons),
            "reason_counts": {reason: reason_counts[method, reason] for reason in reasons},
        }
        for method, sketch_count in sketch_counts.items()
    }


def format_unfamiliar_warning(counts: ReviewCounts) -> str:
    """Return the warning that the corpus is unlike the training data, or an empty string."""
    findings = [
        f"{method} finds {UNFAMILIAR_INK} in {count:,} of {row['sketch_count']:,} sketches"
        for method, row in counts.items()
        if (count := row["reason_counts"][UNFAMILIAR_INK]) >= UNFAMILIAR_FRACTION * row["sketch_count"]
    ]
    if not findings:
        return ""
    return (
        f"This corpus is unlike the training data: {'; '.join(findings)}. "
        "Check these results, or label some of the sketches and train again."
    )


def add_review_summary(result_text: str, path: Path) -> str:
    """Return any warning, then `result_text`, then the counts of the review table `path`."""
    counts = count_reviews(path)
    warning = format_unfamiliar_warning(counts)
    rows = [
        [
            method,
            f"{row['review_count']:,} of {row['sketch_count']:,}",
            *(f"{count:,}" for count in row["reason_counts"].values()),
        ]
        for method, row in counts.items()
    ]
    reasons = next((row["reason_counts"] for row in counts.values()), REASONS)
    table = format_columns([["Need review", "sketches", *reasons], *rows])
    note = f"A sketch needs review if its confidence in review.parquet is below {CONFIDENCE_THRESHOLD}."
    return "\n\n".join(filter(None, [warning and f"WARNING: {warning}", result_text, f"{table}\n{note}"]))
