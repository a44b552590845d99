"""The interface between the readers and the ingestion."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from sketchrec.io.limits import MAX_DOCUMENT_BYTES, MAX_SKETCH_POINTS

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
GZIP_SIGNATURE = b"\x1f\x8b"
ENCODING_ERROR = "the file is not UTF-8 text; save it as UTF-8"

type Span = tuple[int, int, int]
# A label and its spans. None stands for all ink of the sketch.
type Group = tuple[str, Sequence[Span] | None]


class RecordError(Exception):
    """A file or record is invalid. A reader raises it for a whole file, or yields it for one record."""

    def __init__(self, reason: str, position: str | None = None, sketch_id: str | None = None):
        super().__init__(reason)
        self.reason = reason
        self.position = position
        self.sketch_id = sketch_id


class NotInkError(Exception):
    """A file that starts like an ink format holds something else. It is skipped."""


class Identity(NamedTuple):
    sketch_id: str
    source_path: str
    format: str


@dataclass(slots=True)
class Record:
    """One sketch as its file states it, before the manifest applies.

    The arrays are laid out as in `Sketch`, and `points` is writable. `named_spans` holds the ink that
    corrections can name by identifier. `identity` and `background` are set by previously ingested tables.
    `has_new_indices` says that the first release numbered the strokes or points of this sketch differently,
    so that spans in a label file are ambiguous without an `ink_digest`.
    """

    points: np.ndarray
    stroke_offsets: np.ndarray
    times: np.ndarray | None = None
    groups: Sequence[Group] = ()
    writer_id: str | None = None
    position: str | None = None
    named_spans: Mapping[str, Span] = field(default_factory=dict)
    identity: Identity | None = None
    background: Sequence[Group] = ()
    has_new_indices: bool = False
    is_unreviewed: bool = False


class InkFile(NamedTuple):
    """A file to read. `content` is None for a large file, which a reader should stream.

    For a part of a line-based file, `content` holds whole lines and the first is `first_line_number`.
    """

    path: Path
    content: bytes | None
    first_line_number: int = 1

    def open_stream(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    def open_text_stream(self) -> BinaryIO:
        """Open UTF-8 text after its byte-order mark."""
        stream = self.open_stream()
        stream.seek(len(codecs.BOM_UTF8) if stream.read(3) == codecs.BOM_UTF8 else 0)
        return stream

    def read_document(self) -> bytes:
        """Return the content of a file that is parsed whole."""
        if self.content is not None:
            return self.content
        if self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise RecordError(f"the file exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes for one sketch")
        return self.path.read_bytes()

    def read_gzip_document(self) -> bytes:
        """Return the content of a file that is parsed whole, decompressed if it is in gzip format."""
        if not (content := self.read_document()).startswith(GZIP_SIGNATURE):
            return content
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_DOCUMENT_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise RecordError(f"the gzip data is damaged: {error}") from None
        if len(content) > MAX_DOCUMENT_BYTES:
            raise RecordError(f"the decompressed file exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes")
        return content


class FileHead(NamedTuple):
    """The start of a file without its byte-order mark, and the local name of its XML root element."""

    content: bytes
    root_name: str | None


class Reader(NamedTuple):
    """A format. A file with one of the `suffixes` that no reader matches is rejected, not skipped.

    With `reads_gzip`, the reader is also offered the decompressed head of a gzip file.
    """

    format: str
    matches_head: Callable[[FileHead], bool]
    read_records: Callable[[InkFile], Iterable[Record | RecordError]]
    suffixes: tuple[str, ...] = ()
    reads_gzip: bool = False


def build_record(strokes: Sequence[np.ndarray]) -> Record:
    """Build an unlabelled record from non-empty strokes, whose rows are all (x, y) or all (x, y, t)."""
    rows = np.concatenate(strokes) if strokes else np.empty((0, 2))
    times = None if np.isnan(rows[:, 2:]).all() else rows[:, 2].copy()
    return Record(rows[:, :2].copy(), np.cumsum([0, *map(len, strokes)], dtype=np.int64), times)


def check_point_count(point_count: int, position: str | None = None) -> None:
    if point_count > MAX_SKETCH_POINTS:
        raise RecordError(f"the sketch exceeds the limit of {MAX_SKETCH_POINTS:,} points", position)


def check_encoding(content: bytes) -> None:
    if content.startswith(UTF16_MARKS):
        raise RecordError(ENCODING_ERROR)


def capture_error[**Parameters](
    position: str, parse: Callable[Parameters, Record], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Record | RecordError:
    """Parse one record of many. Return it or its error, located at `position` by default."""
    try:
        result: Record | RecordError = parse(*args, **kwargs)
    except RecordError as error:
        result = error
    result.position = result.position or position
    return result


def find_spans(point_indices: np.ndarray, stroke_offsets: np.ndarray) -> list[Span]:
    """Return the maximal spans that cover ascending indices into a sketch's points."""
    if not len(point_indices):
        return []
    stroke_indices = np.searchsorted(stroke_offsets, point_indices, side="right") - 1
    # Adding the stroke index leaves a gap between the last point of a stroke and the first of the next.
    breaks = np.flatnonzero(np.diff(point_indices + stroke_indices) > 1)
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(point_indices) - 1)
    local_indices = point_indices - stroke_offsets[stroke_indices]
    columns = stroke_indices[firsts], local_indices[firsts], local_indices[lasts] + 1
    return list(zip(*(column.tolist() for column in columns), strict=True))
