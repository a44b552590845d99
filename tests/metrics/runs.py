"""Result directories built from given sketches and predictions."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas import tables
from sketchrec.sketch import Sketch

POINT_COUNT = 10


@dataclass
class StoredRun:
    directory: Path
    description: dict
    sketches: dict
    candidates: list = field(default_factory=list)

    def load_sketches(self, sketch_ids):
        return [self.sketches[sketch_id] for sketch_id in sketch_ids]

    def load_step_table(self, method, step_name, sketch_ids):
        rows = [
            row | {"sketch_index": index}
            for index, sketch_id in enumerate(sketch_ids)
            for row in self.candidates
            if row["sketch_id"] == sketch_id
        ]
        return pa.Table.from_pylist(rows, tables.DETECTIONS.append(pa.field("sketch_index", pa.int32())))

    def read_rows(self, name):
        return pq.read_table(self.directory / f"{name}.parquet").to_pylist()


def build_sketch(sketch_id, groups, stroke_count=8, writer_id=None):
    """Stroke `i` is the diagonal of the box (10 i, 0, 10 i + 9, 9). A group is (label, strokes)."""
    steps = np.arange(POINT_COUNT)
    strokes = [np.column_stack([10 * index + steps, steps]) for index in range(stroke_count)]
    sketch = Sketch.from_strokes(strokes, sketch_id)
    symbols = tuple(sketch.build_symbol(label, sketch.get_stroke_spans(indices)) for label, indices in groups)
    return replace(sketch, symbols=symbols, writer_id=writer_id)


def describe_symbol(sketch, symbol):
    return {
        "sketch_id": sketch.sketch_id,
        "label": symbol.label,
        **dict(zip(tables.BOX_COLUMNS, symbol.box, strict=True)),
        "spans": [dict(zip(tables.SPAN_FIELDS, span, strict=True)) for span in symbol.spans.tolist()],
    }


def build_detection(sketch, label, ink, score=0.9, accepted=True, method="detector"):
    """`ink` holds stroke indices or spans."""
    spans = sketch.get_stroke_spans(ink) if np.ndim(ink) == 1 else ink
    symbol = sketch.build_symbol(label, spans)
    return describe_symbol(sketch, symbol) | {"method": method, "score": score, "accepted": accepted}


def build_classification(sketch, symbol_id, scores, method="classifier"):
    """`scores` maps labels to probabilities."""
    ranking = sorted(scores, key=scores.get, reverse=True)
    return {
        "method": method,
        "sketch_id": sketch.sketch_id,
        "symbol_id": symbol_id,
        "label": sketch.symbols[symbol_id].label if sketch.symbols else None,
        "predicted_label": ranking[0],
        "score": scores[ranking[0]],
        "alternatives": [{"label": label, "score": scores[label]} for label in ranking],
    }


def build_review(sketch, confidence, reason=None, method="detector"):
    row = {"method": method, "sketch_id": sketch.sketch_id, "confidence": confidence, "reason": reason}
    return row | {"needs_review": confidence < 0.9}


def write_run(
    directory,
    sketches,
    classifications=(),
    detections=(),
    test_ids=None,
    learning_curve=(),
    review=(),
    **description,
):
    """Write an evaluation if `test_ids` is given, else a recognition run."""
    directory.mkdir(exist_ok=True)
    rows = {
        "sketches": [
            {
                "sketch_id": sketch.sketch_id,
                "writer_id": sketch.writer_id,
                "is_labelled": sketch.is_labelled,
                "is_unreviewed": sketch.is_unreviewed,
                "ink_digest": sketch.compute_ink_digest(),
            }
            for sketch in sketches
        ],
        "symbols": [
            describe_symbol(sketch, symbol) | {"symbol_id": symbol_id}
            for sketch in sketches
            for symbol_id, symbol in enumerate(sketch.symbols)
        ],
        "rejections": [],
        "classifications": classifications,
        "detections": detections,
        "review": review,
    }
    if test_ids is not None:
        rows["learning_curve"] = learning_curve
        rows["folds"] = [
            {
                "fold": 0,
                "sketch_id": sketch.sketch_id,
                "role": "test" if sketch.sketch_id in test_ids else "fit",
            }
            for sketch in sketches
        ]
    for name, table_rows in rows.items():
        table = pa.Table.from_pylist(list(table_rows), getattr(tables, name.upper()))
        pq.write_table(table, directory / f"{name}.parquet")
    methods = {row["method"]: "classification" for row in classifications}
    methods |= {row["method"]: "detection" for row in detections}
    defaults = {
        "task": "RecognizeCorpus" if test_ids is None else "FullEvaluation",
        "corpus": "diagonals",
        "is_synthetic": True,
        "protocol": "A fixed split.",
        "is_writer_independent": True,
        "seed": 0,
        "box_margin": 0.0,
        "methods": methods,
    }
    return StoredRun(directory, defaults | description, {sketch.sketch_id: sketch for sketch in sketches})
