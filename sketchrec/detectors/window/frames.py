"""Conversion of boxes: steps compute in the length unit of each sketch, and tables hold source units."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_boxes, encode_boxes, find_indices
from sketchrec.detectors.rows import concatenate_rows, iterate_sketch_rows
from sketchrec.geometry.scale import GRID_STEP, NormalizedPoints, UnitConstants, normalize_points
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, State


class RankedBoxes(NamedTuple):
    """Rows of a table with their normalized boxes, class indices and scores."""

    rows: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray


def normalize_sketch(sketch: Sketch, state: State) -> NormalizedPoints:
    """Return the points in the length unit that `state`, that of the `windows` step, was fitted with."""
    return normalize_points(sketch, UnitConstants(*state["unit_constants"].tolist()))


def round_to_grid(values: np.ndarray) -> np.ndarray:
    return np.rint(values / GRID_STEP) * GRID_STEP


def pad_boxes(boxes: np.ndarray, padding: float) -> np.ndarray:
    """Move each side outwards by `padding`. A negative value moves it inwards, at most to the center."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.hstack(
        [np.minimum(boxes[:, :2] - padding, centers), np.maximum(boxes[:, 2:] + padding, centers)]
    )


def normalize_boxes(boxes: np.ndarray, frame: NormalizedPoints) -> np.ndarray:
    """Convert from source units. The rounding undoes the floating-point error of `restore_boxes`."""
    return round_to_grid((boxes - np.tile(frame.origin, 2)) / frame.unit)


def restore_boxes(
    boxes: np.ndarray, frame: NormalizedPoints, box_margin: float = 0.0
) -> dict[str, np.ndarray]:
    """Return the box columns in source units."""
    return encode_boxes(pad_boxes(round_to_grid(boxes) * frame.unit + np.tile(frame.origin, 2), box_margin))


def get_symbol_boxes(sketch: Sketch, frame: NormalizedPoints, box_margin: float) -> np.ndarray:
    """Return the labelled boxes without their margin, in the sketch's unit."""
    boxes = np.array([symbol.box for symbol in sketch.symbols], float).reshape(-1, 4)
    return normalize_boxes(pad_boxes(boxes, -box_margin), frame)


def decode_ranked_boxes(
    table: pa.Table, classes: np.ndarray, frame: NormalizedPoints, box_margin: float = 0.0
) -> RankedBoxes:
    """Read the rows of one sketch that have a label, by descending score."""
    labels, scores = find_indices(table["label"], classes.tolist()), table["score"].to_numpy()
    rows = np.argsort(-scores, kind="stable")
    rows = rows[labels[rows] >= 0]
    boxes = normalize_boxes(pad_boxes(decode_boxes(table)[rows], -box_margin), frame)
    return RankedBoxes(rows, boxes, labels[rows], scores[rows])


def transform_sketches(
    batch: Batch, step_names: Sequence[str], transform: Callable[..., pa.Table]
) -> pa.Table:
    """Call `transform` with each sketch, its normalized points and its rows of each input table."""
    # An empty batch takes its schema from an empty sketch.
    items = iterate_sketch_rows(
        replace(batch, sketches=batch.sketches or [Sketch.from_strokes([])]), step_names
    )
    tables = [
        transform(sketch, normalize_sketch(sketch, batch.states["windows"]), *rows) for sketch, rows in items
    ]
    return concatenate_rows(tables, tables[0].schema)
