"""Checks of the artifacts in an artifact directory. Each function yields (artifact name, error) pairs."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas import tables
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact
from tasks.storage.layout import FOLDS_NAME, STATE_NAME, TRAINING_NAME
from tasks.storage.sketch_rows import INK, INK_NAME

type Errors = Iterator[tuple[str, str]]

SCHEMAS = {
    "sketches.parquet": tables.SKETCHES,
    "strokes.parquet": tables.STROKES,
    "symbols.parquet": tables.SYMBOLS,
    "background.parquet": tables.SYMBOLS,
    "rejections.parquet": tables.REJECTIONS,
    "classifications.parquet": tables.CLASSIFICATIONS,
    "detections.parquet": tables.DETECTIONS,
    "review.parquet": tables.REVIEW,
    "learning_curve.parquet": tables.LEARNING_CURVE,
    FOLDS_NAME: tables.FOLDS,
    STATE_NAME: tables.ARRAYS,
    INK_NAME: INK,
}


def matches_schema(actual: pa.Schema, expected: pa.Schema) -> bool:
    absent = set(tables.OPTIONAL_COLUMNS) - set(actual.names)
    return actual.equals(pa.schema(field for field in expected if field.name not in absent))


def verify_content(artifact: Artifact) -> Errors:
    """Check the checksums, the row counts and the schemas of an artifact's own files."""
    if error := artifact.find_own_error(is_thorough=True):
        yield artifact.name, error
        return
    record = artifact.read_record()
    if record.get("format_version", tables.FORMAT_VERSION) > tables.FORMAT_VERSION:
        yield (
            artifact.name,
            f"format version {record['format_version']} is newer than {tables.FORMAT_VERSION}",
        )
        return
    for name, description in record["files"].items():
        if "row_count" not in description:
            continue
        file = pq.ParquetFile(artifact.path / name)
        if file.metadata.num_rows != description["row_count"]:
            yield (
                artifact.name,
                f"{name} has {file.metadata.num_rows} rows, expected {description['row_count']}",
            )
        if name in SCHEMAS and not matches_schema(file.schema_arrow, SCHEMAS[name]):
            yield artifact.name, f"{name} does not have the schema of format version {tables.FORMAT_VERSION}"
    for shard in artifact.get_shards():
        if not shard.path.is_dir():
            yield artifact.name, f"shard {shard.name} is missing"


def verify_presence(run: StoredRun) -> Errors:
    for artifact in run.artifacts:
        if not artifact.path.is_dir():
            yield artifact.name, f"missing, but run {run.run_id} uses it"


def verify_independence(run: StoredRun) -> Errors:
    """Compare the sketches that each fit recorded with the test sketches of its fold.

    Test ink is an error in every run. A test writer is an error if the run claims writer independence.
    """
    layout = run.layout
    if "folds" not in layout:
        return
    sketches = Artifact(run.root, layout["ingest"]).read_table("sketches.parquet")
    folds = Artifact(run.root, layout["folds"]).read_table(FOLDS_NAME)
    columns = ["ink_digest", *(["writer_id"] if run.description["is_writer_independent"] else [])]
    for index, names in enumerate(layout["fitted"]):
        test_ids = folds.filter((pc.field("fold") == index) & (pc.field("role") == "test"))["sketch_id"]
        test = sketches.filter(pc.is_in(sketches["sketch_id"], test_ids))
        for name in names:
            training = Artifact(run.root, name).read_table(TRAINING_NAME)
            for column in columns:
                shared: pa.ChunkedArray = training[column].filter(pc.is_in(training[column], test[column]))
                if len(shared):
                    yield name, f"fitted on {column} {shared[0].as_py()!r}, which fold {index} tests"
