"""The kind of each false positive and false negative of a detector, and the table of outcomes."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from sketchrec.columns import encode_labels
from sketchrec.geometry.boxes import compute_iou
from sketchrec.io.result_tables import CHUNK_ROW_COUNT
from sketchrec.metrics.alignment import Alignment
from sketchrec.metrics.detection_matching import IOU_THRESHOLD, compute_f1_scores
from sketchrec.metrics.reference import Reference
from sketchrec.metrics.regions import Pairs, find_maximum_rows, take_or_fill
from sketchrec.utils.chunks import iterate_chunks

# An error has the first kind that applies to it.
ERROR_KINDS = ("duplicate", "merge", "wrong_class", "split", "poor_box", "false_detection", "miss")
OUTCOMES = ("true_positive", "false_positive", "below_threshold", "false_negative")


class Errors(NamedTuple):
    """The `rows` of detections or of symbols that are errors.

    `kinds` holds indices into `ERROR_KINDS`, and `related_rows` the symbol or detection involved, or -1.
    """

    rows: np.ndarray
    kinds: np.ndarray
    related_rows: np.ndarray


def classify_errors(alignment: Alignment) -> tuple[Errors, Errors]:
    """Return the false positives and the false negatives under the box criterion."""
    is_false_positive = alignment.is_accepted & ~alignment.is_true_positive
    is_found = alignment.flag_found_symbols()
    boxes = alignment.select_accepted(alignment.box_pairs)
    has_label = alignment.symbols.labels[boxes.symbols] == alignment.detections.labels[boxes.detections]
    has_box, is_unmatched = boxes.overlaps > IOU_THRESHOLD, is_false_positive[boxes.detections]
    evidence = [
        boxes.select_pairs(is_unmatched & has_label & has_box),
        alignment.find_merges(),
        boxes.select_pairs(~has_label & has_box),
        alignment.find_splits(),
        boxes.select_pairs(is_unmatched & has_label & ~has_box),
    ]
    transposed = [Pairs(pairs.detections, pairs.symbols, pairs.overlaps) for pairs in evidence]
    false_positives = assign_kinds(is_false_positive, transposed, "false_detection")
    false_negatives = assign_kinds(~is_found, evidence, "miss")

    # A miss is related to the detection that would match it at a lower threshold.
    matches = np.flatnonzero(alignment.box_matches >= 0)
    detection_rows = np.full(len(is_found), -1)
    detection_rows[alignment.box_matches[matches]] = matches
    is_miss = false_negatives.related_rows < 0
    false_negatives.related_rows[is_miss] = detection_rows[false_negatives.rows[is_miss]]
    return false_positives, false_negatives


def assign_kinds(is_error: np.ndarray, evidence: list[Pairs], default_kind: str) -> Errors:
    """Give each error the first kind in whose pairs it is the first member, and its largest overlap."""
    rows = np.flatnonzero(is_error)
    kinds, related_rows = np.full(len(rows), ERROR_KINDS.index(default_kind)), np.full(len(rows), -1)
    for kind, pairs in enumerate(evidence):
        own_rows, other_rows, overlaps = pairs.select_pairs(is_error[pairs[0]])
        best = find_maximum_rows(own_rows, overlaps, len(is_error))[rows]
        is_new = (best >= 0) & (related_rows < 0)
        kinds[is_new], related_rows[is_new] = kind, other_rows[best[is_new]]
    return Errors(rows, kinds, related_rows)


def summarize_errors(correct_count: int, false_positives: Errors, false_negatives: Errors) -> dict[str, Any]:
    """Count each kind, and compute the F1 gained by correcting that kind alone."""
    removed, found = (
        np.bincount(side.kinds, minlength=len(ERROR_KINDS)) for side in (false_positives, false_negatives)
    )
    detection_count, symbol_count = correct_count + removed.sum(), correct_count + found.sum()
    corrected = compute_f1_scores(correct_count + found, detection_count - removed + found, symbol_count)
    gains = corrected["f1"] - compute_f1_scores(correct_count, detection_count, symbol_count)["f1"]
    return {
        kind: {
            "false_positive_count": int(removed[index]),
            "false_negative_count": int(found[index]),
            "f1_gain": float(gains[index]),
        }
        for index, kind in enumerate(ERROR_KINDS)
    }


def write_outcomes(
    reference: Reference,
    method: str,
    alignment: Alignment,
    errors: tuple[Errors, Errors],
    writer: pq.ParquetWriter,
) -> None:
    """Append one row per detection and per false negative, sorted by sketch."""
    false_positives, false_negatives = errors
    symbols, detections = alignment.symbols, alignment.detections
    detection_rows = np.append(np.arange(detections.row_count), false_negatives.related_rows)
    symbol_rows = np.append(alignment.box_matches, false_negatives.rows)
    symbol_rows[false_positives.rows] = false_positives.related_rows
    kinds = np.append(np.full(detections.row_count, -1), false_negatives.kinds)
    kinds[false_positives.rows] = false_positives.kinds
    outcomes = np.full(len(kinds), OUTCOMES.index("false_negative"), np.int8)
    outcomes[: detections.row_count] = np.select(
        [alignment.is_true_positive, alignment.is_accepted], [0, 1], 2
    )
    sketch_index = np.append(detections.sketch_index, symbols.sketch_index[false_negatives.rows])
    order = np.argsort(sketch_index, kind="stable")
    for chunk in iterate_chunks(len(order), CHUNK_ROW_COUNT):
        rows = order[chunk]
        symbol, detection = symbol_rows[rows], detection_rows[rows]
        is_pair = (symbol >= 0) & (detection >= 0)
        iou, symbol_ids = np.zeros(len(rows)), np.zeros(len(rows), np.int32)
        iou[is_pair] = compute_iou(symbols.boxes[symbol[is_pair]], detections.boxes[detection[is_pair]])
        symbol_ids[symbol >= 0] = reference.get_symbol_ids(symbol[symbol >= 0])
        columns = {
            "method": pa.repeat(method, len(rows)),
            **reference.get_sketch_columns(sketch_index[rows]),
            "outcome": encode_labels(OUTCOMES, outcomes[rows]),
            "error_kind": encode_labels(ERROR_KINDS, kinds[rows]),
            "detection_row": pa.array(take_or_fill(alignment.file_rows, detection, 0), mask=detection < 0),
            "symbol_id": pa.array(symbol_ids, mask=symbol < 0),
            "label": encode_labels(reference.classes, take_or_fill(symbols.labels, symbol, -1)),
            "predicted_label": encode_labels(
                reference.classes, take_or_fill(detections.labels, detection, -1)
            ),
            "score": pa.array(take_or_fill(alignment.scores, detection, 0), mask=detection < 0),
            "iou": pa.array(iou, mask=~is_pair),
            "is_exact": is_pair & (take_or_fill(alignment.exact_matches, detection, -1) == symbol),
        }
        writer.write_table(pa.table(columns, writer.schema))
