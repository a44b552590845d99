"""The accepted predictions of a run, streamed as sketches whose symbols are the recognized ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_boxes, decode_spans
from sketchrec.io.result_tables import iterate_method_rows, read_test_sketches
from sketchrec.run import Run
from sketchrec.sketch import Sketch, Symbol

CHUNK_SKETCH_COUNT = 256


class RecognizedSketch(NamedTuple):
    """`sketch.symbols` holds the recognized symbols, and `scores` has one value for each."""

    sketch: Sketch
    scores: list[float]


class Detection(NamedTuple):
    sketch_id: str
    score: float
    symbol: Symbol

    def get_symbol(self, sketch: Sketch, box_margin: float) -> Symbol:
        return self.symbol


class Classification(NamedTuple):
    sketch_id: str
    score: float
    label: str
    symbol_id: int

    def get_symbol(self, sketch: Sketch, box_margin: float) -> Symbol:
        """Return the classified ink with its predicted label. An unlabelled sketch is one symbol."""
        if sketch.is_labelled:
            return replace(sketch.symbols[self.symbol_id], label=self.label)
        return sketch.build_symbol(self.label, sketch.get_stroke_spans(), box_margin)


type Prediction = Detection | Classification


def iterate_recognized_sketches(run: Run, method: str) -> Iterator[RecognizedSketch]:
    """Yield every sketch that `method` was applied to. Those without a prediction come last."""
    for chunk in batched(group_predictions(run, method), CHUNK_SKETCH_COUNT, strict=False):
        sketches = run.load_sketches([sketch_id for sketch_id, _ in chunk])
        for sketch, (_, predictions) in zip(sketches, chunk, strict=True):
            symbols = tuple(row.get_symbol(sketch, run.description["box_margin"]) for row in predictions)
            recognized = replace(sketch, symbols=symbols, background=(), is_unreviewed=True)
            yield RecognizedSketch(recognized, [row.score for row in predictions])


def group_predictions(run: Run, method: str) -> Iterator[tuple[str, list[Prediction]]]:
    remaining_ids = dict.fromkeys(read_test_sketches(run.directory, [])["sketch_id"].to_pylist())
    is_detector = run.description["methods"][method] == "detection"
    iterate_rows = iterate_detections if is_detector else iterate_classifications
    for sketch_id, predictions in groupby(iterate_rows(run, method), lambda row: row.sketch_id):
        del remaining_ids[sketch_id]
        yield sketch_id, list(predictions)
    for sketch_id in remaining_ids:
        yield sketch_id, []


def iterate_detections(run: Run, method: str) -> Iterator[Prediction]:
    """Yield the accepted detections that hold ink."""
    columns = ["sketch_id", "label", "score", "accepted", *BOX_COLUMNS, "spans"]
    for chunk in iterate_method_rows(run.directory / "detections.parquet", method, columns):
        table = chunk.filter(chunk["accepted"])
        spans, offsets = decode_spans(table["spans"])
        sketch_ids, labels, scores = (table[name].to_pylist() for name in columns[:3])
        boxes = decode_boxes(table).tolist()
        for row in np.flatnonzero(np.diff(offsets)).tolist():
            symbol = Symbol(labels[row], spans[offsets[row] : offsets[row + 1]], tuple(boxes[row]))
            yield Detection(sketch_ids[row], scores[row], symbol)


def iterate_classifications(run: Run, method: str) -> Iterator[Prediction]:
    columns = ["sketch_id", "score", "predicted_label", "symbol_id"]
    for chunk in iterate_method_rows(run.directory / "classifications.parquet", method, columns):
        yield from map(Classification, *(chunk[name].to_pylist() for name in columns), strict=True)
