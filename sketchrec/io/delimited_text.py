"""The header and cells of a CSV file as spreadsheets write it: any delimiter, title rows, padding."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 20


class Header(NamedTuple):
    """`names` are normalized. `line_number` is one-based."""

    names: list[str]
    delimiter: str
    line_number: int


def normalize_text(text: str) -> str:
    """Compose accents, which macOS stores decomposed, so that names that look equal are equal."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def clean_cell(cell: str) -> str:
    """Remove the padding of a cell: whitespace, and the NUL characters of fixed-width exports."""
    return normalize_text(cell.rstrip("\0").strip())


def normalize_column_name(name: str) -> str:
    """Map "Sketch ID", "sketchId" and "sketch-id" to "sketch_id", and "X (mm)" to "x"."""
    name = re.sub(r"[(\[].*[)\]]", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return "_".join(re.findall(r"[^\W_]+", name)).lower()


def find_header(lines: Iterable[str], is_header: Callable[[list[str]], bool]) -> Header | None:
    """Consume `lines` up to the first one whose normalized column names satisfy `is_header`."""
    for line_number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        for delimiter in DELIMITERS:
            if delimiter in line:
                try:
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                except csv.Error:
                    continue
                if is_header(names := [normalize_column_name(cell) for cell in cells]):
                    return Header(names, delimiter, line_number)
    return None
