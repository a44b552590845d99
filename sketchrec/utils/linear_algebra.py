"""Matrix products whose rows do not depend on the batch that they are computed in."""

import numpy as np

BLOCK_ROW_COUNT = 16


def multiply_rows(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `rows @ weights`, computed in zero-padded blocks of `BLOCK_ROW_COUNT` rows.

    The rounding of BLAS depends on the matrix shape and on a row's tile. In the transposed product of one
    small block, the rows are the lanes of the same vector instructions, so all are rounded alike.
    """
    block_count = -(-len(rows) // BLOCK_ROW_COUNT)
    padded = np.zeros((block_count * BLOCK_ROW_COUNT, rows.shape[1]), dtype=weights.dtype)
    padded[: len(rows)] = rows
    product = weights.T @ padded.reshape(block_count, BLOCK_ROW_COUNT, rows.shape[1]).mT
    return np.ascontiguousarray(product.mT).reshape(-1, weights.shape[1])[: len(rows)]
