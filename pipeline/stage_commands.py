"""One entry task per stage, under the stage's own name. It builds the stage and prints its artifacts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import luigi
from luigi.task import flatten

from pipeline.base import EntryTask, Stages
from pipeline.entry_tasks import FullEvaluation, RecognizeCorpus, resolve_methods
from sketchrec.errors import InputError
from sketchrec.registry import METHOD_MODULES, get_method
from tasks.runs.plan import Plan
from tasks.stages.base import Stage
from tasks.stages.folds import SplitFolds
from tasks.stages.ingestion import IngestFiles, WriteStrokes
from tasks.stages.learning_curve import EvaluateLearningCurve, list_learning_curves
from tasks.stages.metrics import ComputeMetrics
from tasks.stages.predictions import WritePredictions
from tasks.stages.recognition import ApplyModel
from tasks.stages.report import RenderReport
from tasks.stages.steps import FIT_STAGES, TRANSFORM_STAGES, StepStage


class StageCommand(EntryTask):
    """Takes the options of the entry task that would run `stage_class`, and publishes nothing."""

    _visible_in_registry = False
    stage_class: ClassVar[type[Stage]]
    output_directory = None

    @classmethod
    def from_str_params(cls, values: Mapping[str, str]) -> luigi.Task:
        """Luigi rebuilds a yielded stage through the class that has its family in the registry: this one."""
        return (
            cls.stage_class.from_str_params(values) if "plan" in values else super().from_str_params(values)
        )

    def get_output_path(self) -> Path:
        return self.get_state_path("artifacts")

    def check_output_path(self) -> None:
        pass

    def output(self) -> luigi.LocalTarget:
        """A text file with one artifact directory per line."""
        return luigi.LocalTarget(self.get_output_path())

    def run(self) -> Stages:
        """Run the stages of this family here. Luigi's summary cannot list two classes under one family."""
        for requirement in super().run():
            for stage in flatten(requirement):
                if not isinstance(stage, self.stage_class):
                    yield stage
                elif not stage.complete():
                    yield stage.deps()
                    stage.run()

    def list_stages(self, plan: Plan) -> list[Stage]:
        return [self.stage_class(plan)]

    def run_stages(self, plan: Plan) -> Stages:
        if self.stage_class not in (IngestFiles, WriteStrokes, ApplyModel):
            yield SplitFolds(plan := resolve_methods(plan))
        # The keys of these stages depend on the content of the earlier ones.
        if self.stage_class in (ComputeMetrics, RenderReport):
            yield WritePredictions(plan)
        yield (stages := self.list_stages(plan))
        text = "".join(f"{artifact.path}\n" for stage in stages for artifact in stage.get_artifacts())
        self.get_output_path().write_text(text)
        print(text, end="", flush=True)


class StepCommand(StageCommand, FullEvaluation):
    stage_class: ClassVar[type[StepStage]]

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        options, step_name = super().resolve_options(root, invocation), self.stage_class.step_name
        methods = [
            name for name in options["methods"] or METHOD_MODULES if step_name in get_method(name).step_names
        ]
        if not methods:
            raise InputError(f"--methods {self.methods} has no step {step_name!r}")
        return options | {"methods": methods[:1]}

    def list_stages(self, plan: Plan) -> list[Stage]:
        return [self.stage_class(plan, plan.methods[0])]


class LearningCurveCommand(StageCommand, FullEvaluation):
    def list_stages(self, plan: Plan) -> list[Stage]:
        return [*list_learning_curves(plan)]


def create_command(stage_class: type[Stage], *bases: type[EntryTask]) -> type[EntryTask]:
    family = stage_class.__name__
    attributes = {"__module__": __name__, "__doc__": stage_class.__doc__, "stage_class": stage_class}
    # Worker processes look the class up by its qualified name. The family's own name here is the stage's.
    command = type(
        family, bases, attributes | {"__qualname__": f"{family}Command", "_visible_in_registry": True}
    )
    globals()[command.__qualname__] = command
    return command


CORPUS_STAGES = (IngestFiles, WriteStrokes, SplitFolds, WritePredictions, ComputeMetrics, RenderReport)
COMMANDS = [
    *(create_command(stage, StageCommand, FullEvaluation) for stage in CORPUS_STAGES),
    *(create_command(stage, StepCommand) for stage in (*FIT_STAGES.values(), *TRANSFORM_STAGES.values())),
    create_command(EvaluateLearningCurve, LearningCurveCommand),
    create_command(ApplyModel, StageCommand, RecognizeCorpus),
]
