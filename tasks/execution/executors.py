"""Execution of a stage's jobs with Dask, in local processes or on a cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from multiprocessing.util import Finalize

lazy import dask.multiprocessing
lazy from dask.callbacks import Callback
lazy from distributed import Client, as_completed

from sketchrec.errors import InputError
from tasks.execution.progress import log_line, report_progress
from tasks.execution.worker import initialize_local_worker, run_job
from tasks.runs.plan import Plan
from tasks.storage.keys import describe_code, hash_value

MAX_POOL_RESTART_COUNT = 3
CONNECTION_TIMEOUT_SECONDS = 15
# Above the priority of the finalizers that close the pool's queues.
SHUTDOWN_PRIORITY = 100

type Function = Callable[[], None]

_pools: dict[int, ProcessPoolExecutor] = {}
_clients: dict[str, Client] = {}


@dataclass(frozen=True)
class Job:
    """A function that writes one artifact or shard. `size` is its weight in the stage's progress."""

    function: Function
    size: int = 1


def get_pool(process_count: int) -> ProcessPoolExecutor:
    """Return a pool that is kept between stages, so that libraries and kernels are loaded once."""
    if process_count not in _pools:
        context = multiprocessing.get_context("forkserver")
        _pools[process_count] = ProcessPoolExecutor(process_count, context, initialize_local_worker)
        # Luigi's task processes do not run `atexit` handlers.
        Finalize(None, close_executors, exitpriority=SHUTDOWN_PRIORITY)
    return _pools[process_count]


def get_client(address: str) -> Client:
    if address not in _clients:
        try:
            _clients[address] = Client(address, timeout=CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot connect to the Dask scheduler {address}: {error}") from None
        Finalize(None, close_executors, exitpriority=SHUTDOWN_PRIORITY)
    return _clients[address]


def close_executors() -> None:
    """Stop all jobs. Finished shards are already stored."""
    while _pools:
        _pools.popitem()[1].kill_workers()
    while _clients:
        _clients.popitem()[1].close()


def get_slot_count(plan: Plan) -> int:
    """Return the number of jobs that can run at once."""
    if plan.dask_scheduler:
        return max(1, sum(get_client(plan.dask_scheduler).nthreads().values()))
    return plan.process_count


def run_jobs(plan: Plan, title: str, unit: str, modules: tuple[str, ...], jobs: Sequence[Job]) -> None:
    """Run `jobs` and report their progress. `modules` are the roots of the code in the stage's keys."""
    if not jobs:
        return
    code_digest = hash_value(describe_code(*modules))
    functions = [
        partial(run_job, job.function, plan.artifact_directory, modules, code_digest) for job in jobs
    ]
    with report_progress(title, sum(job.size for job in jobs), unit) as advance_progress:
        try:
            if plan.dask_scheduler:
                for index in run_on_cluster(get_client(plan.dask_scheduler), functions):
                    advance_progress(jobs[index].size)
            else:
                run_locally(plan.process_count, functions, lambda index: advance_progress(jobs[index].size))
        except BaseException:
            close_executors()
            raise


def run_on_cluster(client: Client, functions: Sequence[Function]) -> Iterator[int]:
    if not client.nthreads():
        log_line(f"waiting for a worker to join the Dask scheduler {client.scheduler.address}")
    indices = {client.submit(function, pure=False): index for index, function in enumerate(functions)}
    for future in as_completed(indices, loop=client.loop):
        future.result()
        yield indices.pop(future)
        # The scheduler would repeat a finished job whose result is lost with its worker.
        future.release()


def run_locally(process_count: int, functions: Sequence[Function], on_finish: Callable[[int], None]) -> None:
    """Run each function once. After the death of a worker process, a new pool runs the unfinished ones."""
    # Dask starts the tasks of a flat graph in descending order of their keys as strings.
    indices = {f"job-{len(functions) - index:09}": index for index in range(len(functions))}
    pending = {key: (functions[index],) for key, index in indices.items()}

    def finish_job(key: str, *_: object) -> None:
        del pending[key]
        on_finish(indices[key])

    for _ in range(MAX_POOL_RESTART_COUNT + 1):
        try:
            with Callback(posttask=finish_job):
                dask.multiprocessing.get(
                    dict(pending), list(pending), pool=get_pool(process_count), chunksize=1
                )
            return
        except BrokenProcessPool:
            log_line("a worker process died; restarting the workers")
            close_executors()
    raise ChildProcessError(
        f"worker processes died {MAX_POOL_RESTART_COUNT + 1} times; if memory ran out, lower --process-count "
        "or --batch-size"
    )


def split_items(
    weights: Sequence[int], plan: Plan, min_weight: int, max_weight: int, list_count: int = 1
) -> list[slice]:
    """Divide one of `list_count` similar item lists into consecutive shards.

    A shard is a fraction of the remaining work, so the last ones are small and the workers finish together.
    """
    if not weights:
        return []
    fraction = list_count / (2 * get_slot_count(plan))
    shards, start, shard_weight, remaining_weight = [], 0, 0, sum(weights)
    for stop, weight in enumerate(weights, 1):
        shard_weight += weight
        is_full = shard_weight >= min(max_weight, max(min_weight, fraction * remaining_weight))
        if is_full or stop - start == plan.batch_size or stop == len(weights):
            shards.append(slice(start, stop))
            start, shard_weight, remaining_weight = stop, 0, remaining_weight - shard_weight
    return shards
