"""The facts about a run that its report, its record and its closing summary show."""

from collections.abc import Iterable
from typing import Any

from sketchrec.registry import get_method
from tasks.runs.plan import Plan
from tasks.runs.stored_run import RunLayout
from tasks.stages.folds import SplitFolds, get_folds
from tasks.stages.ingestion import IngestFiles
from tasks.stages.learning_curve import list_learning_curves
from tasks.stages.recognition import ApplyModel
from tasks.stages.steps import get_step_graph
from tasks.storage.layout import SKIPPED_NAME


def describe_run(plan: Plan, rejection_count: int | None = None) -> dict[str, Any]:
    """Return `sketchrec.run.Run.description` without `stages`. `rejection_count` includes later stages'."""
    plan, ingestion = plan, IngestFiles(plan).artifact.read_record()
    skipped_count = sum(
        record["files"][SKIPPED_NAME]["row_count"]
        for record in (ingestion, plan.get_artifact(plan.unread_files).read_record())
    )
    protocol = {"protocol": "", "is_writer_independent": False, "notes": []}
    if plan.model:
        header = plan.get_artifact(plan.model).read_record()["parameters"]
        if header.get("training"):
            note = ", scored apart from its training sketches and writers"
        elif plan.sources == f"sources/{header['corpus_key']}":
            note = ", which was trained on this corpus: scores include its training data"
        else:
            note = ", which does not record its training sketches: scores may include them"
        protocol["protocol"] = f"Recognition with a model file{note}."
    if plan.has_folds:
        folds = SplitFolds(plan).artifact.read_record()
        protocol = {key: folds[key] for key in protocol}
    return {
        "task": plan.task,
        "corpus": plan.corpus_name,
        "is_synthetic": plan.manifest.synthetic,
        **protocol,
        "seed": plan.seed,
        "box_margin": plan.manifest.box_margin,
        "methods": {method: get_method(method).kind for method in plan.methods},
        "parameters": {
            step: values
            for method in plan.methods
            for step, values in plan.get_method(method).get_parameters().items()
        },
        "counts": {
            "files": ingestion["read_file_count"],
            "skipped_files": skipped_count,
            **ingestion["counts"],
            **({} if rejection_count is None else {"rejections": rejection_count}),
        },
    }


def describe_layout(plan: Plan) -> RunLayout:
    layout = RunLayout(sources=plan.sources, ingest=IngestFiles(plan).artifact.name)
    if plan.model:
        step_names = get_method(plan.methods[0]).output_step_names
        layout |= {
            "model": plan.model,
            "steps": {plan.methods[0]: [dict.fromkeys(step_names, ApplyModel(plan).artifact.name)]},
        }
    if plan.has_folds:
        layout |= {"folds": SplitFolds(plan).artifact.name, "states": {}, "steps": {}}
        layout["fitted"] = [[] for _ in get_folds(plan)]
        for method in plan.methods:
            graph = get_step_graph(plan, method)
            layout["states"][method] = [
                {step: node.name for step, node in fold.items()} for fold in graph.fit_nodes
            ]
            layout["steps"][method] = [
                {step: node.name for step, node in fold.items()} for fold in graph.predictions
            ]
            for names, fit_nodes in zip(layout["fitted"], graph.fit_nodes, strict=True):
                names += [fit_node.name for fit_node in fit_nodes.values()]
        for stage in list_learning_curves(plan):
            for names, cache_key in zip(layout["fitted"], stage.cache_keys, strict=True):
                names.append(cache_key.name)
    return layout


def summarize_stages(plan: Plan, artifact_names: Iterable[str]) -> list[dict[str, Any]]:
    """Return each stage's duration, summed over workers, and its counts of computed and cached units.

    A unit is a file or a sketch in a stage with shards, else an artifact. A cached stage has the duration of
    its computation.
    """
    stages: dict[str, dict[str, Any]] = {}
    for name in artifact_names:
        record = plan.get_artifact(name).read_record()
        unit_count = record.get("item_count", 1)
        is_current = record["invocation"] == plan.invocation
        computed_count = record.get("computed_item_count", 1) if is_current else 0
        empty = {"stage": record["stage"], "seconds": 0.0, "computed_count": 0, "cached_count": 0}
        stage = stages.setdefault(record["stage"], empty)
        stage["seconds"] += record["seconds"]
        stage["computed_count"] += computed_count
        stage["cached_count"] += unit_count - computed_count
        stage["is_cached"] = not stage["computed_count"]
    return list(stages.values())
