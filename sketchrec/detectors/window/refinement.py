"""The `window_refinement` step: fits each cluster's box to a symbol (Oltmans 2007, section 6.3.1.2)."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import decode_boxes, find_indices
from sketchrec.detectors.window.box_model import BoxConstants, Views, decode_probabilities
from sketchrec.detectors.window.box_training import BoxTrainer, Example
from sketchrec.detectors.window.cropping import STEP_LIMIT, IndexedInk
from sketchrec.detectors.window.encoding import index_sketch
from sketchrec.detectors.window.frames import (
    decode_ranked_boxes,
    get_symbol_boxes,
    iterate_framed_rows,
    pad_boxes,
    restore_boxes,
    transform_sketches,
)
from sketchrec.detectors.window.generated import generate_batch
from sketchrec.detectors.window.suppression import suppress_overlaps
from sketchrec.geometry.range_search import find_best_overlaps
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.neural.perceptron import build_perceptron_layout, compute_logits
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks

ROWS_PER_SYMBOL = 250
TRAINING_SKETCH_LIMIT = 300
CHUNK_BOX_COUNT = 960


class Starts(NamedTuple):
    """The boxes that refinement starts from, without padding, with the row and class of their cluster."""

    boxes: np.ndarray
    cluster_indices: np.ndarray
    labels: np.ndarray


class BoxRefinement(FittedStep):
    """Regress boxes of each cluster onto the symbol there, and score how well the results fit its class."""

    name = "window_refinement"
    fit_task_family = "TrainBoxNetwork"
    task_family = "RefineBoxes"
    inputs = ("units", "window_svm", "window_clusters")

    mode: Literal["regression", "none"] = Field(
        "regression", description="`none` keeps the box and score of each cluster, as the thesis does."
    )
    start_overlap: float = Field(
        0.35, ge=0, lt=1, description="Largest IoU of two windows of one class that are both refined."
    )
    iteration_count: int = Field(3, ge=0, le=20, description="Regression steps for each box.")
    row_limit: int = Field(
        200_000, ge=1000, description="Approximate limit of training rows over all epochs."
    )
    constants: BoxConstants = BoxConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        return {} if self.mode == "none" else build_perceptron_layout(len(self.constants.hidden_sizes))

    def fit(self, batch: Batch) -> State:
        if self.mode == "none":
            return {}
        state, generator = batch.states["windows"], batch.create_generator(self.name)
        symbol_size = float(state["symbol_size"])
        items = [
            (*item, batch.box_margin) for item in iterate_framed_rows(batch, self.inputs) if item[0].symbols
        ]
        items = [items[index] for index in generator.permutation(len(items))[:TRAINING_SKETCH_LIMIT]]
        symbol_count = sum(len(sketch.symbols) for sketch, *_ in items)
        items += [(*item, 0.0) for item in iterate_framed_rows(generate_batch(batch, self.name), self.inputs)]
        examples, proposals = [], []
        for sketch, frame, (windows, clusters), box_margin in items:
            labels = state["classes"].searchsorted([symbol.label for symbol in sketch.symbols])
            boxes = get_symbol_boxes(sketch, frame, box_margin)
            # An outlier coordinate would make the size features of its symbol dominate their scale.
            is_usable = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= STEP_LIMIT * symbol_size
            examples.append(Example(index_sketch(batch, sketch, frame), boxes[is_usable], labels[is_usable]))
            proposals.append(self.find_starts(state, frame, windows, clusters).boxes)
        row_count = min(self.row_limit, ROWS_PER_SYMBOL * symbol_count)
        is_dihedral = batch.symmetry == "dihedral"
        trainer = BoxTrainer(
            len(state["classes"]),
            symbol_size,
            float(state["padding"]),
            is_dihedral,
            generator,
            self.constants,
        )
        return trainer.train_network(examples, proposals, row_count)

    def transform(self, batch: Batch) -> pa.Table:
        def refine_sketch(
            sketch: Sketch, frame: NormalizedPoints, windows: pa.Table, clusters: pa.Table
        ) -> pa.Table:
            boxes, cluster_indices, labels = self.find_starts(
                batch.states["windows"], frame, windows, clusters
            )
            scores = clusters["score"].to_numpy()[cluster_indices]
            if self.mode == "regression" and len(boxes):
                ink = index_sketch(batch, sketch, frame)
                for chunk in iterate_chunks(len(boxes), CHUNK_BOX_COUNT):
                    boxes[chunk], probabilities = self.refine_boxes(batch, ink, boxes[chunk])
                    fits = probabilities[np.arange(len(probabilities)), labels[chunk]]
                    scores[chunk] = np.sqrt(scores[chunk]) * fits
            return pa.table(
                {
                    **restore_boxes(boxes, frame, batch.box_margin),
                    "label": clusters["label"].take(cluster_indices),
                    "score": scores,
                    "cluster_index": cluster_indices.astype(np.int32),
                }
            )

        return transform_sketches(batch, self.inputs, refine_sketch)

    def find_starts(
        self, state: State, frame: NormalizedPoints, windows: pa.Table, clusters: pa.Table
    ) -> Starts:
        """Return the mean box of each cluster and, for regression, the best of its distinct windows."""
        boxes = frame.normalize_boxes(decode_boxes(clusters))
        labels = find_indices(clusters["label"], state["classes"].tolist())
        cluster_indices = np.arange(len(boxes))
        if self.mode == "regression":
            ranked = decode_ranked_boxes(windows, state["classes"], frame)
            rows = np.unique(suppress_overlaps(ranked.boxes, ranked.labels, self.start_overlap))
            parents, _ = find_best_overlaps(boxes, ranked.boxes[rows], (labels, ranked.labels[rows]))
            boxes = np.concatenate([boxes, ranked.boxes[rows[parents >= 0]]])
            cluster_indices = np.concatenate([cluster_indices, parents[parents >= 0]])
        return Starts(pad_boxes(boxes, -float(state["padding"])), cluster_indices, labels[cluster_indices])

    def refine_boxes(self, batch: Batch, ink: IndexedInk, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the moved boxes and their class probabilities."""
        state = batch.states["windows"]
        for _ in range(self.iteration_count + 1):
            views = Views.from_boxes(
                boxes, float(state["padding"]), np.zeros(len(boxes), int), self.constants
            )
            features = views.compute_features(ink, float(state["symbol_size"]))
            logits = compute_logits(batch.states[self.name], features)
            boxes = views.decode_boxes(logits)
        return views.boxes, decode_probabilities(logits, self.constants)
