"""Metrics of a classifier on the labelled symbols. A symbol without a prediction is wrong."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from sketchrec.columns import decode_ragged, encode_labels, find_indices
from sketchrec.io.result_tables import CHUNK_ROW_COUNT, is_evaluation, iterate_method_rows
from sketchrec.metrics.bootstrap import Bootstrap
from sketchrec.metrics.breakdowns import list_confusion_cells, measure_calibration, tabulate_columns
from sketchrec.metrics.detection_matching import compute_f1_scores, compute_ratio
from sketchrec.metrics.method_result import MethodResult
from sketchrec.metrics.reference import Reference, index_sketches
from sketchrec.metrics.review import score_review
from sketchrec.utils.chunks import iterate_chunks

COLUMNS = ("sketch_id", "symbol_id", "predicted_label", "score", "alternatives")


class Classifications(NamedTuple):
    """Predictions for the symbols at `symbol_rows`.

    `label_ranks` is the one-based rank of the true label among the alternatives and `label_scores` its
    score. Both are 0 where it is not listed.
    """

    symbol_rows: np.ndarray
    predicted_labels: np.ndarray
    scores: np.ndarray
    label_scores: np.ndarray
    label_ranks: np.ndarray

    @classmethod
    def from_table(cls, reference: Reference, table: pa.Table) -> Self:
        """Read rows that have `COLUMNS` and `sketch_index`."""
        rows = reference.find_symbol_rows(table)
        table, rows = table.filter(rows >= 0), rows[rows >= 0]
        alternatives, offsets = decode_ragged(table["alternatives"])
        prediction_rows = np.repeat(np.arange(len(table)), np.diff(offsets))
        labels = find_indices(alternatives.field("label"), reference.classes)
        hits = np.flatnonzero(labels == reference.symbols.labels[rows][prediction_rows])
        label_scores, label_ranks = np.zeros(len(table)), np.zeros(len(table), np.int32)
        label_scores[prediction_rows[hits]] = alternatives.field("score").to_numpy()[hits]
        label_ranks[prediction_rows[hits]] = hits - offsets[prediction_rows[hits]] + 1
        predicted_labels = find_indices(table["predicted_label"], reference.classes)
        return cls(rows, predicted_labels, table["score"].to_numpy(), label_scores, label_ranks)


def read_classifications(reference: Reference, method: str) -> Classifications:
    """Return one row per labelled symbol. The predicted label is -1 where the method wrote no row."""
    count = reference.symbols.row_count
    result = Classifications(
        np.arange(count),
        np.full(count, -1, np.int32),
        np.zeros(count),
        np.zeros(count),
        np.zeros(count, np.int32),
    )
    for chunk in iterate_method_rows(reference.run.directory / "classifications.parquet", method, COLUMNS):
        part = Classifications.from_table(reference, index_sketches(chunk, reference.sketch_ids))
        for target, values in zip(result, part, strict=True):
            target[part.symbol_rows] = values
    return result


def evaluate_classifier(
    reference: Reference, bootstrap: Bootstrap, method: str, outcome_writer: pq.ParquetWriter
) -> MethodResult:
    """Compute the metrics of `method` and append its rows to the table of classification outcomes."""
    result = read_classifications(reference, method)
    sketch_index, labels = reference.symbols.sketch_index, reference.symbols.labels
    is_correct, has_prediction = result.predicted_labels == labels, result.predicted_labels >= 0
    samples = resample_accuracies(reference, bootstrap, result)
    samples["balanced_accuracy"] = bootstrap.resample_class_mean(sketch_index, labels, is_correct)

    correct_counts, predicted_counts, symbol_counts = (
        np.bincount(values, minlength=len(reference.classes))
        for values in (labels[is_correct], result.predicted_labels[has_prediction], labels)
    )
    per_class = {"symbol_count": symbol_counts} | compute_f1_scores(
        correct_counts, predicted_counts, symbol_counts
    )
    writer_totals = reference.sum_by_writer(np.diff(reference.symbol_offsets))
    writer_correct_counts = reference.sum_by_writer(reference.sum_by_sketch(sketch_index, is_correct))
    per_writer = {
        "symbol_count": writer_totals,
        "accuracy": compute_ratio(writer_correct_counts, writer_totals),
    }
    metrics = {
        "symbol_count": len(labels),
        "unclassified_count": int(np.count_nonzero(~has_prediction)),
        **bootstrap.summarize_statistics(samples),
        "confusion": list_confusion_cells(reference.classes, labels, result.predicted_labels),
        "per_class": tabulate_columns(reference.classes, per_class, symbol_counts + predicted_counts > 0),
        "per_writer": tabulate_columns(reference.writers, per_writer, writer_totals > 0),
        "calibration": measure_calibration(is_correct[has_prediction], result.scores[has_prediction]),
        "review": score_review(reference, method, reference.sum_by_sketch(sketch_index, ~is_correct) == 0),
        "learning_curve": compute_learning_curve(reference, bootstrap, method),
    }
    write_outcomes(reference, method, result, outcome_writer)
    return MethodResult(
        metrics, samples, is_correct, result.label_scores, result.predicted_labels, result.scores
    )


def resample_accuracies(
    reference: Reference, bootstrap: Bootstrap, result: Classifications
) -> dict[str, np.ndarray]:
    sketch_index = reference.symbols.sketch_index[result.symbol_rows]
    is_correct = result.predicted_labels == reference.symbols.labels[result.symbol_rows]
    samples = {"accuracy": bootstrap.resample_mean(sketch_index, is_correct)}
    for rank in (2, 3):
        is_listed = (result.label_ranks > 0) & (result.label_ranks <= rank)
        samples[f"top_{rank}_accuracy"] = bootstrap.resample_mean(sketch_index, is_correct | is_listed)
    return samples


def compute_learning_curve(reference: Reference, bootstrap: Bootstrap, method: str) -> list[dict[str, Any]]:
    """Return the accuracies for each number of training examples per class, in ascending order."""
    if not is_evaluation(reference.run.directory):
        return []
    parts: dict[int, list[Classifications]] = {}
    path = reference.run.directory / "learning_curve.parquet"
    for chunk in iterate_method_rows(path, method, [*COLUMNS, "example_count"]):
        table = index_sketches(chunk, reference.sketch_ids)
        example_counts = table["example_count"].to_numpy()
        for count in np.unique(example_counts).tolist():
            part = Classifications.from_table(reference, table.filter(example_counts == count))
            parts.setdefault(count, []).append(part)
    curve = []
    for count in sorted(parts):
        result = Classifications(*map(np.concatenate, zip(*parts[count], strict=True)))
        scores = bootstrap.summarize_statistics(resample_accuracies(reference, bootstrap, result))
        curve.append({"example_count": count, "symbol_count": len(result.symbol_rows), **scores})
    return curve


def write_outcomes(
    reference: Reference, method: str, result: Classifications, writer: pq.ParquetWriter
) -> None:
    for chunk in iterate_chunks(reference.symbols.row_count, CHUNK_ROW_COUNT):
        rows, predicted_labels, scores, label_scores, label_ranks = (values[chunk] for values in result)
        labels = reference.symbols.labels[rows]
        columns = {
            "method": pa.repeat(method, len(rows)),
            **reference.get_sketch_columns(reference.symbols.sketch_index[rows]),
            "symbol_id": reference.get_symbol_ids(rows),
            "label": encode_labels(reference.classes, labels),
            "predicted_label": encode_labels(reference.classes, predicted_labels),
            "score": pa.array(scores, mask=predicted_labels < 0),
            "label_score": pa.array(label_scores, mask=label_ranks == 0),
            "label_rank": pa.array(label_ranks, mask=label_ranks == 0),
            "is_correct": predicted_labels == labels,
        }
        writer.write_table(pa.table(columns, writer.schema))
