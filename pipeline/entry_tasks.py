"""The tasks that users name on the command line."""

from pathlib import Path
from typing import Any

import luigi
import orjson

from pipeline.base import EntryTask, Stages
from pipeline.completion import finish_run
from pipeline.configuration import parse_methods
from pipeline.parameters import SingleParameter
from sketchrec.errors import InputError
from sketchrec.io.models.model_file import check_model_path, write_model
from sketchrec.model import Model
from tasks.execution.precompilation import precompile_methods
from tasks.jobs.folds import build_training_record
from tasks.jobs.tables import collect_failures
from tasks.runs.checks import check_rejections, select_methods
from tasks.runs.plan import Plan
from tasks.runs.sources import store_model
from tasks.runs.summary import format_prediction_counts
from tasks.stages.base import SingleArtifactStage
from tasks.stages.folds import SplitFolds, get_folds
from tasks.stages.ingestion import IngestFiles, WriteStrokes, get_catalog
from tasks.stages.predictions import WritePredictions, collect_files, list_prediction_stages
from tasks.stages.report import RenderReport
from tasks.stages.steps import TransformStage, get_step_graph, list_step_stages
from tasks.storage.step_rows import load_states
lazy from sketchrec.metrics.review_summary import add_review_summary
lazy from sketchrec.metrics.summary import format_summary

INGESTION_NAMES = ("sketches.parquet", "symbols.parquet", "background.parquet", "rejections.parquet")
PREDICTION_NAMES = ("classifications.parquet", "detections.parquet", "review.parquet", "report.html")


def create_output_directory_parameter() -> luigi.Parameter:
    return luigi.Parameter(default="", description="Default: results/<corpus name>/<task name>.")


def resolve_methods(plan: Plan) -> Plan:
    """Return the plan with the methods that apply to the ingested corpus."""
    return plan.model_copy(update={"methods": select_methods(plan, IngestFiles(plan).artifact)})


class IngestCorpus(EntryTask):
    """Read a corpus into tables of sketches, strokes and symbols."""

    output_names = (*INGESTION_NAMES, "strokes.parquet")
    output_directory = create_output_directory_parameter()

    def run_stages(self, plan: Plan) -> Stages:
        yield (strokes := WriteStrokes(plan))
        finish_run(plan, [strokes], collect_files([IngestFiles(plan), strokes]))


class PredictionTask(EntryTask):
    """An entry task that publishes predictions and a report."""

    output_directory = create_output_directory_parameter()

    def publish_predictions(self, plan: Plan, other_stages: list[SingleArtifactStage]) -> Stages:
        if not all(stage.complete() for stage in list_prediction_stages(plan)):
            precompile_methods(plan)
        yield [*other_stages, *list_prediction_stages(plan)]
        yield (tables := WritePredictions(plan))
        check_rejections(plan, IngestFiles(plan).artifact, tables.artifact)
        report = RenderReport(plan)
        yield (result_stages := [*report.requires(), report])
        files = collect_files([*tables.get_sources(), *other_stages, *result_stages])
        summary = (
            format_summary(orjson.loads(files["metrics.json"].read_bytes()))
            if "metrics.json" in files
            else ""
        )
        if plan.model:
            summary = f"{format_prediction_counts(tables.artifact)}\n{summary}".strip()
        summary = add_review_summary(summary, files["review.parquet"])
        finish_run(plan, [*other_stages, *tables.requires(), *result_stages], files, summary)


class FullEvaluation(PredictionTask):
    """Train and test methods on the folds of a labelled corpus."""

    output_names = (*INGESTION_NAMES, *PREDICTION_NAMES, "strokes.parquet", "metrics.json")
    corpus = SingleParameter(default="", description="Default: the built-in synthetic corpus.")
    methods = SingleParameter(
        default="", description="Comma-separated. Default: all that apply to the corpus."
    )
    example_counts = SingleParameter(
        default="1,3,5,10", description="Training examples per class in the learning curve, or 'none'."
    )

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        counts = [] if self.example_counts == "none" else self.example_counts.replace(",", " ").split()
        if not all(count.isdecimal() and int(count) for count in counts):
            raise InputError(
                f"--example-counts is {self.example_counts!r}, expected positive integers or 'none'"
            )
        example_counts = sorted(set(map(int, counts)))
        return {
            "methods": parse_methods(self.methods),
            "example_counts": example_counts,
            "has_folds": True,
            "is_evaluation": True,
        }

    def run_stages(self, plan: Plan) -> Stages:
        plan = resolve_methods(plan)
        yield (folds := SplitFolds(plan))
        yield from self.publish_predictions(plan, [folds, WriteStrokes(plan)])


class RecognizeCorpus(PredictionTask):
    """Apply a model file to a corpus."""

    output_names = (*INGESTION_NAMES, *PREDICTION_NAMES)
    model_path = SingleParameter(description="A file written by TrainModel.")

    def list_input_files(self) -> list[Path]:
        return [Path(self.model_path).expanduser()]

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        model = store_model(root, invocation, *self.list_input_files())
        header = model.read_record()["parameters"]
        return {"model": model.name, "methods": [header["method"]], "parameters": header["parameters"]}

    def run_stages(self, plan: Plan) -> Stages:
        yield from self.publish_predictions(plan, [])


class TrainModel(EntryTask):
    """Fit one method on a corpus, without its test split, and write a model file."""

    method = SingleParameter(
        default="", description="Default: grouping for diagrams, fusion for isolated symbols."
    )
    model_path = SingleParameter(description="The model file to write.")

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        if len(methods := parse_methods(self.method)) > 1:
            raise InputError(f"--method is {self.method!r}, expected one method")
        return {"methods": methods, "has_folds": True}

    def get_output_path(self) -> Path:
        return Path(self.model_path).expanduser().absolute()

    def check_output_path(self) -> None:
        check_model_path(self.get_output_path())

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.get_output_path())

    def run_stages(self, plan: Plan) -> Stages:
        yield (folds := SplitFolds(plan := resolve_methods(plan)))
        yield (stages := list_step_stages(plan, method := plan.methods[0]))
        fit_nodes = get_step_graph(plan, method).fit_nodes[0]
        states = load_states({name: plan.get_artifact(node.name) for name, node in fit_nodes.items()})
        catalog, rows = get_catalog(plan), get_folds(plan)[0].training
        classes, training = (
            tuple(catalog.list_classes(rows)),
            build_training_record(catalog, rows, plan.manifest),
        )
        model = Model(
            plan.get_method(method),
            plan.manifest.symmetry,
            plan.seed,
            classes=classes,
            states=states,
            training=training,
        )
        write_model(model, plan.output_path, corpus_key=plan.sources.partition("/")[2])
        transforms = [stage for stage in stages if isinstance(stage, TransformStage)]
        indexes = [index for stage in transforms for index in stage.get_artifacts()]
        failures = collect_failures(catalog, indexes) if indexes else None
        finish_run(plan, [folds, *stages], {}, f"Model: {method}, {len(classes)} classes", failures)
