"""The usage lock of an artifact directory: runs share it, and pruning needs it exclusively."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sketchrec.utils.locks import acquire_shared_lock, open_lock_file, try_exclusive_lock
from tasks.storage.layout import LOCKS, TEMPORARY, USAGE_LOCK_NAME
from tasks.storage.ownership import check_artifact_directory, list_own_entries

_usage_locks: dict[tuple[Path, str], IO[bytes]] = {}


def acquire_usage_lock(root: Path, owner: str) -> None:
    """Mark the artifact directory as in use, which blocks pruning, until `release_usage_lock` or exit.

    The only user of a directory first deletes the incomplete artifacts of interrupted runs.
    """
    if (root, owner) not in _usage_locks:
        check_artifact_directory(root)
        stream = _usage_locks[root, owner] = open_lock_file(root / LOCKS / USAGE_LOCK_NAME)
        if try_exclusive_lock(stream):
            for directory in filter(Path.is_dir, list_own_entries(root, TEMPORARY)):
                shutil.rmtree(directory, ignore_errors=True)
        acquire_shared_lock(stream)


def release_usage_lock(root: Path, owner: str) -> None:
    if stream := _usage_locks.pop((root, owner), None):
        stream.close()


@contextmanager
def exclude_runs(root: Path) -> Iterator[bool]:
    """Yield whether no run is in progress. If so, none starts before the block ends."""
    check_artifact_directory(root)
    with open_lock_file(root / LOCKS / USAGE_LOCK_NAME) as stream:
        yield try_exclusive_lock(stream)
