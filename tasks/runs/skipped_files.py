"""The list of a run's skipped files. No stage depends on it, so a new hidden file invalidates nothing."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from schemas.tables import SKIPPED
from sketchrec.io.sources.listing import EXCLUDED_REASON, GENERATED_REASON, HIDDEN_REASON, SkippedFile
from sketchrec.utils.text_table import escape_line
from tasks.runs.plan import Plan
from tasks.storage.artifact import Artifact, write_table
from tasks.storage.keys import CacheKey, hash_value
from tasks.storage.layout import SKIPPED_NAME

SHOWN_SKIPPED_COUNT = 10
# The user expects these files to be left out.
UNSHOWN_REASONS = (EXCLUDED_REASON, GENERATED_REASON, HIDDEN_REASON)


def store_skipped_files(root: Path, invocation: str, files: Sequence[SkippedFile]) -> Artifact:
    cache_key = CacheKey("skipped", (), inputs={"files": hash_value(list(map(tuple, files)))})
    if not (artifact := Artifact(root, cache_key.name)).is_usable(invocation):
        with artifact.create(cache_key.description | {"invocation": invocation}) as directory:
            columns = [[file.source_path for file in files], [file.reason for file in files]]
            write_table(pa.table(columns, schema=SKIPPED), directory / SKIPPED_NAME)
    return artifact


def merge_skipped_files(plan: Plan, ingestion: Artifact) -> Artifact:
    """Store the files that the ingestion skipped, followed by those that were left out unread."""
    files = [
        SkippedFile(**row)
        for artifact in (ingestion, plan.get_artifact(plan.unread_files))
        for row in artifact.read_table(SKIPPED_NAME).to_pylist()
    ]
    return store_skipped_files(plan.artifact_directory, plan.invocation, files)


def format_skipped_files(skipped: Artifact) -> list[str]:
    rows = skipped.read_table(SKIPPED_NAME).to_pylist()
    shown = [row for row in rows if row["reason"] not in UNSHOWN_REASONS][:SHOWN_SKIPPED_COUNT]
    lines = [escape_line(f"skipped {row['source_path']}: {row['reason']}") for row in shown]
    return [*lines, f"All skipped files: {skipped.path / SKIPPED_NAME}"] if len(rows) > len(lines) else lines
