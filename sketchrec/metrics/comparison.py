"""Comparison of two result directories: changed metrics, and symbols that were fixed or broken."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
lazy import pyarrow.compute as pc

from sketchrec.columns import decode_spans
from sketchrec.errors import InputError
from sketchrec.io.result_tables import iterate_method_rows, iterate_table_chunks
from sketchrec.metrics.audit_tables import CLASSIFICATION_OUTCOMES_FILE, DETECTION_OUTCOMES_FILE, METRICS_FILE
from sketchrec.metrics.summary import HEADLINE_METRICS

# `symbol_id` changes when another symbol of the sketch is relabelled, so a symbol is identified by its ink.
SYMBOL_KEYS = ["sketch_id", "label", "span_hash"]
EXAMPLE_FIELDS = ("symbol_id", "predicted_label", "error_kind")
SIDES = ("before", "after")


def get_headline_scores(metrics: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Return the scores of the printed summary by method. Each method's main score comes first."""
    return {
        method: {name: scores[name] for name in names}
        for kind, names in HEADLINE_METRICS.items()
        for method, scores in metrics[kind].items()
    }


def compare_results(
    before_directory: Path, after_directory: Path, example_limit: int = 100
) -> dict[str, Any]:
    """Return JSON-ready differences between two results.

    Returns:
        `metrics`: one `{method, metric, before, after, change}` per scalar metric of either result. A value
            is None on a side that lacks it. `metric` is a dotted path, such as "errors.miss.f1_gain".
        `symbols`: for each method of both results, `fixed_count`, `broken_count`, `common_count`,
            `only_before_count`, `only_after_count`, and up to `example_limit` symbols each in `fixed` and
            `broken`, as `{sketch_id, label, before, after}`. Both sides hold `EXAMPLE_FIELDS`.
    """
    directories = before_directory, after_directory
    metrics = [read_metrics(directory) for directory in directories]
    before, after = (dict(iterate_method_scalars(side)) for side in metrics)
    changes = []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        change = None if old is None or new is None else new - old
        changes.append({"method": key[0], "metric": key[1], "before": old, "after": new, "change": change})
    methods = [
        (kind, method)
        for kind in HEADLINE_METRICS
        for method in metrics[0][kind]
        if method in metrics[1][kind]
    ]
    symbols = {}
    for kind, method in methods:
        outcomes = (read_symbol_outcomes(directory, kind, method) for directory in directories)
        symbols[method] = compare_outcomes(next(outcomes), next(outcomes), example_limit)
    return {"metrics": changes, "symbols": symbols}


def read_metrics(directory: Path) -> dict[str, Any]:
    """Return the metrics of a result. A result without labelled sketches may lack the file."""
    path = directory / METRICS_FILE
    if directory.is_dir() and not path.exists():
        return {kind: {} for kind in HEADLINE_METRICS}
    try:
        return orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError) as error:
        raise InputError(f"{path}: cannot read the metrics: {error}") from error


def iterate_method_scalars(metrics: dict[str, Any]) -> Iterator[tuple[tuple[str, str], float]]:
    for kind in HEADLINE_METRICS:
        for method, scores in metrics[kind].items():
            yield from (((method, path), value) for path, value in iterate_scalars(scores))


def iterate_scalars(scores: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    """Yield the numbers in nested objects, except those per class and per writer."""
    for name, value in scores.items():
        if isinstance(value, int | float):
            yield prefix + name, value
        elif isinstance(value, dict) and name not in ("per_class", "per_writer"):
            yield from iterate_scalars(value, f"{prefix}{name}.")


def read_symbol_outcomes(directory: Path, kind: str, method: str) -> pa.Table:
    """Return `SYMBOL_KEYS`, `EXAMPLE_FIELDS` and `is_correct` of each distinct evaluated symbol."""
    names = ["sketch_id", "symbol_id", "predicted_label"]
    if kind == "classification":
        path = directory / CLASSIFICATION_OUTCOMES_FILE
        table = pa.concat_tables(iterate_method_rows(path, method, [*names, "is_correct"]))
        table = table.append_column("error_kind", pc.if_else(table["is_correct"], None, "wrong_class"))
    else:
        path = directory / DETECTION_OUTCOMES_FILE
        table = pa.concat_tables(iterate_method_rows(path, method, [*names, "error_kind", "outcome"]))
        table = table.filter(pc.is_in(table["outcome"], pa.array(["true_positive", "false_negative"])))
        table = table.append_column("is_correct", pc.equal(table["outcome"], "true_positive"))
    table = table.join(read_symbol_keys(directory), ["sketch_id", "symbol_id"]).sort_by("row")
    first_rows = table.group_by(SYMBOL_KEYS).aggregate([("row", "min")])["row_min"]
    table = table.filter(pc.is_in(table["row"], first_rows.combine_chunks()))
    return table.select([*SYMBOL_KEYS, *EXAMPLE_FIELDS, "is_correct"])


def read_symbol_keys(directory: Path) -> pa.Table:
    chunks = iterate_table_chunks(directory / "symbols.parquet", ["sketch_id", "symbol_id", "label", "spans"])
    return pa.concat_tables(
        chunk.drop_columns("spans").append_column(
            "span_hash", pa.array(hash_spans(*decode_spans(chunk["spans"])))
        )
        for chunk in chunks
    )


def hash_spans(spans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row's spans: the sum, modulo 2**64, of one multiply-xorshift hash each."""
    hashes = np.ones(len(spans), np.uint64)
    for values in spans.T.astype(np.uint64):
        hashes = (hashes + values) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return np.diff(np.cumulative_sum(hashes, include_initial=True)[offsets])


def compare_outcomes(before: pa.Table, after: pa.Table, example_limit: int) -> dict[str, Any]:
    common = before.join(after, SYMBOL_KEYS, join_type="inner", left_suffix="_before", right_suffix="_after")
    result: dict[str, Any] = {
        "common_count": len(common),
        "only_before_count": len(before) - len(common),
        "only_after_count": len(after) - len(common),
    }
    for name, correct_side, wrong_side in ("fixed", "after", "before"), ("broken", "before", "after"):
        changed = common.filter(
            pc.and_not(common[f"is_correct_{correct_side}"], common[f"is_correct_{wrong_side}"])
        )
        examples = changed.sort_by([("sketch_id", "ascending"), ("symbol_id_after", "ascending")])[
            :example_limit
        ]
        result[f"{name}_count"] = len(changed)
        result[name] = [
            {"sketch_id": row["sketch_id"], "label": row["label"]}
            | {side: {field: row[f"{field}_{side}"] for field in EXAMPLE_FIELDS} for side in SIDES}
            for row in examples.to_pylist()
        ]
    return result
