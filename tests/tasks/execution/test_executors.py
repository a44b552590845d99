import os
from functools import partial
from types import SimpleNamespace

import orjson
import pytest

from tasks.execution import executors
from tasks.execution.recovery import create_shard_job
from tasks.storage.layout import TEMPORARY
from tasks.storage.shards import ITEMS_NAME, ShardSet

KEYS = ["a", "b", "c"]


def write_shard(shard_set, keys):
    with shard_set.create_shard() as shard:
        for key in keys:
            shard.add_item(key, 0)


def write_shard_and_exit(shard_set, keys):
    write_shard(shard_set, keys)
    os._exit(1)


def run_shard(root, write, keys):
    """Run one job for `keys`, and return the keys of all committed shards."""
    shard_set = ShardSet(root, "stage/key", "invocation")
    plan = SimpleNamespace(
        artifact_directory=root, dask_scheduler="", process_count=1, max_job_memory=0, max_rejected_share=0
    )
    job = create_shard_job(
        keys, len, partial(partial, write, shard_set), lambda key, reason: key, shard_set.has_items
    )
    try:
        executors.run_jobs(plan, "test", "items", ("tasks.storage.layout",), [job], len(keys))
    finally:
        executors.close_executors()
    assert not list((root / TEMPORARY).iterdir())
    return sorted(key for path in root.rglob(ITEMS_NAME) for key in orjson.loads(path.read_bytes()))


@pytest.mark.parametrize("keys", [KEYS, KEYS[:1]])
def test_death_after_the_commit_repeats_and_rejects_nothing(tmp_path, keys):
    assert run_shard(tmp_path, write_shard_and_exit, keys) == keys


def test_finished_job_whose_result_is_lost_is_not_repeated(tmp_path, monkeypatch):
    call_counts = []

    def lose_first_results(process_count, functions, on_finish):
        call_counts.append(len(functions))
        for index, function in list(functions.items()):
            function()
            if len(call_counts) > 1:
                on_finish(index)

    monkeypatch.setattr(executors, "run_locally", lose_first_results)
    monkeypatch.setattr("tasks.execution.worker.limit_threads", lambda: None)
    assert run_shard(tmp_path, write_shard, KEYS) == KEYS
    assert call_counts == [1]
