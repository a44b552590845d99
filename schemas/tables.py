"""Arrow schemas of the tables in an output directory.

Coordinates and point indices refer to the ingested strokes. A span's `stop` is exclusive. `symbol_id` is the
zero-based index of a symbol within its sketch.
"""

import pyarrow as pa

FORMAT_VERSION = 1

BOX_COLUMNS = ("x_min", "y_min", "x_max", "y_max")
SPAN_FIELDS = ("stroke_index", "start", "stop")
SPANS = pa.list_(pa.struct([(name, pa.int32()) for name in SPAN_FIELDS]))
ALTERNATIVES = pa.list_(pa.struct([("label", pa.string()), ("score", pa.float64())]))
BOX_FIELDS = [(name, pa.float64()) for name in BOX_COLUMNS]


def build_schema(*fields: tuple[str, pa.DataType]) -> pa.Schema:
    """Return a schema whose metadata holds the format version."""
    return pa.schema(fields, metadata={"sketchrec.format_version": str(FORMAT_VERSION)})


# Flags that tables of version 0.1.0 lack. They are false there.
OPTIONAL_COLUMNS = ("is_unreviewed", "has_new_indices")

SKETCHES = build_schema(
    ("sketch_id", pa.string()),
    ("writer_id", pa.string()),
    ("source_path", pa.string()),
    ("format", pa.string()),
    ("stroke_count", pa.int32()),
    ("point_count", pa.int32()),
    ("symbol_count", pa.int32()),
    ("is_labelled", pa.bool_()),
    ("is_isolated", pa.bool_()),
    ("digest", pa.string()),
    ("ink_digest", pa.string()),
    ("duplicate_of", pa.string()),
    ("is_unreviewed", pa.bool_()),
    ("has_new_indices", pa.bool_()),
)
STROKES = build_schema(
    ("sketch_id", pa.string()),
    ("stroke_index", pa.int32()),
    ("x", pa.list_(pa.float64())),
    ("y", pa.list_(pa.float64())),
    ("t", pa.list_(pa.float64())),
)
# Also the schema of background.parquet, which holds the ink with a background label.
SYMBOLS = build_schema(
    ("sketch_id", pa.string()),
    ("symbol_id", pa.int32()),
    ("label", pa.string()),
    *BOX_FIELDS,
    ("spans", SPANS),
)
REJECTIONS = build_schema(("source_path", pa.string()), ("position", pa.string()), ("reason", pa.string()))
SKIPPED = build_schema(("source_path", pa.string()), ("reason", pa.string()))
# `role` is "fit", "calibration" (both are training data) or "test".
FOLDS = build_schema(("fold", pa.int32()), ("sketch_id", pa.string()), ("role", pa.string()))
# `fold` is null in the output of recognition, and `label` is null for an unlabelled sketch.
CLASSIFICATIONS = build_schema(
    ("method", pa.string()),
    ("fold", pa.int32()),
    ("sketch_id", pa.string()),
    ("symbol_id", pa.int32()),
    ("label", pa.string()),
    ("predicted_label", pa.string()),
    ("score", pa.float64()),
    ("alternatives", ALTERNATIVES),
)
DETECTIONS = build_schema(
    ("method", pa.string()),
    ("fold", pa.int32()),
    ("sketch_id", pa.string()),
    ("label", pa.string()),
    ("score", pa.float64()),
    ("accepted", pa.bool_()),
    *BOX_FIELDS,
    ("spans", SPANS),
    ("alternatives", ALTERNATIVES),
)
# `confidence` is the probability that the sketch's whole result is right. `reason` is null without a doubt.
REVIEW = build_schema(
    ("method", pa.string()),
    ("fold", pa.int32()),
    ("sketch_id", pa.string()),
    ("confidence", pa.float64()),
    ("reason", pa.string()),
    ("needs_review", pa.bool_()),
)
LEARNING_CURVE = CLASSIFICATIONS.insert(2, pa.field("example_count", pa.int32()))
# The state of a fitted step, or a model file: `data` holds the array's bytes in C order.
ARRAYS = build_schema(
    ("name", pa.string()),
    ("dtype", pa.string()),
    ("shape", pa.list_(pa.int64())),
    ("data", pa.large_binary()),
)
