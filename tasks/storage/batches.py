"""Per-item results, stored in batch artifacts and found by the item's content key.

An item is a source file or a sketch. All batches of one cache key are in one directory, so that
a changed corpus reuses the rows of its unchanged items.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from tasks.storage.artifact import Artifact, ArtifactRecord, open_table
from tasks.storage.layout import STAGES

BATCHES_SUFFIX = ".batches"
ITEMS_NAME = "items.json"
ROWS_NAME = "rows.parquet"


class Location(NamedTuple):
    """The rows of an item in a batch. `failure` is the reason why an item has no rows."""

    batch: str
    start: int
    stop: int
    failure: str | None = None
    is_transient: bool = False


@dataclass
class BatchWriter:
    """Collects the items of a batch, in the order of their rows in `directory`."""

    directory: Path
    row_count: int = 0
    items: dict[str, tuple[int, int, str | None, bool]] = field(default_factory=dict)

    def add_item(
        self, key: str, row_count: int, failure: str | None = None, is_transient: bool = False
    ) -> None:
        self.items[key] = (self.row_count, self.row_count + row_count, failure, is_transient)
        self.row_count += row_count


@dataclass(frozen=True)
class BatchSet:
    """The batches of the cache key `key_name`, as seen by one invocation."""

    root: Path
    key_name: str
    invocation: str

    def load_locations(self) -> dict[str, Location]:
        """Return the location of every finished item by its key, and delete damaged batches."""
        directory_name = self.key_name + BATCHES_SUFFIX
        locations = {}
        for path in sorted((self.root / STAGES / directory_name).glob("*")):
            batch = Artifact(self.root, f"{directory_name}/{path.name}")
            if batch.find_own_error():
                batch.delete()
                continue
            is_current = batch.read_record()["invocation"] == self.invocation
            for key, item in orjson.loads((path / ITEMS_NAME).read_bytes()).items():
                location = Location(batch.name, *item)
                if is_current or not location.is_transient:
                    locations[key] = location
        return locations

    @contextmanager
    def create_batch(self) -> Iterator[BatchWriter]:
        batch = Artifact(self.root, f"{self.key_name}{BATCHES_SUFFIX}/{uuid.uuid4().hex[:16]}")
        with batch.create({"invocation": self.invocation}) as directory:
            writer = BatchWriter(directory)
            yield writer
            (directory / ITEMS_NAME).write_bytes(orjson.dumps(writer.items))

    def describe_usage(self, locations: Sequence[Location]) -> ArtifactRecord:
        """Return the record entries of a stage artifact that consists of the given items."""
        names = sorted({location.batch for location in locations})
        records = [Artifact(self.root, name).read_record() for name in names]
        computed = {record["name"] for record in records if record["invocation"] == self.invocation}
        return {
            "batches": names,
            "item_count": len(locations),
            "computed_item_count": sum(location.batch in computed for location in locations),
            "seconds": sum(record["seconds"] for record in records if record["name"] in computed),
            "is_provisional": any(location.is_transient for location in locations),
        }


def read_locations(root: Path, locations: Sequence[Location], file_name: str = ROWS_NAME) -> pa.Table:
    """Concatenate the rows at one or more locations, in their order. Only their row groups are read."""
    starts = np.array([location.start for location in locations])
    lengths = np.array([location.stop for location in locations]) - starts
    indices_by_batch = defaultdict(list)
    for index, location in enumerate(locations):
        indices_by_batch[location.batch].append(index)
    tables, table_starts, row_count = [], np.zeros_like(starts), 0
    for name, indices in indices_by_batch.items():
        rows = expand_ranges(starts[indices], lengths[indices])
        tables.append(read_rows(Artifact(root, name).path / file_name, rows))
        table_starts[indices] = row_count + compute_offsets(lengths[indices])[:-1]
        row_count += len(rows)
    # A batch in which every item failed has no columns.
    tables = [table for table in tables if len(table)] or [max(tables, key=lambda table: table.num_columns)]
    # The width of a matrix column can differ between folds.
    table = pa.concat_tables(tables, promote_options="permissive")
    return take_rows(table, expand_ranges(table_starts, lengths))


def read_rows(path: Path, rows: np.ndarray) -> pa.Table:
    file = open_table(path)
    sizes = np.array([file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)], int)
    offsets = compute_offsets(sizes)
    groups, group_indices = np.unique(np.searchsorted(offsets, rows, side="right") - 1, return_inverse=True)
    shifts = compute_offsets(sizes[groups])[:-1] - offsets[groups]
    return take_rows(file.read_row_groups(groups.tolist()), rows + shifts[group_indices])


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Select rows, without a copy if they are consecutive."""
    if (np.diff(rows) == 1).all():
        return table.slice(rows[0] if len(rows) else 0, len(rows))
    return table.take(rows)


def encode_locations(locations: Sequence[Location]) -> dict[str, pa.Array]:
    types = (pa.string(), pa.int64(), pa.int64(), pa.string(), pa.bool_())
    return {
        name: pa.array([location[index] for location in locations], column_type)
        for index, (name, column_type) in enumerate(zip(Location._fields, types, strict=True))
    }


def decode_locations(table: pa.Table) -> list[Location]:
    return list(map(Location, *(table[name].to_pylist() for name in Location._fields), strict=True))
