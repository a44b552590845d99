"""Execution of a stage's jobs with Dask, in local processes or on a cluster."""

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.util import Finalize

lazy import dask.multiprocessing
lazy from dask.callbacks import Callback
lazy from distributed import Client, KilledWorker, as_completed

from sketchrec.errors import InputError
from tasks.execution.progress import log_line, report_progress
from tasks.execution.recovery import DEATH_REASON, MEMORY_ADVICE, Function, Job, Recovery
from tasks.execution.worker import InterruptedJobError, initialize_local_worker, run_job, run_watched
from tasks.runs.plan import Plan
from tasks.storage.artifact import create_temporary_path
from tasks.storage.keys import describe_code, hash_value

MAX_POOL_RESTART_COUNT = 3
CONNECTION_TIMEOUT_SECONDS = 15
# Above the priority of the finalizers that close the pool's queues.
SHUTDOWN_PRIORITY = 100

_pools: dict[int, ProcessPoolExecutor] = {}
_clients: dict[str, Client] = {}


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


def run_jobs(
    plan: Plan, title: str, unit: str, modules: tuple[str, ...], jobs: Sequence[Job], item_count: int = 0
) -> None:
    """Run `jobs` and report their progress. `modules` are the roots of the code in the stage's keys.

    `item_count` includes the cached items of the stage. It bounds how many may kill their workers.
    """
    if not jobs:
        return
    with report_progress(title, sum(job.size for job in jobs), unit) as advance_progress:
        execute = partial(execute_jobs, plan, modules, advance_progress)
        recovery = Recovery(
            title,
            lambda job: next((reason for _, reason in execute([job])), None),
            advance_progress,
            plan.max_rejected_share * item_count,
        )
        try:
            recovery.complete_jobs([job for job, _ in execute(jobs)])
        except BaseException:
            close_executors()
            raise


def execute_jobs(
    plan: Plan, modules: tuple[str, ...], advance_progress: Callable[[int], None], jobs: Sequence[Job]
) -> list[tuple[Job, str]]:
    """Start each job once. Return those that a worker's death left unfinished, each with the reason."""
    root, code_digest = plan.artifact_directory, hash_value(describe_code(*modules))
    markers = [create_temporary_path(root) for _ in jobs]
    pending: dict[int, Function] = {}
    for index, job in enumerate(jobs):
        is_limited = (job.split or job.reject) and not plan.dask_scheduler
        function = partial(
            run_watched, job.function, markers[index], plan.max_job_memory if is_limited else 0
        )
        pending[index] = partial(run_job, function, root, modules, code_digest)

    def finish_job(index: int) -> None:
        del pending[index]
        markers[index].unlink(missing_ok=True)
        advance_progress(jobs[index].size)

    interrupted, idle_death_count = [], 0
    while pending:
        if plan.dask_scheduler:
            run_on_cluster(get_client(plan.dask_scheduler), pending, finish_job)
        else:
            run_locally(plan.process_count, pending, finish_job)
        started = [index for index in pending if markers[index].exists()]
        idle_death_count += bool(pending and not started)
        if idle_death_count > MAX_POOL_RESTART_COUNT:
            raise ChildProcessError(f"worker processes died {idle_death_count} times; {MEMORY_ADVICE}")
        for index in started:
            # A worker can die between the commit of a shard and the delivery of the job's result.
            if (is_stored := jobs[index].is_stored) and is_stored():
                finish_job(index)
                continue
            interrupted.append((jobs[index], markers[index].read_text() or DEATH_REASON))
            markers[index].unlink(missing_ok=True)
            del pending[index]
    return interrupted


def run_on_cluster(
    client: Client, functions: Mapping[int, Function], on_finish: Callable[[int], None]
) -> None:
    if not client.nthreads():
        log_line(f"waiting for a worker to join the Dask scheduler {client.scheduler.address}")
    indices = {client.submit(function, pure=False): index for index, function in functions.items()}
    for future in as_completed(indices, loop=client.loop):
        try:
            future.result()
            on_finish(indices[future])
        except KilledWorker, InterruptedJobError:
            log_line("a worker process died")
        # The scheduler would repeat a finished job whose result is lost with its worker.
        future.release()


def run_locally(
    process_count: int, functions: Mapping[int, Function], on_finish: Callable[[int], None]
) -> None:
    """Run the functions until all have finished or a worker process dies."""
    # Dask starts the tasks of a flat graph in descending order of their keys as strings.
    indices = {f"job-{len(functions) - rank:09}": index for rank, index in enumerate(functions)}
    graph = {key: (functions[index],) for key, index in indices.items()}
    try:
        with Callback(posttask=lambda key, *_: on_finish(indices[key])):
            dask.multiprocessing.get(graph, list(graph), pool=get_pool(process_count), chunksize=1)
    except BrokenProcessPool:
        log_line("a worker process died; restarting the workers")
        close_executors()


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
