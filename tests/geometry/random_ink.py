"""Ink for the tests of the path from strokes to match vectors."""

import numpy as np

from sketchrec.geometry.ragged import SymbolInk, compute_offsets


def build_ink(*symbols):
    strokes = [np.asarray(stroke, float) for symbol in symbols for stroke in symbol]
    return SymbolInk(
        np.concatenate([np.empty((0, 2)), *strokes]),
        compute_offsets([len(stroke) for stroke in strokes]),
        compute_offsets([len(symbol) for symbol in symbols]),
    )


def sample_strokes(seed):
    """Return 1 to 4 random walks."""
    generator = np.random.default_rng(seed)
    point_counts = generator.integers(3, 15, generator.integers(1, 5))
    return [generator.normal(0, 10, (count, 2)).cumsum(axis=0) for count in point_counts]
