import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.geometry.simplification import compute_significance
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes


def simplify_recursively(points, first, last, tolerance):
    """Return the indices between `first` and `last` that Douglas-Peucker keeps."""
    chord, offsets = points[last] - points[first], points[first + 1 : last] - points[first]
    distances = np.hypot(*(offsets - (offsets @ chord / (chord @ chord)).clip(0, 1)[:, None] * chord).T)
    if distances.max(initial=0) <= tolerance:
        return []
    split = first + 1 + distances.argmax()
    return [
        *simplify_recursively(points, first, split, tolerance),
        split,
        *simplify_recursively(points, split, last, tolerance),
    ]


@given(st.integers(0, 1000), st.floats(1, 20))
def test_significance_gives_the_simplification_at_every_larger_tolerance(seed, tolerance):
    sketch = Sketch.from_strokes(sample_strokes(seed))
    expected = []
    for first, last in zip(sketch.stroke_offsets[:-1], sketch.stroke_offsets[1:] - 1, strict=True):
        expected += [first, *simplify_recursively(sketch.points, first, last, tolerance), last]
    significance = compute_significance(sketch.points, sketch.stroke_offsets, 1.0)
    assert np.flatnonzero(significance > tolerance).tolist() == expected


def test_long_zigzag_keeps_its_corners():
    points = np.column_stack([np.arange(100_000), 10 * (np.arange(100_000) % 2)]).astype(float)
    assert compute_significance(points, np.array([0, len(points)]), 0.1).all()
