"""After each kind of failure, a rerun gives the results of an undisturbed run and repeats no batch."""

import json
import os
import resource
import shutil
import signal

import psutil
import pytest

from tests.pipeline.workspace import finish_process, parse_stage_counts, wait_until, write_symbol

RECOGNIZE = ("RecognizeCorpus", "--corpus", "night", "--model-path", "model", "--output-directory", "out")
RECOGNIZE += ("--batch-size", "3", "--process-count", "2")
SLOW = {"PROBE_DELAY_SECONDS": "0.15"}


@pytest.fixture
def expected(recognized_workspace):
    return recognized_workspace.read_results("out")


def assert_no_repeated_item(workspace):
    for stage in ("ingest", "recognition"):
        batches = workspace.list_shards(stage)
        assert sum(len(json.loads((batch / "items.json").read_text())) for batch in batches) == 36


def start_recognition(workspace):
    """Return a run that has finished its first recognition batch, and not its last."""
    process = workspace.start_task(*RECOGNIZE, environment=SLOW)
    wait_until(lambda: workspace.list_shards("recognition"))
    return process


def test_sigkill_at_many_moments(recognition_workspace, expected):
    stages = recognition_workspace.artifacts / "stages"
    moments = [
        lambda: (stages / "sources").exists(),
        lambda: recognition_workspace.list_shards("ingest"),
        lambda: recognition_workspace.list_shards("recognition"),
        lambda: len(recognition_workspace.list_shards("recognition")) >= 8,
        lambda: (stages / "tables").exists(),
        lambda: (stages / "report").exists(),
    ]
    for has_arrived in moments:
        process = recognition_workspace.start_task(*RECOGNIZE, environment=SLOW)
        wait_until(has_arrived)
        process.kill()
        # The output pipe closes only when the orphaned workers have exited too.
        process.communicate(timeout=30)
        if (recognition_workspace.directory / "out" / "sketches.parquet").exists():
            assert recognition_workspace.read_results("out") == expected
    recognition_workspace.run_task(*RECOGNIZE)
    assert recognition_workspace.read_results("out") == expected
    assert_no_repeated_item(recognition_workspace)
    assert "0 errors" in recognition_workspace.run_command("verify")


def test_killed_worker_does_not_end_the_run(recognition_workspace, expected):
    process = start_recognition(recognition_workspace)
    # Workers are the children of the fork server.
    next(worker for child in psutil.Process(process.pid).children() for worker in child.children()).kill()
    assert "a worker process died" in finish_process(process)
    assert recognition_workspace.read_results("out") == expected
    assert_no_repeated_item(recognition_workspace)


def test_ctrl_c(recognition_workspace, expected):
    process = start_recognition(recognition_workspace)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in finish_process(process, is_successful=False)
    assert not (recognition_workspace.directory / "out").exists()
    computed_count, cached_count = parse_stage_counts(recognition_workspace.run_task(*RECOGNIZE))[
        "recognition"
    ]
    assert computed_count > 0 and cached_count > 0
    assert recognition_workspace.read_results("out") == expected
    assert_no_repeated_item(recognition_workspace)


def test_write_failure_keeps_the_previous_result(recognition_workspace, expected):
    extra = recognition_workspace.directory / "night" / "extra.ndjson"
    write_symbol(extra, "wide", seed=5, is_labelled=False)
    recognition_workspace.run_task(*RECOGNIZE)
    previous = recognition_workspace.read_results("out")
    extra.unlink()

    def limit_file_size():
        """Writes past this size fail, as on a full disk. The report is larger, and the tables are smaller."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    output = recognition_workspace.run_task(*RECOGNIZE, is_successful=False, preexec_fn=limit_file_size)
    assert "File too large" in output and "Traceback" not in output
    assert recognition_workspace.read_results("out") == previous != expected
    assert parse_stage_counts(recognition_workspace.run_task(*RECOGNIZE))["recognition"] == (0, 36)
    assert recognition_workspace.read_results("out") == expected


def test_truncated_and_deleted_artifacts_are_rebuilt(recognition_workspace, expected):
    recognition_workspace.run_task(*RECOGNIZE)
    truncated = recognition_workspace.list_shards("recognition")[0]
    os.truncate(truncated / "rows.parquet", 100)
    shutil.rmtree(recognition_workspace.list_shards("ingest")[0])
    assert truncated.name in recognition_workspace.run_command("verify", is_successful=False)
    counts = parse_stage_counts(recognition_workspace.run_task(*RECOGNIZE))
    assert counts["ingest"] == counts["recognition"] == (3, 33)
    assert recognition_workspace.read_results("out") == expected
    assert "0 errors" in recognition_workspace.run_command("verify", "--recompute")


def test_concurrent_runs_and_prune(recognition_workspace, expected):
    first = start_recognition(recognition_workspace)
    os.killpg(first.pid, signal.SIGSTOP)
    second = recognition_workspace.start_task(*RECOGNIZE)
    try:
        assert "nothing is deleted" in recognition_workspace.run_command("prune", "--delete", "--keep", "0")
        assert "waiting for another run" in second.stdout.readline()
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    finish_process(first)
    finish_process(second)
    assert recognition_workspace.read_results("out") == expected
    assert_no_repeated_item(recognition_workspace)


def test_sketches_that_kill_a_worker_or_are_empty_become_rejections(recognition_workspace, expected):
    night = recognition_workspace.directory / "night"
    write_symbol(night / "killer.ndjson", "wide", 0, False, x=667)
    write_symbol(night / "large.ndjson", "wide", 0, False, x=668)
    (night / "empty.inkml").write_text('<ink xmlns="http://www.w3.org/2003/InkML"/>')
    arguments = (*RECOGNIZE, "--max-rejected-share", "0.1", "--max-job-memory", "0.3")
    assert "rejected killer.ndjson" in recognition_workspace.run_task(
        *arguments, environment={"PROBE_CRASH": "1"}
    )
    results = recognition_workspace.read_results("out")
    assert {row["position"]: row["reason"] for row in results["rejections.parquet"]} == {
        "empty.inkml": "the sketch has no ink to classify",
        "killer.ndjson": "stage recognition killed its worker process, probably for lack of memory",
        "large.ndjson": "stage recognition needed more than --max-job-memory 0.3 GiB",
    }
    assert results["classifications.parquet"] == expected["classifications.parquet"]
    assert parse_stage_counts(recognition_workspace.run_task(*arguments))["recognition"] == (2, 37)


def test_training_summary_counts_a_sketch_that_kills_its_worker(workspace):
    write_symbol(workspace.directory / "ink" / "writer0" / "killer.ndjson", "wide", 0, x=667)
    arguments = ("TrainModel", "--corpus", "ink.toml", "--method", "probe", "--model-path", "model")
    output = workspace.run_task(*arguments, "--max-rejected-share", "0.1", environment={"PROBE_CRASH": "1"})
    counts, rejection, *_ = output.rpartition("\nCorpus ")[2].splitlines()
    assert ", 1 rejections" in counts
    assert rejection.startswith("rejected writer0/killer.ndjson") and "killed its worker" in rejection


def test_sketch_that_raises_becomes_a_rejection(recognition_workspace, expected):
    write_symbol(
        recognition_workspace.directory / "night" / "writer1" / "marked.ndjson", "wide", 0, False, x=666
    )
    assert "rejected writer1/marked.ndjson" in recognition_workspace.run_task(*RECOGNIZE)
    results = recognition_workspace.read_results("out")
    [rejection] = results["rejections.parquet"]
    assert rejection["reason"] == "stage recognition raised ZeroDivisionError: marked sketch"
    assert results["classifications.parquet"] == expected["classifications.parquet"]
