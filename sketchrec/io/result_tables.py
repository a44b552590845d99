"""Streaming access to the tables of a result directory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

CHUNK_ROW_COUNT = 32_768


def iterate_table_chunks(path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield consecutive rows of a Parquet file. The first chunk is empty, so there is at least one."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield file.schema_arrow.empty_table().select(columns)
        for chunk in file.iter_batches(CHUNK_ROW_COUNT, columns=columns, use_threads=False):
            yield pa.Table.from_batches([chunk])


def read_columns(path: Path, columns: Sequence[str]) -> pa.Table:
    return pa.concat_tables(iterate_table_chunks(path, columns)).combine_chunks()


def iterate_method_rows(path: Path, method: str, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the rows of `method` in chunks. The added column `row` is the zero-based row in the file."""
    start = 0
    for chunk in iterate_table_chunks(path, ["method", *columns]):
        rows = pa.array(np.arange(start, start + len(chunk)))
        start += len(chunk)
        selected = chunk.select(columns).append_column("row", rows).filter(pc.equal(chunk["method"], method))
        if len(selected) or not start:
            yield selected


def is_evaluation(directory: Path) -> bool:
    """Whether `directory` holds the result of an evaluation, as opposed to a recognition run."""
    return (directory / "folds.parquet").exists()


def read_test_sketches(directory: Path, columns: Sequence[str]) -> pa.Table:
    """Return the rows of `sketches.parquet` that methods were applied to: test sketches, or else all."""
    sketches = read_columns(directory / "sketches.parquet", ["sketch_id", *columns])
    if not is_evaluation(directory):
        return sketches
    chunks = iterate_table_chunks(directory / "folds.parquet", ["sketch_id", "role"])
    tests = pa.concat_tables(chunk.filter(pc.equal(chunk["role"], "test")) for chunk in chunks)
    return sketches.filter(pc.is_in(sketches["sketch_id"], tests["sketch_id"].combine_chunks()))


def read_labels(directory: Path) -> list[str]:
    """Return every label that a symbol or a prediction has, sorted."""
    labels: set[str] = set()
    for name, column in ("symbols", "label"), ("detections", "label"), ("classifications", "predicted_label"):
        for chunk in iterate_table_chunks(directory / f"{name}.parquet", [column]):
            labels.update(chunk[column].drop_null().unique().to_pylist())
    return sorted(labels)
