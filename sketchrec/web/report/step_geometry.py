"""Completion of step tables that have no geometry of their own, from the tables that they refer to."""

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_boxes, decode_matrix, decode_ragged, encode_boxes, encode_labels
from sketchrec.geometry.boxes import reduce_boxes
from sketchrec.registry import get_method
from sketchrec.run import Run

GEOMETRY_COLUMNS = frozenset({"x_min", "x", "spans", "symbol_id"})


def load_drawable_table(run: Run, method: str, step_name: str, sketch_id: str) -> pa.Table:
    """Return a step's rows for one sketch, with the columns that `draw_sketch` needs.

    A list column that has the name of an input step holds row indices into that step's table, and yields the
    box around those rows. Otherwise a table without geometry takes the missing columns of its last input with
    the same number of rows. `class_probabilities` (background last) yields `label` and `score`.
    """
    table = run.load_step_table(method, step_name, [sketch_id])
    if not len(table) or not GEOMETRY_COLUMNS.isdisjoint(table.column_names):
        return table
    columns = {}
    if "class_probabilities" in table.column_names:
        states = run.load_states(method, sketch_id).values()
        classes = next(state["classes"] for state in states if "classes" in state)
        probabilities = decode_matrix(table["class_probabilities"])
        best = probabilities.argmax(axis=1)
        labels = encode_labels(classes, np.where(best < len(classes), best, -1))
        columns = {"label": labels, "score": probabilities.max(axis=1)}
    columns |= dict(zip(table.column_names, table.columns, strict=True))

    inputs = get_method(method).steps[step_name].inputs
    if name := next((name for name in inputs if name in columns), None):
        boxes = decode_boxes(load_drawable_table(run, method, name, sketch_id))
        return pa.table(columns | encode_boxes(compute_group_boxes(boxes, table[name])))
    for name in reversed(inputs):
        if len(upstream := load_drawable_table(run, method, name, sketch_id)) == len(table):
            return pa.table(dict(zip(upstream.column_names, upstream.columns, strict=True)) | columns)
    return table


def compute_group_boxes(boxes: np.ndarray, groups: pa.ChunkedArray) -> np.ndarray:
    """Return the box around each non-empty list of indices into `boxes`."""
    indices, offsets = decode_ragged(groups)
    members = boxes[indices.to_numpy()]
    return reduce_boxes(members[:, :2], members[:, 2:], offsets)
