"""The label of each stroke, derived from symbols that may cover parts of strokes."""

import numpy as np

from sketchrec.metrics.regions import Regions, find_maximum_rows, take_or_fill


def label_strokes(regions: Regions, point_counts: np.ndarray, stroke_offsets: np.ndarray) -> np.ndarray:
    """Return the label that covers the most points of each stroke, or -1 if more points have no label.

    `point_counts` has one value per stroke, and sketch `i` has the strokes from `stroke_offsets[i]`. A tie
    between labels goes to the lower class index.
    """
    span_rows = regions.get_span_rows()
    strokes = stroke_offsets[regions.sketch_index[span_rows]] + regions.spans[:, 0]
    class_count = int(regions.labels.max(initial=0)) + 1
    keys, groups = np.unique(strokes * class_count + regions.labels[span_rows], return_inverse=True)
    label_counts = count_covered_points(groups, regions.spans, len(keys))
    best_groups = find_maximum_rows(keys // class_count, label_counts, len(point_counts))
    unlabelled_counts = point_counts - count_covered_points(strokes, regions.spans, len(point_counts))
    is_symbol_ink = take_or_fill(label_counts, best_groups, 0) >= unlabelled_counts
    return np.where(is_symbol_ink, take_or_fill(keys % class_count, best_groups, -1), -1)


def count_covered_points(groups: np.ndarray, spans: np.ndarray, group_count: int) -> np.ndarray:
    """Return the size of the union of each group's spans, which are all in one stroke."""
    shifts = groups.astype(np.int64) * spans[:, 2].max(initial=0)
    order = np.argsort(shifts + spans[:, 1], kind="stable")
    starts, stops = (shifts + spans[:, 1])[order], (shifts + spans[:, 2])[order]
    previous_stops = np.maximum.accumulate(np.append(0, stops))[:-1]
    return np.bincount(groups[order], np.maximum(stops - np.maximum(starts, previous_stops), 0), group_count)
