"""Progress of a stage: a bar on a terminal, plain log lines otherwise."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn

LOG_INTERVAL_SECONDS = 15


def log_line(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


def format_progress(done_count: int, total_count: int, unit: str, seconds: float) -> str:
    text = f"{done_count:,}/{total_count:,} {unit}"
    if not done_count:
        return text
    rate = done_count / seconds
    remaining = timedelta(seconds=round((total_count - done_count) / rate))
    ending = f"{remaining} remaining" if done_count < total_count else f"{seconds:.1f} s"
    return f"{text}, {rate:,.{2 if rate < 10 else 0}f}/s, {ending}"


@contextmanager
def report_progress(title: str, total_count: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of newly finished units."""
    start = last_logged = time.perf_counter()
    done_count = 0
    bar = None

    def format_status() -> str:
        return format_progress(done_count, total_count, unit, time.perf_counter() - start)

    def advance_progress(count: int) -> None:
        nonlocal done_count, last_logged
        done_count += count
        if bar:
            bar.update(bar.task_ids[0], completed=done_count, description=format_status())
        elif done_count < total_count and time.perf_counter() - last_logged > LOG_INTERVAL_SECONDS:
            last_logged = time.perf_counter()
            log_line(f"{title}: {format_status()}")

    if sys.stderr.isatty():
        columns = (title, BarColumn(), TextColumn("{task.description}"))
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            bar.add_task(format_status(), total=total_count)
            yield advance_progress
    else:
        yield advance_progress
    log_line(f"{title}: {format_status()}")
