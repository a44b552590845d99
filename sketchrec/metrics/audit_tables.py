"""File names and schemas of the files that an evaluation writes. `docs/metrics.md` describes the columns."""

import pyarrow as pa

from schemas.tables import BOX_FIELDS, SPANS, build_schema

METRICS_FILE = "metrics.json"
CLASSIFICATION_OUTCOMES_FILE = "classification_outcomes.parquet"
DETECTION_OUTCOMES_FILE = "detection_outcomes.parquet"
LABEL_ERRORS_FILE = "suspected_label_errors.parquet"

CLASSIFICATION_OUTCOMES = build_schema(
    ("method", pa.string()),
    ("sketch_id", pa.string()),
    ("writer_id", pa.string()),
    ("symbol_id", pa.int32()),
    ("label", pa.string()),
    ("predicted_label", pa.string()),
    ("score", pa.float64()),
    ("label_score", pa.float64()),
    ("label_rank", pa.int32()),
    ("is_correct", pa.bool_()),
)
DETECTION_OUTCOMES = build_schema(
    ("method", pa.string()),
    ("sketch_id", pa.string()),
    ("writer_id", pa.string()),
    ("outcome", pa.string()),
    ("error_kind", pa.string()),
    ("detection_row", pa.int64()),
    ("symbol_id", pa.int32()),
    ("label", pa.string()),
    ("predicted_label", pa.string()),
    ("score", pa.float64()),
    ("iou", pa.float64()),
    ("is_exact", pa.bool_()),
)
LABEL_ERRORS = build_schema(
    ("rank", pa.int32()),
    ("sketch_id", pa.string()),
    ("writer_id", pa.string()),
    ("kind", pa.string()),
    ("suspicion", pa.float64()),
    ("symbol_ids", pa.list_(pa.int32())),
    ("labels", pa.list_(pa.string())),
    ("proposed_label", pa.string()),
    *BOX_FIELDS,
    ("spans", SPANS),
)
