"""Listing and hashing of the files of a corpus."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import xxhash

from sketchrec.io.limits import MAX_FILE_BYTES, MAX_NESTING_DEPTH
from sketchrec.io.result_files import HIDDEN_NAME, RUN_FILE_NAME, list_result_files
from sketchrec.utils.file_digest import hash_file

# The first two tables identify the output directory of an ingestion.
OUTPUT_TABLES = ("sketches.parquet", "strokes.parquet", "symbols.parquet", "background.parquet")
ARTIFACT_SUBDIRECTORIES = frozenset(("stages", "runs", "extractions", "incomplete", "locks"))
HIDDEN_REASON = "hidden"
GENERATED_REASON = "written by a sketchrec run"
EXCLUDED_REASON = "not selected by the manifest's include"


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


class SkippedFile(NamedTuple):
    """An entry below the corpus root that is not read as ink. The path of a directory ends with "/"."""

    source_path: str
    reason: str


def hash_bytes(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def escape_path(path: str) -> str:
    """Replace the bytes of a path that are not UTF-8 with escapes such as \\xe9."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def build_unreadable_file(path: str, error: str, size: int = 0) -> SourceFile:
    return SourceFile(escape_path(path), size, hash_bytes(f"{escape_path(error)}{size}".encode()), error)


def hash_source_file(root: str | Path, stored_path: str) -> SourceFile:
    location, size = f"{root}/{stored_path}", 0
    try:
        if (size := Path(location).stat().st_size) > MAX_FILE_BYTES:
            return build_unreadable_file(
                stored_path, f"the file exceeds the limit of {MAX_FILE_BYTES:,} bytes", size
            )
        size, digest = hash_file(location)
    except OSError as error:
        return build_unreadable_file(stored_path, f"cannot read the file: {error.strerror}", size)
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


def list_generated_names(directory: Path, names: Collection[str]) -> set[str]:
    """Return those of the entries `names` of `directory` that are results or artifacts of a run."""
    generated = list_result_files(directory) if RUN_FILE_NAME in names or HIDDEN_NAME in names else set()
    if has_output_tables(names):
        generated.update(OUTPUT_TABLES)
    if "locks" in names and (directory / "locks" / "usage.lock").exists():
        generated.update(ARTIFACT_SUBDIRECTORIES)
    return generated


def is_hidden(path: str) -> bool:
    """Whether a component of a relative path starts with a dot or is the resource directory of macOS."""
    return "/." in f"/{path}" or "/__MACOSX/" in f"/{path}"


def list_directory(
    root: Path, is_selected: Callable[[str], bool], cache_directory: Path
) -> tuple[list[SourceFile], list[SkippedFile]]:
    """Hash the selected files below `root`, except in `cache_directory`. Also return the other entries."""
    visited = {get_identity(cache_directory)} - {get_identity(root)} if cache_directory.is_dir() else set()
    files, skipped = [], []
    for path, skip_reason, error in walk_directory(root, visited):
        name = escape_path(path)
        if not skip_reason and not path.endswith("/") and not is_selected(name):
            skip_reason = EXCLUDED_REASON
        if skip_reason:
            skipped.append(SkippedFile(name, skip_reason))
        else:
            files.append(build_unreadable_file(path, error) if error else hash_source_file(root, path))
    return sorted(files), sorted(skipped)


def get_identity(directory: Path) -> tuple[int, int]:
    status = directory.stat()
    return status.st_dev, status.st_ino


def walk_directory(root: Path, visited: set[tuple[int, int]]) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield (path, skip_reason, error) for every entry below `root` other than a directory that is entered.

    Each directory is entered once, which ends symbolic-link loops, and under its own name where it has one
    below `root`. Hidden directories and whatever an earlier run wrote are left out.
    """
    pending: list[str] = [""]
    pending_links: list[str] = []
    while pending or pending_links:
        directory = pending.pop() if pending else pending_links.pop(0)
        if directory.count("/") >= MAX_NESTING_DEPTH:
            yield directory, None, f"the directory exceeds the nesting limit of {MAX_NESTING_DEPTH}"
            continue
        try:
            if (identity := get_identity(root / directory)) in visited:
                continue
            visited.add(identity)
            entries = {entry.name: entry for entry in os.scandir(root / directory)}
        except OSError as error:
            yield directory or "./", None, f"cannot list the directory: {error.strerror}"
            continue
        generated_names = list_generated_names(root / directory, entries)
        for name, entry in sorted(entries.items()):
            path = directory + name
            if name in generated_names or is_hidden(f"{name}/"):
                reason = GENERATED_REASON if name in generated_names else HIDDEN_REASON
                yield f"{path}/" if entry.is_dir(follow_symlinks=False) else path, reason, None
                continue
            try:
                if entry.is_symlink():
                    entry.stat()
            except OSError as error:
                yield path, None, f"cannot follow the symbolic link: {error.strerror}"
                continue
            if entry.is_dir():
                (pending_links if entry.is_symlink() else pending).append(f"{path}/")
            else:
                yield path, None if entry.is_file() else "not a regular file", None
