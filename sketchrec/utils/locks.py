"""File locks. The operating system releases them when their process ends, also after SIGKILL."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
lazy import fcntl


def open_lock_file(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+b")


def try_exclusive_lock(stream: IO[bytes]) -> bool:
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def acquire_shared_lock(stream: IO[bytes]) -> None:
    """Wait for a shared lock, which replaces an exclusive lock of `stream` and lasts until it is closed."""
    fcntl.flock(stream, fcntl.LOCK_SH)


@contextmanager
def hold_lock(path: Path, subject: str) -> Iterator[None]:
    """Hold an exclusive lock, and wait for it if necessary."""
    with open_lock_file(path) as stream:
        if not try_exclusive_lock(stream):
            print(f"{subject}: waiting for another run", file=sys.stderr, flush=True)
            fcntl.flock(stream, fcntl.LOCK_EX)
        yield
