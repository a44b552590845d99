"""Reading of a corpus or a file into memory, in the calling process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path

from platformdirs import user_cache_path

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.ingestion import ingest_file, plan_files
from sketchrec.io.sources.resolution import resolve_corpus
from sketchrec.sketch import Rejection, Sketch


@dataclass(frozen=True, slots=True)
class Corpus:
    """A corpus in memory. It iterates over its sketches, so an estimator accepts it in their place."""

    name: str
    manifest: Manifest
    sketches: list[Sketch]
    rejections: list[Rejection]

    def __iter__(self) -> Iterator[Sketch]:
        return iter(self.sketches)


def load_corpus(path: str | PathLike[str], cache_directory: Path | None = None) -> Corpus:
    """Read a stroke file, directory, archive, manifest or public corpus.

    Archives and repositories are extracted into `cache_directory`, by default in the user's cache.
    """
    source = resolve_corpus(fspath(path), cache_directory or user_cache_path("sketchrec") / "corpora")
    results = [result for job in plan_files(source) for result in ingest_file(source.root, job)]
    sketches = [replace(result, manifest=source.manifest) for result in results if isinstance(result, Sketch)]
    rejections = [result for result in results if isinstance(result, Rejection)]
    return Corpus(source.name, source.manifest, sketches, rejections)


def read_sketches(path: str | PathLike[str]) -> list[Sketch]:
    """Read the sketches of one file. Raises `InputError` if it holds no ink or any of it is rejected."""
    corpus = load_corpus(path)
    for rejection in corpus.rejections:
        location = ", ".join(filter(None, (rejection.source_path, rejection.position)))
        raise InputError(f"{location}: {rejection.reason}")
    if not corpus.sketches:
        raise InputError(f"{fspath(path)}: the content is in no known ink format")
    return corpus.sketches
