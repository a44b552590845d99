"""Matrix products whose rows do not depend on the batch that they are computed in."""

import numpy as np

BLOCK_ROW_COUNT = 96


def multiply_rows(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `rows @ weights`, computed in zero-padded blocks of `BLOCK_ROW_COUNT` rows.

    BLAS selects its kernels, and so its rounding, by matrix shape. A fixed shape makes each result row
    independent of the batch size.
    """
    block_count = -(-len(rows) // BLOCK_ROW_COUNT)
    padded = np.zeros((block_count * BLOCK_ROW_COUNT, rows.shape[1]), dtype=weights.dtype)
    padded[: len(rows)] = rows
    product = padded.reshape(block_count, BLOCK_ROW_COUNT, rows.shape[1]) @ weights
    return product.reshape(-1, weights.shape[1])[: len(rows)]
