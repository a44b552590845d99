"""The step that classifies each candidate by its shape and by the neighboring ink."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.chunks import iterate_chunks
from sketchrec.classifiers.network import (
    Network,
    NetworkTrainer,
    compute_logits,
    stack_networks,
    unstack_networks,
)
from sketchrec.classifiers.optimizer import compute_softmax
from sketchrec.columns import encode_matrix
from sketchrec.detectors.groups.affinities import AffinityEstimation
from sketchrec.detectors.groups.augmentation import draw_linear_maps
from sketchrec.detectors.groups.candidates import CandidateProposal
from sketchrec.detectors.groups.holdout import select_fitting_sketches
from sketchrec.detectors.groups.membership import (
    MINIMUM_OVERLAP,
    decode_membership,
    grade_overlaps,
    match_groups,
)
from sketchrec.detectors.groups.neighbors import NeighborSearch, iterate_graphs
from sketchrec.detectors.groups.rows import concatenate_rows, iterate_rows
from sketchrec.detectors.groups.segments import Segmentation
from sketchrec.detectors.groups.shape_features import GroupInk
from sketchrec.step import Batch, FittedStep, State

CHUNK_ROW_COUNT = 4096
INEXACT_TARGET = 0.8
# Rows per epoch, as multiples of the symbol count: exact, overlapping and other candidates.
SAMPLE_SHARES = (1.0, 1.0, 2.0)
BALANCE = 0.5
DROPOUT = 0.1
INPUT_DROPOUT = 0.1
RATE = 2e-3
DECAY = 0.1


def compute_shape_probabilities(networks: Sequence[Network], ink: GroupInk, views) -> np.ndarray:
    """Average the logits of `networks` for every group of `ink`."""
    logits = []
    for chunk in iterate_chunks(len(ink.centers), CHUNK_ROW_COUNT):
        rows = np.arange(chunk.start, chunk.stop)
        features = [ink.compute_features(rows, np.tile(view, (len(rows), 1, 1))) for view in views]
        logits.append(np.mean([compute_logits(network, f) for network in networks for f in features], axis=0))
    return compute_softmax(np.concatenate(logits))


VIEWS = [np.eye(2)]


class ShapeClassification(FittedStep):
    """Emit one row per candidate: its class probabilities, with background last."""

    name = "shapes"
    inputs = (Segmentation.name, NeighborSearch.name, CandidateProposal.name)

    hidden_sizes: tuple[int, ...] = Field(
        (192, 96), description="Units in each hidden layer of the perceptron."
    )
    network_count: int = Field(1, ge=1, description="Perceptrons in the ensemble.")
    epoch_count: int = Field(100, ge=1, description="Passes over the training symbols, each newly augmented.")
    row_limit: int = Field(
        1_000_000,
        ge=1,
        description="Candidates that a perceptron is trained on at most, summed over all epochs.",
    )

    def fit(self, batch: Batch) -> State:
        classes = batch.states[AffinityEstimation.name]["classes"].tolist()
        parts, labels, overlaps = [], [], []
        for sketch, graph, rows, is_fitted in zip(
            batch.sketches,
            iterate_graphs(batch),
            iterate_rows(batch, CandidateProposal.name),
            select_fitting_sketches(batch),
            strict=True,
        ):
            if is_fitted and len(rows):
                membership = decode_membership(rows, len(graph.segments))
                symbols, sketch_overlaps = match_groups(membership, graph.segments, sketch.symbols)
                parts.append(GroupInk.from_groups(graph, membership))
                labels.append(
                    np.array([*(classes.index(symbol.label) for symbol in sketch.symbols), 0])[symbols]
                )
                overlaps.append(sketch_overlaps)
        examples = GroupInk.concatenate_parts(parts), np.concatenate(labels), np.concatenate(overlaps)

        def train_member(index: int) -> Network:
            generator = batch.create_generator(self.name, index)
            return self.train_network(*examples, len(classes), batch.symmetry, generator)

        with ThreadPoolExecutor(batch.thread_count) as executor:
            return stack_networks(list(executor.map(train_member, range(self.network_count))))

    def train_network(self, ink, labels, overlaps, class_count, symmetry, generator) -> Network:
        strata = (overlaps < 1).astype(int) + (overlaps <= MINIMUM_OVERLAP)
        weights = (np.array(SAMPLE_SHARES) / np.maximum(np.bincount(strata, minlength=3), 1))[strata]
        class_weights = (np.bincount(labels[strata == 0], minlength=class_count) + 1.0) ** -BALANCE
        weights[strata < 2] *= class_weights[labels[strata < 2]] / class_weights[labels[strata == 0]].mean()
        qualities = np.where(strata == 0, 1, INEXACT_TARGET * grade_overlaps(overlaps))
        row_count = min(int(self.epoch_count * sum(SAMPLE_SHARES) * (strata == 0).sum()), self.row_limit)
        samples = generator.choice(len(labels), row_count, p=weights / weights.sum())
        chunks = np.array_split(samples, -(-row_count // CHUNK_ROW_COUNT))
        for index, rows in enumerate(chunks):
            features = ink.compute_features(rows, draw_linear_maps(generator, len(rows), symmetry))
            if not index:
                trainer = NetworkTrainer(
                    features,
                    class_count + 1,
                    generator,
                    hidden_sizes=self.hidden_sizes,
                    dropout=DROPOUT,
                    input_dropout=INPUT_DROPOUT,
                    learning_rate=RATE,
                    weight_decay=DECAY,
                )
            targets = np.zeros((len(rows), class_count + 1), np.float32)
            targets[np.arange(len(rows)), labels[rows]] = qualities[rows]
            targets[:, -1] = 1 - qualities[rows]
            trainer.train_epoch(features, targets, index, len(chunks))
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
                ink = GroupInk.from_groups(graph, decode_membership(rows, len(graph.segments)))
                probabilities = compute_shape_probabilities(networks, ink, VIEWS)
            tables.append({"class_probabilities": encode_matrix(probabilities)})
        return concatenate_rows(
            tables, pa.schema([("class_probabilities", pa.list_(pa.float32(), column_count))])
        )
