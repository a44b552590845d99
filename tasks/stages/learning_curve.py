"""The stage that evaluates a classifier with few training examples."""

from functools import cached_property, partial

import luigi
import pyarrow.compute as pc

from sketchrec.learning.folds import Fold
from sketchrec.model import Model
from sketchrec.registry import METHOD_MODULES, get_method
from tasks.execution.executors import run_jobs
from tasks.execution.recovery import Job
from tasks.jobs.learning_curve import evaluate_few_examples
from tasks.runs.plan import Plan
from tasks.stages.base import Stage
from tasks.stages.folds import SplitFolds, get_folds
from tasks.stages.ingestion import get_catalog
from tasks.stages.steps import TransformStage, list_step_stages
from tasks.storage.keys import CacheKey, hash_value
from tasks.storage.step_rows import load_failures


class EvaluateLearningCurve(Stage):
    method = luigi.Parameter()

    def requires(self) -> list[Stage]:
        return list_step_stages(self.plan, self.method)

    def list_usable_folds(self) -> list[Fold]:
        """Return the folds without the sketches that made a step of the method raise."""
        indexes = [
            index
            for stage in self.requires()
            if isinstance(stage, TransformStage)
            for index in stage.get_artifacts()
        ]
        digests = get_catalog(self.plan).table["digest"]
        is_usable = ~pc.is_in(digests, load_failures(indexes)["digest"]).to_numpy()
        return [
            Fold(
                fold.training[is_usable[fold.training]],
                fold.is_calibration[is_usable[fold.training]],
                fold.test[is_usable[fold.test]],
            )
            for fold in get_folds(self.plan)
        ]

    @cached_property
    def cache_keys(self) -> list[CacheKey]:
        plan, folds = self.plan, get_folds(self.plan)
        sketches = get_catalog(self.plan).table.select(["digest", "writer_id"])
        cache_key = CacheKey(
            "learning_curve",
            ("tasks.jobs.learning_curve", METHOD_MODULES[self.method]),
            {
                "method": self.method,
                "example_counts": plan.example_counts,
                **plan.get_method(self.method).get_parameters(),
            },
            {"seed": plan.seed, "symmetry": plan.manifest.symmetry, "fold_count": len(folds)},
        )
        return [
            cache_key.extend(
                sketches=hash_value([sketches.take(rows).to_pydict() for rows in (fold.training, fold.test)])
            )
            for fold in folds
        ]

    def get_cache_keys(self) -> list[CacheKey]:
        return self.cache_keys

    def build_artifacts(self, missing: set[str]) -> None:
        plan, folds, ingestion = self.plan, self.list_usable_folds(), get_catalog(self.plan).artifact
        model = Model(plan.get_method(self.method), plan.manifest.symmetry, plan.seed)
        jobs = []
        for cache_key, fold in zip(self.cache_keys, folds, strict=True):
            if cache_key.name in missing:
                record = plan.build_record(cache_key, [SplitFolds(self.plan).artifact.name])
                arguments = (record, ingestion, fold, len(folds), model, plan.example_counts)
                jobs.append(
                    Job(partial(evaluate_few_examples, plan.get_artifact(cache_key.name), *arguments))
                )
        run_jobs(plan, f"{self.method}: learning_curve", "folds", self.cache_keys[0].modules, jobs)


def list_learning_curves(plan: Plan) -> list[EvaluateLearningCurve]:
    classifiers = (method for method in plan.methods if get_method(method).kind == "classification")
    return [EvaluateLearningCurve(plan, method) for method in classifiers if plan.example_counts]
