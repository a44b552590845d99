"""The step that classifies each candidate by its shape and by the neighboring ink."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from sketchrec.columns import encode_matrix
from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.holdout import (
    FINAL_PHASE_LENGTH,
    FINAL_PHASE_RATE,
    HELD_OUT_WEIGHT,
    get_networks,
    train_ensemble,
)
from sketchrec.detectors.grouping.membership import decode_membership
from sketchrec.detectors.grouping.neighbors import NeighborSearch, iterate_graphs
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.grouping.shape_examples import (
    STRATUM_WEIGHTS,
    Examples,
    collect_examples,
    compute_gradient,
)
from sketchrec.detectors.grouping.shape_features import GroupInk, ShapeConstants
from sketchrec.detectors.grouping.training_set import TrainingSet
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.detectors.units import UnitEstimation
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.ensembles import stack_layout
from sketchrec.neural.perceptron import NetworkTrainer, build_perceptron_layout, compute_logits
from sketchrec.neural.tape import Network
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks

CHUNK_ROW_COUNT = 2048
FULL_SYMBOL_COUNT = 800
# The fractions of the training after which background candidates are resampled by their error.
MINING_PROGRESS = (0.15, 0.5)
MINING_FLOOR = 0.02
# Labels are trusted for this many rows per class: before that, the true class is improbable too.
TRUSTED_ROWS_PER_CLASS = 5000
# The fraction of the second phase in which labels are trusted again.
FINAL_TRUSTED_FRACTION = 0.4
BASE_PAGE_COUNT = 8
PAGES_PER_SKETCH = 1
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.15
DROPOUT = 0.1
INPUT_DROPOUT = 0.1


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
    inputs = (UnitEstimation.name, Segmentation.name, NeighborSearch.name, CandidateProposal.name)
    has_preliminary_state = True

    hidden_sizes: tuple[PositiveInt, ...] = Field(
        (128, 128, 128), description="Units in each hidden layer of the perceptron."
    )
    network_count: int = Field(1, ge=1, description="Perceptrons in the ensemble.")
    epoch_count: int = Field(
        330,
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
        1_300_000, ge=1, description="Candidates that a perceptron is trained on at most, over all epochs."
    )
    page_limit: int = Field(150, ge=0, description="Generated training pages, at most.")
    constants: ShapeConstants = ShapeConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        return stack_layout(build_perceptron_layout(len(self.hidden_sizes)), self.network_count)

    def fit(self, batch: Batch) -> State:
        page_count = min(self.page_limit, BASE_PAGE_COUNT + PAGES_PER_SKETCH * len(batch.sketches))
        training = TrainingSet.from_batch(batch, page_count, batch.create_generator(self.name, "pages"))
        train_member = partial(self.train_network, collect_examples(training, self.constants), batch.symmetry)
        return train_ensemble(batch, self.name, self.network_count, train_member)

    def train_network(
        self, examples: Examples, symmetry: str, generator: np.random.Generator
    ) -> tuple[Network, Network]:
        """Return the preliminary and the final network. Background rows that it errs on are sampled more."""
        symbol_count = max(int(np.count_nonzero((examples.soft_targets == 1) & ~examples.is_generated)), 1)
        epoch_count = self.epoch_count * min(symbol_count / FULL_SYMBOL_COUNT, 1) ** 0.5
        row_count = min(epoch_count * symbol_count * float(STRATUM_WEIGHTS.sum()), self.row_limit)
        chunk_count = math.ceil(row_count / CHUNK_ROW_COUNT)
        errors = np.full(len(examples.soft_targets), MINING_FLOOR)
        cumulative_weights = examples.compute_sampling_weights(errors, 0).cumsum()

        def sample_chunk() -> tuple[np.ndarray, np.ndarray]:
            rows = cumulative_weights[:-1].searchsorted(np.sort(generator.random(CHUNK_ROW_COUNT)))
            return examples.augment_rows(rows, symmetry, generator)

        def mine_errors(rows: np.ndarray) -> None:
            if len(rows := np.sort(generator.permutation(rows)[: int(row_count) // 10 + 1])):
                probabilities = classify_groups([trainer.export_network()], examples.ink, rows)[:, :-1]
                errors[rows] = (errors[rows] + MINING_FLOOR) / 2 + (
                    probabilities * ~examples.is_allowed[rows]
                ).sum(axis=1)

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
        trusting_gradient = partial(compute_gradient, label_noise=0)
        doubting_gradient = partial(compute_gradient, label_noise=self.label_noise / examples.class_count)
        trainer.compute_loss_gradient = trusting_gradient
        is_background = examples.soft_targets == 0
        mining_chunks = {int(progress * chunk_count) for progress in MINING_PROGRESS}
        for chunk in range(chunk_count):
            trainer.train_epoch(*sample_chunk(), chunk, chunk_count)
            if chunk == TRUSTED_ROWS_PER_CLASS * examples.class_count // CHUNK_ROW_COUNT:
                trainer.compute_loss_gradient = doubting_gradient
            if chunk in mining_chunks:
                mine_errors(np.flatnonzero(is_background & ~examples.is_held_out))
                cumulative_weights = examples.compute_sampling_weights(errors, 0).cumsum()
        preliminary = trainer.export_network()

        mine_errors(np.flatnonzero(is_background & examples.is_held_out))
        cumulative_weights = examples.compute_sampling_weights(errors, HELD_OUT_WEIGHT).cumsum()
        trainer.optimizer.learning_rate *= FINAL_PHASE_RATE
        # The network has not seen the held-out writers, so it would take their habits for wrong labels.
        trainer.compute_loss_gradient = trusting_gradient
        chunk_count = math.ceil(FINAL_PHASE_LENGTH * chunk_count)
        for chunk in range(chunk_count):
            trainer.train_epoch(*sample_chunk(), chunk, chunk_count)
            if chunk > FINAL_TRUSTED_FRACTION * chunk_count:
                trainer.compute_loss_gradient = doubting_gradient
        return preliminary, trainer.export_network()

    def transform(self, batch: Batch) -> pa.Table:
        networks = get_networks(batch, self.name)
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
