"""Evaluation of a run: `metrics.json` and the audit tables."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
lazy import pyarrow.parquet as pq

from schemas.tables import FORMAT_VERSION
from sketchrec.metrics import audit_tables
from sketchrec.metrics.alignment import align_detections
from sketchrec.metrics.bootstrap import Bootstrap
from sketchrec.metrics.classification import evaluate_classifier
from sketchrec.metrics.detection import evaluate_detector
from sketchrec.metrics.label_errors import Proposals, propose_groupings, rank_label_errors
from sketchrec.metrics.method_result import MethodResult
from sketchrec.metrics.reference import Reference
from sketchrec.metrics.selection import select_scored
from sketchrec.metrics.summary import HEADLINE_METRICS
from sketchrec.model import Model
from sketchrec.run import Run

DESCRIPTION_KEYS = ("task", "corpus", "is_synthetic", "protocol", "is_writer_independent")


def evaluate_run(run: Run, model: Model | None = None) -> dict[str, Any]:
    """Write `metrics.json` and the audit tables into `run.directory`, and return the metrics.

    `model` is the one that a recognition run applied. Without a sketch to score,
    `classification`, `detection` and the tables are empty.
    """
    selection = select_scored(run, model)
    reference = Reference.from_sketches(run, selection.headline, selection.ignored_labels)
    bootstrap = Bootstrap.from_writers(reference.writer_index, run.description["seed"])
    classifiers = evaluate_classifiers(
        reference, bootstrap, run.directory / audit_tables.CLASSIFICATION_OUTCOMES_FILE
    )
    detectors, proposals = evaluate_detectors(
        reference, bootstrap, run.directory / audit_tables.DETECTION_OUTCOMES_FILE
    )
    suspects = rank_label_errors(reference, [*classifiers.values(), *detectors.values()], proposals)
    pq.write_table(suspects, run.directory / audit_tables.LABEL_ERRORS_FILE)
    metrics = {
        "format_version": FORMAT_VERSION,
        **{key: run.description[key] for key in DESCRIPTION_KEYS},
        **selection.description,
        "counts": {
            **count_scored(reference),
            "rejections": pq.read_metadata(run.directory / "rejections.parquet").num_rows,
        },
        "bootstrap": bootstrap.describe_resampling(),
        "classification": {method: result.metrics for method, result in classifiers.items()},
        "detection": {method: result.metrics for method, result in detectors.items()},
        "comparisons": {
            "classification": compare_methods(bootstrap, classifiers, "accuracy"),
            "detection": compare_methods(bootstrap, detectors, "f1"),
        },
        "seen": {
            name: evaluate_group(Reference.from_sketches(run, sketches, selection.ignored_labels))
            for name, sketches in selection.seen.items()
        },
        "suspected_label_error_count": len(suspects),
    }
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    (run.directory / audit_tables.METRICS_FILE).write_bytes(orjson.dumps(metrics, option=options))
    return metrics


def count_scored(reference: Reference) -> dict[str, int]:
    return {
        "sketches": reference.sketch_count,
        "symbols": reference.symbols.row_count,
        "writers": len(reference.writers),
    }


def evaluate_group(reference: Reference) -> dict[str, Any]:
    """Return the counts and the headline scores of sketches that are scored apart, without audit tables."""
    bootstrap = Bootstrap.from_writers(reference.writer_index, reference.run.description["seed"])
    results = {
        "classification": evaluate_classifiers(reference, bootstrap, pa.MockOutputStream()),
        "detection": evaluate_detectors(reference, bootstrap, pa.MockOutputStream())[0],
    }
    return {"counts": count_scored(reference)} | {
        kind: {
            method: {name: result.metrics[name] for name in (*names, "intervals")}
            for method, result in results[kind].items()
        }
        for kind, names in HEADLINE_METRICS.items()
    }


def list_methods(reference: Reference, kind: str) -> list[str]:
    methods = reference.run.description["methods"] if reference.sketch_count else {}
    return [method for method, method_kind in methods.items() if method_kind == kind]


def evaluate_classifiers(
    reference: Reference, bootstrap: Bootstrap, outcome_sink: Path | pa.NativeFile
) -> dict[str, MethodResult]:
    with pq.ParquetWriter(outcome_sink, audit_tables.CLASSIFICATION_OUTCOMES) as writer:
        methods = list_methods(reference, "classification")
        return {method: evaluate_classifier(reference, bootstrap, method, writer) for method in methods}


def evaluate_detectors(
    reference: Reference, bootstrap: Bootstrap, outcome_sink: Path | pa.NativeFile
) -> tuple[dict[str, MethodResult], Proposals | None]:
    """Return each detector's result, and the detectors' label proposals."""
    results: dict[str, MethodResult] = {}
    alignments = []
    with pq.ParquetWriter(outcome_sink, audit_tables.DETECTION_OUTCOMES) as writer:
        for method in list_methods(reference, "detection"):
            alignments.append(align_detections(reference, method))
            results[method] = evaluate_detector(reference, bootstrap, method, alignments[-1], writer)
    return results, propose_groupings(reference, alignments, list(results.values())) if results else None


def compare_methods(
    bootstrap: Bootstrap, results: dict[str, MethodResult], metric: str
) -> list[dict[str, Any]]:
    """Return the paired difference in `metric`, first minus second, of every two methods."""
    comparisons = []
    for (first_name, first), (second_name, second) in combinations(results.items(), 2):
        differences = first.samples[metric] - second.samples[metric]
        comparisons.append(
            {
                "first": first_name,
                "second": second_name,
                "metric": metric,
                "difference": float(differences[0]),
                "interval": bootstrap.compute_interval(differences),
                "first_only_count": int(np.count_nonzero(first.is_correct & ~second.is_correct)),
                "second_only_count": int(np.count_nonzero(second.is_correct & ~first.is_correct)),
            }
        )
    return comparisons
