"""The codebook: representatives of quality-threshold clusters of bullseyes (Oltmans 2007, section 3.1)."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from sketchrec.columns import decode_ragged
from sketchrec.features.bullseye_table import decode_histograms
from sketchrec.features.bullseyes import BIN_COUNT, ORIENTATION_COUNT, RING_COUNT, SECTOR_COUNT, RingConstants
from sketchrec.features.match_vectors import compute_distances, compute_weighted_histograms
from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.step import StateLayout

CODEBOOK_LAYOUT: StateLayout = {
    "codewords": (np.float32, ("codeword", BIN_COUNT)),
    "cluster_sizes": (np.int64, ("codeword",)),
    "labels": (np.str_, ("codeword",)),
    "tangent_angles": (np.float32, ("codeword",)),
    "ink_points": (np.float32, ("point", 2)),
    "ink_stroke_offsets": (np.int64, ("stroke offset",)),
    "ink_codeword_offsets": (np.int64, ("codeword offset",)),
    "ring_radii": (np.float64, (RING_COUNT,)),
    "histogram_shape": (np.int64, (3,)),
}


class CodebookParameters(BaseModel):
    """The parameters of the steps that fit a codebook."""

    codeword_count: int = Field(100, ge=1, description="Largest number of codewords.")
    sample_count: int = Field(1000, ge=1, le=10_000, description="Bullseyes that are clustered.")
    cluster_diameter: float = Field(0.4, gt=0, le=2, description="Largest Δ distance within a cluster.")
    seed_count: int = Field(20, ge=1, description="Random seeds that are tried for each cluster.")
    ring_constants: RingConstants = RingConstants()


def sample_by_class(labels: np.ndarray, sample_count: int, generator: np.random.Generator) -> np.ndarray:
    """Draw `sample_count` sorted row indices with replacement, equally many from each class."""
    class_sizes = np.unique(labels, return_counts=True)[1]
    classes = generator.permutation(len(class_sizes))[np.arange(sample_count) % len(class_sizes)]
    ranks = compute_offsets(class_sizes)[classes] + generator.integers(class_sizes[classes])
    return np.sort(np.argsort(labels, kind="stable")[ranks])


def fit_codebook(
    table: pa.Table,
    ink: SymbolInk,
    labels: np.ndarray,
    parameters: CodebookParameters,
    generator: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Cluster one random bullseye of each sampled symbol, and keep the medoids of the largest clusters.

    `table` (a bullseye table), `ink` and `labels` have one row per sampled symbol. The result holds the
    weighted histograms as `codewords`, and the ink that each came from, translated and scaled so that the
    bullseye is the unit circle.
    """
    histograms, offsets = decode_histograms(table, parameters.ring_constants)
    rows = generator.integers(offsets[:-1], offsets[1:])
    sample = histograms.select_rows(rows)
    weighted = compute_weighted_histograms(sample)
    distances = compute_distances(sample, weighted)
    clusters = find_clusters(distances, parameters, generator)
    medoids = [members[distances[np.ix_(members, members)].sum(axis=1).argmin()] for members in clusters]

    center_x, center_y, angles = (
        decode_ragged(table[name])[0].to_numpy()[rows[medoids]]
        for name in ("center_x", "center_y", "tangent_angles")
    )
    ink = ink.select_symbols(medoids)
    frames = np.column_stack([center_x, center_y, table["radius"].to_numpy()[medoids]])
    frames = np.repeat(frames, np.diff(ink.stroke_offsets[ink.symbol_offsets]), axis=0)
    return {
        "codewords": weighted[medoids],
        "cluster_sizes": np.array([len(members) for members in clusters]),
        "labels": labels[medoids],
        "tangent_angles": angles,
        "ink_points": ((ink.points - frames[:, :2]) / frames[:, 2:]).astype(np.float32),
        "ink_stroke_offsets": ink.stroke_offsets,
        "ink_codeword_offsets": ink.symbol_offsets,
        "ring_radii": np.array(parameters.ring_constants.radius_fractions),
        "histogram_shape": np.array([RING_COUNT, SECTOR_COUNT, ORIENTATION_COUNT]),
    }


def find_clusters(
    distances: np.ndarray, parameters: CodebookParameters, generator: np.random.Generator
) -> list[np.ndarray]:
    """Return the members of up to `codeword_count` disjoint clusters, in the order of their selection.

    Each round grows one cluster per random seed, by the row that keeps its diameter least, and keeps the
    largest. The seeds grow in lockstep, so the largest cluster is the last one that can still grow.
    """
    is_unused = np.ones(len(distances), bool)
    clusters: list[np.ndarray] = []
    while len(clusters) < parameters.codeword_count and is_unused.any():
        members = generator.permutation(np.flatnonzero(is_unused))[: parameters.seed_count, None]
        diameters = np.tile(np.where(is_unused, 0, np.inf).astype(distances.dtype), (len(members), 1))
        while True:
            np.maximum(diameters, distances[members[:, -1]], out=diameters)
            diameters[np.arange(len(members)), members[:, -1]] = np.inf
            can_grow = diameters.min(axis=1) <= parameters.cluster_diameter
            if not can_grow.any():
                break
            diameters = diameters[can_grow]
            members = np.column_stack([members[can_grow], diameters.argmin(axis=1)])
        clusters.append(members[0])
        is_unused[members[0]] = False
    return clusters
