"""The units of work of an ingestion, each with a key for caching its result."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.annotations import LabelRow, read_label_rows
from sketchrec.io.delimited_text import normalize_text
from sketchrec.io.limits import MAX_DOCUMENT_BYTES, MEBIBYTE
from sketchrec.io.sources.listing import OUTPUT_TABLES, SourceFile, hash_bytes
from sketchrec.io.sources.manifests import get_split_role, is_included
from sketchrec.io.sources.resolution import CorpusSource

# A larger file is streamed, or split into parts of about this size if it is line-based.
PART_BYTES = 8 * MEBIBYTE
JSON_LINE_PATTERN = re.compile(rb'\s*\{[^\n]*"drawing"\s*:[^\n]*\}\s*\n\s*\{')


class ReadingSettings(NamedTuple):
    """The manifest keys that change what a file yields."""

    writer_pattern: str | None
    label_pattern: str | None
    label_map: dict[str, str]
    background_labels: tuple[str, ...]
    is_y_up: bool
    box_margin: float
    reviewed: tuple[str, ...] = ()

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> ReadingSettings:
        return cls(
            manifest.writer_pattern,
            manifest.label_pattern,
            {
                normalize_text(label): normalize_text(name)
                for label, name in sorted(manifest.label_map.items())
            },
            tuple(sorted(set(map(normalize_text, manifest.background_labels)))),
            manifest.y_axis == "up",
            float(manifest.box_margin),
            manifest.reviewed,
        )

    def match_path(self, key: str, source_path: str) -> str | None:
        """Return group 1 of `writer_pattern` or `label_pattern` in a path, or None if the key is unset."""
        if (pattern := getattr(self, key)) is None:
            return None
        if not (match := re.search(pattern, source_path)) or not match[1]:
            raise InputError(f"{source_path}: {key} '{pattern}' does not match the path of this file")
        return match[1]


class FilePart(NamedTuple):
    """The start of a range of whole lines: its byte offset, record index and one-based line number."""

    offset: int
    first_index: int
    first_line_number: int


class FileJob(NamedTuple):
    """A file, or a part of a line-based file. `key` hashes all that the result depends on, except the code.

    The parts of one file have the same `path`, and the `size` and `digest` of their own bytes. `include`
    selects among the sketches of an output directory, by their source paths, and `replaced_paths` are the
    stroke files in that directory, which replace the sketches with the same source path.
    """

    path: str
    size: int
    key: str
    digest: str
    settings: ReadingSettings
    rows: tuple[LabelRow, ...] = ()
    part: FilePart | None = None
    error: str | None = None
    stored_path: str | None = None
    is_output_directory: bool = False
    include: tuple[str, ...] = ()
    replaced_paths: frozenset[str] = frozenset()


def plan_files(source: CorpusSource) -> list[FileJob]:
    """Return the jobs of a corpus, in the order of its sketches."""
    settings = ReadingSettings.from_manifest(source.manifest)
    has_tables, common_text = source.has_tables, repr(tuple(settings))
    rows_by_path = group_label_rows(source, has_tables)
    jobs = []
    for file in source.files:
        is_output = has_tables and file.path == OUTPUT_TABLES[0]
        include = source.manifest.include if is_output else ()
        replaced_paths = [other.path for other in source.files if other is not file] if is_output else []
        settings_text = f"{common_text}{is_output, include, replaced_paths}"
        if not is_output:
            get_split_role(source.manifest, file.path)
        file_rows = rows_by_path.get(file.path, [])
        parts = list(split_file(source.root, file)) if file.size > PART_BYTES and not is_output else []
        for index, (part, size, digest) in enumerate(parts or [(None, file.size, file.digest)]):
            rows = tuple(select_part_rows(file_rows, parts, index) if parts else file_rows)
            # A row's origin is not part of the key: inserting a row must not invalidate the other files.
            content = (file.path, digest, part and tuple(part)[1:], [row[:-1] for row in rows])
            key = hash_bytes(f"{content!r}{settings_text}".encode())
            jobs.append(
                FileJob(
                    file.path,
                    size,
                    key,
                    digest,
                    settings,
                    rows,
                    part,
                    file.error,
                    file.stored_path,
                    is_output,
                    include,
                    frozenset(replaced_paths),
                )
            )
    return jobs


def group_label_rows(source: CorpusSource, has_tables: bool) -> dict[str, list[LabelRow]]:
    """Return the annotations, then the corrections, of each file."""
    manifest = source.manifest
    rows = [row for path in manifest.annotations for row in read_label_rows(Path(path), False)]
    rows += [row for path in manifest.corrections for row in read_label_rows(Path(path), True)]
    paths = {normalize_text(file.path): file.path for file in source.files} if rows else {}
    rows_by_path = defaultdict(list)
    for row in rows:
        candidates = (row.sketch_id, row.sketch_id.rpartition("#")[0])
        if path := next((paths[path] for path in candidates if path in paths), None):
            rows_by_path[path].append(row)
        elif has_tables:
            rows_by_path[OUTPUT_TABLES[0]].append(row)
        elif not any(
            not is_included(manifest, path) and (source.root / path).is_file() for path in candidates
        ):
            raise build_unknown_sketch_error(row)
    return rows_by_path


def build_unknown_sketch_error(row: LabelRow) -> InputError:
    return InputError(
        f"{row.origin}: the row matches no ink: the corpus has no sketch {row.sketch_id!r}. "
        "A sketch_id is the path relative to the corpus root, plus #index in a file of several sketches"
    )


def split_file(root: Path, file: SourceFile) -> Iterator[tuple[FilePart, int, str]]:
    """Yield each part of a JSON Lines file with its size and digest, and nothing for any other file."""
    try:
        stream = (root / (file.stored_path or file.path)).open("rb")
    except OSError:
        return
    with stream:
        if not JSON_LINE_PATTERN.match(stream.read(MEBIBYTE).removeprefix(codecs.BOM_UTF8)):
            return
        stream.seek(0)
        part = FilePart(0, 0, 1)
        while content := stream.read(PART_BYTES) + stream.readline(MAX_DOCUMENT_BYTES):
            yield part, len(content), hash_bytes(content)
            lines = content.removeprefix(codecs.BOM_UTF8).split(b"\n")
            record_count = sum(1 for line in lines if line and not line.isspace())
            part = FilePart(
                stream.tell(), part.first_index + record_count, part.first_line_number + len(lines) - 1
            )


def select_part_rows(
    rows: list[LabelRow], parts: list[tuple[FilePart, int, str]], index: int
) -> list[LabelRow]:
    """Return the rows for the records of one part. A row without a valid index goes to the first part."""
    start = parts[index][0].first_index
    stop = parts[index + 1][0].first_index if index + 1 < len(parts) else float("inf")
    suffixes = (row.sketch_id.rpartition("#")[2] for row in rows)
    record_indices = (int(suffix) if suffix.isdecimal() else 0 for suffix in suffixes)
    return [
        row for row, record_index in zip(rows, record_indices, strict=True) if start <= record_index < stop
    ]
