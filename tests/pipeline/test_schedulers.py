import json
import os
import signal
from contextlib import contextmanager

from tests.pipeline.workspace import wait_until

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--extents-exponent", "0.5", "--seed", "3")


@contextmanager
def start_cluster(workspace):
    """Yield the address of a scheduler with two worker processes on the loopback interface."""
    scheduler_file = workspace.directory / "scheduler.json"
    options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    options += ("--scheduler-file", scheduler_file)
    processes = [workspace.start_command("dask", "scheduler", "--port", "0", *options)]
    try:
        content = wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text())
        processes += [
            workspace.start_command("dask", "worker", "--nthreads", "1", "--no-nanny", *options)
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
