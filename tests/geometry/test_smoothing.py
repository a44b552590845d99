import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from sketchrec.geometry.smoothing import SMOOTHING_FACTOR, estimate_noise, smooth_strokes, thin_strokes
from sketchrec.geometry.stroke_measures import CHORD_STEP_COUNT, measure_strokes
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes

LINE = np.column_stack([0.2 * np.arange(3000), np.zeros(3000)])
NOISY_LINE = LINE + np.random.default_rng(0).normal(0, 0.5, LINE.shape)


def test_noise_and_speed_of_a_line_are_recovered():
    assert estimate_noise(NOISY_LINE, np.array([0, 3000])) == pytest.approx((0.5, 0.2), rel=0.07)


def test_smoothing_equals_a_gaussian_filter_per_stroke():
    offsets = np.array([0, 1000, 1001, 3000])
    noise, step = estimate_noise(NOISY_LINE, offsets)
    width = SMOOTHING_FACTOR * noise / step
    expected = [
        gaussian_filter1d(stroke, width, axis=0, mode="nearest", radius=int(np.ceil(2.5 * width)))
        for stroke in np.split(NOISY_LINE, offsets[1:-1])
    ]
    np.testing.assert_allclose(smooth_strokes(NOISY_LINE, offsets), np.vstack(expected), atol=1e-9)


def test_thinning_keeps_the_ends_and_the_spacing():
    assert thin_strokes(LINE[:14], np.array([0, 12, 14]), 0.9).tolist() == [0, 5, 10, 11, 12, 13]


@given(st.integers(0, 1000))
def test_stroke_measures_equal_the_reference(seed):
    sketch = Sketch.from_strokes(strokes := sample_strokes(seed))
    for stroke, box, *lengths in zip(
        strokes, *measure_strokes(sketch.points, sketch.stroke_offsets), strict=True
    ):
        paths = stroke, np.vstack([stroke[::CHORD_STEP_COUNT], stroke[-1:]])
        assert box.tolist() == [*stroke.min(axis=0), *stroke.max(axis=0)]
        assert lengths == pytest.approx([np.hypot(*np.diff(path, axis=0).T).sum() for path in paths])
