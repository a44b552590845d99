import json
import os
import signal
from contextlib import contextmanager

from tests.pipeline.workspace import parse_stage_counts, wait_until, write_symbol

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--extents-exponent", "0.5", "--seed", "3")


@contextmanager
def start_cluster(workspace, worker_options=("--no-nanny",), environment=None):
    """Yield the address of a scheduler with two worker processes on the loopback interface."""
    scheduler_file = workspace.directory / "scheduler.json"
    options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    options += ("--scheduler-file", scheduler_file)
    processes = [workspace.start_command("dask", "scheduler", "--port", "0", *options)]
    try:
        content = wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text())
        processes += [
            workspace.start_command(
                "dask", "worker", "--nthreads", "1", *worker_options, *options, environment=environment
            )
            for _ in range(2)
        ]
        yield json.loads(content)["address"]
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def test_results_do_not_depend_on_the_execution(workspace):
    def evaluate_cold(name, *options):
        workspace.run_task(
            *EVALUATE, "--artifact-directory", f"{name}-cache", "--output-directory", name, *options
        )
        run = json.loads((workspace.directory / name / "run.json").read_text())
        assert run["parameters"]["extents"] == {"exponent": 0.5}
        return workspace.read_results(name)

    expected = evaluate_cold("serial", "--process-count", "1")
    assert len(expected["classifications.parquet"]) == 18
    options = ("--workers", "2", "--parallel-scheduling", "--process-count", "2", "--batch-size", "1")
    assert evaluate_cold("luigi", *options) == expected
    with start_cluster(workspace) as address:
        assert evaluate_cold("cluster", "--dask-scheduler", address, "--batch-size", "4") == expected


def test_evaluation_on_a_cluster_rejects_a_sketch_that_kills_workers_and_caches_no_partial_fit(workspace):
    write_symbol(workspace.directory / "ink" / "writer0" / "killer.ndjson", "wide", 0, x=667)
    arguments = (*EVALUATE, "--max-rejected-share", "0.1", "--example-counts", "none", "--batch-size", "1")
    with start_cluster(workspace, (), {"PROBE_CRASH": "1"}) as address:
        workspace.run_task(*arguments, "--output-directory", "out", "--dask-scheduler", address)
    results = workspace.read_results("out")
    assert [row["position"] for row in results["rejections.parquet"]] == ["writer0/killer.ndjson"]
    assert len(results["classifications.parquet"]) == 18
    counts = parse_stage_counts(workspace.run_task(*arguments, "--output-directory", "out"))
    assert (counts["extents"], counts["centroids.fit"], counts["centroids"]) == ((1, 18), (3, 0), (19, 0))
    assert len(workspace.read_results("out")["classifications.parquet"]) == 19


def test_entry_task_runs_again_in_one_process_after_an_input_change(workspace):
    script = """
import pathlib, luigi, pyarrow.parquet as pq
from pipeline import IngestCorpus

if __name__ == "__main__":
    task = IngestCorpus(corpus="ink", output_directory="out")
    assert luigi.build([task]) and task.complete()
    pathlib.Path("ink/writer0/wide0.ndjson").unlink()
    assert not task.complete()
    assert luigi.build([task])
    print("sketch_count", pq.read_metadata("out/sketches.parquet").num_rows)
"""
    (workspace.directory / "script.py").write_text(script)
    process = workspace.start_command("python", "script.py")
    assert "sketch_count 17" in process.communicate(timeout=120)[0]
