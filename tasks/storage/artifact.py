"""Artifacts: immutable directories that appear atomically, with a JSON record of their origin and content."""

import errno
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from sketchrec.utils.file_digest import hash_file
from tasks.storage.layout import STAGES, TEMPORARY

RECORD_NAME = "record.json"
ROW_GROUP_BYTES = 2**21
PARQUET_OPTIONS = {"compression": "zstd", "write_page_checksum": True}

type ArtifactRecord = dict[str, Any]


def describe_file(path: Path) -> dict[str, Any]:
    status = path.stat()
    description = {"size": status.st_size, "mtime_ns": status.st_mtime_ns, "checksum": hash_file(path)[1]}
    if path.suffix == ".parquet":
        description["row_count"] = pq.read_metadata(path).num_rows
    return description


def write_table(table: pa.Table, path: Path) -> None:
    """Write row groups that are small enough for reading the rows of single sketches."""
    row_group_size = max(1, ROW_GROUP_BYTES * len(table) // max(table.nbytes, 1))
    pq.write_table(table, path, row_group_size=row_group_size, **PARQUET_OPTIONS)


def open_table(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, page_checksum_verification=True)


def create_temporary_path(root: Path) -> Path:
    (root / TEMPORARY).mkdir(parents=True, exist_ok=True)
    return root / TEMPORARY / uuid.uuid4().hex


def mark_provisional(root: Path, invocation: str) -> None:
    """Restrict all that `invocation` creates from now on to itself: it depends on a transient failure."""
    (root / TEMPORARY / invocation).mkdir(parents=True, exist_ok=True)


@dataclass(frozen=True)
class Artifact:
    """The directory `name` below the artifact directory `root`."""

    root: Path
    name: str

    @property
    def path(self) -> Path:
        return self.root.joinpath(STAGES, self.name)

    def read_record(self) -> ArtifactRecord:
        return orjson.loads((self.path / RECORD_NAME).read_bytes())

    def read_table(self, file_name: str, columns: list[str] | None = None) -> pa.Table:
        return open_table(self.path / file_name).read(columns)

    def get_shards(self) -> list[Artifact]:
        return [Artifact(self.root, name) for name in self.read_record().get("batches", ())]

    def find_error(self) -> str | None:
        """Describe the first missing or changed file, here or in the shards that this artifact refers to."""
        if error := self.find_own_error():
            return error
        errors = ((shard.name, shard.find_own_error()) for shard in self.get_shards())
        return next((f"shard {name}: {error}" for name, error in errors if error), None)

    def find_own_error(self, is_thorough: bool = False) -> str | None:
        """Describe the first missing or changed file of this directory.

        Unless `is_thorough`, a file with its recorded size and modification time is not read.
        """
        try:
            record = self.read_record()
            checksum = record.pop("checksum")
            if checksum != xxhash.xxh3_64_hexdigest(orjson.dumps(record)):
                return f"{RECORD_NAME} does not match its checksum"
            for file_name, expected in record["files"].items():
                status = (path := self.path / file_name).stat()
                if status.st_size != expected["size"]:
                    return f"{file_name} has {status.st_size} bytes, expected {expected['size']}"
                is_suspect = is_thorough or status.st_mtime_ns != expected["mtime_ns"]
                if is_suspect and hash_file(path)[1] != expected["checksum"]:
                    return f"{file_name} does not match its checksum"
        except (FileNotFoundError, NotADirectoryError) as error:
            return f"{Path(error.filename).name} is missing"
        except ValueError, KeyError, TypeError, AttributeError:
            return f"{RECORD_NAME} is damaged"
        return None

    def is_usable(self, invocation: str) -> bool:
        """Whether the artifact is intact. One with a transient failure serves its own invocation only."""
        if self.find_error():
            return False
        record = self.read_record()
        return not record.get("is_provisional") or record["invocation"] == invocation

    @contextmanager
    def create(self, record: ArtifactRecord) -> Iterator[Path]:
        """Yield an empty directory that becomes the artifact when the block ends without an exception.

        `record` needs the key `invocation`. The block may add entries to it.
        """
        start = time.perf_counter()
        directory = create_temporary_path(self.root)
        directory.mkdir()
        try:
            yield directory
            paths = sorted(path for path in directory.rglob("*") if path.is_file())
            record = record | {
                "name": self.name,
                "created": time.time(),
                "seconds": record.get("seconds", 0) + time.perf_counter() - start,
                "files": {path.relative_to(directory).as_posix(): describe_file(path) for path in paths},
            }
            if (self.root / TEMPORARY / record["invocation"]).is_dir():
                record["is_provisional"] = True
            record["checksum"] = xxhash.xxh3_64_hexdigest(orjson.dumps(record))
            (directory / RECORD_NAME).write_bytes(orjson.dumps(record, option=orjson.OPT_INDENT_2))
            self._commit(directory, record["invocation"])
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    def _commit(self, directory: Path, invocation: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists() and not self.is_usable(invocation):
            self.delete()
        try:
            directory.rename(self.path)
        except OSError as error:
            # A concurrent run has committed the same content.
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise

    def delete(self) -> None:
        """Rename first, so that no reader sees a part of the directory."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path.rename(create_temporary_path(self.root)))
