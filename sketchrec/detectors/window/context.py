"""The `window_context` step: how likely each stroke is to lie in ink of another kind, such as a note.

A window sees too little to tell a letter from a symbol. The strokes around it tell more.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy from scipy.spatial import KDTree

from sketchrec.columns import decode_boxes
from sketchrec.detectors.units import generate_batch_pages, iterate_frames
from sketchrec.detectors.window.frames import restore_boxes, transform_sketches
from sketchrec.features.stroke_context import FEATURE_COUNT, compute_stroke_features
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.geometry.stroke_measures import measure_strokes
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.perceptron import NetworkTrainer, build_perceptron_layout, compute_logits
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.synthetic.page import GENERATED_PREFIX

HIDDEN_SIZES = (64, 48)
NEIGHBOR_COUNTS = (5, 16)
BASE_PAGE_COUNT = 30
PAGE_LIMIT = 200
# As for `generate_pages`.
PAGE_FRACTIONS = (0.3, 0.15, 0.0, 0.1)
ROWS_PER_PAGE = 32
EPOCH_COUNT = 20


def find_nearest_boxes(boxes: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """Return, per query box, the rows of up to `count` boxes by ascending distance of their centers."""
    ranks = range(1, min(count, len(boxes)) + 1)
    return KDTree(boxes[:, :2] + boxes[:, 2:]).query(queries[:, :2] + queries[:, 2:], ranks)[1]


def compute_context(sketch: Sketch, frame: NormalizedPoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the strokes that have features, their boxes, and their own and their neighbors' features."""
    strokes, features = compute_stroke_features(frame, sketch.stroke_offsets)
    boxes = measure_strokes(frame.points, sketch.stroke_offsets).boxes[strokes]
    if not len(strokes):
        return strokes, boxes, np.zeros((0, (1 + len(NEIGHBOR_COUNTS)) * FEATURE_COUNT), np.float32)
    nearest = find_nearest_boxes(boxes, boxes, max(NEIGHBOR_COUNTS))
    means = [features[nearest[:, :count]].mean(axis=1) for count in NEIGHBOR_COUNTS]
    return strokes, boxes, np.hstack([features, *means])


class WeightConstants(NamedTuple):
    # A box takes the mean foreign score of this many strokes.
    neighbor_count: int = 6
    # All scores of a page are halved where this fraction of its strokes is foreign.
    page_fraction: float = 0.87


def weigh_boxes(
    boxes: np.ndarray, context: pa.Table, frame: NormalizedPoints, constants: WeightConstants
) -> np.ndarray:
    """Return a factor per normalized box that is near 0 amid foreign ink, from one sketch's `context`."""
    if not len(context):
        return np.ones(len(boxes))
    scores = context["foreign_score"].to_numpy()
    nearest = find_nearest_boxes(
        frame.normalize_boxes(decode_boxes(context)), boxes, constants.neighbor_count
    )
    return (1 - scores[nearest].mean(axis=1) ** 2) / (1 + (scores.mean() / constants.page_fraction) ** 48)


class ContextEstimation(FittedStep):
    """Emit one row per stroke that is no speck or ruling: its box, and the probability that it is foreign."""

    name = "window_context"
    fit_task_family = "TrainContextNetwork"
    task_family = "EstimateContext"
    inputs = ("units",)

    def get_state_layout(self, state: State) -> StateLayout:
        return build_perceptron_layout(len(HIDDEN_SIZES))

    def fit(self, batch: Batch) -> State:
        assert batch.derive_batch
        generator = batch.create_generator(self.name)
        page_count = min(BASE_PAGE_COUNT + 2 * len(batch.sketches), PAGE_LIMIT)
        pages, _, conflicts = generate_batch_pages(batch, page_count, generator, True, PAGE_FRACTIONS)
        # Generated ink that may be a symbol is neither foreign nor familiar.
        ambiguous = {GENERATED_PREFIX + kind for kind in conflicts.classes}
        examples = []
        for part in (batch, batch.derive_batch(pages)):
            for sketch, frame in zip(part.sketches, iterate_frames(part), strict=True):
                targets = np.tile(np.array([1, 0], np.float32), (sketch.stroke_count, 1))
                for item in sketch.background:
                    if item.label.startswith(GENERATED_PREFIX):
                        targets[item.spans[:, 0]] = 0, item.label not in ambiguous
                strokes, _, features = compute_context(sketch, frame)
                examples.append((features, targets[strokes]))
        features, targets = map(np.concatenate, zip(*examples, strict=True))
        # A page of dots has no rows, and the network needs one.
        features, targets = np.pad(features, ((0, 1), (0, 0))), np.vstack([targets, [1, 0]])
        trainer = NetworkTrainer(features, 2, generator, hidden_sizes=HIDDEN_SIZES, learning_rate=5e-3)
        for epoch in range(EPOCH_COUNT):
            rows = generator.integers(len(features), size=ROWS_PER_PAGE * min(len(examples), 2 * PAGE_LIMIT))
            noise = generator.normal(0, 0.1, (len(rows), features.shape[1]))
            trainer.train_epoch(features[rows] + noise, targets[rows], epoch, EPOCH_COUNT)
        return trainer.export_network()

    def transform(self, batch: Batch) -> pa.Table:
        def estimate_context(sketch: Sketch, frame: NormalizedPoints) -> pa.Table:
            _, boxes, features = compute_context(sketch, frame)
            logits = compute_logits(batch.states[self.name], features).astype(np.float64)
            return pa.table({**restore_boxes(boxes, frame), "foreign_score": compute_softmax(logits)[:, 1]})

        return transform_sketches(batch, self.inputs, estimate_context)
