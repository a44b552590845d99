"""The stages that fit and apply a step, as named task families. Each runs all folds in parallel."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import ClassVar, cast

import luigi
import numpy as np

from sketchrec.errors import InputError
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.step import FittedStep, Step
from tasks.execution.executors import run_jobs
from tasks.execution.progress import log_line
from tasks.execution.recovery import Function, Job
from tasks.jobs.steps import StepInput, fit_step, transform_batch
from tasks.jobs.tables import collect_failures
from tasks.runs.checks import format_rejections
from tasks.runs.plan import Plan
from tasks.runs.step_graph import FitNode, StepGraph, TransformNode
from tasks.stages.base import Stage
from tasks.stages.folds import SplitFolds, get_folds
from tasks.stages.ingestion import get_catalog
from tasks.stages.per_sketch import RowRequest, compute_rows
from tasks.storage.artifact import mark_provisional
from tasks.storage.keys import CacheKey
from tasks.storage.shards import ShardSet
from tasks.storage.step_rows import load_index


@lru_cache(maxsize=64)
def get_step_graph(plan: Plan, method: str) -> StepGraph:
    return StepGraph(plan, plan.get_method(method), get_catalog(plan), get_folds(plan))


class StepStage(Stage):
    method = luigi.Parameter()
    step_name: ClassVar[str]

    @property
    def graph(self) -> StepGraph:
        return get_step_graph(self.plan, self.method)

    def requires(self) -> list[Stage]:
        step = self.graph.method.steps[self.step_name]
        inputs = step.inputs or step.list_all_inputs()
        return [TRANSFORM_STAGES[name](self.plan, self.method) for name in inputs] or [SplitFolds(self.plan)]

    def list_upstream(self, node: TransformNode | FitNode) -> list[str]:
        own_state = [node.states[self.step_name].name] if self.step_name in node.states else []
        inputs = [transform_node.name for transform_node in node.inputs.values()]
        return [*own_state, *(inputs or [self.graph.catalog.artifact.name])]


class InputLocator:
    """Finds the ink and the upstream rows of catalog rows. It reads each upstream index once."""

    def __init__(self, graph: StepGraph) -> None:
        self.plan, self.catalog = graph.plan, graph.catalog
        self.load_index = cache(load_index)

    def locate_input(self, node: TransformNode | FitNode, rows: Sequence[int]) -> StepInput:
        tables = {}
        for name, transform_node in node.inputs.items():
            index = self.load_index(self.plan.get_artifact(transform_node.name))
            tables[name] = [index[self.catalog.digests[row]] for row in rows]
        states = {name: self.plan.get_artifact(fit_node.name) for name, fit_node in node.states.items()}
        return StepInput(self.plan.artifact_directory, self.catalog.locate_sketches(rows), tables, states)


class FitStage(StepStage):
    def get_fit_nodes(self) -> list[FitNode]:
        return [fit_nodes[self.step_name] for fit_nodes in self.graph.fit_nodes]

    def get_cache_keys(self) -> list[CacheKey]:
        return [fit_node.cache_key for fit_node in self.get_fit_nodes()]

    def build_artifacts(self, missing: set[str]) -> None:
        plan, locator = self.plan, InputLocator(self.graph)
        step = cast(FittedStep, self.graph.method.steps[self.step_name])
        fit_nodes = {fit_node.name: fit_node for fit_node in self.get_fit_nodes() if fit_node.name in missing}
        method = self.graph.method
        upstream = method.get_lineage(step.list_all_inputs())
        thread_count = 1 if plan.dask_scheduler else max(1, plan.process_count // len(fit_nodes))
        jobs = []
        for name, fit_node in fit_nodes.items():
            record = plan.build_record(
                fit_node.cache_key, [SplitFolds(self.plan).artifact.name, *self.list_upstream(fit_node)]
            )
            source = locator.locate_input(fit_node, fit_node.rows.tolist())
            options = replace(fit_node.options, thread_count=thread_count)
            jobs.append(
                Job(
                    partial(
                        fit_step,
                        plan.get_artifact(name),
                        record,
                        step,
                        method.kind,
                        upstream,
                        source,
                        options,
                    )
                )
            )
        run_jobs(
            plan, f"{self.method}: {self.step_name}.fit", "folds", self.get_cache_keys()[0].modules, jobs
        )


class TransformStage(StepStage):
    def requires(self) -> list[Stage]:
        is_fitted = isinstance(self.graph.method.steps[self.step_name], FittedStep)
        return [
            *super().requires(),
            *([FIT_STAGES[self.step_name](self.plan, self.method)] if is_fitted else []),
        ]

    def get_cache_keys(self) -> list[CacheKey]:
        return [
            transform_node.index_key for transform_node in self.graph.transform_nodes[self.step_name].values()
        ]

    def build_artifacts(self, missing: set[str]) -> None:
        graph, locator = self.graph, InputLocator(self.graph)
        step, kind = graph.method.steps[self.step_name], graph.method.kind

        def build_function(
            node: TransformNode, shard_set: ShardSet, digests: list[str], rows: list[int]
        ) -> Function:
            source = locator.locate_input(node, rows)
            return partial(transform_batch, shard_set, digests, step, kind, source, node.options)

        requests = [
            RowRequest(
                transform_node.cache_key,
                transform_node.index_key,
                self.list_upstream(transform_node),
                np.flatnonzero(transform_node.is_required).tolist(),
                partial(build_function, transform_node),
            )
            for transform_node in graph.transform_nodes[self.step_name].values()
            if transform_node.name in missing
        ]
        records = compute_rows(self.plan, graph.catalog, f"{self.method}: {self.step_name}", requests)
        if any(record["is_provisional"] for record in records):
            # A model that is fitted without these sketches must not be cached under the complete one's key.
            mark_provisional(self.plan.artifact_directory, self.plan.invocation)
            failures = collect_failures(graph.catalog, self.get_artifacts())
            lines = format_rejections(failures)
            if len(failures["position"].unique()) > self.plan.max_rejected_share * len(graph.catalog.table):
                cause = f"stage {self.step_name} failed on more sketches than --max-rejected-share allows"
                raise InputError("\n".join([cause, *lines]))
            log_line("\n".join([f"stage {self.step_name} goes on without these sketches:", *lines]))


def create_family[S: StepStage](base: type[S], family: str, step: type[Step]) -> type[S]:
    """Define the task class in this module, where Luigi's worker processes look it up."""
    attributes = {"__module__": __name__, "__doc__": step.__doc__, "step_name": step.name}
    globals()[family] = type(family, (base,), attributes)
    return globals()[family]


STEP_CLASSES = {step.name: step for method in METHOD_MODULES for step in get_method(method).step_classes}
FIT_STAGES = {
    name: create_family(FitStage, step.fit_task_family or f"Fit{step.__name__}", step)
    for name, step in STEP_CLASSES.items()
    if issubclass(step, FittedStep)
}
TRANSFORM_STAGES = {
    name: create_family(TransformStage, step.task_family or f"Apply{step.__name__}", step)
    for name, step in STEP_CLASSES.items()
}


def list_step_stages(plan: Plan, method: str) -> list[Stage]:
    """Return a method's stages in execution order."""
    return [
        families[name](plan, method)
        for name in get_method(method).step_names
        for families in (FIT_STAGES, TRANSFORM_STAGES)
        if name in families
    ]
