"""The stored form of a step's output: its state, shards of rows by sketch digest, and their index."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from sketchrec.step import State
from sketchrec.utils.array_table import decode_arrays
from tasks.storage.artifact import Artifact
from tasks.storage.layout import STATE_NAME
from tasks.storage.shards import Location, decode_locations, read_locations

INDEX_NAME = "index.parquet"


def load_index(artifact: Artifact) -> dict[str, Location]:
    """Return the location of each sketch's rows by the sketch's digest."""
    table = artifact.read_table(INDEX_NAME)
    return dict(zip(table["digest"].to_pylist(), decode_locations(table), strict=True))


def load_failures(artifacts: Sequence[Artifact]) -> pa.Table:
    """Return the distinct `digest` and `failure` of the sketches that failed in one or more stages."""
    tables = [artifact.read_table(INDEX_NAME, ["digest", "failure"]).drop_null() for artifact in artifacts]
    return pa.concat_tables(tables).group_by(["digest", "failure"]).aggregate([])


def replace_index_with_digest(table: pa.Table, digests: Sequence[str]) -> pa.Table:
    column = pa.array(digests, pa.string()).take(table["sketch_index"])
    return table.drop_columns("sketch_index").add_column(0, "digest", column.dictionary_encode())


def read_step_table(root: Path, locations: Sequence[Location]) -> pa.Table:
    """Return the rows of one or more sketches. `sketch_index` is an index into `locations`."""
    table = read_locations(root, locations)
    row_counts = [location.stop - location.start for location in locations]
    sketch_index = np.repeat(np.arange(len(locations), dtype=np.int32), row_counts)
    return table.drop_columns("digest").add_column(0, "sketch_index", pa.array(sketch_index))


def load_states(artifacts: Mapping[str, Artifact]) -> dict[str, State]:
    return {name: decode_arrays(artifact.read_table(STATE_NAME)) for name, artifact in artifacts.items()}
