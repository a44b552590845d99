"""The base class of the stages that read a whole run."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sketchrec.registry import METHOD_MODULES
from tasks.execution.executors import run_jobs
from tasks.execution.recovery import Job
from tasks.runs.description import describe_layout
from tasks.runs.stored_run import StoredRun
from tasks.stages.base import SingleArtifactStage, get_artifact_names
from tasks.stages.predictions import WritePredictions, collect_files


class RunStage(SingleArtifactStage):
    """A stage that adds files to those of its upstream stages."""

    def run_job(self, function: Callable[..., None], description: dict[str, Any]) -> None:
        plan, tables = self.plan, WritePredictions(self.plan)
        run = StoredRun(plan.artifact_directory, description, describe_layout(self.plan))
        record = plan.build_record(self.cache_key, get_artifact_names(self.requires()))
        files = collect_files([*tables.get_sources(), *self.requires()])
        job = Job(partial(function, self.artifact, record, run, files))
        run_jobs(plan, self.cache_key.stage, "runs", self.cache_key.modules, [job])

    def get_modules(self, job_module: str) -> tuple[str, ...]:
        """Include the modules that define the methods, which the registry imports by name."""
        return (job_module, *(METHOD_MODULES[method] for method in self.plan.methods))
