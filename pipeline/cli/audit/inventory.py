"""Enumeration of the contents of an artifact directory."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sketchrec.errors import InputError
from tasks.runs.records import list_runs
from tasks.storage.artifact import Artifact
from tasks.storage.layout import STAGES
from tasks.storage.ownership import list_own_entries
from tasks.storage.shards import SHARDS_SUFFIX


def check_root(root: Path) -> None:
    if not (root / STAGES).is_dir():
        raise InputError(f"{root} is not an artifact directory; name one with --artifact-directory")


def list_artifacts(root: Path) -> list[Artifact]:
    """Return the stage artifacts, without shards."""
    return [artifact for artifact in list_stage_entries(root) if SHARDS_SUFFIX not in artifact.name]


def list_shards(root: Path) -> list[Artifact]:
    return [artifact for artifact in list_stage_entries(root) if f"{SHARDS_SUFFIX}/" in artifact.name]


def list_stage_entries(root: Path) -> list[Artifact]:
    paths = filter(Path.is_dir, list_own_entries(root, STAGES))
    return [Artifact(root, path.relative_to(root / STAGES).as_posix()) for path in paths]


def iterate_files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for directory, _, names in path.walk():
        yield from (directory / name for name in names)


def measure_size(path: Path) -> int:
    return sum(file.lstat().st_size for file in iterate_files(path))


def describe_artifact(artifact: Artifact) -> dict[str, Any]:
    """The size includes the artifact's shards, which other artifacts may share."""
    error = artifact.find_error()
    parts = [artifact, *([] if error else artifact.get_shards())]
    return {
        "name": artifact.name,
        "stage": artifact.name.partition("/")[0],
        "size": sum(measure_size(part.path) for part in parts),
        "age_seconds": time.time() - artifact.path.stat().st_mtime,
        "fault": error,
    }


def describe_inventory(root: Path) -> dict[str, Any]:
    artifacts = {artifact.name: describe_artifact(artifact) for artifact in list_artifacts(root)}
    runs = [
        {
            **{key: run.description[key] for key in ("run_id", "task", "corpus", "output_path", "artifacts")},
            "methods": list(run.description["methods"]),
            "size": sum(
                artifacts[name]["size"] for name in run.description["artifacts"] if name in artifacts
            ),
            "age_seconds": time.time() - run.record_path.stat().st_mtime,
        }
        for run in list_runs(root)
    ]
    return {"runs": runs, "artifacts": list(artifacts.values())}


def find_artifact(reference: str, root: Path) -> Artifact | None:
    """Find an artifact by its name or path, a prefix of its name or key, or a stage (its latest artifact)."""
    artifacts = list_artifacts(root)
    if stage_matches := [artifact for artifact in artifacts if artifact.path.parent.name == reference]:
        return max(stage_matches, key=lambda artifact: artifact.path.stat().st_mtime_ns)
    path = Path(reference).resolve()
    matches = [
        artifact
        for artifact in artifacts
        if artifact.path == path
        or artifact.path.name.startswith(reference)
        or ("/" in reference and artifact.name.startswith(reference))
    ]
    if len(matches) > 1:
        raise InputError(f"{reference!r} matches {len(matches)} artifacts, such as {matches[0].name}")
    return matches[0] if matches else None
