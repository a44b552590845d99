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
from tasks.storage.keys import Recipe, hash_value

JOB_MODULE = "tasks.jobs.steps"


@dataclass(eq=False)
class Application:
    """A step's transform under one model. `is_required` flags the catalog rows that it must process.

    `recipe` is the key of its batches, and `name` the artifact that indexes the required rows.
    """

    recipe: Recipe
    options: Batch
    inputs: dict[str, Application]
    states: dict[str, Fitting]
    is_required: np.ndarray
    index_recipe: Recipe

    @property
    def name(self) -> str:
        return self.index_recipe.name


@dataclass(eq=False)
class Fitting:
    """The fit of a step on the catalog rows `rows`."""

    recipe: Recipe
    options: Batch
    inputs: dict[str, Application]
    states: dict[str, Fitting]
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.recipe.name


class StepGraph:
    """The fittings and applications of one method.

    Attributes:
        applications: By step name, the distinct applications by recipe name.
        fittings: By fold, the fittings by step name.
        predictions: By fold, the applications to its test sketches by step name.
    """

    def __init__(self, plan: Plan, chain: Chain, catalog: Catalog, folds: list[Fold]) -> None:
        self.plan, self.chain, self.catalog = plan, chain, catalog
        self.applications: dict[str, dict[str, Application]] = {name: {} for name in chain.steps}
        self.fittings: list[dict[str, Fitting]] = []
        self.predictions: list[dict[str, Application]] = []
        for fold in folds:
            fittings: dict[str, Fitting] = {}
            self.fittings.append(fittings)
            for step in chain.steps.values():
                if isinstance(step, FittedStep):
                    fittings[step.name] = self._add_fitting(step, fold, fittings)
            if plan.is_evaluation:
                self.predictions.append(
                    self._add_applications([chain.last_step.name], fold.test, False, fittings)
                )

        @cache
        def hash_rows(flags: bytes) -> str:
            return hash_value(
                sorted({catalog.digests[row] for row in np.flatnonzero(np.frombuffer(flags, bool))})
            )

        for applications in self.applications.values():
            for application in applications.values():
                application.index_recipe = application.recipe.extend(
                    sketches=hash_rows(application.is_required.tobytes())
                )

    def _build_recipe(
        self, stage: str, step: Step, inputs: dict[str, Application], **other: object
    ) -> Recipe:
        keys = {"steps": {name: application.recipe.name for name, application in inputs.items()}}
        modules = (JOB_MODULE, type(step).__module__)
        return Recipe(stage, modules, step.model_dump(mode="json"), keys | {"kind": self.chain.kind, **other})

    def _get_box_margin(self) -> float:
        return self.plan.manifest.box_margin if self.chain.kind == "detection" else 0.0

    def _select_states(self, name: str, fittings: dict[str, Fitting]) -> dict[str, Fitting]:
        return {
            step.name: fittings[step.name] for step in self.chain.get_lineage(name) if step.name in fittings
        }

    def _add_fitting(self, step: FittedStep, fold: Fold, fittings: dict[str, Fitting]) -> Fitting:
        indices = select_fit_subset(step, fold.is_calibration)
        rows, is_calibration = fold.training[indices], fold.is_calibration[indices]
        lineage = self._add_applications(step.inputs, rows, step.fit_subset != "calibration", fittings)
        inputs = {name: lineage[name] for name in step.inputs}
        training = self.catalog.table.select(["digest", "writer_id"]).take(rows).to_pydict()
        options = {
            "seed": self.plan.seed,
            "symmetry": self.plan.manifest.symmetry,
            "box_margin": self._get_box_margin(),
        }
        recipe = self._build_recipe(
            f"{step.name}.fit",
            step,
            inputs,
            sketches=hash_value([training, is_calibration.tolist()]),
            **options,
        )
        batch = Batch((), is_calibration=is_calibration, **options)  # type: ignore[arg-type]
        return Fitting(recipe, batch, inputs, self._select_states(step.name, fittings), rows)

    def _add_applications(
        self,
        names: tuple[str, ...] | list[str],
        rows: np.ndarray,
        is_training: bool,
        fittings: dict[str, Fitting],
    ) -> dict[str, Application]:
        """Require `rows` of the steps `names` and of their upstream steps, and return their applications."""
        required = {step.name for name in names for step in self.chain.get_lineage(name)}
        lineage: dict[str, Application] = {}
        for step in (step for step in self.chain.steps.values() if step.name in required):
            reads_labels = is_training and step.samples_training_rows
            options = Batch(
                (),
                is_training=reads_labels,
                box_margin=self._get_box_margin(),
                seed=self.plan.seed * reads_labels,
            )
            inputs = {name: lineage[name] for name in step.inputs}
            recipe = self._build_recipe(
                step.name,
                step,
                inputs,
                state=fittings[step.name].name if step.name in fittings else None,
                is_training=options.is_training,
                box_margin=options.box_margin,
                seed=options.seed,
            )
            states = self._select_states(step.name, fittings)
            application = Application(
                recipe, options, inputs, states, np.zeros(len(self.catalog.table), bool), recipe
            )
            lineage[step.name] = self.applications[step.name].setdefault(recipe.name, application)
            lineage[step.name].is_required[rows] = True
        return lineage
