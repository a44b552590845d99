"""A cheap, read-only test of whether a run's inputs have changed since it read them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tasks.storage.keys import hash_value


def compute_signature(paths: Iterable[Path], excluded: Iterable[Path]) -> str:
    """Hash the names, sizes and change times of the files at or below `paths`, except those in `excluded`."""
    skipped = {form for path in excluded for form in (path.resolve(), path.parent.resolve() / path.name)}
    return hash_value(sorted(describe_status(file) for path in paths for file in list_files(path, skipped)))


def list_files(path: Path, skipped: set[Path]) -> Iterator[Path]:
    """Yield `path` or the files below it. Directories are added to `skipped`, so that links cannot cycle."""
    if not path.is_dir():
        yield path
    for directory, subdirectories, names in path.resolve().walk(follow_symlinks=True):
        skipped.add(directory.resolve())
        subdirectories[:] = (name for name in subdirectories if (directory / name).resolve() not in skipped)
        yield from (file for name in names if (file := directory / name) not in skipped)


def describe_status(path: Path) -> str:
    try:
        status = path.stat()
    except OSError as error:
        return ascii((str(path), error.errno))
    return ascii((str(path), status.st_size, status.st_ctime_ns))
