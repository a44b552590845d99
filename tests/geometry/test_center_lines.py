import numpy as np
import pytest

from sketchrec.geometry.center_lines import compute_center_lines
from tests.geometry.polylines import measure_deviation, measure_distances


def convert_points(points):
    return np.column_stack([points.real, points.imag])


def create_outline(line, radii, is_round=True):
    offsets = -1j * radii * np.exp(1j * np.angle(np.gradient(line)))
    turns = np.exp(1j * np.pi * np.arange(1, 12 if is_round else 1) / 12)
    sides = (
        line + offsets,
        line[-1] + offsets[-1] * turns,
        (line - offsets)[::-1],
        line[0] - offsets[0] * turns,
    )
    return convert_points(np.concatenate(sides))


def convert_outline(outline):
    points, _, (width,) = compute_center_lines(outline, np.array([0, len(outline)]))
    return points, width


@pytest.mark.parametrize("seed", range(12))
def test_random_strokes_with_crossings_and_pressure(seed):
    generator = np.random.default_rng(seed)
    scale = 10 ** generator.uniform(-3, 3)
    curvatures = np.interp(np.arange(150), np.linspace(0, 150, 8), generator.uniform(-0.25, 0.25, 8))
    line = np.cumsum(2 * np.exp(1j * np.cumsum(curvatures)))
    outline = create_outline(line, 2 + 0.5 * np.sin(np.arange(150) / 9), is_round=seed % 2)
    points, width = convert_outline(outline * scale)
    assert width / scale == pytest.approx(4, rel=0.1)
    assert measure_distances(points / scale, convert_points(line)).max() < 1
    assert measure_distances(convert_points(line[1:-1]), points / scale).max() < 1
    # A flat cap on a curve may be taken for a round one, which shortens the line by up to the pen's radius.
    tolerance = 1 if seed % 2 else 2
    np.testing.assert_allclose(points[[0, -1]] / scale, convert_points(line[[0, -1]]), atol=tolerance)


@pytest.mark.parametrize("shift", [25, 50, 140])
@pytest.mark.parametrize("direction", [1, -1])
def test_outline_may_start_anywhere_and_run_either_way(shift, direction):
    line = 40 * np.exp(1j * np.linspace(0, 4, 80))
    points, _ = convert_outline(np.roll(create_outline(line, 2), shift, axis=0)[::direction])
    assert measure_deviation(points, convert_points(line)) < 1


@pytest.mark.parametrize("length", [0.5, 3, 8, 50])
def test_capsule_gives_its_axis(length):
    line = np.array([0, length * np.exp(0.7j)])
    points, _ = convert_outline(create_outline(line, 2))
    np.testing.assert_allclose(points[[0, -1]], convert_points(line), atol=0.3)


@pytest.mark.parametrize(
    "outline",
    [
        [[0, 0], [1, 0], [2, 0], [1, 0]],
        [[0, 0], [9, 0], [0, 9]],
        # A cross has four tips.
        convert_points(
            np.concatenate([np.array([1 - 1j, 50 - 1j, 50 + 1j]) * 1j**turn for turn in range(4)])
        ),
    ],
)
def test_other_polygons_have_no_center_line(outline):
    assert len(convert_outline(np.array(outline, float))[0]) == 0
