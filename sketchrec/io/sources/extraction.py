"""The cache of extracted archives and fetched repositories.

An entry is a directory with `files/` and `listing.json`, which holds the digest of each member.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import orjson
import xxhash

from sketchrec.io.limits import MAX_FILE_BYTES, MAX_NESTING_DEPTH
from sketchrec.io.sources.listing import SourceFile, build_unreadable_file, escape_path, hash_source_file
from sketchrec.utils.locks import hold_lock

LISTING_NAME = "listing.json"
FILES_NAME = "files"
# Errors that a member's name causes, as opposed to the state of the disk.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


class Member(NamedTuple):
    """A file to extract. Iterating `blocks` raises `MemberError` if the member alone is unreadable."""

    name: str
    size: int
    blocks: Iterable[bytes]


class MemberError(Exception):
    """One member cannot be extracted. It becomes a rejection."""


type MemberSource = Callable[[Path], Iterator[Member]]


def extract_once(entry: Path, iterate_members: MemberSource) -> tuple[Path, list[SourceFile]]:
    """Return the directory of a cache entry's files and their listing. Create or repair the entry first.

    `iterate_members` receives an empty scratch directory.
    """
    if (files := read_intact_listing(entry)) is None:
        with hold_lock(Path(f"{entry}.lock"), str(entry)):
            if (files := read_intact_listing(entry)) is None:
                files = create_entry(entry, iterate_members)
    return entry / FILES_NAME, files


def get_signature(path: str) -> list[int]:
    """Return values that any write to the file changes. Unlike the modification time, ctime cannot be set."""
    status = os.lstat(path)
    return [status.st_size, status.st_ctime_ns]


def read_intact_listing(entry: Path) -> list[SourceFile] | None:
    """Return the listing, or None if it or one of its files is missing or damaged."""
    root = str(entry / FILES_NAME)
    try:
        listing = (entry / LISTING_NAME).read_bytes()
        checksum, rows = orjson.loads(listing)
        if checksum != compute_checksum(rows):
            return None
        files = []
        for *fields, signature in rows:
            file = SourceFile(*fields)
            is_touched = not file.error and get_signature(f"{root}/{file.path}") != signature
            if is_touched and hash_source_file(root, file.path) != file:
                return None
            files.append(file)
    except OSError, ValueError, TypeError:
        return None
    return files


def compute_checksum(rows: list) -> str:
    return xxhash.xxh3_64_hexdigest(orjson.dumps(rows))


def create_entry(entry: Path, iterate_members: MemberSource) -> list[SourceFile]:
    """Extract into a sibling directory, then rename. The caller holds the entry's lock."""
    temporary = entry.with_name(f".{entry.name}.tmp")
    shutil.rmtree(temporary, ignore_errors=True)
    staged, scratch = temporary / "entry", temporary / "scratch"
    try:
        (staged / FILES_NAME).mkdir(parents=True)
        scratch.mkdir()
        written = (write_member(staged / FILES_NAME, member) for member in iterate_members(scratch))
        # As in tar, the last of several members with one name wins.
        files = sorted({file.path: file for file in written}.values())
        if entry.exists():
            # A concurrent run may be reading the intact files, so none may disappear.
            for file in files:
                if not file.error:
                    (target := entry / FILES_NAME / file.path).parent.mkdir(parents=True, exist_ok=True)
                    (staged / FILES_NAME / file.path).replace(target)
            write_listing(staged / LISTING_NAME, entry / FILES_NAME, files)
            (staged / LISTING_NAME).replace(entry / LISTING_NAME)
        else:
            write_listing(staged / LISTING_NAME, staged / FILES_NAME, files)
            staged.rename(entry)
        return files
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def write_listing(path: Path, root: Path, files: list[SourceFile]) -> None:
    rows = [[*file, None if file.error else get_signature(f"{root}/{file.path}")] for file in files]
    path.write_bytes(orjson.dumps([compute_checksum(rows), rows]))


def write_member(root: Path, member: Member) -> SourceFile:
    """Write a member as a regular file below `root`. No link is ever created, so no path can leave it."""
    name = member.name.replace("\\", "/")
    parts = [part for part in escape_path(name).split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or not parts:
        return build_unreadable_file(name, "the archive member's path leads outside the archive")
    path = "/".join(parts)
    if len(parts) > MAX_NESTING_DEPTH:
        return build_unreadable_file(
            path, f"the archive member exceeds the nesting limit of {MAX_NESTING_DEPTH}"
        )
    if member.size > MAX_FILE_BYTES:
        return build_unreadable_file(path, f"the file exceeds the limit of {MAX_FILE_BYTES:,} bytes")
    target, digest = root / path, xxhash.xxh3_128()
    try:
        if not target.parent.is_dir():
            target.parent.mkdir(parents=True)
        with target.open("wb") as stream:
            for block in member.blocks:
                digest.update(block)
                stream.write(block)
            return SourceFile(path, stream.tell(), digest.hexdigest())
    except MemberError as error:
        return build_unreadable_file(path, f"cannot extract the archive member: {escape_path(str(error))}")
    except OSError as error:
        if error.errno not in NAME_ERRORS:
            raise
        return build_unreadable_file(path, f"cannot extract the archive member: {error.strerror}")
