"""Evaluation of every combination of parameter values, as one comparison table."""

from itertools import product
from pathlib import Path
from typing import Any

from pipeline.base import EntryTask, Stages
from pipeline.completion import finish_run
from pipeline.configuration import parse_methods, validate_parameters
from pipeline.entry_tasks import create_output_directory_parameter, resolve_methods
from pipeline.parameters import SingleParameter
from sketchrec.errors import InputError
from sketchrec.registry import METHOD_MODULES, get_method
from tasks.runs.checks import check_rejections
from tasks.runs.plan import Plan
from tasks.stages.folds import SplitFolds
from tasks.stages.ingestion import IngestFiles
from tasks.stages.metrics import ComputeMetrics
from tasks.stages.predictions import WritePredictions, collect_files, list_prediction_stages
from tasks.stages.sweep import CompareVariants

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
    corpus = SingleParameter(default="", description="Default: the built-in synthetic corpus.")
    grid = SingleParameter(description="Space-separated entries such as codebook.codeword_count=50,100,200.")
    methods = SingleParameter(default="", description="Default: the methods that have a step in the grid.")
    output_directory = create_output_directory_parameter()

    def list_parameters(self) -> list[dict[str, dict[str, Any]]]:
        grid = parse_grid(self.grid)
        combinations: list[dict[str, dict[str, Any]]] = []
        for values in product(*grid.values()):
            if len(combinations) == MAX_COMBINATION_COUNT:
                raise InputError(f"--grid has more than {MAX_COMBINATION_COUNT} combinations")
            parameters = self.get_step_parameters()
            for (step, parameter), value in zip(grid, values, strict=True):
                parameters.setdefault(step, {})[parameter] = value
            combinations.append(validate_parameters(parameters))
        return combinations

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        self.list_parameters()
        steps = {step for step, _ in parse_grid(self.grid)}
        affected = [name for name in METHOD_MODULES if steps & set(get_method(name).step_names)]
        return {"methods": parse_methods(self.methods) or affected, "has_folds": True, "is_evaluation": True}

    def run_stages(self, plan: Plan) -> Stages:
        yield (folds := SplitFolds(plan := resolve_methods(plan)))
        comparison = CompareVariants(plan, self.list_parameters(), tuple(parse_grid(self.grid)))
        variants = comparison.variants
        yield (stages := [stage for variant in variants for stage in list_prediction_stages(variant)])
        yield (tables := [WritePredictions(variant) for variant in variants])
        for stage in tables:
            check_rejections(plan, IngestFiles(plan).artifact, stage.artifact)
        yield (final_stages := [*map(ComputeMetrics, variants), comparison])
        stages = [folds, *stages, *tables, *final_stages]
        files = collect_files([comparison]) | {
            "rejections.parquet": tables[0].artifact.path / "rejections.parquet"
        }
        finish_run(variants[0], stages, files, comparison.format_table())
