"""Rows of any result or step table as geometry, selected by the table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.tables import SPAN_FIELDS
from sketchrec.sketch import Box, Sketch, Symbol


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


def select_top_rows(table: pa.Table, row_limit: int) -> pa.Table:
    """Keep at most `row_limit` rows: those with the highest scores, or else evenly spaced rows.

    Scored rows with a null label are background, and are dropped.
    """
    if "score" not in table.column_names:
        return table.take(np.linspace(0, len(table) - 1, min(row_limit, len(table))).astype(np.int64))
    if "label" in table.column_names:
        table = table.filter(table["label"].is_valid())
    return table.take(np.argsort(-table["score"].to_numpy(), kind="stable")[:row_limit])


def read_prediction(row: dict[str, Any]) -> Mark:
    """Convert a row without its geometry."""
    return Mark(
        label=row.get("predicted_label", row.get("label")),
        score=row.get("score"),
        is_accepted=row.get("accepted", True),
        alternatives=[(item["label"], item["score"]) for item in row.get("alternatives") or ()],
        symbol_id=row.get("symbol_id"),
    )


def build_mark(sketch: Sketch, row: dict[str, Any]) -> Mark:
    """Convert a row. A row with a `symbol_id` and no geometry has the geometry of that symbol."""
    mark = read_prediction(row)
    mark.spans = [[span[name] for name in SPAN_FIELDS] for span in row.get("spans") or ()]
    if "x" in row:
        mark.polyline = np.array([row["x"], row["y"]]).T
    if "x_min" in row:
        mark.box = (row["x_min"], row["y_min"], row["x_max"], row["y_max"])
    elif mark.symbol_id is not None and mark.polyline is None:
        symbol = get_classified_symbol(sketch, mark.symbol_id)
        mark.box, mark.spans = symbol.box, symbol.spans.tolist()
    return mark


def get_classified_symbol(sketch: Sketch, symbol_id: int) -> Symbol:
    """Return a labelled symbol, or all ink of an unlabelled sketch."""
    return sketch.symbols[symbol_id] if sketch.symbols else sketch.build_symbol("", sketch.get_stroke_spans())
