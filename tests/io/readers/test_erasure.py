import numpy as np
import pytest

from sketchrec.io.readers.erasure import PaintedStroke, apply_erasers


def measure_distances(points, polyline):
    starts, directions = polyline[:-1], np.diff(polyline, axis=0)
    offsets = points[:, None] - starts
    fractions = ((offsets * directions).sum(axis=2) / (directions**2).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(offsets - fractions[..., None] * directions, axis=2).min(axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_dots_are_erased_by_their_distance_to_the_eraser(seed):
    generator = np.random.default_rng(seed)
    dots, eraser = generator.uniform(0, 100, (300, 2)), generator.uniform(0, 100, (4, 2))
    pieces = apply_erasers([*(PaintedStroke(dot[None]) for dot in dots), PaintedStroke(eraser, 16.0)])
    is_kept, distances = np.isin(dots[:, 0], np.concatenate(pieces)[:, 0]), measure_distances(dots, eraser)
    assert distances[is_kept].min() > 0.8 * 8
    assert distances[~is_kept].max() < 1.2 * 8


def test_cut_keeps_the_vertices_and_interpolates_the_time():
    ink = np.array([[0, 0, 0], [10, 0, 100], [90, 0, 900], [100, 0, 1000]], float)
    left, right = apply_erasers([PaintedStroke(ink), PaintedStroke(np.array([[50.0, 0, 0]]), 4.0)])
    np.testing.assert_array_equal(np.concatenate([left[:-1], right[1:]]), ink)
    np.testing.assert_allclose([left[-1], right[0]], [[48, 0, 480], [52, 0, 520]], rtol=0.03)
