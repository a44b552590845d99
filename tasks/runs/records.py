"""Run records: what a finished entry task used and produced. They are the roots that pruning keeps."""

from pathlib import Path
from typing import Any

import orjson

from sketchrec.errors import InputError
from sketchrec.io.result_files import RUN_FILE_NAME
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import create_temporary_path
from tasks.storage.keys import hash_value
from tasks.storage.layout import RUNS
from tasks.storage.ownership import list_own_entries


def save_run(root: Path, content: dict[str, Any]) -> StoredRun:
    """Write a record whose identifier derives from `content`. Its modification time is the run's end."""
    content = {"run_id": hash_value(content)[:12], **content}
    path = root / RUNS / f"{content['run_id']}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = create_temporary_path(root)
    temporary.write_bytes(orjson.dumps(content, option=orjson.OPT_INDENT_2))
    return StoredRun(root, content, content["layout"], temporary.replace(path))


def read_run(path: Path, root: Path | None) -> StoredRun:
    try:
        content = orjson.loads(path.read_bytes())
        return StoredRun(root or Path(content["artifact_directory"]), content, content["layout"], path)
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged or is not a run record; delete it") from None


def list_runs(root: Path) -> list[StoredRun]:
    """Return the runs of an artifact directory, the latest first."""
    paths = sorted(list_own_entries(root, RUNS), key=lambda path: path.stat().st_mtime_ns, reverse=True)
    return [read_run(path, root) for path in paths]


def find_run(reference: str, root: Path, is_root_explicit: bool) -> StoredRun:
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
