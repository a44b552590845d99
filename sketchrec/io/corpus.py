"""Reading of a corpus or a file into memory, in the calling process."""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from os import PathLike, fsdecode, fsencode, fspath
from pathlib import Path
from typing import IO
lazy from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.file_outcomes import collect_outcomes, select_skipped_files
from sketchrec.io.ingestion import FileRejection, ingest_file, plan_files
from sketchrec.io.sources.listing import SkippedFile
from sketchrec.io.sources.resolution import resolve_corpus
from sketchrec.learning.label_checks import describe_misspelling
from sketchrec.sketch import Rejection, Sketch

MAX_FILE_NAME_BYTES = 255


@dataclass(frozen=True, slots=True)
class Corpus:
    """A corpus in memory. It iterates over its sketches, so an estimator accepts it in their place."""

    name: str
    manifest: Manifest
    sketches: list[Sketch]
    rejections: list[Rejection]
    skipped: list[SkippedFile] = field(default_factory=list)

    def __iter__(self) -> Iterator[Sketch]:
        return iter(self.sketches)


def load_corpus(path: str | PathLike[str], cache_directory: Path | None = None) -> Corpus:
    """Read a stroke file, directory, archive, manifest or public corpus.

    Archives and repositories are extracted into `cache_directory`, by default in the user's cache.
    """
    source = resolve_corpus(fspath(path), cache_directory or user_cache_path("sketchrec") / "corpora")
    jobs = plan_files(source)
    file_results = [(job.path, result) for job in jobs for result in ingest_file(source.root, job)]
    outcomes = collect_outcomes((job.path, job.size) for job in jobs)
    for file_path, result in file_results:
        if isinstance(result, Sketch):
            outcomes[file_path].add_sketch(result.is_labelled)
        elif isinstance(result, FileRejection):
            outcomes[file_path].add_rejection(result.cause, result.unread_size)
        else:
            outcomes[file_path].add_rejection(None, 0)
    reasons = select_skipped_files(list(outcomes.values()))
    results = [result for file_path, result in file_results if file_path not in reasons]
    skipped = [*map(SkippedFile._make, sorted(reasons.items())), *source.skipped]
    sketches = [result for result in results if isinstance(result, Sketch)]
    error = describe_misspelling(
        source.manifest, {label for sketch in sketches for label in sketch.source_labels}
    )
    sketches = [replace(sketch, manifest=source.manifest, manifest_error=error) for sketch in sketches]
    rejections = [result for result in results if isinstance(result, Rejection)]
    return Corpus(source.name, source.manifest, sketches, rejections, skipped)


def read_sketches(path: str | PathLike[str] | IO[bytes]) -> list[Sketch]:
    """Read the sketches of one file, given as a path or as a binary file object.

    Raises `InputError` if the file holds no ink or any of it is rejected.
    """
    if isinstance(path, str | PathLike):
        return require_sketches(load_corpus(path), fspath(path))
    if isinstance(path, io.TextIOBase) or not hasattr(path, "read"):
        raise TypeError(f"expected a path or a file object in binary mode, not {type(path).__name__}")
    name = get_file_name(path)
    if name.lower().endswith(".toml"):
        # A manifest names other files and repositories, which an uploaded file must not reach.
        raise InputError(f"{name}: a manifest cannot be read from a file object; pass its path")
    with TemporaryDirectory() as directory:
        (copy := Path(directory, "input", name)).parent.mkdir()
        with copy.open("wb") as stream:
            shutil.copyfileobj(path, stream)
        try:
            return require_sketches(load_corpus(copy, Path(directory, "cache")), name)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), name)) from None


def get_file_name(file: IO[bytes]) -> str:
    """Return the last component of `file.name`, or "stream" if that is no valid file name."""
    name = getattr(file, "name", None)
    name = Path(fsdecode(name)).name if isinstance(name, str | bytes | PathLike) else ""
    is_valid = name not in ("", "..") and "\0" not in name and len(fsencode(name)) <= MAX_FILE_NAME_BYTES
    return name if is_valid else "stream"


def require_sketches(corpus: Corpus, name: str) -> list[Sketch]:
    for rejection in corpus.rejections:
        location = ", ".join(filter(None, (rejection.source_path, rejection.position)))
        raise InputError(f"{location}: {rejection.reason}")
    if not corpus.sketches:
        raise InputError(f"{name}: the content is in no known ink format")
    return corpus.sketches
