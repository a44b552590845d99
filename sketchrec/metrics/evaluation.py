"""Evaluation of a run: `metrics.json` and the audit tables."""

from itertools import combinations
from typing import Any

import numpy as np
import orjson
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
from sketchrec.run import Run

DESCRIPTION_KEYS = ("task", "corpus", "is_synthetic", "protocol", "is_writer_independent")


def evaluate_run(run: Run) -> dict[str, Any]:
    """Write `metrics.json` and the audit tables into `run.directory`, and return the metrics.

    Without a labelled sketch, `classification`, `detection` and the tables are empty.
    """
    reference = Reference.from_run(run)
    bootstrap = Bootstrap.from_writers(reference.writer_index, run.description["seed"])
    classifiers = evaluate_classifiers(reference, bootstrap)
    detectors, proposals = evaluate_detectors(reference, bootstrap)
    suspects = rank_label_errors(reference, [*classifiers.values(), *detectors.values()], proposals)
    pq.write_table(suspects, run.directory / audit_tables.LABEL_ERRORS_FILE)
    metrics = {
        "format_version": FORMAT_VERSION,
        **{key: run.description[key] for key in DESCRIPTION_KEYS},
        "counts": {
            "sketches": reference.sketch_count,
            "symbols": reference.symbols.row_count,
            "writers": len(reference.writers),
            "rejections": pq.read_metadata(run.directory / "rejections.parquet").num_rows,
        },
        "bootstrap": bootstrap.describe_resampling(),
        "classification": {method: result.metrics for method, result in classifiers.items()},
        "detection": {method: result.metrics for method, result in detectors.items()},
        "comparisons": {
            "classification": compare_methods(bootstrap, classifiers, "accuracy"),
            "detection": compare_methods(bootstrap, detectors, "f1"),
        },
        "suspected_label_error_count": len(suspects),
    }
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    (run.directory / audit_tables.METRICS_FILE).write_bytes(orjson.dumps(metrics, option=options))
    return metrics


def list_methods(reference: Reference, kind: str) -> list[str]:
    methods = reference.run.description["methods"] if reference.sketch_count else {}
    return [method for method, method_kind in methods.items() if method_kind == kind]


def evaluate_classifiers(reference: Reference, bootstrap: Bootstrap) -> dict[str, MethodResult]:
    path = reference.run.directory / audit_tables.CLASSIFICATION_OUTCOMES_FILE
    with pq.ParquetWriter(path, audit_tables.CLASSIFICATION_OUTCOMES) as writer:
        methods = list_methods(reference, "classification")
        return {method: evaluate_classifier(reference, bootstrap, method, writer) for method in methods}


def evaluate_detectors(
    reference: Reference, bootstrap: Bootstrap
) -> tuple[dict[str, MethodResult], Proposals | None]:
    """Return each detector's result, and the detectors' label proposals."""
    results: dict[str, MethodResult] = {}
    alignments = []
    path = reference.run.directory / audit_tables.DETECTION_OUTCOMES_FILE
    with pq.ParquetWriter(path, audit_tables.DETECTION_OUTCOMES) as writer:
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
