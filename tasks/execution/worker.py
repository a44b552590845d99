"""The set-up and the checks that run in a Dask worker process."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import psutil
import pyarrow as pa
from threadpoolctl import threadpool_limits

from sketchrec.errors import InputError
from sketchrec.io.limits import GIBIBYTE
from tasks.storage.keys import describe_code, hash_value

MEMORY_CHECK_SECONDS = 0.05


class InterruptedJobError(Exception):
    """The Dask scheduler has restarted a job whose worker died."""


def initialize_local_worker() -> None:
    """Leave Ctrl-C to the driver, and exit when the driver dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def limit_threads() -> None:
    """Use one thread a job: more would oversubscribe the cores and make rounding depend on their number."""
    # The variables apply to the libraries that are not loaded yet.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    pa.set_cpu_count(1)


def run_job(function: Callable[[], None], root: Path, modules: tuple[str, ...], code_digest: str) -> None:
    """Call `function` if this worker has the driver's artifact directory and the code that the keys name."""
    if not root.is_dir():
        raise InputError(f"a Dask worker on {os.uname().nodename} cannot see the artifact directory {root}")
    if hash_value(describe_code(*modules)) != code_digest:
        raise InputError(
            f"a Dask worker on {os.uname().nodename} has other sketchrec code or library versions than the "
            "driver; install the same versions and restart the workers"
        )
    limit_threads()
    function()


def run_watched(function: Callable[[], None], marker: Path, max_memory: float) -> None:
    """Call `function`. The file `marker` records its start, and remains unless it raises.

    The driver deletes `marker` when it learns of the result, which a worker's death can prevent.
    Unless `max_memory` is 0, the process exits if it grows by more GiB, and leaves that reason in `marker`.
    """
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        raise InterruptedJobError from None
    finished = threading.Event()
    if max_memory:
        arguments = (psutil.Process().memory_info().rss, max_memory, marker, finished)
        threading.Thread(target=enforce_memory_limit, args=arguments, daemon=True).start()
    try:
        function()
    except BaseException:
        marker.unlink(missing_ok=True)
        raise
    finally:
        finished.set()


def enforce_memory_limit(
    start_bytes: int, max_memory: float, marker: Path, finished: threading.Event
) -> None:
    process = psutil.Process()
    while not finished.wait(MEMORY_CHECK_SECONDS):
        if process.memory_info().rss - start_bytes > max_memory * GIBIBYTE:
            marker.write_text(f"needed more than --max-job-memory {max_memory:g} GiB")
            os._exit(1)
