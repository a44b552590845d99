"""Training of the network of `box_model` on perturbed symbol boxes and on its own predictions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchrec.detectors.window.box_model import DIHEDRAL_MATRICES, BoxConstants, Views
from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.detectors.window.frames import pad_boxes
from sketchrec.geometry.boxes import compute_iou
from sketchrec.geometry.range_search import find_best_overlaps
from sketchrec.neural.perceptron import NetworkTrainer, compute_logits

ROUND_COUNT = 8
INPUT_DROPOUT = 0.1
# The fractions of a round's rows that are perturbed symbol boxes and boxes at random points of the ink. The
# other rows are the network's predictions for the rows of the previous round.
PERTURBED_FRACTION = 0.45
RANDOM_FRACTION = 0.25
# The range of the standard deviation of a perturbed edge, relative to the padded box.
PERTURBATION_RANGE = (0.02, 0.25)
# A box learns the edges of a symbol if their padded boxes have a larger IoU.
REGRESSION_OVERLAP = 0.3
# The target probability of a symbol's class rises from 0 to 1 over this range of the IoU.
MATCH_OVERLAP_RANGE = (0.4, 0.7)
# Added to both boxes for that IoU, relative to the padding, so that it is defined for a line.
MATCH_PADDING = 0.1


class Example(NamedTuple):
    """A training sketch in its length unit, with the boxes and class indices of its symbols."""

    ink: IndexedInk
    boxes: np.ndarray
    labels: np.ndarray


class BoxTrainer(NamedTuple):
    class_count: int
    symbol_size: float
    padding: float
    is_dihedral: bool
    generator: np.random.Generator
    constants: BoxConstants

    def train_network(
        self, examples: Sequence[Example], proposals: list[np.ndarray], row_count: int
    ) -> dict[str, np.ndarray]:
        """Train on about `row_count` rows. `proposals` replace the predictions in the first round."""
        sizes = np.concatenate([example.boxes[:, 2:] - example.boxes[:, :2] for example in examples])
        labels = np.concatenate([example.labels for example in examples])
        class_weights = 1 / np.sqrt(np.maximum(np.bincount(labels, minlength=self.class_count), 1))
        round_size = row_count / ROUND_COUNT
        symbol_rates = class_weights * PERTURBED_FRACTION * round_size / class_weights[labels].sum()
        random_count = math.ceil(RANDOM_FRACTION * round_size / len(examples))
        proposal_count = math.ceil((1 - PERTURBED_FRACTION - RANDOM_FRACTION) * round_size / len(examples))
        trainer = None
        for round_index in range(ROUND_COUNT):
            views, features, targets = [], [], []
            for example, proposed in zip(examples, proposals, strict=True):
                boxes = [
                    self.perturb_boxes(example.boxes, symbol_rates[example.labels]),
                    self.sample_boxes(example.ink.points, sizes, random_count),
                    self.generator.permutation(proposed)[:proposal_count],
                ]
                views.append(self.build_views(np.concatenate(boxes)))
                features.append(views[-1].compute_features(example.ink, self.symbol_size))
                targets.append(self.compute_targets(example, views[-1]))
            matrix = np.concatenate(features)
            trainer = trainer or NetworkTrainer(
                matrix,
                targets[0].shape[1],
                self.generator,
                hidden_sizes=self.constants.hidden_sizes,
                input_dropout=INPUT_DROPOUT,
            )
            trainer.train_epoch(matrix, np.concatenate(targets), round_index, ROUND_COUNT)
            network = trainer.export_network()
            # A sketch's random boxes and proposals are among its last rows.
            rows = slice(-random_count - proposal_count, None)
            proposals = [
                sketch_views.select_rows(rows).decode_boxes(compute_logits(network, sketch_features[rows]))
                for sketch_views, sketch_features in zip(views, features, strict=True)
            ]
        return network

    def perturb_boxes(self, boxes: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return on average `rates[i]` copies of box `i` with displaced edges."""
        boxes = np.repeat(boxes, (rates + self.generator.random(len(rates))).astype(int), axis=0)
        deviations = self.generator.uniform(*PERTURBATION_RANGE, (len(boxes), 1))
        deviations = deviations * np.tile(boxes[:, 2:] - boxes[:, :2] + 2 * self.padding, 2)
        return np.sort(self.generator.normal(boxes, deviations).reshape(-1, 2, 2), axis=1).reshape(-1, 4)

    def sample_boxes(self, points: np.ndarray, sizes: np.ndarray, box_count: int) -> np.ndarray:
        """Return boxes with the sizes of random symbols, centered on random points."""
        centers, halves = (
            self.generator.choice(points, box_count),
            self.generator.choice(sizes, box_count) / 2,
        )
        return np.hstack([centers - halves, centers + halves])

    def build_views(self, boxes: np.ndarray) -> Views:
        symmetry_count = len(DIHEDRAL_MATRICES) if self.is_dihedral else 1
        return Views.from_boxes(
            boxes, self.padding, self.generator.integers(symmetry_count, size=len(boxes)), self.constants
        )

    def compute_targets(self, example: Example, views: Views) -> np.ndarray:
        """Return the target distributions of all outputs, side by side.

        One softmax over all outputs learns each of them: its cross-entropy is the sum of theirs, plus a term
        for their total masses.
        """
        edge_output_count = self.constants.edge_output_count
        targets = np.zeros((len(views.boxes), edge_output_count + 1 + self.class_count), np.float32)
        targets[:, edge_output_count] = 1
        symbols, overlaps = find_best_overlaps(
            pad_boxes(example.boxes, self.padding), pad_boxes(views.boxes, self.padding)
        )
        rows = np.flatnonzero(overlaps > REGRESSION_OVERLAP)
        views, symbols = views.select_rows(rows), symbols[rows]
        targets[rows, :edge_output_count] = views.encode_edges(example.boxes[symbols]) / 2
        padded = (
            pad_boxes(boxes, MATCH_PADDING * self.padding) for boxes in (example.boxes[symbols], views.boxes)
        )
        matches = np.interp(compute_iou(*padded), MATCH_OVERLAP_RANGE, (0, 1))
        targets[rows, edge_output_count] -= matches
        targets[rows, edge_output_count + 1 + example.labels[symbols]] = matches
        return targets
