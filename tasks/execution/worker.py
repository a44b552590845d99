"""The set-up and the checks that run in a Dask worker process."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pyarrow as pa
from threadpoolctl import threadpool_limits

from sketchrec.errors import InputError
from tasks.storage.keys import describe_code, hash_value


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
