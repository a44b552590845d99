import json
from pathlib import Path

from tests.pipeline.workspace import finish_process


def run_script(workspace, body):
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    (workspace.directory / "script.py").write_text(
        f"import pathlib, luigi, pipeline\n\nif __name__ == '__main__':\n{lines}"
    )
    return finish_process(workspace.start_command("python", "script.py"))


def read_printed_records(output):
    paths = [Path(line) for line in output.splitlines() if line.startswith("/")]
    return [json.loads((path / "record.json").read_text()) for path in paths]


def test_stage_runs_by_name_and_prints_its_artifacts(workspace):
    output = workspace.run_task(
        "FitCentroids", "--corpus", "ink.toml", "--centroids-sign", "-1", "--workers", "2"
    )
    records = read_printed_records(output)
    assert [(record["stage"], record["parameters"]) for record in records] == [
        ("centroids.fit", {"sign": -1})
    ] * 3
    assert not (workspace.directory / "results").exists()
    assert not (workspace.artifacts / "stages" / "centroids").exists()
    for family, stage in (("IngestFiles", "ingest"), ("RenderReport", "report")):
        [record] = read_printed_records(workspace.run_task(family, "--corpus", "ink.toml"))
        assert record["stage"] == stage


def test_complete_and_output_write_nothing_and_a_named_scheduler_is_used(workspace):
    body = """
tasks = [pipeline.FullEvaluation(corpus="ink.toml"), pipeline.TrainModel(corpus="ink.toml", model_path="m")]
assert not any(task.complete() or task.output().exists() for task in tasks)
core = luigi.interface.core
assert core().local_scheduler and core(scheduler_port=1, local_scheduler=True).local_scheduler
class Factory(luigi.interface._WorkerSchedulerFactory):
    def create_remote_scheduler(self, url):
        print(url)
        return self.create_local_scheduler()
assert luigi.build([], Factory(), scheduler_host="built.invalid")
class Empty(luigi.WrapperTask): ...
assert luigi.run(["Empty", "--scheduler-host", "parsed.invalid"], worker_scheduler_factory=Factory())
print(*(pathlib.Path(task.output().path).relative_to(pathlib.Path.cwd()) for task in tasks))
"""
    output = run_script(workspace, body)
    assert "results/ink/FullEvaluation/run.json m" in output
    assert "http://built.invalid:8082/" in output and "http://parsed.invalid:8082/" in output
    assert sorted(path.name for path in workspace.directory.iterdir()) == ["ink", "ink.toml", "script.py"]


def test_downstream_task_reads_the_output_and_the_scheduler_sees_named_families(workspace):
    body = """
class Consumer(luigi.Task):
    def requires(self):
        parameters = {"extents": {"exponent": 0.25}}
        return pipeline.FullEvaluation(corpus="ink.toml", example_counts="none", step_parameters=parameters)
    def output(self):
        return luigi.LocalTarget("copy.json")
    def run(self):
        pathlib.Path("copy.json").write_text(self.input().open().read())
luigi.Task.event_handler(luigi.Event.SUCCESS)(lambda task: print("family", task.task_family))
assert luigi.build([Consumer()])
"""
    output = run_script(workspace, body)
    for family in ("IngestFiles", "SplitFolds", "ApplyProbeFeatures", "FitCentroids", "ComputeMetrics"):
        assert f"family {family}\n" in output
    run = json.loads((workspace.directory / "copy.json").read_text())
    assert run["parameters"]["extents"] == {"exponent": 0.25}
