"""Compilation of several methods' kernels in parallel, on their first use.

Stages run one method at a time, so without this every worker would compile every kernel.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

from sketchrec.model import Model
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.utils.compilation import get_cache_directory
from sketchrec.utils.source_digest import PROJECT_ROOT
from tasks.execution.executors import run_jobs
from tasks.execution.recovery import Job
from tasks.runs.plan import Plan
from tasks.storage.keys import get_library_versions, hash_value
lazy from sketchrec.synthetic.circuits import generate_sketches


def get_marker_path(method: str) -> Path:
    """numba caches a kernel per source location and library version."""
    installation = hash_value([str(PROJECT_ROOT), get_library_versions()])
    return Path(get_cache_directory(METHOD_MODULES[method]), f"{installation}.compiled")


def compile_method(method: str) -> None:
    sketches = generate_sketches(2, 1, 0)
    Model(get_method(method)).fit_steps(sketches).compute_tables(sketches[:1])
    # The cache directory may be read-only. The marker only saves time.
    with suppress(OSError):
        (path := get_marker_path(method)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def precompile_methods(plan: Plan) -> None:
    methods = [
        method
        for method in plan.methods
        if get_cache_directory(METHOD_MODULES[method]) and not get_marker_path(method).exists()
    ]
    if len(methods) > 1 and plan.process_count > 1 and not plan.dask_scheduler:
        # The detectors, which are registered last, take longest.
        jobs = [Job(partial(compile_method, method)) for method in reversed(methods)]
        run_jobs(plan, "first-run compilation", "methods", (), jobs)
