"""Storage of named NumPy arrays as an Arrow table. Reading one never executes code."""

import numpy as np
import pyarrow as pa

from schemas.tables import ARRAYS
from sketchrec.step import State

# Boolean, integer, floating-point and Unicode string arrays.
SUPPORTED_KINDS = "biufU"


def encode_arrays(arrays: State) -> pa.Table:
    rows = []
    for name, value in arrays.items():
        array = np.asarray(value)
        if array.dtype.kind not in SUPPORTED_KINDS:
            raise TypeError(f"array {name!r} has the unsupported dtype {array.dtype}")
        rows.append({"name": name, "dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()})
    return pa.Table.from_pylist(rows, ARRAYS)


def decode_arrays(table: pa.Table) -> dict[str, np.ndarray]:
    arrays = {}
    for row in table.to_pylist():
        if (dtype := np.dtype(row["dtype"])).kind not in SUPPORTED_KINDS:
            raise ValueError(f"array {row['name']!r} has the unsupported dtype {dtype}")
        arrays[row["name"]] = np.frombuffer(row["data"], dtype).reshape(row["shape"]).copy()
    return arrays
