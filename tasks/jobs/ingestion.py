"""Reading of source files into shards, and the catalog of a corpus."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.tables import REJECTIONS, SKETCHES, SKIPPED, SYMBOLS
from sketchrec.columns import decode_ragged
from sketchrec.geometry.ragged import expand_ranges
from sketchrec.io.file_outcomes import (
    FileOutcome,
    collect_outcomes,
    estimate_rejected_count,
    select_skipped_files,
)
from sketchrec.io.ingestion import FileJob, TransientRejection, ingest_file
from sketchrec.learning.grouped_split import normalize_writer
from sketchrec.sketch import Rejection, Sketch
from tasks.storage.artifact import PARQUET_OPTIONS, Artifact, ArtifactRecord, write_table
from tasks.storage.catalog import LOCATIONS_NAME
from tasks.storage.shards import ROWS_NAME, Location, ShardSet, ShardWriter, encode_locations, read_locations
from tasks.storage.sketch_rows import INK, INK_NAME, ROWS, encode_results

ROW_GROUP_POINT_COUNT = 50_000
ROW_GROUP_SIZE = 2000


def ingest_files(
    shard_set: ShardSet, corpus_root: Path, jobs: Sequence[FileJob], is_transient: bool = False
) -> None:
    with (
        shard_set.create_shard() as shard,
        pq.ParquetWriter(shard.directory / ROWS_NAME, ROWS, **PARQUET_OPTIONS) as row_writer,
        pq.ParquetWriter(
            shard.directory / INK_NAME, INK, use_dictionary=False, write_statistics=False, **PARQUET_OPTIONS
        ) as ink_writer,
    ):
        for results in group_results(read_results(shard, corpus_root, jobs, is_transient)):
            rows, ink = encode_results(results)
            row_writer.write_table(rows)
            ink_writer.write_table(ink)


def read_results(
    shard: ShardWriter, corpus_root: Path, jobs: Sequence[FileJob], are_all_transient: bool
) -> Iterator[Sketch | Rejection]:
    for job in jobs:
        row_count, is_transient = 0, are_all_transient
        for result in ingest_file(corpus_root, job):
            row_count += 1
            is_transient |= isinstance(result, TransientRejection)
            yield result
        shard.add_item(job.key, row_count, is_transient=is_transient)


def group_results(results: Iterator[Sketch | Rejection]) -> Iterator[list[Sketch | Rejection]]:
    """Yield one row group at a time, so that a large file is never in memory as a whole."""
    group, point_count = [], 0
    for result in results:
        group.append(result)
        point_count += len(result.points) if isinstance(result, Sketch) else 0
        if point_count >= ROW_GROUP_POINT_COUNT or len(group) == ROW_GROUP_SIZE:
            yield group
            group, point_count = [], 0
    if group:
        yield group


def build_catalog(
    artifact: Artifact, record: ArtifactRecord, jobs: Sequence[FileJob], file_locations: Sequence[Location]
) -> None:
    """Collect the metadata, labels and rejections of all files. The ink stays in the shards."""
    with artifact.create(record) as directory:
        rows = read_locations(artifact.root, file_locations) if file_locations else ROWS.empty_table()
        row_paths = [
            job.path
            for job, location in zip(jobs, file_locations, strict=True)
            for _ in range(location.start, location.stop)
        ]
        outcomes = build_outcomes(jobs, row_paths, rows)
        skipped = dict(sorted(select_skipped_files(outcomes).items()))
        is_kept = np.array([path not in skipped for path in row_paths], bool)
        has_reason = rows["reason"].is_valid().to_numpy()
        is_sketch = is_kept & ~has_reason
        rejections = rows.select(REJECTIONS.names).filter(is_kept & has_reason)
        locations = [
            Location(location.shard, row, row + 1)
            for location in file_locations
            for row in range(location.start, location.stop)
        ]
        rows = rows if is_sketch.all() else rows.filter(is_sketch)
        first_ids = rows["sketch_id"].take(pc.index_in(rows["ink_digest"], rows["ink_digest"]))
        duplicate_of = pc.if_else(pc.equal(first_ids, rows["sketch_id"]), None, first_ids)
        tables = {
            "sketches": rows.append_column("duplicate_of", duplicate_of)
            .select(SKETCHES.names)
            .cast(SKETCHES),
            "symbols": flatten_symbols(rows, "symbols"),
            "background": flatten_symbols(rows, "background"),
            "rejections": rejections.cast(REJECTIONS),
            "skipped": pa.table([list(skipped), list(skipped.values())], schema=SKIPPED),
        }
        for name, table in tables.items():
            write_table(table, directory / f"{name}.parquet")
        write_table(pa.table(encode_locations(locations)).filter(is_sketch), directory / LOCATIONS_NAME)
        record["counts"] = {
            "sketches": len(rows),
            "labelled_sketches": pc.sum(rows["is_labelled"], min_count=0).as_py(),
            "duplicate_sketches": pc.count(duplicate_of).as_py(),
            "strokes": pc.sum(rows["stroke_count"], min_count=0).as_py(),
            "symbols": len(tables["symbols"]),
            "writers": len(set(map(normalize_writer, rows["writer_id"].drop_null().unique().to_pylist()))),
            "rejections": len(rejections),
        }
        record["read_file_count"] = len(outcomes) - len(skipped)
        record["rejected_sketch_count"] = estimate_rejected_count(
            [outcome for outcome in outcomes if outcome.path not in skipped]
        )
        record["source_labels"] = sorted(pc.list_flatten(rows["source_labels"]).unique().to_pylist())
        record["classes"] = sorted(tables["symbols"]["label"].unique().to_pylist())
        record["is_isolated"] = rows["is_isolated"].equals(rows["is_labelled"])


def build_outcomes(jobs: Sequence[FileJob], row_paths: list[str], rows: pa.Table) -> list[FileOutcome]:
    """Summarize `rows` by file. `row_paths` has the path of each row's job."""
    outcomes = collect_outcomes((job.path, job.size) for job in jobs)
    columns = (rows[name].to_pylist() for name in ("reason", "is_labelled", "cause", "unread_size"))
    for path, reason, is_labelled, cause, unread_size in zip(row_paths, *columns, strict=True):
        if reason is None:
            outcomes[path].add_sketch(is_labelled)
        else:
            outcomes[path].add_rejection(cause, unread_size or 0)
    return list(outcomes.values())


def flatten_symbols(rows: pa.Table, column_name: str) -> pa.Table:
    symbols, offsets = decode_ragged(rows[column_name])
    counts = np.diff(offsets)
    sketch_ids = rows["sketch_id"].take(np.repeat(np.arange(len(rows)), counts))
    return pa.table([sketch_ids, expand_ranges(0 * counts, counts), *symbols.flatten()], schema=SYMBOLS)
