"""Export of a run's predictions as InkML, COCO JSON or CSV."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from schemas.tables import BOX_COLUMNS
from sketchrec.errors import InputError
from sketchrec.io.annotations import escape_cell, format_spans
from sketchrec.io.export.coco import write_coco
from sketchrec.io.export.inkml import format_inkml
from sketchrec.io.export.predictions import RecognizedSketch, iterate_recognized_sketches
from sketchrec.io.result_tables import read_labels
from sketchrec.registry import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from sketchrec.run import Run

FORMATS = ("inkml", "coco", "csv")
# With 4 bytes per character, the digest and the extension, a file name stays below 255 bytes.
MAX_STEM_LENGTH = 56


class ExportSummary(NamedTuple):
    method: str
    sketch_count: int
    symbol_count: int


def export_run(run: Run, format: str, output_path: Path, method: str | None = None) -> ExportSummary:
    """Write the accepted detections or the classifications of `method`.

    `output_path` becomes a directory for "inkml" and a file otherwise. It appears complete or not at all,
    and must not exist, except as an empty directory for "inkml".
    """
    if format not in FORMATS:
        raise InputError(f"unknown export format {format!r}; expected one of {', '.join(FORMATS)}")
    method = select_method(list(run.description["methods"]), method)
    counts: Counter[str] = Counter()
    sketches = count_sketches(iterate_recognized_sketches(run, method), counts)
    with stage_output(Path(output_path), is_directory=format == "inkml") as path:
        if format == "inkml":
            write_inkml_directory(path, sketches)
        elif format == "coco":
            description = f"Symbols recognized by sketchrec ({method}) in {run.description['corpus']}"
            write_coco(path, sketches, read_labels(run.directory), description)
        else:
            write_csv(path, sketches)
    return ExportSummary(method, counts["sketches"], counts["symbols"])


def select_method(methods: list[str], method: str | None) -> str:
    """Without `method`, select the only method, else the default detector, else the default classifier."""
    if method is None:
        defaults = methods if len(methods) == 1 else [DEFAULT_DETECTOR, DEFAULT_CLASSIFIER]
        if (method := next((name for name in defaults if name in methods), None)) is None:
            raise InputError(
                f"the result holds several methods; select one of {', '.join(methods)} with --method"
            )
    if method not in methods:
        raise InputError(f"the result has no method {method!r}; it holds {', '.join(methods)}")
    return method


def count_sketches(sketches: Iterable[RecognizedSketch], counts: Counter[str]) -> Iterator[RecognizedSketch]:
    for recognized in sketches:
        counts.update(sketches=1, symbols=len(recognized.scores))
        yield recognized


@contextmanager
def stage_output(output_path: Path, is_directory: bool) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `output_path` if the block succeeds."""
    try:
        is_empty_directory = output_path.is_dir(follow_symlinks=False) and not any(output_path.iterdir())
        if output_path.exists(follow_symlinks=False) and not (is_directory and is_empty_directory):
            raise InputError(f"{output_path} already exists; remove it or select another output path")
        if output_path.resolve() == Path.cwd():
            raise InputError(
                f"{output_path} is the working directory; select a new directory as the output path"
            )
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".sketchrec-export-", dir=output_path.parent) as directory:
            path = Path(directory) / "output"
            yield path
            # Exclusive creation fails for a file created meanwhile. Renaming fails for a non-empty directory.
            if not is_directory:
                output_path.touch(exist_ok=False)
            path.replace(output_path)
    except OSError as error:
        raise InputError(f"{output_path}: cannot export: {error}") from error


def build_file_name(sketch_id: str) -> str:
    """Return a portable file name. The digest separates identifiers that differ in case or punctuation."""
    stem = re.sub(r"[^\w-]+", "_", sketch_id)[-MAX_STEM_LENGTH:].strip("_-") or "sketch"
    return f"{stem}-{hashlib.sha256(sketch_id.encode()).hexdigest()[:16]}.inkml"


def write_inkml_directory(directory: Path, sketches: Iterable[RecognizedSketch]) -> None:
    directory.mkdir()
    for sketch, _ in sketches:
        with (directory / build_file_name(sketch.sketch_id)).open("xb") as stream:
            stream.write(format_inkml(sketch, source_id=sketch.sketch_id))


def write_csv(path: Path, sketches: Iterable[RecognizedSketch]) -> None:
    """Write an `annotations` file. The byte-order mark makes spreadsheets decode it as UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        header = ["sketch_id", "label", "score", *BOX_COLUMNS, "spans", "writer_id", "ink_digest", "reviewed"]
        csv.writer(stream).writerow(header)
        # Quoted text stays in one cell even if a spreadsheet splits at semicolons.
        writer = csv.writer(stream, quoting=csv.QUOTE_STRINGS)
        for sketch, scores in sketches:
            sketch_id, writer_id = escape_cell(sketch.sketch_id), escape_cell(sketch.writer_id or "")
            ink_digest = sketch.compute_ink_digest()
            for symbol, score in zip(sketch.symbols, scores, strict=True):
                spans = format_spans(symbol.spans.tolist())
                label, box = escape_cell(symbol.label), map(float, symbol.box)
                writer.writerow([sketch_id, label, score, *box, spans, writer_id, ink_digest, "no"])
