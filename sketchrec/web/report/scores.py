"""The figures of the report: `metrics.json` within a size limit, and the distribution of a run's results."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from sketchrec.io.result_tables import iterate_method_rows
from sketchrec.metrics.audit_tables import METRICS_FILE
from sketchrec.metrics.summary import list_exclusions
from sketchrec.run import Run
from sketchrec.web.report.serialization import take_within_size

LIST_BYTE_LIMIT = 250_000
HISTOGRAM_BIN_COUNT = 20


def read_metrics(run: Run) -> dict[str, Any] | None:
    """Return the metrics with their breakdowns as limited lists, or None if no sketch was evaluated."""
    path = run.directory / METRICS_FILE
    if not path.exists() or not (metrics := orjson.loads(path.read_bytes()))["counts"]["sketches"]:
        return None
    for scores in (*metrics["classification"].values(), *metrics["detection"].values()):
        for key in "per_class", "per_writer":
            rows = [{"name": name} | row for name, row in scores[key].items()]
            scores[key] = limit_rows(sorted(rows, key=lambda row: row["f1" if "f1" in row else "accuracy"]))
        scores["confusion"] = limit_rows(sorted(scores["confusion"], key=itemgetter("count"), reverse=True))
        if candidates := scores.get("candidates"):
            del candidates["confusion"], candidates["score_overlap"]["per_class"]
    return metrics


def list_notes(run: Run) -> list[str]:
    """Return the sentences on doubtful labels, and on what the headline scores leave out."""
    path = run.directory / METRICS_FILE
    exclusions = list_exclusions(orjson.loads(path.read_bytes())) if path.exists() else []
    return [*exclusions, *run.description.get("notes", ())]


def limit_rows(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the first `rows` that fit in `LIST_BYTE_LIMIT`, and the number of all."""
    return {"rows": take_within_size(rows, LIST_BYTE_LIMIT), "row_count": len(rows)}


def iterate_results(run: Run, method: str) -> Iterator[pa.Table]:
    """Yield a classifier's or a detector's results, in chunks with the same columns.

    The columns are `sketch_id`, `predicted_label`, `score`, `accepted`, `symbol_id` (null for a detection)
    and `detection_row` (null for a classification).
    """
    is_detector = run.description["methods"][method] == "detection"
    name, columns = (
        ("detections", ["label", "accepted"])
        if is_detector
        else ("classifications", ["predicted_label", "symbol_id"])
    )
    path = run.directory / f"{name}.parquet"
    for chunk in iterate_method_rows(path, method, ["sketch_id", "score", *columns]):
        row_count = len(chunk)
        yield pa.table(
            {
                "sketch_id": chunk["sketch_id"],
                "predicted_label": chunk[columns[0]],
                "score": chunk["score"],
                "accepted": chunk["accepted"] if is_detector else np.ones(row_count, bool),
                "symbol_id": pa.nulls(row_count, pa.int32()) if is_detector else chunk["symbol_id"],
                "detection_row": chunk["row"] if is_detector else pa.nulls(row_count, pa.int64()),
            }
        )


def summarize_results(run: Run, method: str) -> dict[str, Any]:
    """Count a method's accepted results by label, and its accepted and rejected results by score."""
    label_counts: Counter[str] = Counter()
    histograms = np.zeros((2, HISTOGRAM_BIN_COUNT), np.int64)
    for chunk in iterate_results(run, method):
        bins = (chunk["score"].to_numpy() * HISTOGRAM_BIN_COUNT).clip(0, HISTOGRAM_BIN_COUNT - 1)
        cells = chunk["accepted"].to_numpy() * HISTOGRAM_BIN_COUNT + bins.astype(np.int64)
        histograms += np.bincount(cells, minlength=histograms.size).reshape(histograms.shape)
        for item in chunk["predicted_label"].filter(chunk["accepted"]).value_counts().to_pylist():
            label_counts[item["values"]] += item["counts"]
    return {
        "rejected_counts": histograms[0].tolist(),
        "accepted_counts": histograms[1].tolist(),
        "per_class": limit_rows(
            [{"name": name, "count": count} for name, count in label_counts.most_common()]
        ),
    }
