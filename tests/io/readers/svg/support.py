"""Helpers for the tests of the SVG reader."""

from pathlib import Path

import numpy as np

from sketchrec.io.readers.record import InkFile
from sketchrec.io.readers.svg.reader import read_records


def format_svg(body, attributes=""):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{body}</svg>'


def read_record(content):
    (record,) = read_records(InkFile(Path("file.svg"), content.encode()))
    return record


def format_page(body):
    return format_svg(f'<g fill="none" stroke="black">{body}</g>', 'width="200" height="200"')


def read_strokes(body):
    """Return the strokes of shapes that inherit a black stroke, on a page of 200 by 200 pixels."""
    record = read_record(format_page(body))
    return [stroke.tolist() for stroke in np.split(record.points.round(3), record.stroke_offsets[1:-1])]
