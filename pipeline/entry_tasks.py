"""The tasks that users name on the command line."""

from pathlib import Path
from typing import Any

import luigi
import numpy as np
import orjson

from pipeline.base import EntryTask, Stages
from pipeline.configuration import parse_methods
from sketchrec.errors import InputError
from sketchrec.io.models.model_file import check_model_path, save_model
from sketchrec.recognizer import Recognizer
from tasks.execution.precompilation import precompile_methods
from tasks.runs.checks import check_rejections, select_methods
from tasks.runs.plan import parse_plan
from tasks.runs.sources import store_model
from tasks.stages.base import SingleArtifactStage
from tasks.stages.folds import Folds, get_folds
from tasks.stages.ingestion import Ingest, Strokes, get_catalog
from tasks.stages.results import Report, Tables, collect_files, list_prediction_stages
from tasks.stages.steps import get_step_graph, list_step_stages
from tasks.storage.step_rows import load_states
lazy from sketchrec.metrics.summary import format_summary

INGESTION_NAMES = ("sketches.parquet", "symbols.parquet", "background.parquet", "rejections.parquet")
PREDICTION_NAMES = ("classifications.parquet", "detections.parquet", "report.html")


def create_output_directory_parameter() -> luigi.Parameter:
    return luigi.Parameter(default="", description="Default: results/<corpus name>/<task name>.")


def resolve_methods(plan_json: str) -> str:
    """Return the plan with the methods that apply to the ingested corpus."""
    plan = parse_plan(plan_json)
    return plan.model_copy(
        update={"methods": select_methods(plan, Ingest(plan_json).artifact)}
    ).model_dump_json()


class IngestCorpus(EntryTask):
    """Read a corpus into tables of sketches, strokes and symbols."""

    output_names = (*INGESTION_NAMES, "strokes.parquet")
    output_directory = create_output_directory_parameter()

    def run_stages(self, plan_json: str) -> Stages:
        yield (strokes := Strokes(plan_json))
        self.finish_run(plan_json, [strokes], collect_files([Ingest(plan_json), strokes]))


class PredictionTask(EntryTask):
    """An entry task that publishes predictions and a report."""

    output_directory = create_output_directory_parameter()

    def publish_predictions(self, plan_json: str, other_stages: list[SingleArtifactStage]) -> Stages:
        if not all(stage.complete() for stage in list_prediction_stages(plan_json)):
            precompile_methods(parse_plan(plan_json))
        yield [*other_stages, *list_prediction_stages(plan_json)]
        yield (tables := Tables(plan_json))
        check_rejections(parse_plan(plan_json), Ingest(plan_json).artifact, tables.artifact)
        report = Report(plan_json)
        yield (result_stages := [*report.requires(), report])
        files = collect_files([*tables.get_sources(), *other_stages, *result_stages])
        summary = (
            format_summary(orjson.loads(files["metrics.json"].read_bytes()))
            if "metrics.json" in files
            else ""
        )
        if parse_plan(plan_json).model:
            counts = tables.artifact.read_record()["files"]
            rows = [
                f"{counts[f'{name}.parquet']['row_count']:,} {name}"
                for name in ("classifications", "detections")
            ]
            summary = f"Recognized: {', '.join(rows)}\n{summary}".strip()
        self.finish_run(plan_json, [*other_stages, *tables.requires(), *result_stages], files, summary)


class FullEvaluation(PredictionTask):
    """Train and test methods on the folds of a labelled corpus."""

    output_names = (*INGESTION_NAMES, *PREDICTION_NAMES, "strokes.parquet", "metrics.json")
    corpus = luigi.Parameter(default="", description="Default: the built-in synthetic corpus.")
    methods = luigi.Parameter(
        default="", description="Comma-separated. Default: all that apply to the corpus."
    )
    example_counts = luigi.Parameter(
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

    def run_stages(self, plan_json: str) -> Stages:
        plan_json = resolve_methods(plan_json)
        yield (folds := Folds(plan_json))
        yield from self.publish_predictions(plan_json, [folds, Strokes(plan_json)])


class RecognizeCorpus(PredictionTask):
    """Apply a model file to a corpus."""

    output_names = (*INGESTION_NAMES, *PREDICTION_NAMES)
    model_path = luigi.Parameter(description="A file written by TrainModel.")

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        model = store_model(root, invocation, Path(self.model_path).expanduser())
        header = model.read_record()["parameters"]
        return {"model": model.name, "methods": [header["method"]], "parameters": header["parameters"]}

    def run_stages(self, plan_json: str) -> Stages:
        yield from self.publish_predictions(plan_json, [])


class TrainModel(EntryTask):
    """Fit one method on a corpus, without its test split, and write a model file."""

    method = luigi.Parameter(
        default="", description="Default: grouping for diagrams, fusion for isolated symbols."
    )
    model_path = luigi.Parameter(description="The model file to write.")

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        if len(methods := parse_methods(self.method)) > 1:
            raise InputError(f"--method is {self.method!r}, expected one method")
        return {"methods": methods, "has_folds": True}

    def resolve_output_path(self, corpus_name: str) -> Path:
        check_model_path(path := Path(self.model_path).expanduser().absolute())
        return path

    def run_stages(self, plan_json: str) -> Stages:
        plan = parse_plan(plan_json := resolve_methods(plan_json))
        yield (folds := Folds(plan_json))
        yield (stages := list_step_stages(plan_json, method := plan.methods[0]))
        recognizer = Recognizer(
            method, plan.get_parameters(method), symmetry=plan.manifest.symmetry, seed=plan.seed
        )
        fit_nodes = get_step_graph(plan_json, method).fit_nodes[0]
        recognizer.states_ = load_states(
            {name: plan.get_artifact(node.name) for name, node in fit_nodes.items()}
        )
        recognizer.classes_ = np.array(get_catalog(plan_json).list_classes(get_folds(plan_json)[0].training))
        save_model(recognizer, plan.output_path, corpus_key=plan.sources.partition("/")[2])
        self.finish_run(
            plan_json, [folds, *stages], {}, f"Model: {method}, {len(recognizer.classes_)} classes"
        )
