"""Streaming access to the tables of a result directory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

BATCH_ROW_COUNT = 32_768


def iterate_batches(path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield consecutive rows of a Parquet file. The first batch is empty, so there is at least one."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield file.schema_arrow.empty_table().select(columns)
        for batch in file.iter_batches(BATCH_ROW_COUNT, columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch])


def read_columns(path: Path, columns: Sequence[str]) -> pa.Table:
    return pa.concat_tables(iterate_batches(path, columns)).combine_chunks()


def iterate_method_rows(path: Path, method: str, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the rows of `method` in batches. The added column `row` is the zero-based row in the file."""
    start = 0
    for batch in iterate_batches(path, ["method", *columns]):
        rows = pa.array(np.arange(start, start + len(batch)))
        start += len(batch)
        selected = batch.select(columns).append_column("row", rows).filter(pc.equal(batch["method"], method))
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
    batches = iterate_batches(directory / "folds.parquet", ["sketch_id", "role"])
    tests = pa.concat_tables(batch.filter(pc.equal(batch["role"], "test")) for batch in batches)
    return sketches.filter(pc.is_in(sketches["sketch_id"], tests["sketch_id"].combine_chunks()))


def read_labels(directory: Path) -> list[str]:
    """Return every label that a symbol or a prediction has, sorted."""
    labels: set[str] = set()
    for name, column in ("symbols", "label"), ("detections", "label"), ("classifications", "predicted_label"):
        for batch in iterate_batches(directory / f"{name}.parquet", [column]):
            labels.update(batch[column].drop_null().unique().to_pylist())
    return sorted(labels)
