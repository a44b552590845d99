"""The table of all strokes of a corpus."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.tables import STROKES
from sketchrec.columns import encode_ragged
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.io.sources.table_settings import SETTINGS_KEY
from sketchrec.sketch import Sketch
from tasks.storage.artifact import PARQUET_OPTIONS, Artifact, ArtifactRecord
from tasks.storage.catalog import Catalog

CHUNK_POINT_COUNT = 500_000


def write_strokes(
    artifact: Artifact, record: ArtifactRecord, ingestion: Artifact, settings: dict[str, Any]
) -> None:
    """`settings` are the manifest keys that apply when the tables are read as a corpus."""
    schema = STROKES.with_metadata(STROKES.metadata | {SETTINGS_KEY: orjson.dumps(settings)})
    catalog = Catalog(ingestion)
    chunk_ids = np.cumsum(catalog.table["point_count"].to_numpy()) // CHUNK_POINT_COUNT
    with (
        artifact.create(record) as directory,
        pq.ParquetWriter(
            directory / "strokes.parquet", schema, use_dictionary=["sketch_id"], **PARQUET_OPTIONS
        ) as writer,
    ):
        for indices in np.split(np.arange(len(chunk_ids)), np.flatnonzero(np.diff(chunk_ids)) + 1):
            writer.write_table(build_stroke_table(catalog.load_sketches(indices)))


def build_stroke_table(sketches: list[Sketch]) -> pa.Table:
    stroke_counts = np.array([sketch.stroke_count for sketch in sketches])
    lengths = np.concatenate([np.diff(sketch.stroke_offsets) for sketch in sketches])
    offsets = compute_offsets(lengths)
    x, y = np.concatenate([sketch.points for sketch in sketches]).T
    times = np.concatenate(
        [np.full(len(sketch.points), np.nan) if sketch.times is None else sketch.times for sketch in sketches]
    )
    has_times = ~np.logical_and.reduceat(np.isnan(times), offsets[:-1])
    return pa.table(
        [
            pa.array([sketch.sketch_id for sketch in sketches]).take(
                np.repeat(range(len(sketches)), stroke_counts)
            ),
            expand_ranges(0 * stroke_counts, stroke_counts),
            encode_ragged(x, offsets),
            encode_ragged(y, offsets),
            encode_ragged(times, offsets).take(pa.array(np.arange(len(lengths)), mask=~has_times)),
        ],
        schema=STROKES,
    )
