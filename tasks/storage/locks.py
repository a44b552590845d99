"""File locks. The operating system releases them when their process ends, also after SIGKILL."""

import fcntl
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tasks.storage.layout import LOCKS, TEMPORARY

USAGE_LOCK_NAME = "usage.lock"
_usage_locks: dict[tuple[Path, str], IO[bytes]] = {}


def open_lock_file(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+b")


def try_exclusive_lock(stream: IO[bytes]) -> bool:
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def hold_lock(path: Path, subject: str) -> Iterator[None]:
    """Hold an exclusive lock, and wait for it if necessary."""
    with open_lock_file(path) as stream:
        if not try_exclusive_lock(stream):
            print(f"{subject}: waiting for another run", file=sys.stderr, flush=True)
            fcntl.flock(stream, fcntl.LOCK_EX)
        yield


def acquire_usage_lock(root: Path, owner: str) -> None:
    """Mark the artifact directory as in use, which blocks pruning, until `release_usage_lock` or exit.

    The only user of a directory first deletes the incomplete artifacts of interrupted runs.
    """
    if (root, owner) not in _usage_locks:
        stream = _usage_locks[root, owner] = open_lock_file(root / LOCKS / USAGE_LOCK_NAME)
        if try_exclusive_lock(stream):
            for directory in (root / TEMPORARY).glob("*/"):
                shutil.rmtree(directory, ignore_errors=True)
        fcntl.flock(stream, fcntl.LOCK_SH)


def release_usage_lock(root: Path, owner: str) -> None:
    if stream := _usage_locks.pop((root, owner), None):
        stream.close()


@contextmanager
def exclude_runs(root: Path) -> Iterator[bool]:
    """Yield whether no run is in progress. If so, none starts before the block ends."""
    with open_lock_file(root / LOCKS / USAGE_LOCK_NAME) as stream:
        yield try_exclusive_lock(stream)
