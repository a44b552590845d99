"""The `correspondences` step: references per class, and the match of every symbol against them."""

import math
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.classifiers.structural.costs import CostOptions, match_descriptor_pairs
from sketchrec.classifiers.structural.descriptors import Descriptors, MatchingConstants, compute_descriptors
from sketchrec.classifiers.structural.primitives import decode_primitives
from sketchrec.classifiers.structural.references import build_references
from sketchrec.classifiers.structural.shortlist import (
    SignatureConstants,
    compute_signatures,
    select_candidates,
)
from sketchrec.columns import encode_matrix, encode_ragged
from sketchrec.geometry.primitives import (
    KIND_NAMES,
    OUTLINE_POINT_COUNT,
    SymbolPrimitives,
    concatenate_primitives,
)
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks

CHUNK_SYMBOL_COUNT = 192
# The expected number of training symbols that are matched to calibrate the scores.
CALIBRATION_SYMBOL_COUNT = 200


class Correspondences(FittedStep):
    """Average examples into references, and assign each symbol's primitives to those of the references."""

    name = "correspondences"
    fit_task_family = "BuildReferences"
    task_family = "MatchPrimitives"
    inputs = ("primitives",)
    samples_training_rows = True
    state_layout: ClassVar[StateLayout] = {
        "classes": (np.str_, ("class",)),
        "reference_classes": (np.int64, ("reference",)),
        "reference_example_counts": (np.int64, ("reference",)),
        "reference_offsets": (np.int64, ("reference offset",)),
        "kinds": (np.int8, ("primitive",)),
        "x": (np.float64, ("primitive", OUTLINE_POINT_COUNT)),
        "y": (np.float64, ("primitive", OUTLINE_POINT_COUNT)),
        "priority_limits": (np.float64, ("class",)),
        "calibration_share": (np.float64, ()),
    }

    example_count: int = Field(10, ge=1, le=500, description="Training examples sampled per class.")
    reference_count: int = Field(
        6, ge=1, description="Largest number of references per class. The paper has 1."
    )
    candidate_count: int = Field(
        20, ge=1, description="References matched per symbol, preselected by a rotation-invariant signature."
    )
    direction_threshold: float = Field(
        25.0, ge=0, le=90, description="Largest angle β between matched primitives, in degrees."
    )
    dummy_penalty: float = Field(
        0.33, ge=0, description="The cost (alpha) per unit length of a primitive that is assigned to a dummy."
    )
    mismatch_penalty: float = Field(
        0.66, ge=0, description="The cost per unit length of two assigned primitives without a finite match."
    )
    max_rotation: float = Field(
        180.0,
        ge=0,
        le=180,
        description="Largest rotation, in degrees. Lower it if orientation decides a class.",
    )
    endpoint_jitter: float = Field(
        15.0,
        ge=0,
        description="Endpoint uncertainty in normalized units, which widens β for short primitives. "
        "The paper has 0.",
    )
    neighbor_weight: float = Field(
        5.0, ge=0, description="Weight of the neighboring primitives at each endpoint. The paper has 0."
    )
    ink_weight: float = Field(
        120.0, ge=0, description="Weight of the segmentation-independent outline distance. The paper has 0."
    )
    anchor_count: int = Field(
        3, ge=1, le=48, description="Farthest primitives that yield rotation hypotheses. The paper has 1."
    )
    matches_lines_to_arcs: bool = Field(
        True, description="Whether a line may match an arc. The paper forbids it."
    )
    constants: MatchingConstants = MatchingConstants()
    signature_constants: SignatureConstants = SignatureConstants()

    def get_cost_options(self) -> CostOptions:
        return CostOptions(*(getattr(self, name) for name in CostOptions._fields))._replace(
            direction_threshold=math.radians(self.direction_threshold),
            max_rotation=math.radians(self.max_rotation),
        )

    def fit(self, batch: Batch) -> State:
        primitives = decode_primitives(batch.tables["primitives"])
        classes, class_indices = np.unique(batch.get_labels(), return_inverse=True)
        priorities, options = compute_priorities(batch), self.get_cost_options()
        order = np.argsort(priorities, kind="stable")
        references, example_counts, priority_limits = [], [], []
        for class_index in range(len(classes)):
            examples = order[class_indices[order] == class_index][: self.example_count]
            averages, counts = build_references(
                primitives.select_symbols(examples),
                self.reference_count,
                options,
                batch.symmetry == "dihedral",
            )
            if batch.symmetry == "dihedral":
                averages, counts = averages.append_reflections(), np.tile(counts, 2)
            references.append(averages)
            example_counts.append(counts)
            priority_limits.append(priorities[examples[-1]])
        kinds, outlines, offsets = concatenate_primitives(references)
        return {
            "classes": classes,
            "reference_classes": np.repeat(np.arange(len(classes)), list(map(len, example_counts))),
            "reference_example_counts": np.concatenate(example_counts),
            "reference_offsets": offsets,
            "kinds": kinds,
            "x": outlines.real.copy(),
            "y": outlines.imag.copy(),
            "priority_limits": np.array(priority_limits),
            "calibration_share": np.array(CALIBRATION_SYMBOL_COUNT / len(priorities)),
        }

    def transform(self, batch: Batch) -> pa.Table:
        state, primitives = batch.states[self.name], decode_primitives(batch.tables["primitives"])
        symbols = (
            select_calibration_symbols(batch, state)
            if batch.is_training
            else np.arange(primitives.symbol_count)
        )
        references = compute_descriptors(decode_references(state), self.constants)
        signatures = compute_signatures(references, self.signature_constants)
        table = pa.concat_tables(
            self.match_symbols(primitives.select_symbols(symbols[rows]), references, signatures, state)
            for rows in iterate_chunks(len(symbols), CHUNK_SYMBOL_COUNT)
        )
        keys = {name: column[symbols] for name, column in batch.get_symbol_columns().items()}
        columns = {name: table[name] for name in table.column_names}
        outlines = align_references(
            table, batch.tables["primitives"].take(primitives.offsets[symbols]), state
        )
        return pa.table({**keys, **columns, **outlines})

    def match_symbols(
        self, primitives: SymbolPrimitives, references: Descriptors, signatures: np.ndarray, state: State
    ) -> pa.Table:
        descriptors = compute_descriptors(primitives, self.constants)
        candidates = select_candidates(
            compute_signatures(descriptors, self.signature_constants),
            signatures,
            state["reference_classes"],
            self.candidate_count,
        )
        symbol_count, candidate_count = candidates.shape
        symbols, candidates = np.repeat(np.arange(symbol_count), candidate_count), candidates.ravel()
        pairs = np.column_stack([symbols, candidates])
        matches = match_descriptor_pairs(descriptors, references, pairs, self.get_cost_options())
        class_costs = np.full((symbol_count, len(state["classes"])), np.inf)
        np.minimum.at(class_costs, (symbols, state["reference_classes"][candidates]), matches.costs)
        best = matches.costs.reshape(-1, candidate_count).argmin(axis=1)
        best += np.arange(symbol_count) * candidate_count
        is_primitive = np.arange(matches.assignments.shape[1]) < np.diff(primitives.offsets)[:, None]
        labels = state["classes"][state["reference_classes"][candidates[best]]]
        return pa.table(
            {
                "label": pa.array(labels.tolist(), pa.string()),
                "reference_index": candidates[best].astype(np.int32),
                "cost": matches.costs[best],
                "rotation": np.degrees(np.angle(matches.rotations[best])),
                "correspondences": encode_ragged(matches.assignments[best][is_primitive], primitives.offsets),
                "class_costs": encode_matrix(class_costs),
            }
        )


def decode_references(state: State) -> SymbolPrimitives:
    return SymbolPrimitives(state["kinds"], state["x"] + 1j * state["y"], state["reference_offsets"])


def align_references(matches: pa.Table, frames: pa.Table, state: State) -> dict[str, pa.Array]:
    """Return the best references in source units. `frames` has one `primitives` row per row of `matches`."""
    references = decode_references(state).select_symbols(matches["reference_index"].to_numpy())
    rows = references.get_symbol_indices()[:, None]
    factors = frames["scale"].to_numpy() * np.exp(-1j * np.radians(matches["rotation"].to_numpy()))
    centroids = frames["centroid_x"].to_numpy() + 1j * frames["centroid_y"].to_numpy()
    outlines = references.outlines * factors[rows] + centroids[rows]
    return {
        "reference_kinds": encode_ragged(pa.array(KIND_NAMES).take(references.kinds), references.offsets),
        "reference_x": encode_ragged(encode_matrix(outlines.real), references.offsets),
        "reference_y": encode_ragged(encode_matrix(outlines.imag), references.offsets),
    }


def compute_priorities(batch: Batch) -> np.ndarray:
    """Return a uniform random number per symbol. The symbols with the lowest ones are a class's examples."""
    return np.concatenate(
        [np.empty(0)]
        + [
            batch.create_generator("priorities", sketch.compute_ink_digest()).random(len(sketch.symbols))
            for sketch in batch.sketches
        ]
    )


def select_calibration_symbols(batch: Batch, state: State) -> np.ndarray:
    """Return the indices of a random sample of the training symbols that are not examples."""
    limits = state["priority_limits"][np.searchsorted(state["classes"], batch.get_labels())]
    priorities = compute_priorities(batch)
    return np.flatnonzero(priorities > np.maximum(limits, 1 - state["calibration_share"]))
