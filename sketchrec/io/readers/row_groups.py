"""Grouping of the rows of a streamed table by sketch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from sketchrec.io.limits import MAX_SKETCH_POINTS
from sketchrec.io.readers.record import RecordError, check_point_count

# Consecutive rows, by column name.
type Rows = dict[str, np.ndarray]


def find_runs(column: np.ndarray) -> list[tuple[str, int, int]]:
    """Return (value as text, start, stop) for each run of equal values. A null is the empty string."""
    if not len(column):
        return []
    starts = [0, *(np.flatnonzero(column[1:] != column[:-1]) + 1).tolist()]
    values = ["" if value is None else str(value) for value in column[starts].tolist()]
    return [(value, *bounds) for value, bounds in zip(values, pairwise([*starts, len(column)]), strict=True)]


class SketchRows:
    """The rows of each `sketch_id`, wherever they are in the table.

    The row counts from a first pass tell when a sketch is complete. Only the rows that precede its last row
    are buffered: one chunk, if the table is grouped by sketch.
    """

    def __init__(self, first_pass: Iterable[Rows], second_pass: Iterable[Rows]):
        self.row_counts: Counter[str] = Counter()
        for chunk in first_pass:
            for sketch_id, start, stop in find_runs(chunk["sketch_id"]):
                self.row_counts[sketch_id] += stop - start
        self.chunks: Iterator[Rows] = iter(second_pass)
        self.missing_counts = self.row_counts.copy()
        self.pieces: dict[str, list[Rows]] = defaultdict(list)

    def take_rows(self, sketch_id: str) -> Rows:
        """Return the rows of a sketch in table order, once. The result has no columns if there are none."""
        check_point_count(self.row_counts[sketch_id])
        while self.missing_counts[sketch_id] > 0 and (chunk := next(self.chunks, None)):
            for key, start, stop in find_runs(chunk["sketch_id"]):
                self.missing_counts[key] -= stop - start
                if self.row_counts[key] <= MAX_SKETCH_POINTS:
                    self.pieces[key].append({name: column[start:stop] for name, column in chunk.items()})
        if self.missing_counts[sketch_id]:
            raise RecordError("the columns of the table have unequal lengths")
        pieces = self.pieces.pop(sketch_id, [{}])
        if len(pieces) == 1:
            return pieces[0]
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
