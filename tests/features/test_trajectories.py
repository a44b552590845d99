import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from sketchrec.features import trajectories
from sketchrec.features.orientation_maps import ORIENTATION_COUNT, add_stroke
from sketchrec.features.symbol_maps import build_grid_transform
from sketchrec.features.trajectories import CELLS_PER_UNIT, MAP_SIZE, PATCH_SIZE, STEP_COUNT
from sketchrec.geometry.pose import resample_symbols
from tests.geometry.random_ink import build_ink, sample_strokes

seeds = st.integers(0, 10**6)


def compute_features(ink):
    return trajectories.compute_trajectory_features(ink, np.zeros((ink.symbol_count, 2), np.float32))


def test_vertical_line_has_constant_motion():
    features = compute_features(build_ink([[(0, -1), (0, 1)]]))[0]
    np.testing.assert_allclose(features[:, 1], (np.arange(STEP_COUNT) + 0.5) * 2 / STEP_COUNT - 1, atol=1e-6)
    np.testing.assert_allclose(features[:, 2:9], [[0, 1, -1, 0, 0, 0, 0]] * STEP_COUNT, atol=1e-4)


@given(seeds)
def test_steps_divide_the_path_evenly(seed):
    ink = resample_symbols(build_ink(sample_strokes(seed)))
    lengths = np.linalg.norm(np.diff(ink.points, axis=0), axis=1)
    lifts = ink.stroke_offsets[1:-1] - 1
    lengths[lifts] = trajectories.PEN_UP_FRACTION * lengths[lifts] + trajectories.PEN_UP_LENGTH
    positions = np.linspace(0, lengths.sum(), STEP_COUNT + 1)
    vertices = np.column_stack(
        [np.interp(positions, np.cumsum([0, *lengths]), axis) for axis in ink.points.T]
    )
    features = compute_features(ink)[0]
    np.testing.assert_allclose(features[:, :2], (vertices[1:] + vertices[:-1]) / 2, atol=1e-5)
    np.testing.assert_allclose(features[:, 6].mean() / 2, lengths[lifts].sum() / lengths.sum(), atol=1e-5)
    np.testing.assert_allclose(features[:, 7].sum() / 2, len(lifts), atol=1e-5)


@given(seeds)
def test_patches_interpolate_the_orientation_map(seed):
    # The first symbol must leave nothing in the reused map. The doubled coordinates reach the map's border.
    batch = resample_symbols(build_ink(sample_strokes(seed + 1), sample_strokes(seed)))
    batch = batch._replace(points=2 * batch.points)
    ink = batch.select_symbols([1])
    maps = np.zeros((ORIENTATION_COUNT, MAP_SIZE, MAP_SIZE), np.float32)
    transform = build_grid_transform(CELLS_PER_UNIT, MAP_SIZE)
    for start, stop in zip(ink.stroke_offsets[:-1], ink.stroke_offsets[1:], strict=True):
        add_stroke(ink.points, start, stop, transform, maps, 0, ORIENTATION_COUNT)
    rows, columns, channels = np.indices((PATCH_SIZE, PATCH_SIZE, ORIENTATION_COUNT)).reshape(3, -1)
    for step in compute_features(batch)[1]:
        x, y = np.clip(step[:2] * CELLS_PER_UNIT + (MAP_SIZE - PATCH_SIZE) / 2, 0, MAP_SIZE - PATCH_SIZE)
        expected = map_coordinates(np.sqrt(maps), [channels, rows + y, columns + x], order=1, mode="nearest")
        np.testing.assert_allclose(step[trajectories.MOTION_FEATURE_COUNT :], expected, atol=1e-4)
