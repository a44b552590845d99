"""The decorator for all numba kernels."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from sketchrec.utils.source_digest import collect_source_digests

CACHE_ROOT = Path(numba.config.CACHE_DIR or user_cache_path("sketchrec") / "kernels")


@cache
def get_cache_directory(module: str) -> str:
    """Key the cache by the module's transitive imports: numba misses an edit to a callee in another file.

    Return "" if the directory is not writable. numba would then raise, or use a directory without this key.
    """
    digest = hashlib.sha256(repr(collect_source_digests(module)).encode())
    directory = CACHE_ROOT / digest.hexdigest()[:16]
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return ""
    return str(directory) if os.access(directory, os.W_OK) else ""


def compile_kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles a serial, cached `nogil` kernel. `options` go to `numba.njit`."""

    def decorate_kernel(function: Function) -> Function:
        previous_directory = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = directory = get_cache_directory(function.__module__)
        try:
            return numba.njit(cache=bool(directory), nogil=True, error_model="numpy", **options)(function)
        finally:
            numba.config.CACHE_DIR = previous_directory

    return decorate_kernel
