"""Incremental computation of per-sketch rows: only sketches whose digest is in no shard are processed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from tasks.execution.executors import run_jobs, split_items
from tasks.execution.recovery import Function, Job, create_shard_job
from tasks.jobs.isolation import write_transient_failure
from tasks.runs.plan import Plan
from tasks.storage.artifact import ArtifactRecord, write_table
from tasks.storage.catalog import Catalog
from tasks.storage.keys import CacheKey
from tasks.storage.shards import ShardSet, encode_locations
from tasks.storage.step_rows import INDEX_NAME

MIN_SHARD_POINT_COUNT = 4000
MAX_SHARD_POINT_COUNT = 150_000


@dataclass(frozen=True)
class RowRequest:
    """The catalog rows `rows` under `cache_key`, to be indexed by the artifact of `index_key`.

    `build_function(shard_set, digests, rows)` returns the job function for one shard.
    """

    cache_key: CacheKey
    index_key: CacheKey
    upstream: list[str]
    rows: Iterable[int]
    build_function: Callable[[ShardSet, list[str], list[int]], Function]


def create_rows_job(catalog: Catalog, request: RowRequest, shard_set: ShardSet, rows: list[int]) -> Job:
    def build_function(part: list[int]) -> Function:
        return request.build_function(shard_set, [catalog.digests[row] for row in part], part)

    def reject_row(row: int, reason: str) -> str:
        with shard_set.create_shard() as shard:
            write_transient_failure(shard, catalog.digests[row], reason)
        return catalog.table["sketch_id"][row].as_py()

    def are_stored(part: list[int]) -> bool:
        return shard_set.has_items(catalog.digests[row] for row in part)

    return create_shard_job(
        rows, lambda row: catalog.table["point_count"][row].as_py(), build_function, reject_row, are_stored
    )


def compute_rows(
    plan: Plan, catalog: Catalog, title: str, requests: Sequence[RowRequest]
) -> list[ArtifactRecord]:
    """Compute the missing rows of all requests as one set of jobs. Return the records of their indexes."""
    point_counts = catalog.table["point_count"].to_numpy()
    row_by_digest = [{catalog.digests[row]: row for row in request.rows} for request in requests]
    shard_sets = [plan.get_shard_set(request.cache_key) for request in requests]
    jobs = []
    for request, required, shard_set in zip(requests, row_by_digest, shard_sets, strict=True):
        finished = shard_set.load_locations()
        missing = [row for digest, row in required.items() if digest not in finished]
        weights = point_counts[missing].tolist()
        for shard in split_items(weights, plan, MIN_SHARD_POINT_COUNT, MAX_SHARD_POINT_COUNT, len(requests)):
            jobs.append(create_rows_job(catalog, request, shard_set, missing[shard]))
    item_count = len(catalog.table) * len(requests)
    run_jobs(plan, title, "sketches", requests[0].cache_key.modules, jobs, item_count)

    records = []
    for request, required, shard_set in zip(requests, row_by_digest, shard_sets, strict=True):
        finished = shard_set.load_locations()
        locations = [finished[digest] for digest in required]
        records.append(
            plan.build_record(request.index_key, request.upstream, **shard_set.describe_usage(locations))
        )
        with plan.get_artifact(request.index_key.name).create(records[-1]) as directory:
            write_table(
                pa.table({"digest": list(required), **encode_locations(locations)}), directory / INDEX_NAME
            )
    return records
