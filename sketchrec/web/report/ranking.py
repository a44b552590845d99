"""Ranks of table rows within groups."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_boxes
from sketchrec.utils.ranks import rank_in_groups


def rank_rows(table: pa.Table, keys: Sequence[str], column: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's rank by descending `column` among the rows with equal `keys`, and their number."""
    groups = np.zeros(len(table), np.int64)
    for key in keys:
        codes = table[key].combine_chunks().dictionary_encode(null_encoding="encode")
        groups = groups * len(codes.dictionary) + codes.indices.to_numpy()
    _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return rank_in_groups(groups, -table[column].to_numpy()), group_sizes[group_indices]


def select_regional_best(table: pa.Table, row_limit: int) -> pa.Table:
    """Keep `row_limit` scored boxes: the best of each label in each region, then the second best, and so on.

    A region is a grid cell of the median box size. The highest scores alone would omit the weak symbols. The
    order of the rows is kept.
    """
    if len(table) <= row_limit:
        return table
    corners = decode_boxes(table).reshape(-1, 2, 2)
    cell_size = np.median(np.ptp(corners, axis=1).max(axis=1)) or 1
    columns, rows = (corners.mean(axis=1) // cell_size).T
    regions = pa.table({"column": columns, "row": rows, "label": table["label"], "score": table["score"]})
    ranks, _ = rank_rows(regions, ["column", "row", "label"], "score")
    return table.take(np.sort(np.lexsort((-table["score"].to_numpy(), ranks))[:row_limit]))
