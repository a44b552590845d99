"""Conversion of spans between the points of a source sketch and those of its repaired ink."""

from typing import NamedTuple

import numpy as np

from sketchrec.geometry.ragged import compute_offsets, expand_ranges


class SpanMapping(NamedTuple):
    """Repaired point `j` stands for the source points `starts[j]:stops[j]`.

    It also stands for each retraced source point `copy_points[k]` with `copy_targets[k] == j`, which ascend.
    Other dropped strokes have no point.

    The conversions take spans with the offsets of their rows, and return the same.
    """

    source_offsets: np.ndarray
    repaired_offsets: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    copy_points: np.ndarray
    copy_targets: np.ndarray

    def map_to_source(self, spans: np.ndarray, row_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, stop = (self.repaired_offsets[spans[:, :1]] + spans[:, 1:]).T
        rows = np.repeat(np.arange(len(row_offsets) - 1), np.diff(row_offsets))
        lower, upper = self.copy_targets.searchsorted([first, stop])
        copies = self.copy_points[expand_ranges(lower, upper - lower)]
        starts, stops = np.append(self.starts[first], copies), np.append(self.stops[stop - 1], copies + 1)
        order = np.lexsort((starts, np.append(rows, np.repeat(rows, upper - lower))))
        row_offsets = row_offsets + compute_offsets(upper - lower)[row_offsets]
        return split_ranges(starts[order], stops[order], row_offsets, self.source_offsets)

    def map_to_repaired(self, spans: np.ndarray, row_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, stop = self.starts.searchsorted(self.source_offsets[spans[:, :1]] + spans[:, 1:]).T
        is_kept = first < stop
        return split_ranges(
            first[is_kept], stop[is_kept], compute_offsets(is_kept)[row_offsets], self.repaired_offsets
        )


def split_ranges(
    starts: np.ndarray, stops: np.ndarray, row_offsets: np.ndarray, stroke_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the adjacent point ranges of each row, and return them as spans with their row offsets."""
    is_first = np.ones(len(starts) + 1, bool)
    is_first[1:-1] = starts[1:] != stops[:-1]
    is_first[row_offsets] = True
    bounds = np.flatnonzero(is_first)
    starts, stops = starts[bounds[:-1]], stops[bounds[1:] - 1]
    first_strokes = stroke_offsets.searchsorted(starts, "right") - 1
    counts = stroke_offsets.searchsorted(stops) - first_strokes
    strokes = expand_ranges(first_strokes, counts)
    limits = np.repeat(np.column_stack([starts, stops]), counts, axis=0) - stroke_offsets[strokes, None]
    spans = np.column_stack([strokes, limits.clip(0, np.diff(stroke_offsets)[strokes, None])])
    return spans.astype(np.int32), compute_offsets(counts)[bounds.searchsorted(row_offsets)]
