"""Ranks of rows within groups."""

import numpy as np


def rank_in_groups(groups: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """Return each row's zero-based rank in its group: by ascending `values`, if given, then by row index."""
    order = np.lexsort([groups] if values is None else [values, groups])
    sorted_groups, ranks = groups[order], np.empty_like(order)
    ranks[order] = np.arange(len(order)) - sorted_groups.searchsorted(sorted_groups)
    return ranks
