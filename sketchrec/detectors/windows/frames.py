"""Boxes in the length unit of their sketch. Steps compute in that unit, and their tables hold source units."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from sketchrec.columns import encode_boxes
from sketchrec.geometry.scale import GRID_STEP, NormalizedPoints, normalize_points
from sketchrec.sketch import Sketch
from sketchrec.step import Batch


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


def iterate_sketch_rows(batch: Batch, step_name: str) -> Iterator[tuple[Sketch, pa.Table]]:
    """Yield each sketch with its rows of an input table."""
    offsets = batch.get_row_offsets(step_name).tolist()
    for index, sketch in enumerate(batch.sketches):
        yield sketch, batch.tables[step_name][offsets[index] : offsets[index + 1]]


def transform_sketches(
    batch: Batch, step_name: str, transform: Callable[[Sketch, NormalizedPoints, pa.Table], pa.Table]
) -> pa.Table:
    """Apply `transform` to each sketch, its normalized points and its rows of an input table."""
    # An empty batch takes its schema from an empty sketch.
    items = list(iterate_sketch_rows(batch, step_name)) or [
        (Sketch.from_strokes([]), batch.tables[step_name])
    ]
    return concatenate_tables([transform(sketch, normalize_points(sketch), rows) for sketch, rows in items])


def concatenate_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate one table per sketch, and add the column `sketch_index`."""
    sketch_index = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table) for table in tables])
    return pa.concat_tables(tables).combine_chunks().add_column(0, "sketch_index", pa.array(sketch_index))


def encode_labels(classes: np.ndarray, indices: np.ndarray) -> pa.Array:
    """Return a string column with `classes[indices]`, and null for the index -1."""
    return pa.array(classes.tolist(), pa.string()).take(pa.array(indices, mask=indices < 0))
