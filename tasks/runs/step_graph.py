"""The artifacts that a method needs over all folds, and their keys.

Folds share an artifact wherever its key is the same, as for the steps ahead of the first fitted one.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sketchrec.chain import Chain, select_fit_subset
from sketchrec.learning.folds import Fold
from sketchrec.step import Batch, FittedStep, Step
from tasks.runs.plan import Plan
from tasks.storage.catalog import Catalog
from tasks.storage.keys import CacheKey, hash_value

JOB_MODULE = "tasks.jobs.steps"


@dataclass(eq=False)
class TransformNode:
    """A step's transform under one model. `is_required` flags the catalog rows that it must process.

    `cache_key` is the key of its batches, and `name` the artifact that indexes the required rows.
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
    """The fit_nodes and transform_nodes of one method.

    Attributes:
        transform_nodes: By step name, the distinct transform_nodes by cache_key name.
        fit_nodes: By fold, the fit_nodes by step name.
        predictions: By fold, the transform_nodes to its test sketches by step name.
    """

    def __init__(self, plan: Plan, chain: Chain, catalog: Catalog, folds: list[Fold]) -> None:
        self.plan, self.chain, self.catalog = plan, chain, catalog
        self.transform_nodes: dict[str, dict[str, TransformNode]] = {name: {} for name in chain.steps}
        self.fit_nodes: list[dict[str, FitNode]] = []
        self.predictions: list[dict[str, TransformNode]] = []
        for fold in folds:
            fit_nodes: dict[str, FitNode] = {}
            self.fit_nodes.append(fit_nodes)
            for step in chain.steps.values():
                if isinstance(step, FittedStep):
                    fit_nodes[step.name] = self._add_fit_node(step, fold, fit_nodes)
            if plan.is_evaluation:
                self.predictions.append(
                    self._add_transform_nodes([chain.last_step.name], fold.test, False, fit_nodes)
                )

        @cache
        def hash_rows(flags: bytes) -> str:
            return hash_value(
                sorted({catalog.digests[row] for row in np.flatnonzero(np.frombuffer(flags, bool))})
            )

        for transform_nodes in self.transform_nodes.values():
            for transform_node in transform_nodes.values():
                transform_node.index_key = transform_node.cache_key.extend(
                    sketches=hash_rows(transform_node.is_required.tobytes())
                )

    def _build_key(
        self, stage: str, step: Step, inputs: dict[str, TransformNode], **other: object
    ) -> CacheKey:
        keys = {"steps": {name: transform_node.cache_key.name for name, transform_node in inputs.items()}}
        modules = (JOB_MODULE, type(step).__module__)
        return CacheKey(
            stage, modules, step.model_dump(mode="json"), keys | {"kind": self.chain.kind, **other}
        )

    def _get_box_margin(self) -> float:
        return self.plan.manifest.box_margin if self.chain.kind == "detection" else 0.0

    def _select_states(self, name: str, fit_nodes: dict[str, FitNode]) -> dict[str, FitNode]:
        return {
            step.name: fit_nodes[step.name] for step in self.chain.get_lineage(name) if step.name in fit_nodes
        }

    def _add_fit_node(self, step: FittedStep, fold: Fold, fit_nodes: dict[str, FitNode]) -> FitNode:
        indices = select_fit_subset(step, fold.is_calibration)
        rows, is_calibration = fold.training[indices], fold.is_calibration[indices]
        lineage = self._add_transform_nodes(step.inputs, rows, step.fit_subset != "calibration", fit_nodes)
        inputs = {name: lineage[name] for name in step.inputs}
        training = self.catalog.table.select(["digest", "writer_id"]).take(rows).to_pydict()
        options = {
            "seed": self.plan.seed,
            "symmetry": self.plan.manifest.symmetry,
            "box_margin": self._get_box_margin(),
        }
        cache_key = self._build_key(
            f"{step.name}.fit",
            step,
            inputs,
            sketches=hash_value([training, is_calibration.tolist()]),
            **options,
        )
        batch = Batch((), is_calibration=is_calibration, **options)  # type: ignore[arg-type]
        return FitNode(cache_key, batch, inputs, self._select_states(step.name, fit_nodes), rows)

    def _add_transform_nodes(
        self,
        names: tuple[str, ...] | list[str],
        rows: np.ndarray,
        is_training: bool,
        fit_nodes: dict[str, FitNode],
    ) -> dict[str, TransformNode]:
        """Require `rows` of the steps `names` and of their upstream steps, and return their nodes."""
        required = {step.name for name in names for step in self.chain.get_lineage(name)}
        lineage: dict[str, TransformNode] = {}
        for step in (step for step in self.chain.steps.values() if step.name in required):
            reads_labels = is_training and step.samples_training_rows
            options = Batch(
                (),
                is_training=reads_labels,
                box_margin=self._get_box_margin(),
                seed=self.plan.seed * reads_labels,
            )
            inputs = {name: lineage[name] for name in step.inputs}
            cache_key = self._build_key(
                step.name,
                step,
                inputs,
                state=fit_nodes[step.name].name if step.name in fit_nodes else None,
                is_training=options.is_training,
                box_margin=options.box_margin,
                seed=options.seed,
            )
            states = self._select_states(step.name, fit_nodes)
            transform_node = TransformNode(
                cache_key, options, inputs, states, np.zeros(len(self.catalog.table), bool), cache_key
            )
            lineage[step.name] = self.transform_nodes[step.name].setdefault(cache_key.name, transform_node)
            lineage[step.name].is_required[rows] = True
        return lineage
