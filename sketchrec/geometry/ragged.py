"""Ragged arrays of ink: flat coordinates plus offsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchrec.sketch import Sketch


class SymbolInk(NamedTuple):
    """The strokes of many symbols. All arrays are C-contiguous and writable.

    Stroke `s` is `points[stroke_offsets[s]:stroke_offsets[s + 1]]` (float64, shape (n, 2)). Symbol `i` has
    the strokes `symbol_offsets[i]` to `symbol_offsets[i + 1]`. Offsets are int64.
    """

    points: np.ndarray
    stroke_offsets: np.ndarray
    symbol_offsets: np.ndarray

    @property
    def symbol_count(self) -> int:
        return len(self.symbol_offsets) - 1

    def select_symbols(self, indices: ArrayLike) -> SymbolInk:
        indices = np.asarray(indices, dtype=np.int64)
        stroke_counts = np.diff(self.symbol_offsets)[indices]
        strokes = expand_ranges(self.symbol_offsets[indices], stroke_counts)
        point_counts = np.diff(self.stroke_offsets)[strokes]
        points = self.points.take(expand_ranges(self.stroke_offsets[strokes], point_counts), axis=0)
        return SymbolInk(points, compute_offsets(point_counts), compute_offsets(stroke_counts))


def compute_offsets(lengths: ArrayLike) -> np.ndarray:
    """Return the int64 offsets, starting at 0, of consecutive ranges with the given lengths."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` over all ranges."""
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def gather_ink(sketches: Sequence[Sketch], span_arrays: Sequence[np.ndarray]) -> SymbolInk:
    """Collect the spans `span_arrays[i]` of `sketches[i]` as symbol `i`. Each span becomes one stroke."""
    strokes, previous, offsets = [], None, []
    for sketch, spans in zip(sketches, span_arrays, strict=True):
        if sketch is not previous:
            previous, offsets = sketch, sketch.stroke_offsets.tolist()
        for index, start, stop in spans.tolist():
            strokes.append(sketch.points[offsets[index] + start : offsets[index] + stop])
    return SymbolInk(
        np.concatenate([np.empty((0, 2)), *strokes]),
        compute_offsets([len(stroke) for stroke in strokes]),
        compute_offsets([len(spans) for spans in span_arrays]),
    )


def gather_symbol_ink(sketches: Sequence[Sketch]) -> SymbolInk:
    """Collect the ink of every symbol, in sketch order."""
    span_arrays = [symbol.spans for sketch in sketches for symbol in sketch.symbols]
    return gather_ink([sketch for sketch in sketches for _ in sketch.symbols], span_arrays)
