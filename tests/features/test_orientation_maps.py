import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from sketchrec.features.orientation_maps import DIRECTION_COUNT, ORIENTATION_COUNT, add_point, add_stroke

IDENTITY = np.eye(2, 3)
SIZE = 12
coordinates = st.floats(2, SIZE - 2)
polylines = st.lists(st.tuples(coordinates, coordinates), min_size=1, max_size=8)


def rasterize_stroke(points, bin_count=DIRECTION_COUNT, transform=IDENTITY):
    maps = np.zeros((bin_count, SIZE, SIZE), np.float32)
    add_stroke(np.array(points, float), 0, len(points), transform, maps, 0, bin_count)
    return maps


@pytest.mark.parametrize("direction", range(DIRECTION_COUNT))
def test_line_adds_its_length_to_the_channel_of_its_direction(direction):
    vector = 4 * np.array([np.cos(direction * np.pi / 4), np.sin(direction * np.pi / 4)])
    totals = rasterize_stroke([(6, 6), 6 + vector]).sum(axis=(1, 2))
    np.testing.assert_allclose(totals, 4 * np.eye(DIRECTION_COUNT)[direction], atol=1e-5)


@given(polylines)
def test_direction_totals_reconstruct_the_displacement(points):
    angles = np.arange(DIRECTION_COUNT) * np.pi / 4
    displacement = rasterize_stroke(points).sum(axis=(1, 2)) @ np.c_[np.cos(angles), np.sin(angles)]
    np.testing.assert_allclose(displacement, np.subtract(points[-1], points[0]), atol=1e-4)


@given(polylines)
def test_orientation_maps_sum_opposite_directions(points):
    directions = rasterize_stroke(points)
    expected = directions[:ORIENTATION_COUNT] + directions[ORIENTATION_COUNT:]
    np.testing.assert_allclose(rasterize_stroke(points, ORIENTATION_COUNT), expected, atol=1e-5)


@given(st.floats(-3, SIZE + 3), st.floats(-3, SIZE + 3))
def test_point_is_spread_by_a_quadratic_spline(x, y):
    maps = np.zeros((2, SIZE, SIZE + 1), np.float32)
    add_point(np.array([[x, y]]), 0, IDENTITY, maps, 1, 2.0)
    spline = BSpline.basis_element([-1.5, -0.5, 0.5, 1.5], extrapolate=False)
    expected = np.outer(spline(np.arange(SIZE) + 0.5 - y), spline(np.arange(SIZE + 1) + 0.5 - x))
    np.testing.assert_allclose(maps[1], 2 * np.nan_to_num(expected), atol=1e-6)
    assert not maps[0].any()


def test_angles_are_measured_after_the_transform():
    points = np.array([[0.1, 0.2], [2.3, 0.9], [1.2, 2.8]])
    transform = np.array([[0.5, -1.5, 7.0], [2.0, 0.3, 2.0]])
    expected = rasterize_stroke(points @ transform[:, :2].T + transform[:, 2])
    np.testing.assert_allclose(rasterize_stroke(points, transform=transform), expected, atol=1e-5)


def test_integer_staircase_counts_as_a_diagonal():
    staircase = np.cumsum(np.tile([[1, 0], [0, 1]], (60, 1)), axis=0)
    totals = rasterize_stroke(2 + staircase / 8).sum(axis=(1, 2))
    assert totals[1] > 0.75 * totals.sum()


@pytest.mark.parametrize("distance", [30, 1e12])
def test_line_to_a_distant_point_is_clipped(distance):
    maps = rasterize_stroke([(6, 6.5), (distance, 6.5)])
    np.testing.assert_allclose(maps[0, :, 8:].sum(axis=0), 1, atol=1e-3)
    assert not rasterize_stroke([(-5, 20), (distance, 20)]).any()


@pytest.mark.parametrize("points", [[(3, 3)], [(3, 3)] * 3, [(1e308, 0), (-1e308, 0)]])
def test_dots_and_overflowing_lines_add_nothing(points):
    assert not rasterize_stroke(points).any()
