"""The stages that turn predictions into the files of an output directory."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.utils.file_digest import hash_file
from sketchrec.utils.source_digest import PROJECT_ROOT
from tasks.execution.executors import Job, run_jobs
from tasks.jobs.metrics import write_metrics_artifact
from tasks.jobs.report import write_report_artifact
from tasks.jobs.tables import Predictions, write_tables
from tasks.runs.description import describe_layout, describe_run, summarize_stages
from tasks.runs.plan import parse_plan
from tasks.runs.stored_run import StoredRun
from tasks.stages.base import SingleArtifactStage, Stage, get_artifact_names
from tasks.stages.folds import Folds, get_folds
from tasks.stages.ingestion import Ingest, get_catalog
from tasks.stages.learning_curve import list_learning_curves
from tasks.stages.recognition import Recognize
from tasks.stages.steps import Transform, get_step_graph, list_step_stages
from tasks.storage.artifact import Artifact
from tasks.storage.catalog import LOCATIONS_NAME
from tasks.storage.keys import CacheKey, hash_value

REPORT_ASSETS = PROJECT_ROOT / "sketchrec" / "web" / "report" / "assets"


def list_prediction_stages(plan_json: str) -> list[Stage]:
    plan = parse_plan(plan_json)
    if plan.model:
        return [Recognize(plan_json)]
    stages = [stage for method in plan.methods for stage in list_step_stages(plan_json, method)]
    return [*stages, *list_learning_curves(plan_json)]


def collect_files(stages: Iterable[SingleArtifactStage]) -> dict[str, Path]:
    """Return the stages' public files by name. A later stage's file replaces an earlier one's."""
    artifacts = [stage.artifact for stage in stages]
    files = {name: artifact.path / name for artifact in artifacts for name in artifact.read_record()["files"]}
    return {name: path for name, path in files.items() if name != LOCATIONS_NAME}


class Tables(SingleArtifactStage):
    """The prediction tables and the rejections of all stages."""

    def requires(self) -> list[Stage]:
        return list_prediction_stages(self.plan_json)

    def get_sources(self) -> list[SingleArtifactStage]:
        return [Ingest(self.plan_json), *([Folds(self.plan_json)] if self.plan.has_folds else [])]

    def get_cache_key(self) -> CacheKey:
        inputs = {
            "ingest": Ingest(self.plan_json).get_fingerprint(),
            "artifacts": hash_value(get_artifact_names([*self.get_sources(), *self.requires()])),
        }
        if self.plan.model and Recognize(self.plan_json).artifact.read_record()["is_provisional"]:
            inputs["invocation"] = self.plan.invocation
        return CacheKey("tables", ("tasks.jobs.tables",), {"methods": self.plan.methods}, inputs)

    def list_predictions(self) -> list[Predictions]:
        plan = self.plan
        if plan.model:
            method, rows = plan.methods[0], np.arange(len(get_catalog(self.plan_json).table))
            return [
                Predictions(method, get_method(method).kind, None, Recognize(self.plan_json).artifact, rows)
            ]
        predictions = []
        for method in plan.methods:
            graph = get_step_graph(self.plan_json, method)
            for index, fold in enumerate(get_folds(self.plan_json)):
                artifact = plan.get_artifact(graph.predictions[index][graph.chain.last_step.name].name)
                predictions.append(Predictions(method, graph.chain.kind, index, artifact, fold.test))
        return predictions

    def list_curve_predictions(self) -> list[Predictions]:
        return [
            Predictions(
                stage.method, "classification", index, self.plan.get_artifact(cache_key.name), fold.test
            )
            for stage in list_learning_curves(self.plan_json)
            for index, (cache_key, fold) in enumerate(
                zip(stage.cache_keys, get_folds(self.plan_json), strict=True)
            )
        ]

    def build_artifact(self, artifact: Artifact) -> None:
        predictions = self.list_predictions()
        curves = self.list_curve_predictions() if self.plan.is_evaluation else None
        per_sketch_stages = (stage for stage in self.requires() if isinstance(stage, Transform | Recognize))
        indexes = [index for stage in per_sketch_stages for index in stage.get_artifacts()]
        upstream = [part.artifact.name for part in (*predictions, *(curves or ()))]
        record = self.plan.build_record(self.cache_key, list(dict.fromkeys(upstream)))
        write_tables(artifact, record, Ingest(self.plan_json).artifact, predictions, curves, indexes)

    def describe_run(self) -> dict[str, Any]:
        return describe_run(self.plan_json, self.artifact.read_record()["rejection_count"])


class RunStage(SingleArtifactStage):
    """A stage that adds files to those of its upstream stages."""

    def run_job(self, function: Callable[..., None], description: dict[str, Any]) -> None:
        plan, tables = self.plan, Tables(self.plan_json)
        run = StoredRun(Path(), description, plan.artifact_directory, describe_layout(self.plan_json))
        record = plan.build_record(self.cache_key, get_artifact_names(self.requires()))
        files = collect_files([*tables.get_sources(), *self.requires()])
        job = Job(partial(function, self.artifact, record, run, files))
        run_jobs(plan, self.cache_key.stage, "runs", self.cache_key.modules, [job])

    def get_modules(self, job_module: str) -> tuple[str, ...]:
        """Include the modules that define the methods, which the registry imports by name."""
        return (job_module, *(METHOD_MODULES[method] for method in self.plan.methods))


class Metrics(RunStage):
    def requires(self) -> list[SingleArtifactStage]:
        return [Tables(self.plan_json)]

    def get_cache_key(self) -> CacheKey:
        tables = Tables(self.plan_json)
        inputs = {"tables": tables.artifact.name, "run": hash_value(tables.describe_run())}
        return CacheKey("metrics", self.get_modules("tasks.jobs.metrics"), inputs=inputs)

    def build_artifact(self, artifact: Artifact) -> None:
        self.run_job(write_metrics_artifact, Tables(self.plan_json).describe_run())


class Report(RunStage):
    def requires(self) -> list[SingleArtifactStage]:
        has_labels = Ingest(self.plan_json).artifact.read_record()["counts"]["symbols"] > 0
        return [Tables(self.plan_json), *([Metrics(self.plan_json)] if has_labels else [])]

    def get_cache_key(self) -> CacheKey:
        assets = {path.name: hash_file(path)[1] for path in REPORT_ASSETS.rglob("*") if path.is_file()}
        inputs = {
            "artifacts": get_artifact_names(self.requires()),
            "run": hash_value(Tables(self.plan_json).describe_run()),
            "assets": hash_value(assets),
        }
        return CacheKey("report", self.get_modules("tasks.jobs.report"), inputs=inputs)

    def build_artifact(self, artifact: Artifact) -> None:
        tables = Tables(self.plan_json)
        names = get_artifact_names([*tables.get_sources(), *tables.requires(), *self.requires()])
        self.run_job(
            write_report_artifact, tables.describe_run() | {"stages": summarize_stages(self.plan, names)}
        )
