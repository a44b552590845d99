"""Jobs, and the search for the one item of a job that kills its worker process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sketchrec.errors import InputError
from tasks.execution.progress import log_line

# A job that runs alone is given up after this many deaths. Fewer would blame it for unrelated kills.
MAX_SOLO_ATTEMPT_COUNT = 3
DEATH_REASON = "killed its worker process, probably for lack of memory"
MEMORY_ADVICE = "if memory ran out, lower --process-count or --batch-size"

type Function = Callable[[], None]


@dataclass(frozen=True)
class Job:
    """A function that writes one artifact or shard. `size` is its weight in the stage's progress.

    A shard of several items has `split`, which returns jobs for its parts. A shard of one item has `reject`,
    which stores a reason in place of the item's rows and returns the item's name. `is_stored` says whether
    the shard is committed. Only a job that replaces its own output can do without it.
    """

    function: Function
    size: int = 1
    split: Callable[[], list[Job]] | None = None
    reject: Callable[[str], str] | None = None
    is_stored: Callable[[], bool] | None = None


def create_shard_job[Item](
    items: list[Item],
    get_weight: Callable[[Item], int],
    build_function: Callable[[list[Item]], Function],
    reject_item: Callable[[Item, str], str],
    are_stored: Callable[[list[Item]], bool],
) -> Job:
    def split_job() -> list[Job]:
        """Separate the largest item, which is the likeliest cause, and halve the others."""
        largest, *others = sorted(items, key=get_weight, reverse=True)
        parts = filter(None, ([largest], others[::2], others[1::2]))
        return [create_shard_job(part, get_weight, build_function, reject_item, are_stored) for part in parts]

    is_stored = partial(are_stored, items)
    if len(items) == 1:
        return Job(build_function(items), reject=partial(reject_item, items[0]), is_stored=is_stored)
    return Job(build_function(items), len(items), split=split_job, is_stored=is_stored)


@dataclass
class Recovery:
    """Completes the jobs of the stage `title` whose workers have died, one job at a time.

    `run_alone` returns None if the job finished, and otherwise the reason of its worker's death.
    """

    title: str
    run_alone: Callable[[Job], str | None]
    advance_progress: Callable[[int], None]
    max_rejection_count: float
    rejection_count: int = 0

    def complete_jobs(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            for part in job.split() if job.split else [job]:
                self.complete_job(part)

    def complete_job(self, job: Job) -> None:
        for _ in range(MAX_SOLO_ATTEMPT_COUNT):
            if (reason := self.run_alone(job)) is None:
                return
            if job.split:
                self.complete_jobs([job])
                return
            if reason != DEATH_REASON:
                break
        if not job.reject:
            raise ChildProcessError(f"a job of stage {self.title} {reason}; {MEMORY_ADVICE}")
        message = f"{job.reject(f'stage {self.title} {reason}')!r}: stage {self.title} {reason}"
        log_line(f"rejected {message}")
        self.advance_progress(1)
        self.rejection_count += 1
        if self.rejection_count > self.max_rejection_count:
            raise InputError(
                f"{self.rejection_count:,} rejections exceed --max-rejected-share; the last is {message}"
            )
