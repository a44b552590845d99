import numpy as np

from sketchrec.features.stroke_context import compute_stroke_features
from sketchrec.geometry.scale import normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.sketch import Sketch


def test_features_do_not_depend_on_the_empty_space_between_drawings():
    starts = np.random.default_rng(0).uniform(0, 20, (30, 1, 2))
    drawing = starts + np.array([[0, 0], [3, 4]])
    medians = []
    for distance in (100, 300):
        sketch = Sketch.from_strokes([*drawing, *(drawing + distance)])
        _, features = compute_stroke_features(
            normalize_points(sketch, UnitConstants()), sketch.stroke_offsets
        )
        medians.append(np.median(features, axis=0))
    np.testing.assert_allclose(*medians, atol=0.01)
