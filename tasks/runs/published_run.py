"""Access to a run through its output directory, which needs no artifacts."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import numpy as np

from schemas.manifest import Manifest
from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_boxes, decode_spans
from sketchrec.errors import InputError
from sketchrec.io.export.source_ink import SourceInk
from sketchrec.io.result_files import RUN_FILE_NAME, matches_record
from sketchrec.io.result_tables import read_columns
from sketchrec.io.sources.manifests import load_manifest
from sketchrec.io.sources.resolution import locate_corpus
from sketchrec.sketch import Sketch, Symbol
from tasks.runs.records import read_run
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact

IDENTITY_COLUMNS = ("sketch_id", "writer_id", "source_path", "format")


@dataclass(frozen=True, slots=True, eq=False)
class InklessSketch(Sketch):
    """What a result's tables say about a sketch: its identity, its labels and the digest of its ink."""

    ink_digest: str = ""

    def compute_ink_digest(self) -> str:
        return self.ink_digest


@dataclass
class PublishedRun:
    """The run `stored`, whose tables were copied from `output_directory` to the temporary `directory`.

    Ink comes from `corpus` if that is given. Otherwise it is from the artifacts while they are intact, then
    from `strokes.parquet`, and then from the source files. Without `needs_ink`, it is read only for a sketch
    that a classifier took as one symbol.
    """

    stored: StoredRun
    output_directory: Path
    directory: Path
    ink_stream: IO[bytes]
    corpus: str | None = None
    needs_ink: bool = True
    is_classifier: bool = False

    @property
    def description(self) -> dict[str, Any]:
        return self.stored.description

    @cached_property
    def sketches(self) -> dict[str, InklessSketch]:
        table = read_columns(
            self.directory / "symbols.parquet", ["sketch_id", "label", *BOX_COLUMNS, "spans"]
        )
        spans, offsets = decode_spans(table["spans"])
        symbols = defaultdict(list)
        rows = zip(
            table["sketch_id"].to_pylist(), table["label"].to_pylist(), decode_boxes(table), strict=True
        )
        for row, (sketch_id, label, box) in enumerate(rows):
            symbols[sketch_id].append(
                Symbol(label, spans[offsets[row] : offsets[row + 1]], tuple(box.tolist()))
            )
        table = read_columns(self.directory / "sketches.parquet", [*IDENTITY_COLUMNS, "ink_digest"])
        points, stroke_offsets = np.empty((0, 2)), np.zeros(1, np.int64)
        return {
            row["sketch_id"]: InklessSketch(
                points, stroke_offsets, symbols=tuple(symbols.get(row["sketch_id"], ())), **row
            )
            for row in table.to_pylist()
        }

    @cached_property
    def has_stored_ink(self) -> bool:
        ingestion = Artifact(self.stored.root, self.stored.layout["ingest"])
        with suppress(OSError):
            return not self.corpus and not ingestion.find_error()
        return False

    @cached_property
    def source_ink(self) -> SourceInk:
        source_paths = {sketch.source_path for sketch in self.sketches.values()}
        return SourceInk(self.manifest, source_paths, self.directory / "extractions", self.ink_stream)

    @cached_property
    def manifest(self) -> Manifest:
        """The manifest of the files that hold the ink."""
        recorded = Manifest.model_validate(self.description["manifest"])
        if self.corpus:
            if (path := locate_corpus(self.corpus)).suffix.lower() == ".toml":
                return load_manifest(path)
            return recorded.model_copy(update={"path": str(path), "git": None})
        if (self.directory / "strokes.parquet").exists():
            return Manifest(path=str(self.directory / "sketches.parquet"))
        if recorded.git or Path(recorded.path).exists():
            return recorded
        relative_path = os.path.relpath(recorded.path, self.description["output_path"])
        if (moved := Path(os.path.normpath(self.output_directory.absolute() / relative_path))).exists():
            return recorded.model_copy(update={"path": str(moved)})
        raise InputError(
            f"the ink of {self.output_directory} is in {recorded.path}, which does not exist; "
            "give its present location with --corpus"
        )

    def load_sketches(self, sketch_ids: Sequence[str]) -> list[Sketch]:
        sketches = [self.sketches[sketch_id] for sketch_id in sketch_ids]
        if not self.needs_ink and not (self.is_classifier and not all(sketch.symbols for sketch in sketches)):
            return [*sketches]
        if self.has_stored_ink:
            return self.stored.load_sketches(sketch_ids)
        return [self.attach_source_ink(sketch) for sketch in sketches]

    def attach_source_ink(self, sketch: InklessSketch) -> Sketch:
        ink = self.source_ink.load_sketch(sketch.sketch_id)
        if ink is None or ink.compute_ink_digest() != sketch.ink_digest:
            raise InputError(
                f"{sketch.source_path} in {self.manifest.path}: sketch {sketch.sketch_id} "
                f"{'has changed since the run' if ink else 'is missing or unreadable'}; "
                "restore the file, or name a copy of the corpus with --corpus"
            )
        return replace(
            ink, symbols=sketch.symbols, **{name: getattr(sketch, name) for name in IDENTITY_COLUMNS}
        )


@contextmanager
def open_published_run(output_directory: Path, stored: StoredRun) -> Iterator[PublishedRun]:
    """Yield the run with a checked copy of its tables, which a concurrent run cannot replace."""
    record = stored.description
    with TemporaryDirectory() as directory, TemporaryFile() as ink_stream:
        for name in (name for name in record["files"] if name.endswith(".parquet")):
            copy = Path(directory, Path(name).name)
            if (output_directory / name).is_file():
                shutil.copyfile(output_directory / name, copy)
            if not matches_record(copy, record):
                raise InputError(
                    f"{output_directory / name} is missing, or is not the file that run {stored.run_id} wrote"
                )
        if read_run(output_directory / RUN_FILE_NAME, stored.root).run_id != stored.run_id:
            raise InputError(f"a run has just replaced the result in {output_directory}; try again")
        yield PublishedRun(stored, output_directory, Path(directory), ink_stream)
