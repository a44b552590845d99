"""Rows of any result or step table as geometry, selected by the table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_COLUMNS, SPAN_FIELDS
from sketchrec.sketch import Box, Sketch, Symbol

ALTERNATIVE_LIMIT = 5
LABEL_COLUMNS = ("predicted_label", "label")
SCORE_COLUMNS = ("score", "weight")
MARK_COLUMNS = (
    *LABEL_COLUMNS,
    *SCORE_COLUMNS,
    *BOX_COLUMNS,
    *("accepted", "alternatives", "spans", "symbol_id", "x", "y"),
)


@dataclass(slots=True)
class Mark:
    """One table row in source units. `spans` has the shape (n, 3), and `polyline` (n, 2)."""

    label: str | None = None
    score: float | None = None
    is_accepted: bool = True
    box: Box | None = None
    spans: Sequence[Sequence[int]] = ()
    polyline: np.ndarray | None = None
    alternatives: list[tuple[str, float]] = field(default_factory=list)
    symbol_id: int | None = None


def build_symbol_marks(symbols: Sequence[Symbol]) -> list[Mark]:
    return [
        Mark(symbol.label, box=symbol.box, spans=symbol.spans.tolist(), symbol_id=symbol_id)
        for symbol_id, symbol in enumerate(symbols)
    ]


def find_column(table: pa.Table, names: Sequence[str]) -> str | None:
    """Return the first of `names` that is a column of `table`."""
    return next((name for name in names if name in table.column_names), None)


def select_top_rows(table: pa.Table, row_limit: int) -> pa.Table:
    """Keep at most `row_limit` rows: those with the highest scores, or else evenly spaced rows.

    Scored rows with a null label are background, and are dropped.
    """
    score_column, label_column = find_column(table, SCORE_COLUMNS), find_column(table, LABEL_COLUMNS)
    if score_column is None:
        return table.take(np.linspace(0, len(table) - 1, min(row_limit, len(table))).astype(np.int64))
    if label_column:
        table = table.filter(table[label_column].is_valid())
    return table.take(np.argsort(-table[score_column].to_numpy(), kind="stable")[:row_limit])


def decode_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Convert the columns that `build_mark` reads to one dictionary per row."""
    return table.select([name for name in table.column_names if name in MARK_COLUMNS]).to_pylist()


def build_mark(sketch: Sketch, row: dict[str, Any]) -> Mark:
    """Convert a row. A row with a `symbol_id` and no geometry has the geometry of that symbol."""
    mark = Mark(
        label=row.get("predicted_label", row.get("label")),
        score=row.get("score", row.get("weight")),
        is_accepted=row.get("accepted", True),
        spans=[[span[name] for name in SPAN_FIELDS] for span in row.get("spans") or ()],
        polyline=np.array([row["x"], row["y"]]).T if "x" in row else None,
        alternatives=[
            (item["label"], item["score"]) for item in row.get("alternatives", ())[:ALTERNATIVE_LIMIT]
        ],
        symbol_id=row.get("symbol_id"),
    )
    if "x_min" in row:
        mark.box = (row["x_min"], row["y_min"], row["x_max"], row["y_max"])
    elif mark.symbol_id is not None and mark.polyline is None:
        symbol = get_classified_symbol(sketch, mark.symbol_id)
        mark.box, mark.spans = symbol.box, symbol.spans.tolist()
    return mark


def get_classified_symbol(sketch: Sketch, symbol_id: int) -> Symbol:
    """Return a labelled symbol, or all ink of an unlabelled sketch."""
    return sketch.symbols[symbol_id] if sketch.symbols else sketch.build_symbol("", sketch.get_stroke_spans())
