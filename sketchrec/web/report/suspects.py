"""Suspected label errors, with their rows of a corrections file."""

import csv
import io
from collections.abc import Iterable
from typing import Any

lazy import pyarrow.compute as pc

from schemas.tables import SPAN_FIELDS
from sketchrec.io.annotations import escape_cell, format_spans
from sketchrec.io.result_tables import read_columns
from sketchrec.metrics.audit_tables import LABEL_ERRORS, LABEL_ERRORS_FILE
from sketchrec.run import Run
from sketchrec.web.report.selection import ITEMS_PER_PRIORITY
from sketchrec.web.report.serialization import take_within_size

BYTE_LIMIT = 1_000_000
CSV_COLUMNS = ("sketch_id", "label", "spans", "rank", "kind", "suspicion", "current_labels", "ink_digest")


def read_suspects(run: Run) -> list[dict[str, Any]]:
    """Return the suspected label errors, best first, with `csv_line` and `priority`."""
    table = read_columns(run.directory / LABEL_ERRORS_FILE, LABEL_ERRORS.names)
    sketches = read_columns(run.directory / "sketches.parquet", ["sketch_id", "ink_digest"])
    ink_digests = sketches["ink_digest"].take(pc.index_in(table["sketch_id"], sketches["sketch_id"]))
    suspects = (
        row | {"csv_line": format_correction(row, ink_digest), "priority": index / ITEMS_PER_PRIORITY}
        for index, (row, ink_digest) in enumerate(
            zip(table.to_pylist(), ink_digests.to_pylist(), strict=True)
        )
    )
    return take_within_size(suspects, BYTE_LIMIT)


def format_correction(suspect: dict[str, Any], ink_digest: str) -> str:
    return format_csv_line(
        (
            suspect["sketch_id"],
            suspect["proposed_label"],
            format_spans([span[name] for name in SPAN_FIELDS] for span in suspect["spans"]),
            str(suspect["rank"]),
            suspect["kind"],
            f"{suspect['suspicion']:.3f}",
            " + ".join(suspect["labels"]),
            ink_digest,
        )
    )


def format_csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(escape_cell, cells))
    return line.getvalue()
