"""The codewords of a fitted step, for the report's codebook panel."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from sketchrec.step import State
from sketchrec.web.report.serialization import take_within_size

BYTE_LIMIT = 500_000
# The outer ring's radius in the encoded coordinates.
RING_RADIUS = 100
POINTS_PER_CODEWORD = 160


def list_codebooks(states: Mapping[str, Mapping[str, State]]) -> list[dict[str, Any]]:
    """Encode those of the states, given by method and step, that hold codewords with their ink."""
    return [
        {"method": method, "step": step_name} | encode_codebook(state)
        for method, method_states in states.items()
        for step_name, state in method_states.items()
        if "codewords" in state and "ink_points" in state
    ]


def encode_codebook(state: State) -> dict[str, Any]:
    """Encode codewords up to `BYTE_LIMIT`. `bins` is by ring and sector, summed over orientations."""
    codeword_count = len(state["codewords"])
    bins = state["codewords"].reshape(codeword_count, *state["histogram_shape"]).sum(axis=3, dtype=np.float64)
    codewords = (
        {
            "label": str(state["labels"][index]),
            "cluster_size": int(state["cluster_sizes"][index]),
            "angle": round(float(state["tangent_angles"][index]), 3),
            "bins": bins[index].round(3).tolist(),
            "strokes": encode_source_ink(state, index),
        }
        for index in range(codeword_count)
    )
    ring_radii = (state["ring_radii"] * RING_RADIUS).tolist()
    return {
        "codeword_count": codeword_count,
        "ring_radii": ring_radii,
        "codewords": take_within_size(codewords, BYTE_LIMIT),
    }


def encode_source_ink(state: State, codeword_index: int) -> list[list[int]]:
    """Return the strokes that a codeword came from, thinned to about `POINTS_PER_CODEWORD` points."""
    first, stop = state["ink_codeword_offsets"][codeword_index : codeword_index + 2]
    offsets = state["ink_stroke_offsets"][first : stop + 1].tolist()[:POINTS_PER_CODEWORD]
    stride = (offsets[-1] - offsets[0]) // POINTS_PER_CODEWORD + 1
    strokes = (
        state["ink_points"][[*range(start, stop - 1, stride), stop - 1]] for start, stop in pairwise(offsets)
    )
    return [(stroke.clip(-9, 9) * RING_RADIUS).round().astype(int).ravel().tolist() for stroke in strokes]
