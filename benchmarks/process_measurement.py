"""Wall time and peak memory of a command and its child processes."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

POLL_SECONDS = 0.5


class Measurement(NamedTuple):
    """`process_gigabytes` is the largest resident set, `total_gigabytes` the sum of proportional sets."""

    seconds: float
    process_gigabytes: float
    total_gigabytes: float
    output: str


def measure_command(program: str, *arguments: object) -> Measurement:
    """Run a program of this environment, and exit with its output if it fails."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    peaks = [(0, 0)]
    is_finished = threading.Event()

    def poll_memory() -> None:
        while not is_finished.wait(POLL_SECONDS):
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                sizes = [member.memory_full_info() for member in (parent, *parent.children(recursive=True))]
                peaks.append((max(size.rss for size in sizes), sum(size.pss for size in sizes)))

    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        threading.Thread(target=poll_memory).start()
        try:
            status = process.wait()
        finally:
            is_finished.set()
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    process_peak, total_peak = (max(values) / 1e9 for values in zip(*peaks, strict=True))
    return Measurement(seconds, process_peak, total_peak, output)


def measure_task(task: str, *arguments: object) -> Measurement:
    return measure_command("luigi", "--module", "pipeline", task, *arguments)
