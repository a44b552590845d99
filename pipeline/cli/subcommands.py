"""The subcommands of `sketchrec`: each `run_<name>` calls the audit code and prints the result."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import orjson

from pipeline.cli import formatting
from pipeline.cli.audit.inventory import (
    check_root,
    describe_inventory,
    find_artifact,
    list_artifacts,
    list_shards,
    measure_size,
)
from sketchrec.errors import InputError
from sketchrec.io.result_files import RUN_FILE_NAME
from tasks.runs.records import find_run, list_runs
from tasks.runs.stored_run import StoredRun
from tasks.storage.locks import exclude_runs
lazy from pipeline.cli.audit.difference import compare_runs
lazy from pipeline.cli.audit.inspection import inspect_artifact
lazy from pipeline.cli.audit.pruning import delete_paths, find_unused_paths
lazy from pipeline.cli.audit.recomputation import has_current_code, verify_sample
lazy from pipeline.cli.audit.verification import verify_content, verify_independence, verify_presence
lazy from sketchrec.io.export.run_export import export_run, select_method
lazy from sketchrec.registry import get_method
lazy from sketchrec.web.drawing import draw_sketch
lazy from sketchrec.web.report.step_geometry import load_drawable_table
lazy from tasks.runs.published_run import open_published_run


def print_result(
    arguments: Namespace, result: dict[str, Any], format_text: Callable[[dict[str, Any]], str]
) -> None:
    print(
        orjson.dumps(result, option=orjson.OPT_INDENT_2).decode() if arguments.json else format_text(result)
    )


def resolve_run(arguments: Namespace, reference: str) -> StoredRun:
    return find_run(reference, arguments.root, arguments.artifact_directory is not None)


def run_list(arguments: Namespace) -> None:
    check_root(arguments.root)
    print_result(arguments, describe_inventory(arguments.root), formatting.format_inventory)


def run_inspect(arguments: Namespace) -> None:
    if artifact := find_artifact(arguments.artifact, arguments.root):
        print_result(arguments, inspect_artifact(artifact, arguments.rows), formatting.format_inspection)
    else:
        print_result(arguments, resolve_run(arguments, arguments.artifact).description, formatting.format_run)


def run_verify(arguments: Namespace) -> int:
    check_root(root := arguments.root)
    runs, artifacts = list_runs(root), [*list_artifacts(root), *list_shards(root)]
    errors = [error for artifact in artifacts for error in verify_content(artifact)]
    damaged = {name for name, _ in errors}
    recomputed_count = 0
    for run in runs:
        errors += verify_presence(run)
        if any(artifact.name in damaged or artifact.find_error() for artifact in run.artifacts):
            continue
        errors += verify_independence(run)
        if arguments.recompute and has_current_code(run):
            errors += verify_sample(run, arguments.recompute)
            recomputed_count += 1
        elif arguments.recompute:
            print(f"run {run.run_id} is not recomputed: the code or the libraries have changed since")
    for name, error in dict.fromkeys(errors):
        print(f"ERROR {name}: {error}")
    recomputed = f", recomputed a sample of {recomputed_count} runs" if arguments.recompute else ""
    print(f"Checked {len(artifacts)} artifacts and {len(runs)} runs{recomputed}: {len(set(errors))} errors")
    return 1 if errors else 0


def run_diff(arguments: Namespace) -> None:
    runs = (resolve_run(arguments, reference) for reference in (arguments.before, arguments.after))
    print_result(arguments, compare_runs(*runs), formatting.format_difference)


def run_prune(arguments: Namespace) -> None:
    check_root(root := arguments.root)
    with exclude_runs(root) as is_idle:
        if not is_idle:
            print(f"A run is using {root}, so nothing is deleted. Prune again when it has finished.")
            return
        sizes = {path: measure_size(path) for path in find_unused_paths(root, arguments.keep)}
        if arguments.delete:
            delete_paths(root, list(sizes))
    for path, size in sizes.items():
        print(f"{formatting.format_size(size):>9}  {path.relative_to(root)}")
    total = f"{len(sizes)} entries, {formatting.format_size(sum(sizes.values()))}"
    print(f"Deleted {total}" if arguments.delete else f"Dry run: --delete would delete {total}")


def run_draw(arguments: Namespace) -> None:
    with resolve_run(arguments, arguments.run).open_files() as run:
        stages: dict[str, tuple[str, str] | None] = {"ingest": None}
        for method in (method for method, folds in run.layout.get("steps", {}).items() if folds):
            step_names = get_method(method).step_names
            stages |= {label: (method, name) for name in step_names for label in (name, f"{method}.{name}")}
            # A method's name denotes its result, even where one of its steps has the same name.
            stages[method] = (method, get_method(method).prediction_step.name)
        if arguments.stage not in stages:
            names = ", ".join(name for name in stages if "." not in name)
            raise InputError(f"the run has no stage {arguments.stage!r}; expected one of {names}")
        [sketch] = run.load_sketches([arguments.sketch_id])
        stage = stages[arguments.stage]
        draw_sketch(
            sketch, load_drawable_table(run, *stage, sketch.sketch_id) if stage else None, arguments.output
        )
    print(f"Wrote {arguments.output}")


@contextmanager
def open_exported_run(arguments: Namespace) -> Iterator[Any]:
    """Open an output directory through its own files, and any other reference through the artifacts."""
    stored = resolve_run(arguments, arguments.run)
    if not stored.description["methods"] or "detections.parquet" not in stored.description["files"]:
        raise InputError(
            f"{arguments.run} is a run of {stored.description['task']}, which has no predictions"
        )
    if stored.record_path.name != RUN_FILE_NAME:
        with stored.open_files() as stored_run:
            yield stored_run
        return
    method = select_method(list(stored.description["methods"]), arguments.method)
    with open_published_run(stored.record_path.parent, stored) as run:
        is_classifier = stored.description["methods"][method] == "classification"
        needs_ink = arguments.format != "csv"
        yield replace(run, corpus=arguments.corpus, needs_ink=needs_ink, is_classifier=is_classifier)


def run_export(arguments: Namespace) -> None:
    with open_exported_run(arguments) as run:
        summary = export_run(run, arguments.format, arguments.output, arguments.method)
    print(
        f"Exported {summary.symbol_count:,} symbols in {summary.sketch_count:,} sketches "
        f"(method {summary.method}) to {arguments.output}"
    )
