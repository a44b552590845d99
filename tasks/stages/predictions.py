"""The stage that collects the predictions of all methods and folds into tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sketchrec.registry import get_method
from tasks.jobs.tables import Predictions, write_tables
from tasks.runs.description import describe_run
from tasks.runs.plan import Plan
from tasks.stages.base import SingleArtifactStage, Stage, get_artifact_names
from tasks.stages.folds import SplitFolds, get_folds
from tasks.stages.ingestion import IngestFiles, get_catalog
from tasks.stages.learning_curve import list_learning_curves
from tasks.stages.recognition import ApplyModel
from tasks.stages.steps import TransformStage, get_step_graph, list_step_stages
from tasks.storage.artifact import Artifact
from tasks.storage.catalog import LOCATIONS_NAME
from tasks.storage.keys import CacheKey, hash_value


def list_prediction_stages(plan: Plan) -> list[Stage]:
    if plan.model:
        return [ApplyModel(plan)]
    stages = [stage for method in plan.methods for stage in list_step_stages(plan, method)]
    return [*stages, *list_learning_curves(plan)]


def collect_files(stages: Iterable[SingleArtifactStage]) -> dict[str, Path]:
    """Return the stages' public files by name. A later stage's file replaces an earlier one's."""
    artifacts = [stage.artifact for stage in stages]
    files = {name: artifact.path / name for artifact in artifacts for name in artifact.read_record()["files"]}
    return {name: path for name, path in files.items() if name != LOCATIONS_NAME}


class WritePredictions(SingleArtifactStage):
    """The prediction tables and the rejections of all stages."""

    def requires(self) -> list[Stage]:
        return list_prediction_stages(self.plan)

    def get_sources(self) -> list[SingleArtifactStage]:
        return [IngestFiles(self.plan), *([SplitFolds(self.plan)] if self.plan.has_folds else [])]

    def get_cache_key(self) -> CacheKey:
        inputs = {
            "ingest": IngestFiles(self.plan).get_fingerprint(),
            "artifacts": hash_value(get_artifact_names([*self.get_sources(), *self.requires()])),
        }
        if self.plan.model and ApplyModel(self.plan).artifact.read_record()["is_provisional"]:
            inputs["invocation"] = self.plan.invocation
        return CacheKey("tables", ("tasks.jobs.tables",), {"methods": self.plan.methods}, inputs)

    def list_predictions(self) -> list[Predictions]:
        plan = self.plan
        if plan.model:
            definition, rows = get_method(plan.methods[0]), np.arange(len(get_catalog(self.plan).table))
            artifacts = dict.fromkeys(definition.output_step_names, ApplyModel(self.plan).artifact)
            return [Predictions.from_artifacts(definition, None, artifacts, rows)]
        predictions = []
        for method in plan.methods:
            graph = get_step_graph(self.plan, method)
            for index, fold in enumerate(get_folds(self.plan)):
                artifacts = {
                    name: plan.get_artifact(node.name) for name, node in graph.predictions[index].items()
                }
                predictions.append(Predictions.from_artifacts(graph.method, index, artifacts, fold.test))
        return predictions

    def list_curve_predictions(self) -> list[Predictions]:
        return [
            Predictions(
                stage.method, "classification", index, self.plan.get_artifact(cache_key.name), fold.test
            )
            for stage in list_learning_curves(self.plan)
            for index, (cache_key, fold) in enumerate(
                zip(stage.cache_keys, get_folds(self.plan), strict=True)
            )
        ]

    def build_artifact(self, artifact: Artifact) -> None:
        predictions = self.list_predictions()
        curves = self.list_curve_predictions() if self.plan.is_evaluation else None
        per_sketch_stages = (
            stage for stage in self.requires() if isinstance(stage, TransformStage | ApplyModel)
        )
        indexes = [index for stage in per_sketch_stages for index in stage.get_artifacts()]
        extras = [extra for part in predictions for extra in part.extra_outputs.values()]
        upstream = [part.artifact.name for part in (*predictions, *extras, *(curves or ()))]
        record = self.plan.build_record(self.cache_key, list(dict.fromkeys(upstream)))
        write_tables(artifact, record, IngestFiles(self.plan).artifact, predictions, curves, indexes)

    def describe_run(self) -> dict[str, Any]:
        return describe_run(self.plan, self.artifact.read_record()["rejection_count"])
