"""The training examples of the shape classifier, and its loss."""

from typing import NamedTuple

import numpy as np

from sketchrec.detectors.grouping.augmentation import sample_linear_maps
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.membership import compute_soft_targets, decode_membership, match_groups
from sketchrec.detectors.grouping.neighbors import iterate_graphs
from sketchrec.detectors.grouping.shape_features import GroupInk, ShapeConstants
from sketchrec.detectors.grouping.training_set import TrainingSet
from sketchrec.detectors.rows import iterate_rows
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.losses import compute_cross_entropy_gradient, restrict_softmax

# Rows per epoch, as multiples of the symbol count: exact, overlapping and background candidates.
STRATUM_WEIGHTS = np.array([1.3, 0.9, 1.8])
# The fraction of each stratum's rows that come from generated pages.
GENERATED_FRACTIONS = np.array([0.2, 0.2, 0.45])
# A class is sampled in proportion to this power of its symbol count.
CLASS_FREQUENCY_EXPONENT = 0.5
# This fraction of the rows is shrunk and labelled as background, so that dots are not taken for symbols.
SHRUNK_FRACTION = 0.02
SHRINK_FACTORS = (0.05, 0.25)


class Examples(NamedTuple):
    """Training candidates, with the class of the symbol that each overlaps most and its soft target.

    `is_allowed` flags, for a candidate of generated ink, the classes that are as right as background.
    """

    ink: GroupInk
    class_indices: np.ndarray
    soft_targets: np.ndarray
    is_allowed: np.ndarray
    is_generated: np.ndarray
    is_held_out: np.ndarray

    @property
    def class_count(self) -> int:
        return self.is_allowed.shape[1]

    def compute_sampling_weights(self, background_errors: np.ndarray, held_out_weight: float) -> np.ndarray:
        """Return a distribution over the rows. `background_errors` has a positive value for each row."""
        strata = (self.soft_targets < 1).astype(int) + (self.soft_targets == 0)
        symbol_counts = np.bincount(self.class_indices[strata == 0], minlength=self.class_count)
        class_weights = (symbol_counts + 1.0) ** (CLASS_FREQUENCY_EXPONENT - 1)
        weights = np.where(strata == 2, background_errors, class_weights[self.class_indices])
        weights *= np.where(self.is_held_out, held_out_weight, 1) * ~self.is_allowed.all(axis=1)
        cells = 2 * strata + self.is_generated
        totals = (STRATUM_WEIGHTS * [1 - GENERATED_FRACTIONS, GENERATED_FRACTIONS]).T.ravel()
        weights *= totals[cells] / (np.bincount(cells, weights)[cells] + 1e-30)
        return weights / weights.sum()

    def augment_rows(
        self, rows: np.ndarray, symmetry: str, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of randomly transformed candidates, and their targets beside `is_allowed`."""
        linear_maps = sample_linear_maps(generator, len(rows), symmetry)
        is_shrunk = generator.random(len(rows)) < SHRUNK_FRACTION
        linear_maps[is_shrunk] *= generator.uniform(*SHRINK_FACTORS, (np.count_nonzero(is_shrunk), 1, 1))
        soft_targets = np.where(is_shrunk, 0, self.soft_targets[rows])
        targets = np.zeros((len(rows), self.class_count + 1), np.float32)
        targets[np.arange(len(rows)), self.class_indices[rows]] = soft_targets
        targets[:, -1] = 1 - soft_targets
        return self.ink.compute_features(rows, linear_maps), np.hstack([targets, self.is_allowed[rows]])


def compute_gradient(logits: np.ndarray, extended_targets: np.ndarray, label_noise: float) -> np.ndarray:
    """Return the cross-entropy gradient for the posterior of the true class, given the label and `logits`."""
    targets, is_allowed = np.split(extended_targets, [logits.shape[1]], axis=1)
    soft_targets = 1 - targets[:, -1:]
    posteriors = (
        compute_softmax(logits[:, :-1]) * (targets[:, :-1] + label_noise * soft_targets + 1e-9)
        if label_noise
        else targets[:, :-1] + 1e-9
    )
    posteriors *= soft_targets / posteriors.sum(axis=1, keepdims=True)
    targets = np.hstack([posteriors, targets[:, -1:]])
    if len(rows := np.flatnonzero(is_allowed.any(axis=1))):
        targets[rows] = restrict_softmax(
            logits[rows], np.pad(is_allowed[rows] > 0, ((0, 0), (0, 1)), constant_values=True)
        )
    return compute_cross_entropy_gradient(logits, targets)


def collect_examples(training: TrainingSet, constants: ShapeConstants) -> Examples:
    labels, parts, columns = training.labels, [], []
    items = (
        item
        for batch in training.batches
        for item in zip(
            batch.sketches, iterate_graphs(batch), iterate_rows(batch, CandidateProposal.name), strict=True
        )
    )
    for (sketch, graph, rows), *flags in zip(items, training.is_generated, training.is_held_out, strict=True):
        if not len(rows):
            continue
        membership, weights = decode_membership(rows, len(graph.segments)), graph.segments.weights
        symbols, overlaps = match_groups(membership, graph.segments, sketch.symbols)
        soft_targets = compute_soft_targets(overlaps)
        label_rows = labels.label_segments(graph.segments, sketch, False)[1]
        is_allowed = (
            labels.is_allowed[label_rows, : len(labels.classes)] & labels.is_ambiguous[label_rows, None]
        )
        is_allowed = 2 * (membership @ (is_allowed * weights[:, None])) > (membership @ weights)[:, None]
        class_indices = np.array([*(labels.classes.index(symbol.label) for symbol in sketch.symbols), 0])[
            symbols
        ]
        parts.append(GroupInk.from_groups(graph, membership, constants))
        columns.append(
            (
                class_indices,
                soft_targets,
                is_allowed & (soft_targets == 0)[:, None],
                *(np.full(len(rows), flag) for flag in flags),
            )
        )
    return Examples(GroupInk.concatenate_parts(parts), *map(np.concatenate, zip(*columns, strict=True)))
