"""The embedded sketches, each with its labels, results and suspected label errors."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from schemas import tables
from sketchrec.io.result_tables import iterate_table_chunks
from sketchrec.metrics.audit_tables import DETECTION_OUTCOMES_FILE
from sketchrec.run import Run
from sketchrec.sketch import Sketch
from sketchrec.web.marks import (
    build_mark,
    build_symbol_marks,
    get_classified_symbol,
    read_prediction,
    select_top_rows,
)
from sketchrec.web.report.ink import SCORE_DIGITS, InkEncoder, encode_prediction

# The limit of one method's results, and of the labelled symbols, on one sketch.
MARK_LIMIT = 4000
ALTERNATIVE_LIMIT = 5

type RowsBySketch = dict[str, dict[str, pa.Table]]


class SketchEncoder:
    """Reads the rows of the given sketches in one pass over each result table."""

    def __init__(self, run: Run, sketch_ids: Sequence[str], suspects: Sequence[dict[str, Any]]) -> None:
        directory = run.directory
        self.classifications = read_sketch_rows(
            directory / "classifications.parquet",
            sketch_ids,
            ["symbol_id", "predicted_label", "score", "alternatives"],
        )
        self.detections = read_sketch_rows(
            directory / "detections.parquet",
            sketch_ids,
            ["label", "score", "accepted", *tables.BOX_COLUMNS, "spans", "alternatives"],
        )
        self.reviews = read_sketch_rows(directory / "review.parquet", sketch_ids, ["confidence", "reason"])
        self.outcomes: RowsBySketch = {}
        if (path := directory / DETECTION_OUTCOMES_FILE).exists():
            columns = ["outcome", "detection_row", "symbol_id", "error_kind"]
            self.outcomes = read_sketch_rows(path, sketch_ids, columns)
        self.suspects = defaultdict(list)
        for suspect in suspects:
            self.suspects[suspect["sketch_id"]].append(suspect)

    def encode_sketch(self, sketch: Sketch, encoder: InkEncoder) -> dict[str, Any]:
        classifications = self.classifications.get(sketch.sketch_id, {})
        detections = self.detections.get(sketch.sketch_id, {})
        # Classifiers treat an unlabelled sketch as one symbol.
        symbols = sketch.symbols or ((get_classified_symbol(sketch, 0),) if classifications else ())
        results = {
            method: [
                encode_prediction(read_prediction(row))
                for row in table.to_pylist()
                if row["symbol_id"] < MARK_LIMIT
            ]
            for method, table in classifications.items()
        }
        results |= {method: self.encode_detections(sketch, encoder, method) for method in detections}
        row_counts = [len(symbols), *map(len, detections.values())]
        suspects = self.suspects.get(sketch.sketch_id, [])
        proposals = encoder.encode_marks([build_mark(sketch, suspect) for suspect in suspects])
        return {
            "sketch_id": sketch.sketch_id,
            # The detections of a sketch that is not scored have no outcomes, and are not errors.
            "is_labelled": sketch.is_labelled and (not detections or sketch.sketch_id in self.outcomes),
            "ink": encoder.encode_ink(),
            "symbols": encoder.encode_marks(build_symbol_marks(symbols[:MARK_LIMIT])),
            "results": results,
            "reviews": {
                method: [round(table["confidence"][0].as_py(), SCORE_DIGITS), table["reason"][0].as_py()]
                for method, table in self.reviews.get(sketch.sketch_id, {}).items()
            },
            "omitted_mark_count": sum(max(row_count - MARK_LIMIT, 0) for row_count in row_counts),
            "proposals": [
                mark | {"rank": suspect["rank"]} for mark, suspect in zip(proposals, suspects, strict=True)
            ],
        }

    def encode_detections(self, sketch: Sketch, encoder: InkEncoder, method: str) -> list[dict[str, Any]]:
        """Encode detections with their `row`, and their matched `symbol_id` or their `error_kind`."""
        rows = select_top_rows(self.detections[sketch.sketch_id][method], MARK_LIMIT).to_pylist()
        marks = encoder.encode_marks([build_mark(sketch, row) for row in rows])
        marks_by_row = {row["row"]: mark | {"row": row["row"]} for row, mark in zip(rows, marks, strict=True)}
        outcomes = self.outcomes.get(sketch.sketch_id, {}).get(method)
        for outcome in () if outcomes is None else outcomes.to_pylist():
            if outcome["outcome"] != "false_negative" and outcome["detection_row"] in marks_by_row:
                key = "error_kind" if outcome["error_kind"] else "symbol_id"
                marks_by_row[outcome["detection_row"]][key] = outcome[key]
        return list(marks_by_row.values())


def read_sketch_rows(path: Path, sketch_ids: Sequence[str], columns: Sequence[str]) -> RowsBySketch:
    """Return `columns` and the file's `row` numbers, by sketch identifier and method."""
    value_set = pa.array(sketch_ids, pa.string())
    parts, start = [], 0
    for chunk in iterate_table_chunks(path, ["sketch_id", "method", *columns]):
        rows = np.flatnonzero(pc.is_in(chunk["sketch_id"], value_set).to_numpy())
        parts.append(chunk.take(rows).append_column("row", pa.array(rows + start)))
        start += len(chunk)
    table = pa.concat_tables(parts).combine_chunks()
    keys = zip(table["sketch_id"].to_pylist(), table["method"].to_pylist(), strict=True)
    table = table.drop_columns(["sketch_id", "method"])
    if "alternatives" in columns:
        alternatives = pc.list_slice(table["alternatives"], 0, ALTERNATIVE_LIMIT)
        table = table.drop_columns("alternatives").append_column("alternatives", alternatives)
    rows_by_sketch: RowsBySketch = {}
    start = 0
    for (sketch_id, method), group in groupby(keys):
        row_count = sum(1 for _ in group)
        rows_by_sketch.setdefault(sketch_id, {})[method] = table[start : start + row_count]
        start += row_count
    return rows_by_sketch
