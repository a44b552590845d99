"""The `window_refinement` step: fits each cluster's box to a symbol (Oltmans 2007, section 6.3.1.2)."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.chunks import iterate_chunks
from sketchrec.classifiers.network import compute_logits
from sketchrec.columns import decode_boxes
from sketchrec.detectors.windows.box_model import Views, decode_probabilities
from sketchrec.detectors.windows.box_training import BoxTrainer, Example
from sketchrec.detectors.windows.cropping import IndexedInk
from sketchrec.detectors.windows.encoding import index_sketch
from sketchrec.detectors.windows.frames import (
    get_symbol_boxes,
    iterate_sketch_rows,
    normalize_boxes,
    pad_boxes,
    restore_boxes,
    transform_sketches,
)
from sketchrec.geometry.scale import NormalizedPoints, normalize_points
from sketchrec.metrics.regions import find_indices
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State

ROWS_PER_SYMBOL = 150
TRAINING_SKETCH_LIMIT = 400
CHUNK_BOX_COUNT = 960


class BoxRefinement(FittedStep):
    """Regress each cluster's box onto the symbol in it, and score how well the result fits its class."""

    name = "window_refinement"
    inputs = ("window_clusters",)
    fit_subset = "fit"

    mode: Literal["regression", "none"] = Field(
        "regression", description="`none` keeps the box and score of each cluster, as the thesis does."
    )
    iteration_count: int = Field(3, ge=0, description="Regression steps for each box.")
    row_limit: int = Field(
        120_000, ge=1000, description="Approximate limit of training rows over all epochs."
    )

    def fit(self, batch: Batch) -> State:
        if self.mode == "none":
            return {}
        state, generator = batch.states["windows"], batch.create_generator(self.name)
        padding = float(state["padding"])
        items = [item for item in iterate_sketch_rows(batch, "window_clusters") if item[0].symbols]
        examples, proposals = [], []
        for index in generator.permutation(len(items))[:TRAINING_SKETCH_LIMIT]:
            sketch, clusters = items[index]
            frame = normalize_points(sketch)
            labels = state["classes"].searchsorted([symbol.label for symbol in sketch.symbols])
            boxes = get_symbol_boxes(sketch, frame, batch.box_margin)
            examples.append(Example(index_sketch(batch, sketch, frame), boxes, labels))
            proposals.append(pad_boxes(normalize_boxes(decode_boxes(clusters), frame), -padding))
        if not examples:
            return {}
        row_count = min(self.row_limit, ROWS_PER_SYMBOL * sum(len(example.boxes) for example in examples))
        is_dihedral = batch.symmetry == "dihedral"
        trainer = BoxTrainer(
            len(state["classes"]), float(state["symbol_size"]), padding, is_dihedral, generator
        )
        return trainer.train_network(examples, proposals, row_count)

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states["windows"]

        def refine_sketch(sketch: Sketch, frame: NormalizedPoints, clusters: pa.Table) -> pa.Table:
            boxes = pad_boxes(normalize_boxes(decode_boxes(clusters), frame), -float(state["padding"]))
            scores = clusters["score"].to_numpy().copy()
            if self.mode == "regression" and len(boxes):
                ink = index_sketch(batch, sketch, frame)
                labels = find_indices(clusters["label"], state["classes"].tolist())
                for chunk in iterate_chunks(len(boxes), CHUNK_BOX_COUNT):
                    boxes[chunk], probabilities = self.refine_boxes(batch, ink, boxes[chunk])
                    fits = probabilities[np.arange(len(probabilities)), labels[chunk]]
                    scores[chunk] = np.sqrt(scores[chunk] * fits)
            columns = restore_boxes(boxes, frame, batch.box_margin)
            return pa.table({**columns, "label": clusters["label"], "score": scores})

        return transform_sketches(batch, "window_clusters", refine_sketch)

    def refine_boxes(self, batch: Batch, ink: IndexedInk, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the moved boxes and their class probabilities."""
        state = batch.states["windows"]
        for _ in range(self.iteration_count + 1):
            views = Views.from_boxes(boxes, float(state["padding"]), np.zeros(len(boxes), int))
            features = views.compute_features(ink, float(state["symbol_size"]))
            logits = compute_logits(batch.states[self.name], features)
            boxes = views.decode_boxes(logits)
        return views.boxes, decode_probabilities(logits)
