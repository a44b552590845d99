"""Assembly of the prediction tables of an output directory from per-sketch rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.tables import CLASSIFICATIONS, DETECTIONS, LEARNING_CURVE, REJECTIONS, REVIEW
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.review import derive_review, flag_review
from sketchrec.step import Method, MethodKind
from sketchrec.utils.chunks import iterate_chunks
from tasks.storage.artifact import PARQUET_OPTIONS, Artifact, ArtifactRecord, write_table
from tasks.storage.catalog import Catalog
from tasks.storage.nested_rows import select_step_rows
from tasks.storage.shards import ROWS_NAME
from tasks.storage.step_rows import load_failures, load_index, read_step_table

CHUNK_SKETCH_COUNT = 5000
SCHEMAS = {"classification": CLASSIFICATIONS, "detection": DETECTIONS}


@dataclass(frozen=True)
class Predictions:
    """The artifact that holds one method's predictions for the catalog rows `rows`.

    `extra_outputs` holds the same for the steps in `Method.extra_outputs`, by table name.
    """

    method: str
    kind: MethodKind
    fold: int | None
    artifact: Artifact
    rows: np.ndarray
    step_name: str = ""
    extra_outputs: Mapping[str, Predictions] = field(default_factory=dict)

    @classmethod
    def from_artifacts(
        cls, method: Method, fold: int | None, artifacts: Mapping[str, Artifact], rows: np.ndarray
    ) -> Self:
        """`artifacts` holds the artifact of each output step, by step name."""
        extra_outputs = {
            table_name: cls(method.name, method.kind, fold, artifacts[step_name], rows, step_name)
            for table_name, step_name in method.extra_outputs.items()
        }
        step_name = method.prediction_step.name
        return cls(method.name, method.kind, fold, artifacts[step_name], rows, step_name, extra_outputs)


def write_tables(
    artifact: Artifact,
    record: ArtifactRecord,
    ingestion: Artifact,
    predictions: Sequence[Predictions],
    learning_curves: Sequence[Predictions] | None,
    indexes: Sequence[Artifact],
) -> None:
    """`indexes` are the artifacts of all per-sketch stages. Their failures become rejections."""
    with artifact.create(record) as directory:
        catalog = Catalog(ingestion)
        labels = ingestion.read_table("symbols.parquet", ["label"])["label"]
        for kind, schema in SCHEMAS.items():
            with pq.ParquetWriter(directory / f"{kind}s.parquet", schema, **PARQUET_OPTIONS) as writer:
                for part in (part for part in predictions if part.kind == kind):
                    for table, rows in iterate_predictions(catalog, part):
                        writer.write_table(complete_table(table, rows, part, catalog, labels, schema))
        with pq.ParquetWriter(directory / "review.parquet", REVIEW, **PARQUET_OPTIONS) as writer:
            for part in predictions:
                for table, rows in iterate_reviews(catalog, part):
                    writer.write_table(complete_table(table, rows, part, catalog, labels, REVIEW))
        if learning_curves is not None:
            tables = [load_learning_curve(part, catalog, labels) for part in learning_curves]
            write_table(
                pa.concat_tables([LEARNING_CURVE.empty_table(), *tables]),
                directory / "learning_curve.parquet",
            )
        failures = collect_failures(catalog, indexes)
        rejections = pa.concat_tables([ingestion.read_table("rejections.parquet").cast(REJECTIONS), failures])
        write_table(rejections, directory / "rejections.parquet")
        record["rejection_count"] = len(rejections)
        record["failed_sketch_count"] = len(failures["position"].unique())


def iterate_step_tables(catalog: Catalog, part: Predictions) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield a step's rows for the sketches that did not fail, and the catalog row of each `sketch_index`."""
    index = load_index(part.artifact)
    finished = part.rows[[not index[catalog.digests[row]].failure for row in part.rows]]
    for chunk in iterate_chunks(len(finished), CHUNK_SKETCH_COUNT):
        table = read_step_table(part.artifact.root, [index[catalog.digests[row]] for row in finished[chunk]])
        yield select_step_rows(table, part.step_name), finished[chunk]


def iterate_predictions(catalog: Catalog, part: Predictions) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield tables of predictions, each with the catalog row of every prediction."""
    for table, rows in iterate_step_tables(catalog, part):
        if len(table):
            yield table, rows[table["sketch_index"].to_numpy()]


def iterate_reviews(catalog: Catalog, part: Predictions) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield tables with one row per sketch, each with the catalog rows of its sketches."""
    output = part.extra_outputs.get("review")
    for table, rows in iterate_step_tables(catalog, output or part):
        yield flag_review(table if output else derive_review(table, part.kind, len(rows))), rows


def load_learning_curve(part: Predictions, catalog: Catalog, labels: pa.ChunkedArray) -> pa.Table:
    table = part.artifact.read_table(ROWS_NAME)
    indices = pc.index_in(table["digest"].cast(pa.string()), catalog.table["digest"].take(part.rows))
    return complete_table(table, part.rows[indices.to_numpy()], part, catalog, labels, LEARNING_CURVE)


def complete_table(
    table: pa.Table,
    rows: np.ndarray,
    part: Predictions,
    catalog: Catalog,
    labels: pa.ChunkedArray,
    schema: pa.Schema,
) -> pa.Table:
    """Add the columns that identify a prediction, and a classified symbol's true label."""
    columns = {
        "method": pa.repeat(part.method, len(table)),
        "fold": pa.repeat(pa.scalar(part.fold, pa.int32()), len(table)),
        "sketch_id": catalog.table["sketch_id"].take(rows),
    }
    if "symbol_id" in schema.names:
        symbol_counts = catalog.table["symbol_count"].to_numpy()
        symbol_rows = compute_offsets(symbol_counts)[rows] + table["symbol_id"].to_numpy()
        columns["label"] = labels.take(pa.array(symbol_rows, mask=symbol_counts[rows] == 0))
    return pa.table({name: columns[name] if name in columns else table[name] for name in schema.names}).cast(
        schema
    )


def collect_failures(catalog: Catalog, indexes: Sequence[Artifact]) -> pa.Table:
    """Return one rejection per sketch and reason. Its `position` is the sketch's `sketch_id`."""
    failures = load_failures(indexes)
    rows = catalog.table.select(["digest", "source_path", "sketch_id"]).join(
        failures, "digest", join_type="inner"
    )
    rows = rows.sort_by([("sketch_id", "ascending"), ("failure", "ascending")])
    return pa.table([rows["source_path"], rows["sketch_id"], rows["failure"]], schema=REJECTIONS)
