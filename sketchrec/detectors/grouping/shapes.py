"""The step that classifies each candidate by its shape and by the neighboring ink."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from sketchrec.columns import encode_matrix
from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.augmentation import sample_linear_maps
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.holdout import select_fitting_sketches
from sketchrec.detectors.grouping.membership import compute_soft_targets, decode_membership, match_groups
from sketchrec.detectors.grouping.neighbors import NeighborSearch, iterate_graphs
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.grouping.shape_features import GroupInk, ShapeConstants
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.ensembles import stack_layout, stack_networks, unstack_networks
from sketchrec.neural.losses import compute_cross_entropy_gradient
from sketchrec.neural.perceptron import NetworkTrainer, build_perceptron_layout, compute_logits
from sketchrec.neural.tape import Network
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks

CHUNK_ROW_COUNT = 2048
FULL_SYMBOL_COUNT = 800
# Rows per epoch, as multiples of the symbol count: exact, overlapping and background candidates.
STRATUM_WEIGHTS = np.array([1.0, 1.0, 2.0])
# A class is sampled in proportion to this power of its symbol count.
CLASS_FREQUENCY_EXPONENT = 0.5
# This fraction of the rows is shrunk and labelled as background, so that dots are not taken for symbols.
SHRUNK_FRACTION = 0.02
SHRINK_FACTORS = (0.05, 0.25)
# The fractions of the training after which background candidates are resampled by their error.
MINING_PROGRESS = (0.15, 0.5)
MINING_FLOOR = 0.02
# Labels are trusted for this many rows per class: before that, the true class is improbable too.
TRUSTED_ROWS_PER_CLASS = 5000
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.15
DROPOUT = 0.1
INPUT_DROPOUT = 0.1


class Examples(NamedTuple):
    """Training candidates, with the class of the symbol that each overlaps most and its soft target."""

    ink: GroupInk
    class_indices: np.ndarray
    soft_targets: np.ndarray
    class_count: int

    def compute_sampling_weights(self, background_errors: np.ndarray) -> np.ndarray:
        """Return a distribution over the rows. `background_errors` has a positive value for each row."""
        strata = (self.soft_targets < 1).astype(int) + (self.soft_targets == 0)
        symbol_counts = np.bincount(self.class_indices[strata == 0], minlength=self.class_count)
        class_weights = (symbol_counts + 1.0) ** (CLASS_FREQUENCY_EXPONENT - 1)
        weights = np.where(strata == 2, background_errors, class_weights[self.class_indices])
        weights *= STRATUM_WEIGHTS[strata] / np.bincount(strata, weights)[strata]
        return weights / weights.sum()

    def augment_rows(
        self, rows: np.ndarray, symmetry: str, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the features and the targets of randomly transformed candidates."""
        linear_maps = sample_linear_maps(generator, len(rows), symmetry)
        is_shrunk = generator.random(len(rows)) < SHRUNK_FRACTION
        linear_maps[is_shrunk] *= generator.uniform(*SHRINK_FACTORS, (np.count_nonzero(is_shrunk), 1, 1))
        soft_targets = np.where(is_shrunk, 0, self.soft_targets[rows])
        targets = np.zeros((len(rows), self.class_count + 1), np.float32)
        targets[np.arange(len(rows)), self.class_indices[rows]] = soft_targets
        targets[:, -1] = 1 - soft_targets
        return self.ink.compute_features(rows, linear_maps), targets


def compute_noisy_label_gradient(logits: np.ndarray, targets: np.ndarray, label_noise: float) -> np.ndarray:
    """Return the cross-entropy gradient for the posterior of the true class, given the label and `logits`."""
    soft_targets = 1 - targets[:, -1:]
    posteriors = compute_softmax(logits[:, :-1]) * (targets[:, :-1] + label_noise * soft_targets + 1e-9)
    posteriors *= soft_targets / posteriors.sum(axis=1, keepdims=True)
    return compute_cross_entropy_gradient(logits, np.hstack([posteriors, targets[:, -1:]]))


def collect_examples(batch: Batch, constants: ShapeConstants) -> Examples:
    classes = batch.states[AffinityEstimation.name]["classes"].tolist()
    parts, class_indices, soft_targets = [], [], []
    items = zip(
        batch.sketches, iterate_graphs(batch), iterate_rows(batch, CandidateProposal.name), strict=True
    )
    for sketch, graph, rows in compress(items, select_fitting_sketches(batch)):
        if len(rows):
            membership = decode_membership(rows, len(graph.segments))
            symbols, overlaps = match_groups(membership, graph.segments, sketch.symbols)
            parts.append(GroupInk.from_groups(graph, membership, constants))
            class_indices.append(
                np.array([*(classes.index(symbol.label) for symbol in sketch.symbols), 0])[symbols]
            )
            soft_targets.append(compute_soft_targets(overlaps))
    ink = GroupInk.concatenate_parts(parts)
    return Examples(ink, np.concatenate(class_indices), np.concatenate(soft_targets), len(classes))


def classify_groups(networks: Sequence[Network], ink: GroupInk, rows: np.ndarray) -> np.ndarray:
    """Return the class probabilities of the groups `rows` (at least one), from the mean logits."""
    logits = []
    for chunk in iterate_chunks(len(rows), CHUNK_ROW_COUNT):
        features = ink.compute_features(rows[chunk], np.tile(np.eye(2), (len(rows[chunk]), 1, 1)))
        logits.append(np.mean([compute_logits(network, features) for network in networks], axis=0))
    return compute_softmax(np.concatenate(logits))


class ShapeClassification(FittedStep):
    """Emit one row per candidate: its class probabilities, with background last."""

    name = "shapes"
    fit_task_family = "TrainShapeNetwork"
    task_family = "ClassifyShapes"
    inputs = (Segmentation.name, NeighborSearch.name, CandidateProposal.name)

    hidden_sizes: tuple[PositiveInt, ...] = Field(
        (128, 128, 128), description="Units in each hidden layer of the perceptron."
    )
    network_count: int = Field(1, ge=1, description="Perceptrons in the ensemble.")
    epoch_count: int = Field(
        350,
        ge=1,
        description="Passes over the training symbols, each newly augmented. Below "
        f"{FULL_SYMBOL_COUNT} symbols it falls with the square root of their count.",
    )
    label_noise: float = Field(
        0.4,
        ge=0,
        description="Weight, against 1 for its label, that a training symbol spreads over all classes. At 0, "
        "every label is trusted.",
    )
    row_limit: int = Field(
        1_500_000, ge=1, description="Candidates that a perceptron is trained on at most, over all epochs."
    )
    constants: ShapeConstants = ShapeConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        return stack_layout(build_perceptron_layout(len(self.hidden_sizes)), self.network_count)

    def fit(self, batch: Batch) -> State:
        examples = collect_examples(batch, self.constants)

        def train_member(index: int) -> Network:
            return self.train_network(examples, batch.symmetry, batch.create_generator(self.name, index))

        with ThreadPoolExecutor(batch.thread_count) as executor:
            return stack_networks(list(executor.map(train_member, range(self.network_count))))

    def train_network(self, examples: Examples, symmetry: str, generator: np.random.Generator) -> Network:
        """Train on chunks of sampled rows, and sample the background rows that it errs on more often."""
        symbol_count = max(int(np.count_nonzero(examples.soft_targets == 1)), 1)
        epoch_count = self.epoch_count * min(symbol_count / FULL_SYMBOL_COUNT, 1) ** 0.5
        row_count = min(epoch_count * symbol_count * float(STRATUM_WEIGHTS.sum()), self.row_limit)
        chunk_count = int(np.ceil(row_count / CHUNK_ROW_COUNT))
        errors = np.full(len(examples.soft_targets), MINING_FLOOR)
        cumulative_weights = examples.compute_sampling_weights(errors).cumsum()

        def sample_chunk() -> tuple[np.ndarray, np.ndarray]:
            rows = cumulative_weights[:-1].searchsorted(np.sort(generator.random(CHUNK_ROW_COUNT)))
            return examples.augment_rows(rows, symmetry, generator)

        trainer = NetworkTrainer(
            sample_chunk()[0],
            examples.class_count + 1,
            generator,
            hidden_sizes=self.hidden_sizes,
            learning_rate=LEARNING_RATE,
            weight_decay=WEIGHT_DECAY,
            dropout=DROPOUT,
            input_dropout=INPUT_DROPOUT,
        )
        background = np.flatnonzero(examples.soft_targets == 0)
        mining_chunks = {int(progress * chunk_count) for progress in MINING_PROGRESS if len(background)}
        for chunk in range(chunk_count):
            trainer.train_epoch(*sample_chunk(), chunk, chunk_count)
            if chunk == TRUSTED_ROWS_PER_CLASS * examples.class_count // CHUNK_ROW_COUNT:
                label_noise = self.label_noise / examples.class_count
                trainer.compute_loss_gradient = partial(compute_noisy_label_gradient, label_noise=label_noise)
            if chunk in mining_chunks:
                rows = np.sort(generator.permutation(background)[: int(row_count) // 10 + 1])
                probabilities = classify_groups([trainer.export_network()], examples.ink, rows)
                errors[rows] = errors[rows] / 2 + MINING_FLOOR / 2 + probabilities[:, :-1].sum(axis=1)
                cumulative_weights = examples.compute_sampling_weights(errors).cumsum()
        return trainer.export_network()

    def transform(self, batch: Batch) -> pa.Table:
        networks = unstack_networks(batch.states[self.name])
        column_count = len(batch.states[AffinityEstimation.name]["classes"]) + 1
        tables = []
        for graph, rows in zip(
            iterate_graphs(batch), iterate_rows(batch, CandidateProposal.name), strict=True
        ):
            probabilities = np.zeros((0, column_count), np.float32)
            if len(rows):
                ink = GroupInk.from_groups(
                    graph, decode_membership(rows, len(graph.segments)), self.constants
                )
                probabilities = classify_groups(networks, ink, np.arange(len(rows)))
            tables.append({"class_probabilities": encode_matrix(probabilities)})
        return concatenate_rows(
            tables, pa.schema([("class_probabilities", pa.list_(pa.float32(), column_count))])
        )
