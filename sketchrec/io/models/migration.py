"""Rewrites the parameters and states of model format 1 to the current format.

Every value here is a literal of the release that wrote format 1. Never import one from a step: the steps'
values may change, and these must not. A change to a step's fields or state adds an entry to a table, or a
function to `REWRITES`.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from sketchrec.step import Parameters, State

type MutableParameters = dict[str, dict[str, Any]]
type MutableStates = dict[str, dict[str, np.ndarray]]

MOMENTS = {"min_stroke_fraction": 0.01}
RINGS = {"radius_fractions": [0.25, 0.5, 1.0]}
MEMBER = {
    "pose": {
        "moments": MOMENTS,
        "point_spacing": 0.12,
        "point_limit": 512,
        "coordinate_limit": 5.0,
        "variance_floor": 0.03,
        "dot_weight": 1.0,
        "deferred_point_count": 0,
    },
    "view_rotation": 0.1,
}
# The fields that format 1 lacks, by step name.
ADDED_PARAMETERS: Parameters = {
    "bullseyes": {"ring_constants": RINGS},
    "codebook": {"ring_constants": RINGS},
    "zernike": {"moment_constants": MOMENTS},
    "primitives": {
        "moment_constants": MOMENTS,
        "constants": {
            "noise_fraction": 0.3,
            "max_gap_fraction": 0.16,
            "min_ellipse_turning": 4.39822971502571,
            "corner_window": 3,
            "min_corner_sharpness": 0.62,
            "arc_preference": 1.5,
            "max_ellipse_corner_count": 3,
        },
    },
    "correspondences": {
        "constants": {
            "min_length": 5.0,
            "neighborhood_radius": 25.0,
            "min_bearing_distance": 10.0,
            "orientation_scale": 40.0,
            "refinement_angles": [0.14, 0.07],
        },
        "signature_constants": {
            "ring_radii": [0.2, 0.6, 1.0, 1.4, 1.8],
            "ring_width": 0.25,
            "harmonic_count": 7,
        },
    },
    "ranking": {"constants": {"cost_offset": 1.0}},
    "map_network": {
        "member_constants": MEMBER,
        "constants": {
            "sizes": [12, 7, 8, 5],
            "extent": 4.4,
            "turn_chord_length": 0.25,
            "stroke_count_limit": 10,
            "uncounted_point_count": 0,
        },
    },
    "trajectory_network": {
        "member_constants": MEMBER,
        "constants": {
            "step_count": 40,
            "pen_up_fraction": 0.4,
            "pen_up_length": 0.2,
            "typical_path_length": 14.0,
            "cells_per_unit": 4.0,
            "map_size": 28,
        },
        "pooling_constants": {"mean_gain": 2.0},
    },
    "size_model": {"constants": {"moments": MOMENTS, "outlier_density": 0.03}},
    "window_codebook": {"ring_constants": RINGS},
    "window_clusters": {
        "constants": {"half_score_weight": 4.0, "minimum_weight": 0.01},
        "mixture_constants": {"iteration_count": 10, "deviation_floor": 0.3},
    },
    "window_refinement": {
        "constants": {
            "grid_size": 10,
            "view_scale": 1.4,
            "offset_limit": 0.75,
            "offset_count": 13,
            "hidden_sizes": [192, 128],
        },
    },
    "window_detections": {
        "constants": {"span_tolerance": 0.06},
        "weight_constants": {"neighbor_count": 6, "page_fraction": 0.87},
    },
    "units": {"constants": {"weight_cap_quantile": 0.75, "trim_start": 0.1, "trim_stop": 0.8}},
    "segments": {"constants": {"outline_tolerance": 0.015, "contact_distance": 0.06, "lead_length": 0.2}},
    "neighbors": {"constants": {"probe_spacing": 0.4, "segment_probe_limit": 12, "probe_neighbor_count": 24}},
    "affinities": {
        "page_limit": 0,
        "constants": {"resolution": 0.03, "sum_weight": 0.125, "spread_count": 12, "spread_distance": 0.7},
    },
    "candidates": {"constants": {"edge_weight": 0.25, "logit_limit": 8.0, "prefixes_per_sequence": 5}},
    "shapes": {
        "page_limit": 0,
        "constants": {
            "group_size": 8,
            "context_size": 4,
            "group_extent": 4.4,
            "context_extent": 8.0,
            "aspect_normalization": 0.6,
            "resolution": 0.03,
        },
    },
    "selection": {"constants": {"contact_distance": 0.3, "connected_fraction": 0.42, "page_fraction": 0.04}},
    "review": {
        "constants": {
            "class_weight": 1.5,
            "disagreement_weight": 0.7,
            "left_out_weight": 0.8,
            "error_floor": 0.02,
        }
    },
    "scores": {"constants": {"probability_floor": 1e-4}},
}
# The arrays that format 1 lacks and that are the same in every model, by step name.
ADDED_ARRAYS: Mapping[str, Mapping[str, Any]] = {
    "map_network": {"symbol_count": 0},
    "trajectory_network": {"symbol_count": 0},
    "windows": {"point_spacing": 1 / 48, "speck_size": 0.0},
    "segments": {"has_background": True, "cuts_lines": False},
}


def add_steps(method: str, parameters: MutableParameters, states: MutableStates) -> None:
    """Add the conditioning, unit and context networks that change nothing, and the review."""
    parameters["ink"] = {}
    if method in ("window", "grouping"):
        parameters["units"] = {}
        shapes = [(26, 1), (1, 1), (1, 1)]
        states["units"] = {
            **{f"weights_{layer}": np.zeros(shape, np.float32) for layer, shape in enumerate(shapes)},
            **{f"biases_{layer}": np.zeros(1, np.float32) for layer in range(len(shapes))},
            "corrections": np.zeros(1),
        }
    if method == "window":
        parameters["window_context"] = {}
        shapes = [(78, 1), (1, 1), (1, 2)]
        states["window_context"] = {
            **{f"weights_{layer}": np.zeros(shape, np.float32) for layer, shape in enumerate(shapes)},
            **{f"biases_{layer}": np.zeros(1, np.float32) for layer in range(2)},
            "biases_2": np.array([0, -30], np.float32),
        }
    if method == "grouping":
        parameters["review"], states["review"] = {}, {"weights": np.array([0.7, -1.5, -8.0])}


def add_parameters(method: str, parameters: MutableParameters, states: MutableStates) -> None:
    for step_name in parameters.keys() & ADDED_PARAMETERS.keys():
        parameters[step_name] |= deepcopy(ADDED_PARAMETERS[step_name])


def add_arrays(method: str, parameters: MutableParameters, states: MutableStates) -> None:
    for step_name in states.keys() & ADDED_ARRAYS.keys():
        states[step_name] |= {name: np.array(value) for name, value in ADDED_ARRAYS[step_name].items()}


def add_foreign_head(method: str, parameters: MutableParameters, states: MutableStates) -> None:
    """Give the graph network a head that finds all ink familiar, and the new score features no weight."""
    if state := states.get("affinities"):
        network_count, width, _ = state["network_node_hidden_weights"].shape
        state["network_foreign_output_weights"] = np.zeros((network_count, width, 1), np.float32)
        state["network_foreign_output_biases"] = np.full((network_count, 1), -30, np.float32)
        states["scores"]["weights"] = np.append(states["scores"]["weights"], [0.0, 0.0])


# Applied in order. Each may add, rename or replace steps, parameters and arrays, but modifies no array.
REWRITES: tuple[Callable[[str, MutableParameters, MutableStates], None], ...] = (
    add_steps,
    add_parameters,
    add_arrays,
    add_foreign_head,
)


def migrate_format_1(
    method: str, parameters: Parameters, states: Mapping[str, State]
) -> tuple[MutableParameters, MutableStates]:
    """Return the current form of the parameters and states of `method`, by step name.

    `parameters` may include the steps of other methods, as a run's record does. The arguments are unchanged.
    """
    new_parameters = {name: deepcopy(dict(values)) for name, values in parameters.items()}
    new_states = {name: dict(state) for name, state in states.items()}
    for rewrite in REWRITES:
        rewrite(method, new_parameters, new_states)
    return new_parameters, new_states
