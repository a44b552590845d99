"""Reading of one job's file into sketches and rejections."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from sketchrec.io.delimited_text import normalize_text
from sketchrec.io.file_outcomes import DOCUMENTATION_SUFFIXES
from sketchrec.io.jobs import PART_BYTES, FileJob, build_unknown_sketch_error, plan_files
from sketchrec.io.readers.record import (
    ENCODING_ERROR,
    Identity,
    InkFile,
    NotInkError,
    Reader,
    Record,
    RecordError,
)
from sketchrec.io.sources.listing import hash_bytes, hash_output_tables
from sketchrec.io.sources.manifests import compile_globs, get_split_role
from sketchrec.io.unsupported_formats import describe_unsupported_format
from sketchrec.sketch import Rejection, Sketch
from sketchrec.utils.file_digest import hash_file

# These import numba, which planning must not pay for.
lazy from sketchrec.io.labelling import build_sketch
lazy from sketchrec.io.readers import output_tables, quickdraw
lazy from sketchrec.io.readers.registry import HEAD_BYTES, INK_SUFFIXES, find_reader

__all__ = ["FileJob", "FileRejection", "TransientRejection", "get_split_role", "ingest_file", "plan_files"]


@dataclass(frozen=True, slots=True)
class FileRejection(Rejection):
    """The rejection of a file or of its remainder, which is `unread_size` bytes long.

    The other files of the corpus decide whether one with the `cause` "empty" or "unsupported" is skipped.
    """

    unread_size: int = 0
    cause: Literal["unreadable", "empty", "unsupported"] = "unreadable"


class TransientRejection(FileRejection):
    """The file changed or became unreadable after it was hashed. Its result must not be cached."""


def ingest_file(root: Path, job: FileJob) -> Iterator[Sketch | Rejection]:
    """Yield the sketches and rejections of a job in file order, and nothing for a file without ink.

    Raises `InputError` where the manifest contradicts the file.
    """
    if job.error:
        yield FileRejection(job.path, job.error, None, job.size)
        return
    try:
        if (file := open_verified_file(root, job)) is None:
            yield TransientRejection(job.path, "the file changed after the corpus was listed", None, job.size)
        elif reader := select_reader(file, job):
            yield from convert_records(read_records(reader, file), reader.format, job, file)
        else:
            yield reject_unknown_content(file, job)
    except NotInkError:
        if job.rows:
            raise build_unknown_sketch_error(job.rows[0]) from None
    except OSError as error:
        yield TransientRejection(job.path, f"cannot read the file: {error.strerror or error}", None, job.size)


def open_verified_file(root: Path, job: FileJob) -> InkFile | None:
    """Return the job's file, or None if its content does not have the planned digest."""
    path = root / (job.stored_path or job.path)
    if job.is_output_directory:
        return InkFile(path, None) if hash_output_tables(root).digest == job.digest else None
    if job.size > PART_BYTES and not job.part:
        return InkFile(path, None) if hash_file(path)[1] == job.digest else None
    with path.open("rb", buffering=0) as stream:
        if job.part:
            stream.seek(job.part.offset)
        content = stream.read(job.size)
    if hash_bytes(content) != job.digest:
        return None
    return InkFile(path, content, job.part.first_line_number if job.part else 1)


def select_reader(file: InkFile, job: FileJob) -> Reader | None:
    if job.is_output_directory:
        return output_tables.READER
    if job.path.lower().endswith(DOCUMENTATION_SUFFIXES):
        return None
    if job.part:
        return quickdraw.READER
    return find_reader(read_head(file))


def read_head(file: InkFile) -> bytes:
    if file.content is not None:
        return file.content
    with file.open_stream() as stream:
        return stream.read(HEAD_BYTES)


def reject_unknown_content(file: InkFile, job: FileJob) -> FileRejection:
    """Return the rejection of a file that no reader matches. Raises `NotInkError` for a file to skip."""
    path, head = job.path.lower(), read_head(file)
    has_ink_suffix = path.endswith(INK_SUFFIXES)
    if path.endswith(DOCUMENTATION_SUFFIXES):
        raise NotInkError
    # A crash during a write can leave a file of NUL bytes.
    if not head.strip(b"\0 \t\r\n\xef\xbb\xbf") and not (has_ink_suffix and b"\0" in head):
        return FileRejection(
            job.path, "the file is empty", None, job.size, "unreadable" if has_ink_suffix else "empty"
        )
    if reason := describe_unsupported_format(path, head):
        return FileRejection(job.path, reason, None, job.size, "unsupported")
    if has_ink_suffix:
        return FileRejection(job.path, "the content is in no known ink format", None, job.size)
    raise NotInkError


def measure_unread_size(file: InkFile, job: FileJob, position: str | None) -> int:
    """Return the bytes from the line at `position` to the end, or all bytes if it names no line."""
    if job.is_output_directory or not (match := re.match(r"line (\d+)", position or "")):
        return job.size
    with file.open_stream() as stream:
        return job.size - sum(map(len, islice(stream, max(int(match[1]) - file.first_line_number, 0))))


class FileError(RecordError):
    """An error that ended the reading of a file."""


def read_records(reader: Reader, file: InkFile) -> Iterator[Record | RecordError]:
    try:
        yield from reader.read_records(file)
    except RecordError as error:
        yield FileError(error.reason, error.position)
    except UnicodeDecodeError:
        yield FileError(ENCODING_ERROR)


def convert_records(
    records: Iterable[Record | RecordError], source_format: str, job: FileJob, file: InkFile
) -> Iterator[Sketch | Rejection]:
    """Name and label the records. A rejected record keeps its index, so the others keep theirs."""
    records = iter(records)
    first_records = list(islice(records, 2))
    has_several = len(first_records) > 1 or job.part is not None
    rows_by_id, file_id = defaultdict(list), normalize_text(job.path)
    for row in job.rows:
        is_alias = not has_several and not job.is_output_directory and row.sketch_id == f"{file_id}#0"
        rows_by_id[file_id if is_alias else row.sketch_id].append(row)

    for index, record in enumerate(chain(first_records, records), job.part.first_index if job.part else 0):
        identity = Identity(f"{job.path}#{index}" if has_several else job.path, job.path, source_format)
        if isinstance(record, RecordError):
            rows_by_id.pop(normalize_text(record.sketch_id or identity.sketch_id), None)
            if isinstance(record, FileError):
                rows_by_id.clear()
                unread_size = measure_unread_size(file, job, record.position if has_several else None)
                yield FileRejection(job.path, record.reason, record.position, unread_size)
            else:
                yield Rejection(job.path, record.reason, record.position)
            continue
        identity = record.identity or identity
        label_rows = rows_by_id.pop(normalize_text(identity.sketch_id), ())
        if job.include and not compile_globs(job.include).match(identity.source_path):
            continue
        if identity.source_path in job.replaced_paths:
            continue
        try:
            yield build_sketch(record, identity, job.settings, label_rows)
        except RecordError as error:
            yield Rejection(identity.source_path, error.reason, error.position)
    for rows in rows_by_id.values():
        raise build_unknown_sketch_error(rows[0])
    if not first_records and not job.part:
        yield Rejection(job.path, f"the {source_format} file holds no sketch")
