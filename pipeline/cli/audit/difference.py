"""The differences between two runs, as JSON-ready data."""

from collections import defaultdict
from typing import Any

import pyarrow as pa

from sketchrec.metrics.comparison import compare_results
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact, ArtifactRecord
from tasks.storage.layout import FILES_NAME

# The artifacts that list a run's inputs are not computed from anything.
INPUT_STAGES = ("synthetic", "sources", "model")


def compare_runs(before: StoredRun, after: StoredRun) -> dict[str, Any]:
    runs = (before, after)
    with before.open_files() as before_run, after.open_files() as after_run:
        results = compare_results(before_run.directory, after_run.directory)
        sketches = [run.catalog.table for run in (before_run, after_run)]
    records = [[artifact.read_record() for artifact in run.artifacts] for run in runs]
    files = [Artifact(run.root, run.layout["sources"]).read_table(FILES_NAME) for run in runs]
    code = [
        {module: digest for record in side for module, digest in record["code"].items()} for side in records
    ]
    common_steps = before.description["parameters"].keys() & after.description["parameters"].keys()
    stages = list_diverging_stages(*records)
    return {
        "before": before.run_id,
        "after": after.run_id,
        "parameters": compare_values(*(collect_settings(run, common_steps) for run in runs)),
        "files": compare_digests(files[0], files[1], "path"),
        "sketches": compare_digests(sketches[0], sketches[1], "sketch_id"),
        "code": sorted(
            module for module in code[0].keys() & code[1].keys() if code[0][module] != code[1][module]
        ),
        "libraries": compare_values(*(side[-1]["libraries"] for side in records)),
        "first_diverging_stage": next(iter(stages), None),
        "diverging_stages": stages,
        **results,
    }


def collect_settings(run: StoredRun, steps: set[str]) -> dict[str, Any]:
    content = run.description
    return {
        **{key: content[key] for key in ("task", "seed", "example_counts")},
        "methods": list(content["methods"]),
        "model": content["layout"].get("model"),
        **{f"manifest.{key}": value for key, value in content["manifest"].items()},
        **{
            f"{step}.{key}": value
            for step, values in run.parameters.items()
            if step in steps
            for key, value in values.items()
        },
    }


def compare_values(before: dict[str, Any], after: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "before": before.get(name), "after": after.get(name)}
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def compare_digests(before: pa.Table, after: pa.Table, key: str) -> dict[str, list[str]]:
    old, new = (
        dict(zip(side[key].to_pylist(), side["digest"].to_pylist(), strict=True)) for side in (before, after)
    )
    return {
        "added": sorted(new.keys() - old.keys()),
        "removed": sorted(old.keys() - new.keys()),
        "changed": sorted(name for name in old.keys() & new.keys() if old[name] != new[name]),
    }


def list_diverging_stages(before: list[ArtifactRecord], after: list[ArtifactRecord]) -> list[str]:
    """Return the stages whose artifacts differ, in execution order."""
    names: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, records in ((1, after), (0, before)):
        for record in records:
            names[record["stage"]][side].add(record["name"])
    return [stage for stage, (old, new) in names.items() if old != new and stage not in INPUT_STAGES]
