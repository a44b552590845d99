import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from sketchrec.features import trajectories
from sketchrec.features.orientation_maps import ORIENTATION_COUNT, add_stroke
from sketchrec.features.symbol_maps import build_grid_transform
from sketchrec.features.trajectories import PATCH_SIZE, TrajectoryConstants
from sketchrec.geometry.pose import PoseConstants, resample_symbols
from tests.geometry.random_ink import build_ink, sample_strokes

seeds = st.integers(0, 10**6)

CONSTANTS = TrajectoryConstants()


def compute_features(ink):
    return trajectories.compute_trajectory_features(
        ink, np.zeros((ink.symbol_count, 2), np.float32), CONSTANTS
    )


def test_vertical_line_has_constant_motion():
    features = compute_features(build_ink([[(0, -1), (0, 1)]]))[0]
    np.testing.assert_allclose(
        features[:, 1], (np.arange(CONSTANTS.step_count) + 0.5) * 2 / CONSTANTS.step_count - 1, atol=1e-6
    )
    np.testing.assert_allclose(features[:, 2:9], [[0, 1, -1, 0, 0, 0, 0]] * CONSTANTS.step_count, atol=1e-4)


@given(seeds)
def test_steps_divide_the_path_evenly(seed):
    ink = resample_symbols(build_ink(sample_strokes(seed)), PoseConstants())
    lengths = np.linalg.norm(np.diff(ink.points, axis=0), axis=1)
    lifts = ink.stroke_offsets[1:-1] - 1
    lengths[lifts] = CONSTANTS.pen_up_fraction * lengths[lifts] + CONSTANTS.pen_up_length
    positions = np.linspace(0, lengths.sum(), CONSTANTS.step_count + 1)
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
    batch = resample_symbols(build_ink(sample_strokes(seed + 1), sample_strokes(seed)), PoseConstants())
    batch = batch._replace(points=2 * batch.points)
    ink = batch.select_symbols([1])
    maps = np.zeros((ORIENTATION_COUNT, CONSTANTS.map_size, CONSTANTS.map_size), np.float32)
    transform = build_grid_transform(CONSTANTS.cells_per_unit, CONSTANTS.map_size)
    for start, stop in zip(ink.stroke_offsets[:-1], ink.stroke_offsets[1:], strict=True):
        add_stroke(ink.points, start, stop, transform, maps, 0, ORIENTATION_COUNT)
    rows, columns, channels = np.indices((PATCH_SIZE, PATCH_SIZE, ORIENTATION_COUNT)).reshape(3, -1)
    for step in compute_features(batch)[1]:
        x, y = np.clip(
            step[:2] * CONSTANTS.cells_per_unit + (CONSTANTS.map_size - PATCH_SIZE) / 2,
            0,
            CONSTANTS.map_size - PATCH_SIZE,
        )
        expected = map_coordinates(np.sqrt(maps), [channels, rows + y, columns + x], order=1, mode="nearest")
        np.testing.assert_allclose(step[trajectories.MOTION_FEATURE_COUNT :], expected, atol=1e-4)
