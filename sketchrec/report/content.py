"""The data that the report's scripts render."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import orjson

from schemas.tables import REJECTIONS
from sketchrec.metrics.summary import HEADLINE_METRICS
from sketchrec.report.codebook import encode_codebook, is_codebook
from sketchrec.report.examples import ITEMS_PER_PRIORITY, select_least_confident, select_outcome_examples
from sketchrec.report.ink import InkEncoder
from sketchrec.report.palette import PALETTE
from sketchrec.report.scores import LIST_BYTE_LIMIT, read_metrics, summarize_results
from sketchrec.report.selection import EVALUATION_LIMITS, RECOGNITION_LIMITS, select_sketches
from sketchrec.report.serialization import serialize_json, take_within_size
from sketchrec.report.sketches import SketchEncoder
from sketchrec.report.step_rows import StepRows
from sketchrec.report.suspects import CSV_COLUMNS, format_csv_line, read_suspects
from sketchrec.result_tables import is_evaluation, iterate_batches, read_test_sketches
from sketchrec.run import Run
from sketchrec.sketch import Sketch
from sketchrec.step import State

BYTE_LIMIT = 16_000_000
# Embedding ends after this many sketches did not fit within `BYTE_LIMIT`.
OVERSIZE_LIMIT = 5
SUSPECT_KEYS = (
    "rank",
    "sketch_id",
    "kind",
    "suspicion",
    "symbol_ids",
    "labels",
    "proposed_label",
    "csv_line",
)


def build_content(run: Run) -> dict[str, Any]:
    """Return a JSON object of at most `BYTE_LIMIT` bytes."""
    methods, has_folds = run.description["methods"], is_evaluation(run.directory)
    metrics = read_metrics(run)
    suspects = read_suspects(run) if metrics else []
    examples = {method: select_outcome_examples(run, method) for method in methods if metrics}
    least_confident = {method: select_least_confident(run, method) for method in methods if not has_folds}

    requests = [(index / ITEMS_PER_PRIORITY, suspect["sketch_id"]) for index, suspect in enumerate(suspects)]
    requests += [
        (row["priority"], row["sketch_id"]) for row in chain(*examples.values(), *least_confident.values())
    ]
    test_sketches = read_test_sketches(run.directory, ["point_count"])
    limits = EVALUATION_LIMITS if has_folds else RECOGNITION_LIMITS
    sketch_ids = select_sketches(test_sketches, requests, limits, run.description["seed"])
    sketches = run.load_sketches(sketch_ids)
    states = {method: run.load_states(method, sketch_ids[0]) for method in methods if sketch_ids}

    rejection_batches = iterate_batches(run.directory / "rejections.parquet", REJECTIONS.names)
    content = {
        "description": run.description,
        "is_evaluation": has_folds,
        "palette": PALETTE,
        "rejections": take_within_size(
            (row for batch in rejection_batches for row in batch.to_pylist()), LIST_BYTE_LIMIT
        ),
        "metrics": metrics,
        "headline_metrics": HEADLINE_METRICS,
        "distributions": {method: summarize_results(run, method) for method in methods if not has_folds},
        "examples": examples,
        "least_confident": least_confident,
        "suspects": [{key: suspect[key] for key in SUSPECT_KEYS} for suspect in suspects],
        "corrections_header": format_csv_line(CSV_COLUMNS),
        "codebooks": list_codebooks(states),
        "codebook_sketch_id": sketch_ids[0] if sketch_ids else None,
        "predicted_sketch_count": len(test_sketches),
    }
    # A recognition run stores no step tables, and recomputing them would dominate a nightly rerun.
    step_rows = StepRows(run, sketches, states if has_folds else {})
    encoded = encode_sketches(sketches, SketchEncoder(run, sketch_ids, suspects), step_rows)
    return content | {"sketches": take_sketches(encoded, BYTE_LIMIT - len(serialize_json(content)))}


def list_codebooks(states: Mapping[str, Mapping[str, State]]) -> list[dict[str, Any]]:
    return [
        {"method": method, "step": step_name} | encode_codebook(state)
        for method, method_states in states.items()
        for step_name, state in method_states.items()
        if is_codebook(state)
    ]


def encode_sketches(
    sketches: Sequence[Sketch], sketch_encoder: SketchEncoder, step_rows: StepRows
) -> Iterator[bytes]:
    for sketch in sketches:
        encoder = InkEncoder(sketch)
        yield serialize_json(
            sketch_encoder.encode_sketch(sketch, encoder) | step_rows.encode_rows(sketch, encoder)
        )


def take_sketches(documents: Iterator[bytes], byte_limit: int) -> list[orjson.Fragment]:
    """Return the JSON documents that fit within `byte_limit`, skipping those that do not."""
    fragments, oversize_count = [], 0
    for document in documents:
        if len(document) < byte_limit:
            fragments.append(orjson.Fragment(document))
            byte_limit -= len(document) + 1
        elif (oversize_count := oversize_count + 1) == OVERSIZE_LIMIT:
            break
    return fragments
