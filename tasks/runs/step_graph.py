"""The artifacts that a method needs over all folds, and their keys.

Folds share an artifact wherever its key is the same, as for the steps ahead of the first fitted one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from sketchrec.learning.folds import Fold
from sketchrec.learning.visibility import Visibility
from sketchrec.step import Batch, FittedStep, Method, Purpose, Step
from tasks.runs.plan import Plan
from tasks.storage.catalog import Catalog
from tasks.storage.keys import CacheKey, hash_value

JOB_MODULE = "tasks.jobs.steps"


@dataclass(eq=False)
class TransformNode:
    """A step's transform under one model. `is_required` flags the catalog rows that it must process.

    `cache_key` is the key of its shards, and `name` the artifact that indexes the required rows.
    """

    cache_key: CacheKey
    options: Batch
    inputs: dict[str, TransformNode]
    states: dict[str, FitNode]
    is_required: np.ndarray
    index_key: CacheKey

    @property
    def name(self) -> str:
        return self.index_key.name


@dataclass(eq=False)
class FitNode:
    """The fit of a step on the catalog rows `rows`."""

    cache_key: CacheKey
    options: Batch
    inputs: dict[str, TransformNode]
    states: dict[str, FitNode]
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.cache_key.name


class StepGraph:
    """The fit and transform nodes of one method.

    Attributes:
        transform_nodes: By step name, the distinct nodes by the name of their cache key.
        fit_nodes: By fold, the nodes by step name.
        predictions: By fold, the transform nodes of its test sketches by step name.
    """

    def __init__(self, plan: Plan, method: Method, catalog: Catalog, folds: list[Fold]) -> None:
        self.plan, self.method, self.catalog = plan, method, catalog
        self.visibility = Visibility(method.kind, plan.seed, plan.manifest.symmetry, plan.manifest.box_margin)
        self.transform_nodes: dict[str, dict[str, TransformNode]] = {name: {} for name in method.steps}
        self.fit_nodes: list[dict[str, FitNode]] = []
        self.predictions: list[dict[str, TransformNode]] = []
        for fold in folds:
            fit_nodes: dict[str, FitNode] = {}
            self.fit_nodes.append(fit_nodes)
            for step in method.steps.values():
                if isinstance(step, FittedStep):
                    fit_nodes[step.name] = self._add_fit_node(step, fold, fit_nodes)
            if plan.is_evaluation:
                self.predictions.append(
                    self._add_transform_nodes(method.output_step_names, fold.test, "test", fit_nodes)
                )

        @cache
        def hash_rows(flags: bytes) -> str:
            return hash_value(
                sorted({catalog.digests[row] for row in np.flatnonzero(np.frombuffer(flags, bool))})
            )

        for nodes in self.transform_nodes.values():
            for node in nodes.values():
                node.index_key = node.cache_key.extend(sketches=hash_rows(node.is_required.tobytes()))

    def _build_key(
        self, stage: str, step: Step, options: Batch, inputs: dict[str, TransformNode], **other: object
    ) -> CacheKey:
        values = {
            "steps": {name: node.cache_key.name for name, node in inputs.items()},
            "kind": self.method.kind,
            **{
                name: getattr(options, name)
                for name in ("is_training", "is_preliminary", "symmetry", "box_margin", "seed")
            },
        }
        modules = (JOB_MODULE, type(step).__module__)
        return CacheKey(stage, modules, step.model_dump(mode="json"), values | other)

    def _select_states(self, name: str, fit_nodes: dict[str, FitNode]) -> dict[str, FitNode]:
        lineage = self.method.get_lineage([name])
        return {step.name: fit_nodes[step.name] for step in lineage if step.name in fit_nodes}

    def _add_fit_node(self, step: FittedStep, fold: Fold, fit_nodes: dict[str, FitNode]) -> FitNode:
        indices, options, purpose = self.visibility.get_fit_input(step, fold.is_calibration)
        rows = fold.training[indices]
        lineage = self._add_transform_nodes(step.list_all_inputs(), rows, purpose, fit_nodes)
        inputs = {name: lineage[name] for name in step.list_all_inputs()}
        training = self.catalog.table.select(["digest", "writer_id"]).take(rows).to_pydict()
        sketches = hash_value([training, options.is_calibration.tolist()])
        cache_key = self._build_key(f"{step.name}.fit", step, options, inputs, sketches=sketches)
        return FitNode(cache_key, options, inputs, self._select_states(step.name, fit_nodes), rows)

    def _add_transform_nodes(
        self, names: Sequence[str], rows: np.ndarray, purpose: Purpose, fit_nodes: dict[str, FitNode]
    ) -> dict[str, TransformNode]:
        """Require `rows` of the steps `names` and of their upstream steps, and return their nodes."""
        lineage: dict[str, TransformNode] = {}
        for step in self.method.get_lineage(names):
            options = self.visibility.get_transform_options(step, purpose)
            inputs = {name: lineage[name] for name in step.list_all_inputs()}
            state = fit_nodes[step.name].name if step.name in fit_nodes else None
            cache_key = self._build_key(step.name, step, options, inputs, state=state)
            states = self._select_states(step.name, fit_nodes)
            is_required = np.zeros(len(self.catalog.table), bool)
            node = TransformNode(cache_key, options, inputs, states, is_required, cache_key)
            lineage[step.name] = self.transform_nodes[step.name].setdefault(cache_key.name, node)
            lineage[step.name].is_required[rows] = True
        return lineage
