"""Generated pen taps, which teach a network to ignore a dot where its class has none."""

import numpy as np

from sketchrec.geometry.ragged import SymbolInk, compute_offsets

# The largest distance of a dot from the symbol's box along each axis, in diagonals of the box.
MARGIN_LIMIT = 1.0


def add_stray_dots(ink: SymbolInk, probability: float, generator: np.random.Generator) -> SymbolInk:
    """With `probability`, insert a stroke of one point into a symbol, at any index of its stroke order.

    The point is uniform in the symbol's box plus a random margin. It therefore seldom lies where another
    class has a real dot, and that dot remains evidence of the class.
    """
    has_dot = generator.random(ink.symbol_count) < probability
    first_points = ink.stroke_offsets[ink.symbol_offsets[:-1]]
    lower, upper = (bound.reduceat(ink.points, first_points)[has_dot] for bound in (np.minimum, np.maximum))
    margins = MARGIN_LIMIT * generator.random(len(lower)) ** 2 * np.linalg.norm(upper - lower, axis=1)
    dots = generator.uniform(lower - margins[:, None], upper + margins[:, None])
    strokes = generator.integers(ink.symbol_offsets[:-1][has_dot], ink.symbol_offsets[1:][has_dot] + 1)
    return SymbolInk(
        np.insert(ink.points, ink.stroke_offsets[strokes], dots, axis=0),
        compute_offsets(np.insert(np.diff(ink.stroke_offsets), strokes, 1)),
        compute_offsets(np.diff(ink.symbol_offsets) + has_dot),
    )
