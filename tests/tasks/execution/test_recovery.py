import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchrec.errors import InputError
from tasks.execution.recovery import DEATH_REASON, Job, Recovery, create_shard_job


def recover_shard(item_count, fatal_items, max_rejection_count=100, unrelated_death_count=0):
    """Return the finished items, the rejected items and the count of deaths. An item is its own weight."""
    finished, rejected, deaths = [], [], []

    def run_alone(job):
        if fatal_items & set(items := job.function()) or len(deaths) < unrelated_death_count:
            deaths.append(job)
            return DEATH_REASON
        finished.extend(items)
        return None

    job = create_shard_job(
        list(range(item_count)),
        int,
        lambda items: items.copy,
        lambda item, reason: rejected.append(item),
        lambda items: False,
    )
    Recovery("test", run_alone, lambda count: None, max_rejection_count).complete_jobs([job])
    return sorted(finished), sorted(rejected), len(deaths)


@settings(derandomize=True)
@given(st.integers(1, 40), st.sets(st.integers(0, 39)))
def test_exactly_the_fatal_items_are_rejected(item_count, fatal_items):
    finished, rejected, _ = recover_shard(item_count, fatal_items)
    assert rejected == sorted(fatal_items & set(range(item_count)))
    assert finished == sorted(set(range(item_count)) - fatal_items)


def test_largest_item_is_tried_first():
    assert recover_shard(2000, {1999})[1:] == ([1999], 3)


def test_unrelated_deaths_reject_nothing():
    assert recover_shard(3, set(), unrelated_death_count=2)[:2] == ([0, 1, 2], [])


def test_search_ends_when_the_run_cannot_succeed():
    with pytest.raises(InputError, match="3 rejections exceed --max-rejected-share"):
        recover_shard(40, set(range(40)), max_rejection_count=2)


def test_job_without_items_fails_the_run():
    with pytest.raises(ChildProcessError, match="stage fit killed its worker"):
        Recovery("fit", lambda job: DEATH_REASON, print, 0).complete_jobs([Job(print)])
