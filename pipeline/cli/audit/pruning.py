"""Deletion of what no kept run uses."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pipeline.cli.audit.inventory import list_artifacts, list_shards
from tasks.runs.records import list_runs
from tasks.storage.artifact import create_temporary_path
from tasks.storage.layout import EXTRACTIONS, LOCKS, STAGES, TEMPORARY
from tasks.storage.ownership import list_own_entries


def find_unused_paths(root: Path, keep_count: int) -> list[Path]:
    """Keep the latest `keep_count` runs of each output path. Run records come first in the result."""
    run_counts: Counter[str] = Counter()
    unused, used, corpus_roots = [], set(), []
    for run in list_runs(root):
        run_counts[run.description["output_path"]] += 1
        if run_counts[run.description["output_path"]] > keep_count:
            unused.append(run.record_path)
            continue
        corpus_roots.append(Path.from_uri(run.description["corpus_root"]))
        for artifact in run.artifacts:
            used.add(artifact.name)
            # An artifact without a readable record refers to nothing.
            with suppress(FileNotFoundError, ValueError):
                used.update(shard.name for shard in artifact.get_shards())
    unused += [
        artifact.path for artifact in (*list_artifacts(root), *list_shards(root)) if artifact.name not in used
    ]
    # Compare names, which stay the same when the artifact directory is moved.
    used_names = {part for corpus_root in corpus_roots for part in corpus_root.parts}
    entries = (*list_own_entries(root, EXTRACTIONS), *list_own_entries(root, TEMPORARY))
    return unused + [path for path in entries if path.is_dir() and path.name not in used_names]


def delete_paths(root: Path, paths: list[Path]) -> None:
    """Delete `paths`, lock files, temporary files and empty directories. The caller excludes runs."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path.rename(create_temporary_path(root)))
        else:
            path.unlink()
    for path in (*list_own_entries(root, LOCKS), *list_own_entries(root, TEMPORARY)):
        path.unlink()
    parents = {parent for path in paths for parent in path.parents if root / STAGES in parent.parents}
    for parent in sorted(parents, reverse=True):
        if not any(parent.iterdir()):
            parent.rmdir()
