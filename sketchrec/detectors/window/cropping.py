"""The ink of a sketch inside boxes."""

from typing import NamedTuple, Self

import numpy as np

from sketchrec.geometry.ragged import SymbolInk, compute_offsets, expand_ranges
from sketchrec.geometry.range_search import PointIndex
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.geometry.stroke_measures import measure_strokes
from sketchrec.utils.compilation import compile_kernel

# Lengths in symbol sizes. A longer step between two points is an outlier, and ends the stroke.
STEP_LIMIT = 50.0
BAND_HEIGHT = 0.5
# A sketch with more ink is resampled at a wider spacing.
SKETCH_LENGTH_LIMIT = 2**22 / 48
# Bounds the memory of the windows over a dense scribble. The ink beyond it is left out of a window.
BOX_POINT_LIMIT = 8192


class IndexedInk(NamedTuple):
    """The strokes of one sketch with a spatial index. `continues[i]`: point `i` follows point `i - 1`."""

    points: np.ndarray
    continues: np.ndarray
    point_index: PointIndex

    @classmethod
    def from_strokes(cls, points: np.ndarray, stroke_offsets: np.ndarray, symbol_size: float) -> Self:
        continues = np.ones(len(points) + 1, bool)
        continues[stroke_offsets] = False
        return cls(points, continues, PointIndex.from_points(points, BAND_HEIGHT * symbol_size))

    @classmethod
    def from_resampled_strokes(
        cls,
        points: np.ndarray,
        stroke_offsets: np.ndarray,
        symbol_size: float,
        spacing: float,
        speck_size: float = 0.0,
    ) -> Self:
        """Index points at `spacing`, so that a box cuts a stroke at its edge at any sampling rate."""
        ink = resample_sketch(points, stroke_offsets, symbol_size, spacing, speck_size)
        return cls.from_strokes(ink.points, ink.stroke_offsets, symbol_size)

    def find_runs(
        self, boxes: np.ndarray, point_limit: int = BOX_POINT_LIMIT
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the starts and lengths of the runs of consecutive points in each box, and offsets by box.

        The search in a box ends after `point_limit` points.
        """
        starts, stops, range_offsets = self.point_index.find_ranges(boxes)
        candidate_counts = np.diff(compute_offsets(stops - starts)[range_offsets])
        runs = np.empty((2, np.minimum(candidate_counts, point_limit).sum()), np.int64)
        offsets = np.zeros(len(boxes) + 1, np.int64)
        ranges = self.point_index.order, starts, stops, range_offsets
        _find_runs(self.points, self.continues, boxes.astype(float, "C"), *ranges, point_limit, runs, offsets)
        return runs[0, : offsets[-1]].copy(), runs[1, : offsets[-1]].copy(), offsets

    def crop_ink(self, boxes: np.ndarray) -> SymbolInk:
        """Return the ink in each box as one symbol, with one stroke per run."""
        starts, lengths, offsets = self.find_runs(boxes)
        return SymbolInk(
            self.points.take(expand_ranges(starts, lengths), axis=0), compute_offsets(lengths), offsets
        )


def resample_sketch(
    points: np.ndarray,
    stroke_offsets: np.ndarray,
    symbol_size: float,
    spacing: float,
    speck_size: float = 0.0,
) -> SymbolInk:
    """Resample all strokes at `spacing` symbol sizes, without the steps that exceed `STEP_LIMIT`.

    Strokes with a diagonal below `speck_size` are left out, unless there are no others.
    """
    steps = np.abs(np.diff(points, axis=0))
    breaks = np.flatnonzero(np.maximum(steps[:, 0], steps[:, 1]) > STEP_LIMIT * symbol_size) + 1
    offsets = np.union1d(stroke_offsets, breaks)
    ink = SymbolInk(points, offsets, np.arange(len(offsets)))
    if len(lines := np.flatnonzero(measure_strokes(points, offsets).diagonals >= speck_size)):
        ink = ink.select_symbols(lines)
    ink = ink._replace(symbol_offsets=np.array([0, ink.symbol_count]))
    return resample_strokes(ink, spacing * symbol_size, int(SKETCH_LENGTH_LIMIT / spacing) + 1)


@compile_kernel()
def _find_runs(
    points: np.ndarray,
    continues: np.ndarray,
    boxes: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    range_offsets: np.ndarray,
    point_limit: int,
    runs: np.ndarray,
    run_offsets: np.ndarray,
) -> None:
    """Follow the stroke from each point at which it starts in a box or enters it."""
    run = 0
    for box in range(len(boxes)):
        x_min, y_min, x_max, y_max = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        remaining = point_limit
        for band in range(range_offsets[box], range_offsets[box + 1]):
            for position in range(starts[band], stops[band]):
                if remaining == 0:
                    break
                start = order[position]
                x, y, own_y = points[start - 1, 0], points[start - 1, 1], points[start, 1]
                is_continued = continues[start] & (x_min <= x) & (x <= x_max) & (y_min <= y) & (y <= y_max)
                if is_continued | (own_y < y_min) | (own_y > y_max):
                    continue
                stop = start + 1
                while continues[stop] and stop - start < remaining:
                    if not (x_min <= points[stop, 0] <= x_max and y_min <= points[stop, 1] <= y_max):
                        break
                    stop += 1
                runs[0, run], runs[1, run] = start, stop - start
                remaining -= stop - start
                run += 1
        run_offsets[box + 1] = run
