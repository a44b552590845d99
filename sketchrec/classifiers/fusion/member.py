"""The parameters, training loop and table that the networks of the ensemble have in common."""

from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.classifiers.fusion.schedule import count_samples, plan_chunks, select_held_out
from sketchrec.classifiers.fusion.stray_dots import add_stray_dots
from sketchrec.columns import encode_labels, encode_matrix
from sketchrec.geometry.distortion import distort_ink, reorder_strokes, transform_ink
from sketchrec.geometry.pose import PoseConstants, normalize_pose, resample_symbols
from sketchrec.geometry.ragged import SymbolInk, gather_symbol_ink
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks

# The probabilities that a training symbol's strokes are shuffled and that a stroke is reversed.
ORDERED_PROBABILITIES = (0.15, 0.1)
UNORDERED_PROBABILITIES = (0.5, 0.5)
STRAY_DOT_PROBABILITY = 0.1
LABEL_SMOOTHING = 0.05
SCORED_SYMBOL_LIMIT = 1500
PREDICTION_CHUNK_SIZE = 96
# The arrays of a member's state beside its network.
MEMBER_LAYOUT: StateLayout = {
    "classes": (np.str_, ("class",)),
    "is_dihedral": (np.bool_, ()),
    "symbol_count": (np.int64, ()),
    "held_out_logits": (np.float32, ("held out", "class")),
    "held_out_targets": (np.int64, ("held out",)),
}


class MemberConstants(NamedTuple):
    pose: PoseConstants = PoseConstants()
    # The dihedral pose of a nearly symmetric symbol flips under a small change, so predictions are averaged
    # over the rotations with this tangent. Each is the other's reflection, which preserves the invariance.
    view_rotation: float = 0.1


class Trainer(Protocol):
    def train_epoch(
        self, features: np.ndarray, targets: np.ndarray, epoch: int, epoch_count: int
    ) -> None: ...

    def export_network(self) -> dict[str, np.ndarray]: ...


class NetworkMember(FittedStep):
    """A network that is trained on random distortions of the training symbols.

    Beside the network, the state holds `held_out_logits` and `held_out_targets`: predictions for held-out
    symbols, made before the network was trained on them. All members hold out the same symbols.
    """

    sample_factor: ClassVar[float]

    training_scale: float = Field(
        1.0, gt=0, le=100, description="Multiplies the number of distorted symbols, and so the training time."
    )
    distortion: float = Field(
        1.0, ge=0, le=5, description="Strength of the affine, elastic and per-stroke distortions; 0 is none."
    )
    aspect_exponent: float = Field(
        0.7, ge=0, le=1, description="0 preserves a symbol's aspect ratio; 1 gives both axes equal variance."
    )
    stroke_order: Literal["auto", "consistent", "arbitrary"] = Field(
        "auto",
        description="Whether the order and direction of strokes are evidence of the class. `auto` is "
        "`arbitrary` under dihedral symmetry and `consistent` otherwise.",
    )
    member_constants: MemberConstants = MemberConstants()

    def compute_features(self, ink: SymbolInk, elongations: np.ndarray) -> np.ndarray:
        """Return the network's input for the result of `normalize_pose`."""
        raise NotImplementedError

    def create_trainer(
        self, features: np.ndarray, class_count: int, is_ordered: bool, generator: np.random.Generator
    ) -> Trainer:
        """Return an untrained network for inputs like `features`."""
        raise NotImplementedError

    def compute_logits(self, network: State, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, batch: Batch) -> State:
        generator = batch.create_generator(self.name)
        classes, targets = np.unique(batch.get_labels(), return_inverse=True)
        ink = resample_symbols(gather_symbol_ink(batch.sketches), self.member_constants.pose)
        is_dihedral = batch.symmetry == "dihedral"
        is_ordered = not is_dihedral if self.stroke_order == "auto" else self.stroke_order == "consistent"
        probabilities = ORDERED_PROBABILITIES if is_ordered else UNORDERED_PROBABILITIES

        def sample_features(symbols: np.ndarray) -> np.ndarray:
            reordered = reorder_strokes(ink.select_symbols(symbols), *probabilities, generator)
            distorted = distort_ink(
                add_stray_dots(reordered, STRAY_DOT_PROBABILITY, generator), self.distortion, generator
            )
            return self.compute_features(
                *normalize_pose(distorted, self.aspect_exponent, is_dihedral, self.member_constants.pose)
            )

        sketch_index = batch.get_symbol_columns()["sketch_index"]
        writer_ids = np.array([sketch.writer_id or "" for sketch in batch.sketches])[sketch_index]
        is_held_out = select_held_out(
            targets, batch.is_calibration[sketch_index], writer_ids, batch.create_generator("hold out")
        )
        scored = batch.create_generator("held out").permutation(np.flatnonzero(is_held_out))
        scored = scored[:SCORED_SYMBOL_LIMIT]
        sample_count = self.training_scale * count_samples(len(targets), self.sample_factor)
        chunks, first_complete_chunk = plan_chunks(is_held_out, sample_count, generator)
        trainer = self.create_trainer(sample_features(chunks[0]), len(classes), is_ordered, generator)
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
            "symbol_count": np.array(len(targets)),
            "held_out_logits": logits,
            "held_out_targets": targets[scored],
        }

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        ink = resample_symbols(gather_symbol_ink(batch.sketches), self.member_constants.pose)
        logits = self.classify_ink(state, ink, bool(state["is_dihedral"]))
        labels = encode_labels(state["classes"], logits.argmax(axis=1))
        columns = {"predicted_label": labels, "logits": encode_matrix(logits)}
        return pa.table({**batch.get_symbol_columns(), **columns})

    def classify_ink(self, network: State, ink: SymbolInk, is_dihedral: bool) -> np.ndarray:
        """Return the logits of resampled symbols."""
        logits = []
        tangent = self.member_constants.view_rotation
        rotations = np.array([[[1, tangent], [-tangent, 1]], [[1, -tangent], [tangent, 1]]])
        for chunk in iterate_chunks(ink.symbol_count, PREDICTION_CHUNK_SIZE):
            selected = ink.select_symbols(np.arange(chunk.start, chunk.stop))
            views = [transform_ink(selected, view) for view in rotations] if is_dihedral else [selected]
            poses = (
                normalize_pose(view, self.aspect_exponent, is_dihedral, self.member_constants.pose)
                for view in views
            )
            view_logits = [self.compute_logits(network, self.compute_features(*pose)) for pose in poses]
            logits.append(np.mean(view_logits, axis=0))
        return np.concatenate(logits)
