"""Listing and hashing of the files of a corpus."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

from sketchrec.io.limits import MAX_FILE_BYTES, MAX_NESTING_DEPTH
from sketchrec.utils.file_digest import hash_file

# The first two tables identify the output directory of an ingestion.
OUTPUT_TABLES = ("sketches.parquet", "strokes.parquet", "symbols.parquet", "background.parquet")
# The files of an output directory are symbolic links into this subdirectory.
RESULT_DIRECTORY_NAME = ".sketchrec"


class SourceFile(NamedTuple):
    """A file of a corpus. `path` is relative to the corpus root, and is valid Unicode.

    `error` is the reason why the file cannot be read. `stored_path` is the path on disk where it differs
    from `path`, because it is not UTF-8.
    """

    path: str
    size: int
    digest: str
    error: str | None = None
    stored_path: str | None = None


def hash_bytes(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def escape_path(path: str) -> str:
    """Replace the bytes of a path that are not UTF-8 with escapes such as \\xe9."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def build_unreadable_file(path: str, error: str) -> SourceFile:
    return SourceFile(escape_path(path), 0, hash_bytes(escape_path(error).encode()), error)


def hash_source_file(root: str | Path, stored_path: str) -> SourceFile:
    location = f"{root}/{stored_path}"
    try:
        if Path(location).stat().st_size > MAX_FILE_BYTES:
            return build_unreadable_file(
                stored_path, f"the file exceeds the limit of {MAX_FILE_BYTES:,} bytes"
            )
        size, digest = hash_file(location)
    except OSError as error:
        return build_unreadable_file(stored_path, f"cannot read the file: {error.strerror}")
    path = escape_path(stored_path)
    return SourceFile(path, size, digest, None, None if path == stored_path else stored_path)


def hash_output_tables(root: Path) -> SourceFile:
    """Describe the tables of an output directory as one file, named like the first table."""
    tables = [hash_source_file(root, name) for name in OUTPUT_TABLES]
    digest = hash_bytes(" ".join(table.digest for table in tables).encode())
    return SourceFile(OUTPUT_TABLES[0], sum(table.size for table in tables), digest)


def is_output_directory(directory: Path) -> bool:
    return has_output_tables([name for name in OUTPUT_TABLES if (directory / name).is_file()])


def has_output_tables(names: Collection[str]) -> bool:
    return all(name in names for name in OUTPUT_TABLES[:2])


def is_generated_directory(directory: Path, names: Collection[str]) -> bool:
    """Whether a directory with the entries `names` holds the results or the artifacts of a run."""
    if RESULT_DIRECTORY_NAME in names or has_output_tables(names):
        return True
    return "locks" in names and (directory / "locks" / "usage.lock").exists()


def is_hidden(path: str) -> bool:
    """Whether a component of a relative path starts with a dot or is the resource directory of macOS."""
    return "/." in f"/{path}" or "/__MACOSX/" in f"/{path}"


def list_directory(
    root: Path, is_selected: Callable[[str], bool], excluded_directories: Sequence[Path]
) -> tuple[list[SourceFile], int]:
    """Hash the selected files below `root`. Also return the count of entries that were left out unread."""
    visited = {get_identity(directory) for directory in excluded_directories if directory.is_dir()}
    files, skipped_count = [], 0
    for path, is_file, error in walk_directory(root, visited - {get_identity(root)}):
        if is_hidden(path):
            skipped_count += 1
        elif error and not is_file:
            files.append(build_unreadable_file(path, error))
        elif is_file and is_selected(escape_path(path)):
            files.append(build_unreadable_file(path, error) if error else hash_source_file(root, path))
        else:
            skipped_count += 1
    return sorted(files), skipped_count


def get_identity(directory: Path) -> tuple[int, int]:
    status = directory.stat()
    return status.st_dev, status.st_ino


def walk_directory(root: Path, visited: set[tuple[int, int]]) -> Iterator[tuple[str, bool, str | None]]:
    """Yield (path, is_file, error) for every entry below `root` other than a directory that is entered.

    Each directory is entered once, which ends symbolic-link loops, and under its own name where it has one
    below `root`. Hidden directories and whatever an earlier run wrote are left out.
    """
    pending: list[str] = [""]
    pending_links: list[str] = []
    while pending or pending_links:
        directory = pending.pop() if pending else pending_links.pop(0)
        if directory.count("/") >= MAX_NESTING_DEPTH:
            yield directory, False, f"the directory exceeds the nesting limit of {MAX_NESTING_DEPTH}"
            continue
        try:
            if (identity := get_identity(root / directory)) in visited:
                continue
            visited.add(identity)
            entries = {entry.name: entry for entry in os.scandir(root / directory)}
        except OSError as error:
            yield directory or "./", False, f"cannot list the directory: {error.strerror}"
            continue
        if directory and is_generated_directory(root / directory, entries):
            yield directory, False, None
            continue
        for name, entry in sorted(entries.items()):
            path = directory + name
            try:
                if entry.is_symlink():
                    if RESULT_DIRECTORY_NAME in Path(entry.path).readlink().parts[:1]:
                        yield path, False, None
                        continue
                    entry.stat()
            except OSError as error:
                yield path, True, f"cannot follow the symbolic link: {error.strerror}"
                continue
            if entry.is_dir() and not name.startswith("."):
                (pending_links if entry.is_symlink() else pending).append(f"{path}/")
            else:
                yield path, entry.is_file(), None
