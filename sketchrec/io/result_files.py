"""Identification of the files that a run has published in a directory, as opposed to the user's files."""

from pathlib import Path
from typing import Any

import orjson

from sketchrec.utils.file_digest import hash_file

RUN_FILE_NAME = "run.json"
# Holds a lock file, a copy of the run record, and both results while one replaces the other.
HIDDEN_NAME = ".sketchrec"
CURRENT_PATH = Path(HIDDEN_NAME, "current")
RECORD_KEYS = frozenset(("run_id", "task", "layout", "artifacts", "files"))


def read_run_record(path: Path) -> dict[str, Any] | None:
    """Return the content of `path` if it is a run record."""
    try:
        record = orjson.loads(path.read_bytes()) if path.is_file() else None
    except OSError, ValueError:
        return None
    if isinstance(record, dict) and record.keys() >= RECORD_KEYS and isinstance(record["files"], dict):
        return record
    return None


def list_run_records(directory: Path) -> list[dict[str, Any]]:
    """Return the record in `directory` and its hidden copy, as far as they exist."""
    paths = (directory / RUN_FILE_NAME, directory / HIDDEN_NAME / RUN_FILE_NAME)
    return [record for path in paths if (record := read_run_record(path))]


def is_result_link(path: Path) -> bool:
    """Whether `path` is a result file in the form that version 0.1.0 or an interrupted publication leaves."""
    return path.is_symlink() and path.readlink().parent == CURRENT_PATH


def list_result_files(directory: Path) -> set[str]:
    """Return the names of the files directly in `directory` that a run wrote and that are unchanged.

    `directory` can be any directory, also a copy of a result. A record of version 0.1.0 has no checksums, so
    its files are identified by name.
    """
    names = set()
    if (directory / HIDDEN_NAME).is_dir():
        names = {path.name for path in directory.iterdir() if is_result_link(path)}
    if read_run_record(directory / RUN_FILE_NAME):
        names.add(RUN_FILE_NAME)
    for record in list_run_records(directory):
        names |= {
            name
            for name in record["files"].keys() - names
            if Path(name).name == name and matches_record(directory / name, record)
        }
    return names


def matches_record(path: Path, record: dict[str, Any]) -> bool:
    """Whether `path` exists, and has the checksum in `record` if that has checksums."""
    if not path.is_file():
        return False
    return "checksums" not in record or hash_file(path)[1] == record["checksums"].get(path.name)
