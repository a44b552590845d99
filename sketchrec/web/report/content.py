"""The data that the report's scripts render."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import orjson

from schemas.tables import REJECTIONS
from sketchrec.io.result_tables import is_evaluation, iterate_table_chunks, read_test_sketches
from sketchrec.metrics.summary import HEADLINE_METRICS
from sketchrec.run import Run
from sketchrec.sketch import Sketch
from sketchrec.web.palette import PALETTE
from sketchrec.web.report.codebook import list_codebooks
from sketchrec.web.report.examples import select_least_confident, select_outcome_examples
from sketchrec.web.report.ink import InkEncoder
from sketchrec.web.report.review import summarize_review
from sketchrec.web.report.scores import LIST_BYTE_LIMIT, list_notes, read_metrics, summarize_results
from sketchrec.web.report.selection import EVALUATION_LIMITS, RECOGNITION_LIMITS, select_sketches
from sketchrec.web.report.serialization import serialize_json, take_within_size
from sketchrec.web.report.sketches import SketchEncoder
from sketchrec.web.report.step_rows import StepRows
from sketchrec.web.report.suspects import CSV_COLUMNS, format_csv_line, read_suspects

BYTE_LIMIT = 12_000_000
# Embedding ends after this many sketches did not fit within `BYTE_LIMIT`.
OVERSIZE_LIMIT = 5


def build_content(run: Run) -> dict[str, Any]:
    """Return a JSON object. The embedded sketches get the part of `BYTE_LIMIT` that the rest leaves."""
    content = summarize_run(run)
    test_sketches = read_test_sketches(run.directory, ["point_count"])
    galleries = (content["examples"], content["least_confident"], content["review"]["least_confident"])
    requests = chain(content["suspects"], *(rows for gallery in galleries for rows in gallery.values()))
    limits = EVALUATION_LIMITS if content["is_evaluation"] else RECOGNITION_LIMITS
    sketch_ids = select_sketches(test_sketches, list(requests), limits, run.description["seed"])
    sketches = run.load_sketches(sketch_ids)
    methods = run.description["methods"] if sketches else {}
    states = {method: run.load_states(method, sketch_ids[0]) for method in methods}
    content |= {
        "predicted_sketch_count": len(test_sketches),
        "codebooks": list_codebooks(states),
        "codebook_sketch_id": next(iter(sketch_ids), None),
    }
    # A recognition run stores no step tables, and recomputing them would dominate a nightly rerun.
    step_rows = StepRows(run, sketches if content["is_evaluation"] else [], states)
    documents = encode_sketches(sketches, SketchEncoder(run, sketch_ids, content["suspects"]), step_rows)
    return content | {"sketches": take_documents(documents, BYTE_LIMIT - len(serialize_json(content)))}


def summarize_run(run: Run) -> dict[str, Any]:
    """Return the content that needs neither ink nor states."""
    methods, has_folds = run.description["methods"], is_evaluation(run.directory)
    metrics = read_metrics(run)
    chunks = iterate_table_chunks(run.directory / "rejections.parquet", REJECTIONS.names)
    rejections = chain.from_iterable(chunk.to_pylist() for chunk in chunks)
    return {
        "description": run.description,
        "is_evaluation": has_folds,
        "palette": PALETTE,
        "rejections": take_within_size(rejections, LIST_BYTE_LIMIT),
        "metrics": metrics,
        "notes": list_notes(run),
        "headline_metrics": HEADLINE_METRICS,
        "examples": {method: select_outcome_examples(run, method) for method in methods if metrics},
        "review": summarize_review(run),
        "suspects": read_suspects(run) if metrics else [],
        "corrections_header": format_csv_line(CSV_COLUMNS),
        "distributions": {method: summarize_results(run, method) for method in methods if not has_folds},
        "least_confident": {
            method: select_least_confident(run, method) for method in methods if not has_folds
        },
    }


def encode_sketches(
    sketches: Sequence[Sketch], sketch_encoder: SketchEncoder, step_rows: StepRows
) -> Iterator[bytes]:
    for sketch in sketches:
        encoder = InkEncoder(sketch)
        document = sketch_encoder.encode_sketch(sketch, encoder) | step_rows.encode_rows(sketch, encoder)
        yield serialize_json(document)


def take_documents(documents: Iterable[bytes], byte_limit: int) -> list[orjson.Fragment]:
    """Return the JSON documents that fit within `byte_limit`, skipping those that do not."""
    fragments, oversize_count = [], 0
    for document in documents:
        if len(document) < byte_limit:
            fragments.append(orjson.Fragment(document))
            byte_limit -= len(document) + 1
        elif (oversize_count := oversize_count + 1) == OVERSIZE_LIMIT:
            break
    return fragments
