"""The `window_detections` step: greedy suppression and the score threshold (Oltmans 2007, section 4.2.4)."""

from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_boxes, decode_ragged, encode_alternatives, encode_ragged, encode_spans
from sketchrec.detectors.window.context import WeightConstants, weigh_boxes
from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.detectors.window.frames import decode_ranked_boxes, pad_boxes, transform_sketches
from sketchrec.detectors.window.suppression import suppress_overlaps
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.learning.threshold import select_threshold
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout


class SpanConstants(NamedTuple):
    # In symbol sizes. A box is widened by this for its spans, since a predicted edge may just miss the ink.
    span_tolerance: float = 0.06


class DetectionSelection(FittedStep):
    """Keep the best of overlapping boxes, and accept those that reach a calibrated threshold."""

    name = "window_detections"
    fit_task_family = "CalibrateWindowThreshold"
    task_family = "SuppressOverlaps"
    inputs = ("units", "window_context", "window_refinement")
    fit_subset = "calibration"
    state_layout: ClassVar[StateLayout] = {"threshold": (np.float64, ())}

    class_overlap_limit: float = Field(
        0.25,
        ge=0,
        le=1,
        description="IoU with a better box of its class, both padded, that suppresses a box.",
    )
    overlap_limit: float = Field(
        0.45,
        ge=0,
        le=1,
        description="IoU with a better box of any class, both padded, that suppresses a box.",
    )
    constants: SpanConstants = SpanConstants()
    weight_constants: WeightConstants = WeightConstants()

    def fit(self, batch: Batch) -> State:
        detections = self.select_detections(batch, 0.0)
        return {"threshold": np.array(select_threshold(batch.sketches, detections))}

    def transform(self, batch: Batch) -> pa.Table:
        return self.select_detections(batch, float(batch.states[self.name]["threshold"]))

    def select_detections(self, batch: Batch, threshold: float) -> pa.Table:
        state = batch.states["windows"]

        def select_in_sketch(
            sketch: Sketch, frame: NormalizedPoints, context: pa.Table, refined: pa.Table
        ) -> pa.Table:
            weights = weigh_boxes(
                frame.normalize_boxes(decode_boxes(refined)), context, frame, self.weight_constants
            )
            refined = refined.drop_columns("score").append_column(
                "score", [weights * refined["score"].to_numpy()]
            )
            order, boxes, labels, scores = decode_ranked_boxes(
                refined, state["classes"], frame, batch.box_margin
            )
            kept, suppressor_indices = self.suppress_boxes(pad_boxes(boxes, float(state["padding"])), labels)
            class_scores = np.zeros((len(kept), len(state["classes"])))
            np.maximum.at(class_scores, (suppressor_indices, labels), scores)
            rows = refined.take(order[kept])
            return pa.table(
                {
                    "label": rows["label"],
                    "score": scores[kept],
                    "accepted": scores[kept] >= threshold,
                    **{name: rows[name] for name in BOX_COLUMNS},
                    "spans": find_spans(
                        sketch, frame, boxes[kept], float(state["symbol_size"]), self.constants.span_tolerance
                    ),
                    "alternatives": rank_alternatives(state["classes"], class_scores),
                }
            )

        return transform_sketches(batch, self.inputs, select_in_sketch)

    def suppress_boxes(self, boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the kept rows of ranked boxes, and for each box the index among them of its suppressor."""
        rows, class_suppressor_indices = np.unique(
            suppress_overlaps(boxes, labels, self.class_overlap_limit), return_inverse=True
        )
        suppressor_indices = suppress_overlaps(boxes[rows], np.zeros_like(rows), self.overlap_limit)
        return np.unique(rows[suppressor_indices[class_suppressor_indices]], return_inverse=True)


def find_spans(
    sketch: Sketch, frame: NormalizedPoints, boxes: np.ndarray, symbol_size: float, tolerance: float
) -> pa.Array:
    """Return the sorted spans of the source points in each box."""
    ink = IndexedInk.from_strokes(frame.points, sketch.stroke_offsets, symbol_size)
    starts, lengths, offsets = ink.find_runs(pad_boxes(boxes, tolerance * symbol_size), len(ink.points))
    order = np.lexsort([starts, np.repeat(np.arange(len(boxes)), np.diff(offsets))])
    strokes = sketch.stroke_offsets.searchsorted(starts[order], "right") - 1
    starts = starts[order] - sketch.stroke_offsets[strokes]
    return encode_spans(np.column_stack([strokes, starts, starts + lengths[order]]), offsets)


def rank_alternatives(classes: np.ndarray, scores: np.ndarray) -> pa.Array:
    """Return an `ALTERNATIVES` column of the classes with a positive score."""
    values, offsets = decode_ragged(encode_alternatives(classes, scores))
    is_positive = values.field("score").to_numpy() > 0
    return encode_ragged(values.filter(is_positive), compute_offsets(is_positive)[offsets])
