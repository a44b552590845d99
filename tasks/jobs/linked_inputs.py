"""A directory in which a stage sees the files of its upstream artifacts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact, ArtifactRecord


@contextmanager
def extend_run(
    artifact: Artifact, record: ArtifactRecord, run: StoredRun, files: Mapping[str, Path]
) -> Iterator[StoredRun]:
    """Yield a run whose directory has links to `files`. The files that are added to it become `artifact`."""
    with artifact.create(record) as directory:
        for name, path in files.items():
            (directory / name).symlink_to(path)
        yield replace(run, directory=directory)
        for name in files:
            (directory / name).unlink()
