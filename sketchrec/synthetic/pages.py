"""Rearrangements of labelled sketches, to measure the effects of stroke order and page size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from sketchrec.geometry.scale import normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.sketch import Sketch, Symbol


def relocate_symbols(
    symbols: Iterable[Symbol], stroke_indices: np.ndarray, target: Sketch
) -> tuple[Symbol, ...]:
    """Rebuild `symbols` in `target`, where their stroke `i` has the index `stroke_indices[i]`."""
    return tuple(
        target.build_symbol(
            symbol.label, np.column_stack([stroke_indices[symbol.spans[:, 0]], symbol.spans[:, 1:]])
        )
        for symbol in symbols
    )


def shuffle_strokes(sketch: Sketch, generator: np.random.Generator) -> Sketch:
    """Return the ink and the symbols of `sketch` in a uniformly random stroke order."""
    order, strokes = generator.permutation(sketch.stroke_count), sketch.get_strokes()
    shuffled = Sketch.from_strokes(strokes[index] for index in order)
    return replace(shuffled, symbols=relocate_symbols(sketch.symbols, order.argsort(), shuffled))


def tile_sketches(sketches: Sequence[Sketch], stroke_count: int) -> Sketch:
    """Repeat non-empty `sketches` on a grid, each in its length unit, to at least `stroke_count` strokes."""
    tiles, tiled_count = [], 0
    for sketch in cycle(sketches):
        if tiled_count >= stroke_count:
            break
        tiles.append((tiled_count, replace(sketch, points=normalize_points(sketch, UnitConstants()).points)))
        tiled_count += sketch.stroke_count
    pitch = 2 + max(np.ptp(tile.points, axis=0).max() for _, tile in tiles)
    column_count = math.isqrt(len(tiles))
    page = Sketch.from_strokes(
        stroke - tile.points.min(axis=0) + pitch * np.array(divmod(index, column_count))
        for index, (_, tile) in enumerate(tiles)
        for stroke in tile.get_strokes()
    )
    symbols = (
        relocate_symbols(tile.symbols, first + np.arange(tile.stroke_count), page) for first, tile in tiles
    )
    return replace(page, symbols=sum(symbols, ()))
