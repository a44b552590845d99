"""Per-item results, stored in shard artifacts and found by the item's content key.

An item is a source file or a sketch. All shards of one cache key are in one directory, so that
a changed corpus reuses the rows of its unchanged items.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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

SHARDS_SUFFIX = ".batches"
ITEMS_NAME = "items.json"
ROWS_NAME = "rows.parquet"
# The stored names of the fields of `Location`.
LOCATION_COLUMNS = ("batch", "start", "stop", "failure", "is_transient")


class Location(NamedTuple):
    """The rows of an item in a shard. `failure` is the reason why an item has no rows."""

    shard: str
    start: int
    stop: int
    failure: str | None = None
    is_transient: bool = False


@dataclass
class ShardWriter:
    """Collects the items of a shard, in the order of their rows in `directory`."""

    directory: Path
    row_count: int = 0
    items: dict[str, tuple[int, int, str | None, bool]] = field(default_factory=dict)

    def add_item(
        self, key: str, row_count: int, failure: str | None = None, is_transient: bool = False
    ) -> None:
        self.items[key] = (self.row_count, self.row_count + row_count, failure, is_transient)
        self.row_count += row_count


@dataclass(frozen=True)
class ShardSet:
    """The shards of the cache key `key_name`, as seen by one invocation."""

    root: Path
    key_name: str
    invocation: str

    def load_locations(self) -> dict[str, Location]:
        """Return the location of every finished item by its key, and delete damaged shards."""
        directory_name = self.key_name + SHARDS_SUFFIX
        locations = {}
        for path in sorted((self.root / STAGES / directory_name).glob("[0-9a-f]" * 16)):
            shard = Artifact(self.root, f"{directory_name}/{path.name}")
            if shard.find_own_error():
                shard.delete()
                continue
            record = shard.read_record()
            if not (is_current := record["invocation"] == self.invocation) and record.get("is_provisional"):
                continue
            for key, item in orjson.loads((path / ITEMS_NAME).read_bytes()).items():
                location = Location(shard.name, *item)
                if is_current or not location.is_transient:
                    locations[key] = location
        return locations

    def has_items(self, keys: Iterable[str]) -> bool:
        return self.load_locations().keys() >= set(keys)

    @contextmanager
    def create_shard(self) -> Iterator[ShardWriter]:
        shard = Artifact(self.root, f"{self.key_name}{SHARDS_SUFFIX}/{uuid.uuid4().hex[:16]}")
        with shard.create({"invocation": self.invocation}) as directory:
            writer = ShardWriter(directory)
            yield writer
            (directory / ITEMS_NAME).write_bytes(orjson.dumps(writer.items))

    def describe_usage(self, locations: Sequence[Location]) -> ArtifactRecord:
        """Return the record entries of a stage artifact that consists of the given items."""
        names = sorted({location.shard for location in locations})
        records = [Artifact(self.root, name).read_record() for name in names]
        computed = {record["name"] for record in records if record["invocation"] == self.invocation}
        return {
            "batches": names,
            "item_count": len(locations),
            "computed_item_count": sum(location.shard in computed for location in locations),
            "seconds": sum(record["seconds"] for record in records if record["name"] in computed),
            "is_provisional": any(location.is_transient for location in locations),
        }


def read_locations(root: Path, locations: Sequence[Location], file_name: str = ROWS_NAME) -> pa.Table:
    """Concatenate the rows at one or more locations, in their order. Only their row groups are read."""
    starts = np.array([location.start for location in locations])
    lengths = np.array([location.stop for location in locations]) - starts
    indices_by_shard = defaultdict(list)
    for index, location in enumerate(locations):
        indices_by_shard[location.shard].append(index)
    tables, table_starts, row_count = [], np.zeros_like(starts), 0
    for name, indices in indices_by_shard.items():
        rows = expand_ranges(starts[indices], lengths[indices])
        tables.append(read_rows(Artifact(root, name).path / file_name, rows))
        table_starts[indices] = row_count + compute_offsets(lengths[indices])[:-1]
        row_count += len(rows)
    # A shard in which every item failed has no columns.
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
        for index, (name, column_type) in enumerate(zip(LOCATION_COLUMNS, types, strict=True))
    }


def decode_locations(table: pa.Table) -> list[Location]:
    return list(map(Location, *(table[name].to_pylist() for name in LOCATION_COLUMNS), strict=True))
