import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from sketchrec.classifiers.structural.assignment import solve_assignment
from sketchrec.classifiers.structural.correspondences import Correspondences
from sketchrec.classifiers.structural.costs import match_descriptor_pairs
from sketchrec.classifiers.structural.descriptors import MatchingConstants, compute_descriptors
from sketchrec.classifiers.structural.ink_distance import compute_ink_distance
from sketchrec.geometry.primitives import ARC, ELLIPSE
from tests.classifiers.structural.shapes import build_arc, build_lines

PAPER = {
    "endpoint_jitter": 0,
    "neighbor_weight": 0,
    "ink_weight": 0,
    "anchor_count": 1,
    "matches_lines_to_arcs": False,
}
SEEDS = st.integers(0, 2**32 - 1)


def match_symbols(primitives, **parameters):
    """Match symbol 0 against symbol 1, with the paper's method unless `parameters` enable a repair."""
    descriptors = compute_descriptors(primitives, MatchingConstants())
    options = Correspondences(**PAPER | parameters).get_cost_options()
    costs, rotations, assignments = match_descriptor_pairs(
        descriptors, descriptors, np.array([[0, 1]]), options
    )
    return costs[0], rotations[0], assignments[0, : primitives.offsets[1]].tolist()


def compute_line_cost(first, second):
    """Equations 3 to 5."""
    first_chord, second_chord = first[1] - first[0], second[1] - second[0]
    angle = abs(np.angle(first_chord / second_chord))
    if min(angle, math.pi - angle) > math.radians(25):
        return math.inf
    end_distance = min(np.abs(first - second).sum(), np.abs(first - second[::-1]).sum())
    ratio = abs(first_chord / second_chord)
    return (end_distance + abs(first.mean() - second.mean())) * max(ratio, 1 / ratio)


def compute_paper_cost(larger, smaller, mismatch_penalty):
    """Equations 7 and 8, by enumeration of all rotation hypotheses and assignments."""
    anchor = max(larger.mean(axis=1), key=abs)
    larger_lengths, smaller_lengths = (np.abs(lines[:, 1] - lines[:, 0]) for lines in (larger, smaller))
    costs = []
    for center in smaller.mean(axis=1):
        rotated = larger * np.exp(1j * np.angle(center / anchor))
        matrix = np.array([[compute_line_cost(first, second) for second in smaller] for first in rotated])
        matrix = np.minimum(matrix, mismatch_penalty * np.add.outer(larger_lengths, smaller_lengths))
        for rows in permutations(range(len(larger)), len(smaller)):
            costs.append(np.trace(matrix[list(rows)]) + 0.33 * np.delete(larger_lengths, rows).sum())
    return min(costs)


@given(SEEDS, st.integers(1, 12))
def test_assignment_is_optimal(seed, size):
    costs = np.random.default_rng(seed).integers(-9, 9, (size, size)).astype(float)
    indices = np.empty((3, size + 1), np.int64)
    solve_assignment(costs, size, indices, np.empty((3, size + 1)))
    assert sorted(indices[0, :size]) == list(range(size))
    assert np.trace(costs[indices[0, :size]]) == costs[linear_sum_assignment(costs)].sum()


@given(SEEDS, st.integers(1, 4), st.sampled_from([0.5, 100]))
def test_cost_equals_the_equations_of_the_paper(seed, count, mismatch_penalty):
    generator = np.random.default_rng(seed)
    bearings, directions, rotation = np.exp(2j * np.pi * generator.random((3, 4, 1)))
    larger = bearings * generator.uniform(40, 90, (4, 1)) + directions * [-40, 40]
    smaller = (larger[:count] + generator.uniform(-12, 12, (count, 2, 2)) @ [1, 1j]) * rotation[0]
    cost, _, _ = match_symbols(build_lines(larger, smaller), mismatch_penalty=mismatch_penalty)
    assert cost == pytest.approx(compute_paper_cost(larger, smaller, mismatch_penalty))


def test_superfluous_primitive_is_assigned_to_a_dummy():
    lines = np.array([(20, 30), (90 - 40j, 90 + 40j), (-50, 50j)])
    rotated = 1j * lines[[2, 1], ::-1]
    assert match_symbols(build_lines(lines, rotated)) == (pytest.approx(3.3), pytest.approx(1j), [-1, 1, 0])
    assert match_symbols(build_lines(rotated, lines)) == (pytest.approx(3.3), pytest.approx(-1j), [2, 1])


def test_ellipse_cost_is_equation_6():
    outlines = np.array([build_arc(40, 20, count=17), build_arc(45j, 25, count=17)])
    ellipses = build_lines([(0, 1)], [(0, 1)])._replace(kinds=np.full(2, ELLIPSE, np.int8), outlines=outlines)
    assert match_symbols(ellipses)[0] == pytest.approx(3 * 5 * 25 / 20)


def test_line_matches_an_arc_only_with_the_repair():
    primitives = build_lines([(50, 50 + 60j)], [(50, 50 + 60j)])
    primitives.kinds[1] = ARC
    assert match_symbols(primitives, mismatch_penalty=2)[::2] == (pytest.approx(240), [-1])
    assert match_symbols(primitives, matches_lines_to_arcs=True)[::2] == (pytest.approx(0, abs=1e-9), [0])


@pytest.mark.parametrize(("length", "jitter", "expected"), [(16, 0, -1), (16, 15, 1), (120, 15, -1)])
def test_endpoint_jitter_widens_the_direction_threshold_of_short_lines(length, jitter, expected):
    anchor, line = (90 - 40j, 90 + 40j), np.array([-length / 2, length / 2])
    primitives = build_lines([anchor, line - 30], [anchor, line * np.exp(1j * math.radians(35)) - 30])
    assert match_symbols(primitives, endpoint_jitter=jitter, mismatch_penalty=1)[2] == [0, expected]


def test_neighbors_add_cost_only_at_a_changed_junction():
    shaft = (0, 150)
    joined = build_lines([shaft, (0, 30j)], [shaft])
    separate = build_lines([shaft, (75 + 200j, 75 + 230j)], [shaft])
    for primitives, has_junction in ((joined, True), (separate, False)):
        plain, weighted = (
            match_symbols(primitives, max_rotation=0, neighbor_weight=weight) for weight in (0, 10)
        )
        assert (weighted[0] > plain[0] + 1) == has_junction


@pytest.mark.parametrize(
    ("other", "rotation", "expected"),
    [
        pytest.param([(-60, -10), (-10, 60)], 1, 0, id="split"),
        pytest.param([(-60j, 60j)], 1j, 0, id="rotated"),
        pytest.param([(-60 + 7j, 60 + 7j)], 1, 7, id="parallel"),
        pytest.param(
            [(-60j, 60j)],
            1,
            math.hypot(60 / math.sqrt(3), MatchingConstants().orientation_scale),
            id="perpendicular",
        ),
    ],
)
def test_ink_distance_of_known_outlines(other, rotation, expected):
    first, second = compute_descriptors(build_lines([(-60, 60)], other), MatchingConstants()).samples
    assert compute_ink_distance(
        first, second, complex(rotation), 1e9, MatchingConstants().orientation_scale
    ) == pytest.approx(expected, abs=0.1)
