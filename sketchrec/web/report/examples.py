"""Selection of the results that the report's galleries show.

An example has a `sketch_id`, a `symbol_id` and a `detection_row` (either may be null), a `score`, the `kind`
of its gallery, the `label` and `predicted_label` of its confusion cell, and a `priority`. Sketches are
embedded by ascending priority, so that every gallery gets its worst cases before any gallery is complete.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from sketchrec.io.result_tables import iterate_method_rows
from sketchrec.metrics import audit_tables
from sketchrec.run import Run
from sketchrec.web.report.ranking import rank_rows
from sketchrec.web.report.scores import iterate_results
from sketchrec.web.report.selection import ITEMS_PER_PRIORITY
from sketchrec.web.report.serialization import take_within_size

EXAMPLES_PER_CELL = 24
EARLY_EXAMPLES_PER_CELL = 4
EXAMPLES_PER_KIND = 240
LEAST_CONFIDENT_COUNT = 48
METHOD_BYTE_LIMIT = 600_000
CELL_COLUMNS = ("label", "predicted_label")


def select_outcome_examples(run: Run, method: str) -> list[dict[str, Any]]:
    """Return the most severe examples of each error kind and of each confusion cell, by priority."""
    is_detector = run.description["methods"][method] == "detection"
    chunks = (iterate_detection_outcomes if is_detector else iterate_classification_outcomes)(run, method)
    kept: list[pa.Table] = []
    for chunk in chunks:
        table = pa.concat_tables([*kept, chunk])
        cell_ranks, cell_sizes = rank_rows(table, CELL_COLUMNS, "severity")
        is_error = table["kind"].is_valid().to_numpy()
        kind_ranks = np.where(is_error, rank_rows(table, ["kind"], "severity")[0], np.inf)
        is_kept = (cell_ranks < EXAMPLES_PER_CELL) | (kind_ranks < EXAMPLES_PER_KIND)
        kept = [table.filter(is_kept)]
    # Priorities up to 1 cover every cell, and give large error cells several examples first.
    is_early = is_error & (cell_ranks < EARLY_EXAMPLES_PER_CELL)
    cell_priorities = np.where(is_early, cell_ranks / cell_sizes, cell_ranks) + 1 / cell_sizes
    priorities = np.minimum(cell_priorities, kind_ranks / ITEMS_PER_PRIORITY)
    return list_examples(kept[0], priorities[is_kept])


def select_least_confident(run: Run, method: str) -> list[dict[str, Any]]:
    """Return the accepted results with the lowest scores."""
    accepted = (chunk.filter(chunk["accepted"]) for chunk in iterate_results(run, method))
    table = select_lowest_rows(accepted, "score")
    return list_examples(table.drop_columns("accepted"), np.arange(len(table)) / ITEMS_PER_PRIORITY)


def select_lowest_rows(chunks: Iterable[pa.Table], column: str) -> pa.Table:
    """Return the `LEAST_CONFIDENT_COUNT` rows of one or more chunks with the lowest `column`, ascending."""
    kept: list[pa.Table] = []
    for chunk in chunks:
        table = pa.concat_tables([*kept, chunk])
        kept = [table.take(np.argsort(table[column].to_numpy(), kind="stable")[:LEAST_CONFIDENT_COUNT])]
    return kept[0]


def list_examples(table: pa.Table, priorities: np.ndarray) -> list[dict[str, Any]]:
    table = table.append_column("priority", pa.array(priorities.round(4))).sort_by("priority")
    rows: Iterable[dict[str, Any]] = (row for chunk in table.to_batches(1024) for row in chunk.to_pylist())
    return take_within_size(rows, METHOD_BYTE_LIMIT)


def compute_severity(chunk: pa.Table, is_confident_error: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the score of a wrong prediction, and 1 minus the score for a correct or absent one."""
    scores = chunk["score"].fill_null(0.0)
    return pc.round(pc.if_else(is_confident_error, scores, pc.subtract(1, scores)), 4)


def iterate_classification_outcomes(run: Run, method: str) -> Iterator[pa.Table]:
    path = run.directory / audit_tables.CLASSIFICATION_OUTCOMES_FILE
    columns = ["sketch_id", "symbol_id", *CELL_COLUMNS, "score"]
    for chunk in iterate_method_rows(path, method, [*columns, "is_correct"]):
        is_wrong = pc.invert(chunk["is_correct"])
        yield (
            chunk.select(columns)
            .append_column("kind", pc.if_else(is_wrong, "wrong_class", pa.scalar(None, pa.string())))
            .append_column("severity", compute_severity(chunk, is_wrong))
        )


def iterate_detection_outcomes(run: Run, method: str) -> Iterator[pa.Table]:
    """Yield outcomes with the cells in which `sketchrec.metrics.detection` counts them."""
    path = run.directory / audit_tables.DETECTION_OUTCOMES_FILE
    columns = ["sketch_id", "symbol_id", "detection_row", "score"]
    no_label = pa.scalar(None, pa.string())
    for chunk in iterate_method_rows(path, method, [*columns, *CELL_COLUMNS, "outcome", "error_kind"]):
        is_false_positive = pc.equal(chunk["outcome"], "false_positive")
        is_false_negative = pc.equal(chunk["outcome"], "false_negative")
        is_wrong_class = pc.equal(chunk["error_kind"].fill_null(""), "wrong_class")
        # A symbol with the wrong class and its detection share one cell, so the detection's row is dropped.
        confused_rows = chunk["detection_row"].filter(pc.and_(is_false_negative, is_wrong_class))
        is_repeated = pc.and_(
            is_false_positive, pc.is_in(chunk["detection_row"], confused_rows.combine_chunks())
        )
        is_not_found = pc.and_not(is_false_negative, is_wrong_class)
        yield (
            chunk.select(columns)
            .append_column("label", pc.if_else(is_false_positive, no_label, chunk["label"]))
            .append_column("predicted_label", pc.if_else(is_not_found, no_label, chunk["predicted_label"]))
            .append_column("kind", chunk["error_kind"])
            .append_column("severity", compute_severity(chunk, pc.or_(is_false_positive, is_wrong_class)))
            .filter(pc.and_not(pc.not_equal(chunk["outcome"], "below_threshold"), is_repeated))
        )
