"""The report's account of the sketches that need review."""

from typing import Any

import numpy as np

from sketchrec.io.result_tables import iterate_method_rows
from sketchrec.metrics.review_summary import count_reviews, format_unfamiliar_warning
from sketchrec.review import CONFIDENCE_THRESHOLD
from sketchrec.run import Run
from sketchrec.web.report.examples import list_examples, select_lowest_rows
from sketchrec.web.report.selection import ITEMS_PER_PRIORITY


def summarize_review(run: Run) -> dict[str, Any]:
    counts = count_reviews(run.directory / "review.parquet")
    return {
        "threshold": CONFIDENCE_THRESHOLD,
        "warning": format_unfamiliar_warning(counts),
        "counts": counts,
        "least_confident": {method: select_sketches_to_review(run, method) for method in counts},
    }


def select_sketches_to_review(run: Run, method: str) -> list[dict[str, Any]]:
    """Return the least confident of the sketches that need review, with their `priority`."""
    columns = ["sketch_id", "confidence", "reason"]
    chunks = iterate_method_rows(run.directory / "review.parquet", method, [*columns, "needs_review"])
    table = select_lowest_rows((chunk.filter(chunk["needs_review"]) for chunk in chunks), "confidence")
    return list_examples(table.select(columns), np.arange(len(table)) / ITEMS_PER_PRIORITY)
