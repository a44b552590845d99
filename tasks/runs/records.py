"""Run records: what a finished entry task used and produced. They are the roots that pruning keeps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from sketchrec.errors import InputError
from tasks.storage.artifact import Artifact, create_temporary_path
from tasks.storage.keys import hash_value
from tasks.storage.layout import RUNS, STAGES
lazy from tasks.runs.stored_run import StoredRun

RUN_FILE_NAME = "run.json"


@dataclass(frozen=True)
class RunRecord:
    """The file `path`, in the artifact directory `root` or as `run.json` in an output directory."""

    root: Path
    path: Path
    content: dict[str, Any]

    @property
    def run_id(self) -> str:
        return self.content["run_id"]

    @property
    def artifacts(self) -> list[Artifact]:
        return [Artifact(self.root, name) for name in self.content["artifacts"]]


def save_run(root: Path, content: dict[str, Any]) -> RunRecord:
    """Write a record whose identifier derives from `content`. Its modification time is the run's end."""
    content = {"run_id": hash_value(content)[:12], **content}
    path = root / RUNS / f"{content['run_id']}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = create_temporary_path(root)
    temporary.write_bytes(orjson.dumps(content, option=orjson.OPT_INDENT_2))
    return RunRecord(root, temporary.replace(path), content)


def read_run(path: Path, root: Path | None) -> RunRecord:
    try:
        content = orjson.loads(path.read_bytes())
        return RunRecord(root or Path(content["artifact_directory"]), path, content)
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged or is not a run record; delete it") from None


def list_runs(root: Path) -> list[RunRecord]:
    """Return the runs of an artifact directory, the latest first."""
    paths = sorted((root / RUNS).glob("*.json"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
    return [read_run(path, root) for path in paths]


def find_run(reference: str, root: Path, is_root_explicit: bool) -> RunRecord:
    """Find a run by its output directory, a prefix of its identifier, or "latest"."""
    if (path := Path(reference, RUN_FILE_NAME)).is_file():
        run = read_run(path, root if is_root_explicit else None)
        return run if run.root.is_dir() else read_run(path, root)
    runs = list_runs(root)
    matches = runs[:1] if reference == "latest" else [run for run in runs if run.run_id.startswith(reference)]
    if len(matches) != 1:
        raise InputError(
            f"{reference!r} is not an output directory, and matches {len(matches)} runs in {root}; "
            "see `sketchrec list`"
        )
    return matches[0]


@contextmanager
def open_run(run: RunRecord) -> Iterator[StoredRun]:
    """Yield a run with its result files, also if a later run has replaced them in the output directory."""
    for artifact in run.artifacts:
        if error := artifact.find_error():
            raise InputError(
                f"artifact {artifact.name} of run {run.run_id} in {run.root} is unusable ({error}); "
                f"run {run.content['task']} again to rebuild it"
            )
    with TemporaryDirectory() as directory:
        for name, path in run.content["files"].items():
            Path(directory, name).symlink_to(run.root / STAGES / path)
        yield StoredRun(Path(directory), run.content, run.root, run.content["layout"])
