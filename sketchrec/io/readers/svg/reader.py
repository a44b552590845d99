"""The stages from a document to strokes."""

from collections.abc import Iterator

import numpy as np

from sketchrec.io.readers.record import InkFile, Reader, Record, RecordError
from sketchrec.io.readers.xml_document import parse_document
lazy from sketchrec.io.readers.svg.document import Drawing
lazy from sketchrec.io.readers.svg.erasure import apply_erasers
lazy from sketchrec.io.readers.svg.marks import create_marks
lazy from sketchrec.io.readers.svg.outlines import collapse_dots, convert_outlines
lazy from sketchrec.io.readers.svg.paper import mark_erasers, remove_ruling
lazy from sketchrec.io.readers.svg.pieces import join_pieces, remove_overlays

NO_INK_ERROR = (
    "the SVG file has no visible pen strokes, only paper, text, images, references to other files, "
    "or invisible or erased shapes; export the strokes as paths"
)


def read_records(file: InkFile) -> Iterator[Record]:
    try:
        drawing = Drawing(parse_document(file.read_gzip_document()))
    except RecursionError as error:
        raise RecordError("a style sheet is nested too deeply") from error
    if not drawing.has_content:
        yield Record(np.empty((0, 2)), np.zeros(1, np.int64))
        return
    if not drawing.shapes.names:
        raise RecordError(NO_INK_ERROR)
    with np.errstate(all="ignore"):
        marks, released_marks = create_marks(drawing)
        for stage in (
            lambda marks: mark_erasers(marks, drawing.background),
            convert_outlines,
            remove_ruling,
            join_pieces,
            collapse_dots,
            remove_overlays,
            apply_erasers,
        ):
            marks = stage(marks) if len(marks) else marks
    if not len(marks):
        raise RecordError(NO_INK_ERROR)
    has_same_indices = (
        released_marks is not None
        and np.array_equal(marks.offsets, released_marks.offsets)
        and np.array_equal(marks.points, released_marks.points)
    )
    yield Record(marks.points, marks.offsets, has_new_indices=not has_same_indices)


READER = Reader("svg", lambda head: head.root_name == "svg", read_records, (".svg", ".svgz"), reads_gzip=True)
