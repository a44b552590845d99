"""The training schedule and the table that the networks of the ensemble have in common."""

from typing import Protocol

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.chunks import iterate_chunks
from sketchrec.columns import encode_matrix
from sketchrec.geometry.distortion import distort_ink, reorder_strokes
from sketchrec.geometry.pose import normalize_pose, resample_symbols
from sketchrec.geometry.ragged import InkBatch, gather_symbol_ink
from sketchrec.linear_algebra import BLOCK_ROW_COUNT
from sketchrec.step import Batch, FittedStep, State

# Features are computed for this many distorted symbols at a time.
TRAINING_CHUNK_SIZE = 256
# The default number of distorted symbols is SAMPLE_FACTOR * symbol_count ** SAMPLE_EXPONENT.
SAMPLE_FACTOR = 200
SAMPLE_EXPONENT = 0.68
MINIMUM_EPOCH_COUNT = 6
LABEL_SMOOTHING = 0.05
# The share of the training after which the held-out symbols are scored and then join the training symbols.
HOLD_OUT_PROGRESS = 0.7
SCORED_SYMBOL_LIMIT = 1500


class Trainer(Protocol):
    def train_epoch(
        self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int
    ) -> None: ...

    def export_network(self) -> dict[str, np.ndarray]: ...


class NetworkMember(FittedStep):
    """A network that is trained on random distortions of the training symbols.

    Beside the network, the state holds `held_out_logits` and `held_out_targets`: predictions for calibration
    symbols, made before the network was trained on them. All members hold out the same symbols.
    """

    training_scale: float = Field(
        1.0,
        gt=0,
        le=1000,
        description="Multiplies the number of distorted symbols, and so the training time.",
    )
    distortion: float = Field(
        1.0, ge=0, le=5, description="Strength of the affine, elastic and per-stroke distortions; 0 is none."
    )
    shuffle_probability: float = Field(
        0.15, ge=0, le=1, description="Probability that a training symbol's strokes are put in random order."
    )
    reversal_probability: float = Field(
        0.1, ge=0, le=1, description="Probability that a training stroke is reversed."
    )

    def compute_features(self, ink: InkBatch, elongations: np.ndarray) -> np.ndarray:
        """Return the network's input for the result of `normalize_pose`."""
        raise NotImplementedError

    def create_trainer(
        self, features: np.ndarray, class_count: int, generator: np.random.Generator
    ) -> Trainer:
        """Return an untrained network for inputs like `features`."""
        raise NotImplementedError

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, batch: Batch) -> State:
        generator = batch.create_generator(self.name)
        classes, targets = np.unique(batch.get_labels(), return_inverse=True)
        ink = resample_symbols(gather_symbol_ink(batch.sketches))
        is_dihedral = batch.symmetry == "dihedral"

        def sample_features(symbols: np.ndarray) -> np.ndarray:
            selected = ink.select_symbols(symbols)
            selected = reorder_strokes(
                selected, self.shuffle_probability, self.reversal_probability, generator
            )
            distorted = distort_ink(selected, self.distortion, generator)
            return self.compute_features(*normalize_pose(distorted, is_dihedral))

        is_held_out = select_held_out(
            targets, batch.is_calibration[batch.get_symbol_columns()["sketch_index"]]
        )
        scored = batch.create_generator("held out").permutation(np.flatnonzero(is_held_out))
        scored = scored[:SCORED_SYMBOL_LIMIT]
        chunks, first_complete_chunk = plan_chunks(is_held_out, self.training_scale, generator)
        trainer = self.create_trainer(sample_features(chunks[0]), len(classes), generator)
        for index, symbols in enumerate(chunks):
            if index == first_complete_chunk:
                logits = self.classify_ink(trainer.export_network(), ink.select_symbols(scored), is_dihedral)
            distributions = np.full((len(symbols), len(classes)), LABEL_SMOOTHING / len(classes), np.float32)
            distributions[np.arange(len(symbols)), targets[symbols]] += 1 - LABEL_SMOOTHING
            trainer.train_epoch(sample_features(symbols), distributions, index, len(chunks))
        return {
            **trainer.export_network(),
            "classes": classes,
            "is_dihedral": np.array(is_dihedral),
            "held_out_logits": logits,
            "held_out_targets": targets[scored],
        }

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        ink = resample_symbols(gather_symbol_ink(batch.sketches))
        logits = self.classify_ink(state, ink, bool(state["is_dihedral"]))
        labels = pa.array(state["classes"].tolist(), pa.string()).take(logits.argmax(axis=1))
        return pa.table(
            {**batch.get_symbol_columns(), "predicted_label": labels, "logits": encode_matrix(logits)}
        )

    def classify_ink(self, network: State, ink: InkBatch, is_dihedral: bool) -> np.ndarray:
        """Return the logits of resampled symbols."""
        indices = np.arange(ink.symbol_count)
        chunks = (
            ink.select_symbols(indices[chunk]) for chunk in iterate_chunks(len(indices), BLOCK_ROW_COUNT)
        )
        features = (self.compute_features(*normalize_pose(chunk, is_dihedral)) for chunk in chunks)
        return np.concatenate([self.compute_logits(network, values) for values in features])


def select_held_out(targets: np.ndarray, is_calibration: np.ndarray) -> np.ndarray:
    """Flag the calibration symbols of the classes that have at least as many other symbols."""
    return is_calibration & (2 * np.bincount(targets, is_calibration) <= np.bincount(targets))[targets]


def plan_chunks(
    is_held_out: np.ndarray, training_scale: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the symbol indices of each training chunk, and the first chunk that has held-out symbols.

    From that chunk on, a held-out symbol is drawn twice as often as another one.
    """
    count = len(is_held_out)
    sample_count = training_scale * max(SAMPLE_FACTOR * count**SAMPLE_EXPONENT, MINIMUM_EPOCH_COUNT * count)
    chunk_count = max(round(sample_count / TRAINING_CHUNK_SIZE), 2)
    first_complete_chunk = int(HOLD_OUT_PROGRESS * chunk_count)
    phases = []
    for symbols, phase_chunk_count in (
        (np.flatnonzero(~is_held_out), first_complete_chunk),
        (np.repeat(np.arange(count), 1 + is_held_out), chunk_count - first_complete_chunk),
    ):
        length = phase_chunk_count * TRAINING_CHUNK_SIZE
        epochs = generator.permuted(np.tile(symbols, (-(-length // len(symbols)), 1)), axis=1)
        phases.append(epochs.ravel()[:length])
    return np.concatenate(phases).reshape(chunk_count, TRAINING_CHUNK_SIZE), first_complete_chunk
