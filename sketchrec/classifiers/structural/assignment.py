"""The Hungarian method, as a kernel that other kernels can call."""

import math

import numpy as np

from sketchrec.utils.compilation import compile_kernel


@compile_kernel()
def solve_assignment(costs: np.ndarray, size: int, indices: np.ndarray, values: np.ndarray) -> None:
    """Solve the square assignment problem `costs[:size, :size]` by shortest augmenting paths.

    Args:
        costs: Finite costs.
        indices: An int64 workspace of shape (3, more than size). On return, `indices[0, column]` is the row
            that is assigned to `column`.
        values: A float64 workspace of the same shape.
    """
    rows, predecessors, is_visited = indices[0], indices[1], indices[2]
    row_potentials, column_potentials, slacks = values[0], values[1], values[2]
    for column in range(size + 1):
        rows[column] = -1
        row_potentials[column] = column_potentials[column] = 0.0
    for new_row in range(size):
        for column in range(size):
            slacks[column], is_visited[column] = math.inf, 0
        # The path starts at a virtual column with the index `size`.
        current = size
        rows[current], is_visited[current] = new_row, 1
        while rows[current] >= 0:
            row, min_slack, nearest = rows[current], math.inf, size
            for column in range(size):
                if not is_visited[column]:
                    slack = costs[row, column] - row_potentials[row] - column_potentials[column]
                    if slack < slacks[column]:
                        slacks[column], predecessors[column] = slack, current
                    if slacks[column] < min_slack:
                        min_slack, nearest = slacks[column], column
            for column in range(size + 1):
                if is_visited[column]:
                    row_potentials[rows[column]] += min_slack
                    column_potentials[column] -= min_slack
                else:
                    slacks[column] -= min_slack
            current = nearest
            is_visited[current] = 1
        while current != size:
            rows[current] = rows[predecessors[current]]
            current = predecessors[current]
