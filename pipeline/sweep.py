"""Evaluation of every combination of parameter values, as one comparison table."""

from itertools import product
from pathlib import Path
from typing import Any

import luigi

from pipeline.base import EntryTask, Stages
from pipeline.configuration import parse_methods, validate_parameters
from pipeline.entry_tasks import create_output_directory_parameter, resolve_methods
from sketchrec.errors import InputError
from sketchrec.registry import METHOD_MODULES, get_method
from tasks.runs.checks import check_rejections
from tasks.runs.plan import Plan, parse_plan
from tasks.stages.folds import Folds
from tasks.stages.ingestion import Ingest
from tasks.stages.results import Metrics, Tables, collect_files, list_prediction_stages
from tasks.stages.sweep import Comparison

MAX_COMBINATION_COUNT = 64


def parse_grid(text: str) -> dict[tuple[str, str], list[str]]:
    """Parse `step.parameter=value,value ...` into the values by (step, parameter)."""
    grid = {}
    for entry in text.replace(";", " ").split():
        name, _, values = entry.partition("=")
        step, _, parameter = name.replace("-", "_").partition(".")
        if not (parameter and values.strip(",")):
            raise InputError(f"--grid entry {entry!r} is not of the form step.parameter=value,value")
        grid[step, parameter] = list(dict.fromkeys(filter(None, values.split(","))))
    if not grid:
        raise InputError("--grid names no parameter")
    return grid


class ParameterSweep(EntryTask):
    """Evaluate methods under each combination of the values in `grid`."""

    output_names = ("sweep.parquet", "rejections.parquet")
    corpus = luigi.Parameter(default="", description="Default: the built-in synthetic corpus.")
    grid = luigi.Parameter(description="Space-separated entries such as codebook.codeword_count=50,100,200.")
    methods = luigi.Parameter(default="", description="Default: the methods that have a step in the grid.")
    output_directory = create_output_directory_parameter()

    def list_parameters(self) -> list[dict[str, dict[str, Any]]]:
        grid = parse_grid(self.grid)
        combinations: list[dict[str, dict[str, Any]]] = []
        for values in product(*grid.values()):
            if len(combinations) == MAX_COMBINATION_COUNT:
                raise InputError(f"--grid has more than {MAX_COMBINATION_COUNT} combinations")
            parameters = {step: dict(options) for step, options in self.configuration.items()}
            for (step, parameter), value in zip(grid, values, strict=True):
                parameters.setdefault(step, {})[parameter] = value
            combinations.append(validate_parameters(parameters))
        return combinations

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        self.list_parameters()
        steps = {step for step, _ in parse_grid(self.grid)}
        affected = [name for name in METHOD_MODULES if steps & {step.name for step in get_method(name).steps}]
        return {"methods": parse_methods(self.methods) or affected, "has_folds": True, "is_evaluation": True}

    def run_stages(self, plan_json: str) -> Stages:
        plan: Plan = parse_plan(plan_json := resolve_methods(plan_json))
        yield (folds := Folds(plan_json))
        variants = [
            plan.model_copy(update={"parameters": values}).model_dump_json()
            for values in self.list_parameters()
        ]
        yield (stages := [stage for variant in variants for stage in list_prediction_stages(variant)])
        yield (tables := [Tables(variant) for variant in variants])
        for stage in tables:
            check_rejections(plan, Ingest(plan_json).artifact, stage.artifact)
        comparison = Comparison(plan_json, tuple(variants), tuple(parse_grid(self.grid)))
        yield (final_stages := [*map(Metrics, variants), comparison])
        stages = [folds, *stages, *tables, *final_stages]
        files = collect_files([comparison]) | {
            "rejections.parquet": tables[0].artifact.path / "rejections.parquet"
        }
        self.finish_run(variants[0], stages, files, comparison.format_table())
