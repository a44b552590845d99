"""Conversion of boxes: steps compute in the length unit of each sketch, and tables hold source units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_boxes, encode_boxes, find_indices
from sketchrec.detectors.rows import concatenate_rows, iterate_sketch_rows
from sketchrec.detectors.units import UnitEstimation, iterate_frames
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.sketch import Sketch
from sketchrec.step import Batch


class RankedBoxes(NamedTuple):
    """Rows of a table with their normalized boxes, class indices and scores."""

    rows: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray


def pad_boxes(boxes: np.ndarray, padding: float) -> np.ndarray:
    """Move each side outwards by `padding`. A negative value moves it inwards, at most to the center."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.hstack(
        [np.minimum(boxes[:, :2] - padding, centers), np.maximum(boxes[:, 2:] + padding, centers)]
    )


def restore_boxes(
    boxes: np.ndarray, frame: NormalizedPoints, box_margin: float = 0.0
) -> dict[str, np.ndarray]:
    """Return the box columns in source units."""
    return encode_boxes(pad_boxes(frame.restore_boxes(boxes), box_margin))


def get_symbol_boxes(sketch: Sketch, frame: NormalizedPoints, box_margin: float) -> np.ndarray:
    """Return the labelled boxes without their margin, in the sketch's unit."""
    boxes = np.array([symbol.box for symbol in sketch.symbols], float).reshape(-1, 4)
    return frame.normalize_boxes(pad_boxes(boxes, -box_margin))


def decode_ranked_boxes(
    table: pa.Table, classes: np.ndarray, frame: NormalizedPoints, box_margin: float = 0.0
) -> RankedBoxes:
    """Read the rows of one sketch that have a label, by descending score."""
    labels, scores = find_indices(table["label"], classes.tolist()), table["score"].to_numpy()
    rows = np.argsort(-scores, kind="stable")
    rows = rows[labels[rows] >= 0]
    boxes = frame.normalize_boxes(pad_boxes(decode_boxes(table)[rows], -box_margin))
    return RankedBoxes(rows, boxes, labels[rows], scores[rows])


def iterate_framed_rows(
    batch: Batch, step_names: Sequence[str]
) -> Iterator[tuple[Sketch, NormalizedPoints, list[pa.Table]]]:
    """Yield each sketch, its normalized points and its rows of each table but that of `units`."""
    items = iterate_sketch_rows(batch, [name for name in step_names if name != UnitEstimation.name])
    for (sketch, rows), frame in zip(items, iterate_frames(batch), strict=True):
        yield sketch, frame, rows


def transform_sketches(
    batch: Batch, step_names: Sequence[str], transform: Callable[..., pa.Table]
) -> pa.Table:
    """Call `transform` with each item of `iterate_framed_rows`."""
    # An empty batch takes its schema from an empty sketch.
    items = iterate_framed_rows(
        replace(batch, sketches=batch.sketches or [Sketch.from_strokes([])]), step_names
    )
    tables = [transform(sketch, frame, *rows) for sketch, frame, rows in items]
    return concatenate_rows(tables, tables[0].schema)
