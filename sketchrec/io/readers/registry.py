"""The readers, and the choice among them by a file's content."""

import codecs
import re
import zlib

from sketchrec.io.readers import (
    excalidraw,
    gesture_xml,
    homus,
    inkml,
    mit_xml,
    point_csv,
    point_parquet,
    quickdraw,
    sml,
    unipen,
    xournal,
)
from sketchrec.io.readers.record import GZIP_SIGNATURE, UTF16_MARKS, FileHead, Reader
from sketchrec.io.readers.svg import reader as svg

# The first reader that matches a file reads it.
READERS = (
    inkml.READER,
    mit_xml.READER,
    sml.READER,
    svg.READER,
    xournal.READER,
    gesture_xml.READER,
    inkml.WRAPPED_READER,
    point_parquet.READER,
    unipen.READER,
    homus.READER,
    quickdraw.READER,
    excalidraw.READER,
    point_csv.READER,
)
INK_SUFFIXES = tuple(suffix for reader in READERS for suffix in reader.suffixes)

HEAD_BYTES = 32768
# The root element follows declarations, comments and a document type with an optional internal subset.
ROOT_PATTERN = re.compile(
    rb"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL
)


def find_reader(content: bytes) -> Reader | None:
    """Return the reader for a file that starts with `content`, or None if it holds no ink format."""
    if is_gzip := content.startswith(GZIP_SIGNATURE):
        try:
            content = zlib.decompressobj(wbits=31).decompress(content[:HEAD_BYTES], HEAD_BYTES)
        except zlib.error:
            return None
    content = content[:HEAD_BYTES].removeprefix(codecs.BOM_UTF8)
    if content.startswith(UTF16_MARKS):
        # XML may be UTF-16. The other readers reject it, which is better than skipping the file.
        content = content[2:].replace(b"\0", b"")
    root = ROOT_PATTERN.match(content)
    head = FileHead(content, root[1].decode() if root else None)
    for reader in READERS:
        if (reader.reads_gzip or not is_gzip) and reader.matches_head(head):
            return reader
    return None
