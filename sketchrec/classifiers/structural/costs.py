"""The matching cost of two symbols: equations 1 to 8 of Deng et al., with optional repairs."""

import math
from typing import NamedTuple

import numpy as np

from sketchrec.classifiers.structural.assignment import solve_assignment
from sketchrec.classifiers.structural.descriptors import (
    BEARING,
    CENTER,
    DIRECTION,
    END,
    END_NEIGHBORS,
    START,
    START_NEIGHBORS,
    Descriptors,
    MatchingConstants,
)
from sketchrec.classifiers.structural.ink_distance import compute_ink_distance
from sketchrec.geometry.primitives import ELLIPSE
from sketchrec.utils.compilation import compile_kernel


class CostOptions(NamedTuple):
    """See the fields of `Correspondences`. Angles are radians."""

    direction_threshold: float
    dummy_penalty: float
    mismatch_penalty: float
    max_rotation: float
    endpoint_jitter: float
    neighbor_weight: float
    ink_weight: float
    anchor_count: int
    matches_lines_to_arcs: bool
    constants: MatchingConstants


class Matches(NamedTuple):
    """The result per pair of symbols.

    `rotations` holds the unit complex number that aligns the first symbol to the second. Row `p` of
    `assignments` holds, for each primitive of the first symbol, the index of its primitive within the second
    symbol, or -1.
    """

    costs: np.ndarray
    rotations: np.ndarray
    assignments: np.ndarray


def match_descriptor_pairs(
    first: Descriptors, second: Descriptors, pairs: np.ndarray, options: CostOptions
) -> Matches:
    """Match the symbols `pairs[p, 0]` of `first` and `pairs[p, 1]` of `second`, for every `p`."""
    size = max(np.diff(first.offsets).max(initial=1), np.diff(second.offsets).max(initial=1))
    matches = Matches(
        np.full(len(pairs), np.inf), np.ones(len(pairs), complex), np.full((len(pairs), size), -1, np.int8)
    )
    rotations = np.empty(options.anchor_count * size + 1, complex)
    workspaces = np.empty((size, size)), np.empty((3, size + 1), np.int64), np.empty((3, size + 1))
    _match_descriptor_pairs(
        first, second, np.ascontiguousarray(pairs), options, matches, rotations, *workspaces
    )
    return matches


@compile_kernel(fastmath={"nnan", "ninf", "nsz"})
def _compute_norm(vector: complex) -> float:
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@compile_kernel()
def _list_rotations(
    first: np.ndarray, second: np.ndarray, options: CostOptions, rotations: np.ndarray
) -> int:
    """Write the rotation hypotheses for two symbols' `vectors` and return their number.

    The anchors are the farthest primitives of the symbol that has more primitives.
    """
    count = 0
    if options.max_rotation < math.pi:
        rotations[0], count = 1.0, 1
    min_cosine = math.cos(options.max_rotation) if options.max_rotation < math.pi else -math.inf
    for row in range(len(first)):
        for column in range(len(second)):
            if (row if len(first) >= len(second) else column) < options.anchor_count:
                rotation = second[column, BEARING] * first[row, BEARING].conjugate()
                if rotation.real >= min_cosine:
                    rotations[count] = rotation
                    count += 1
    return count


@compile_kernel()
def _select_rotation(
    first: np.ndarray, second: np.ndarray, options: CostOptions, rotations: np.ndarray, count: int
) -> float:
    """Move the refined hypothesis with the least ink distance to `rotations[0]` and return that distance."""
    best, min_distance, scale = rotations[0], 1e9, options.constants.orientation_scale
    for index in range(count):
        distance = compute_ink_distance(first, second, rotations[index], min_distance, scale)
        if distance < min_distance:
            best, min_distance = rotations[index], distance
    min_cosine = math.cos(options.max_rotation)
    for angle in options.constants.refinement_angles:
        step, center = complex(math.cos(angle), math.sin(angle)), best
        for rotation in (center * step, center * step.conjugate()):
            distance = compute_ink_distance(first, second, rotation, min_distance, scale)
            if distance < min_distance and rotation.real >= min_cosine:
                best, min_distance = rotation, distance
    rotations[0] = best
    return min_distance


@compile_kernel()
def _fill_matrix(
    first: Descriptors,
    second: Descriptors,
    first_symbol: int,
    second_symbol: int,
    rotation: complex,
    options: CostOptions,
    matrix: np.ndarray,
) -> None:
    """Write the primitive matching matrix, less the penalties that a match of two primitives avoids.

    Entries of dummy primitives are 0. An entry of a pair without a match is positive only if
    `mismatch_penalty` exceeds `dummy_penalty`.
    """
    first_start, second_start = first.offsets[first_symbol], second.offsets[second_symbol]
    row_count = first.offsets[first_symbol + 1] - first_start
    column_count = second.offsets[second_symbol + 1] - second_start
    size = max(row_count, column_count)
    for row in range(size):
        for column in range(size):
            matrix[row, column] = 0.0
    ours, theirs = first.vectors, second.vectors
    threshold_cosine = math.cos(options.direction_threshold)
    threshold_sine = math.sin(options.direction_threshold)
    for u in range(first_start, first_start + row_count):
        start, center, end = ours[u, START] * rotation, ours[u, CENTER] * rotation, ours[u, END] * rotation
        for r in range(second_start, second_start + column_count):
            shorter, longer = (
                min(first.lengths[u], second.lengths[r]),
                max(first.lengths[u], second.lengths[r]),
            )
            ratio = (longer + options.endpoint_jitter) / (shorter + options.endpoint_jitter)
            cost = math.inf
            if first.kinds[u] == ELLIPSE or second.kinds[r] == ELLIPSE:
                if first.kinds[u] == second.kinds[r]:
                    cost = 3 * _compute_norm(center - theirs[r, CENTER]) * ratio
            elif first.kinds[u] == second.kinds[r] or options.matches_lines_to_arcs:
                turn = ours[u, DIRECTION] * rotation * theirs[r, DIRECTION].conjugate()
                # The argument of `limit` is direction_threshold + atan(endpoint_jitter / shorter).
                limit = complex(threshold_cosine, threshold_sine) * complex(shorter, options.endpoint_jitter)
                if abs(turn.imag) * limit.real <= abs(turn.real) * limit.imag:
                    cost = _compute_norm(center - theirs[r, CENTER]) * ratio
                    end_cost = math.inf
                    for near, far in ((START, END), (END, START)):
                        distance = _compute_norm(start - theirs[r, near]) + _compute_norm(
                            end - theirs[r, far]
                        )
                        near_neighbors = START_NEIGHBORS if near == START else END_NEIGHBORS
                        far_neighbors = END_NEIGHBORS if near == START else START_NEIGHBORS
                        context = _compute_norm(
                            ours[u, START_NEIGHBORS] * rotation - theirs[r, near_neighbors]
                        )
                        context += _compute_norm(ours[u, END_NEIGHBORS] * rotation - theirs[r, far_neighbors])
                        end_cost = min(end_cost, distance * ratio + options.neighbor_weight * context)
                    cost += end_cost
            total_length = shorter + longer
            cost = min(cost, options.mismatch_penalty * total_length)
            matrix[u - first_start, r - second_start] = cost - options.dummy_penalty * total_length


@compile_kernel()
def _match_descriptor_pairs(
    first: Descriptors,
    second: Descriptors,
    pairs: np.ndarray,
    options: CostOptions,
    matches: Matches,
    rotations: np.ndarray,
    matrix: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        first_symbol, second_symbol = pairs[pair, 0], pairs[pair, 1]
        first_start, first_stop = first.offsets[first_symbol], first.offsets[first_symbol + 1]
        second_start, second_stop = second.offsets[second_symbol], second.offsets[second_symbol + 1]
        row_count, column_count = first_stop - first_start, second_stop - second_start
        count = _list_rotations(
            first.vectors[first_start:first_stop],
            second.vectors[second_start:second_stop],
            options,
            rotations,
        )
        base_cost = 0.0
        if options.ink_weight > 0:
            base_cost = options.ink_weight * _select_rotation(
                first.samples[first_symbol], second.samples[second_symbol], options, rotations, count
            )
            count = 1
        for u in range(first_start, first_stop):
            base_cost += options.dummy_penalty * first.lengths[u]
        for r in range(second_start, second_stop):
            base_cost += options.dummy_penalty * second.lengths[r]
        size = max(row_count, column_count)
        for index in range(count):
            _fill_matrix(first, second, first_symbol, second_symbol, rotations[index], options, matrix)
            solve_assignment(matrix, size, indices, values)
            cost = base_cost
            for column in range(size):
                cost += matrix[indices[0, column], column]
            if cost >= matches.costs[pair]:
                continue
            matches.costs[pair], matches.rotations[pair] = max(cost, 0.0), rotations[index]
            for column in range(size):
                row, target = indices[0, column], -1
                if row >= row_count:
                    continue
                if column < column_count:
                    total_length = first.lengths[first_start + row] + second.lengths[second_start + column]
                    mismatch = options.mismatch_penalty * total_length - options.dummy_penalty * total_length
                    if matrix[row, column] < mismatch:
                        target = second.source_indices[second_start + column]
                matches.assignments[pair, first.source_indices[first_start + row]] = target
