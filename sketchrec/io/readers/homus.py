"""HOMUS text: a label line, then one line of "x,y;x,y;" per stroke."""

import codecs
import re
from collections.abc import Iterator

from sketchrec.io.readers.record import FileHead, InkFile, Reader, Record, RecordError, check_encoding
from sketchrec.io.readers.trace_grammar import TraceSyntaxError, parse_point_rows

POINT = rb"[ \t]*[-+]?[\d.]+[ \t]*,[ \t]*[-+]?[\d.]+[ \t]*;"
# The first points may be damaged: such a file is rejected, not skipped.
LABELLED_PATTERN = re.compile(rb"\s*+[^\r\n;]{1,200}+[\r\n]\s*+(?:[\w.+-]*+,[\w.+-]*+;)*?" + POINT)
UNLABELLED_PATTERN = re.compile(rb"\s*+(?:" + POINT + rb")++[ \t]*(?:[\r\n]|$)")
SEPARATORS = bytes.maketrans(b",;", b" ,")


def matches_head(head: FileHead) -> bool:
    return bool(LABELLED_PATTERN.match(head.content) or UNLABELLED_PATTERN.match(head.content))


def read_records(file: InkFile) -> Iterator[Record]:
    content = file.read_document().removeprefix(codecs.BOM_UTF8)
    check_encoding(content)
    lines = content.translate(SEPARATORS).splitlines()
    label = ""
    if not UNLABELLED_PATTERN.match(content):
        index = next(index for index, line in enumerate(lines) if line.strip())
        label, lines[index] = content.splitlines()[index].decode().strip(), b""
    try:
        points, offsets = parse_point_rows(lines, 2)
    except TraceSyntaxError as error:
        raise RecordError(str(error), f"line {error.trace_index + 1}") from None
    yield Record(points.copy(), offsets, groups=[(label, None)])


READER = Reader("homus", matches_head, read_records)
