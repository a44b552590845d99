"""Application of a model file to a batch of sketches."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from sketchrec.io.models.model_file import read_model
from sketchrec.model import Model
from sketchrec.sketch import Sketch
from tasks.jobs.isolation import write_rows
from tasks.storage.nested_rows import nest_step_tables
from tasks.storage.shards import Location, ShardSet
from tasks.storage.sketch_rows import load_stored_sketches

EMPTY_REASON = "the sketch has no ink to classify"

# The path is inside a content-addressed artifact, so its content never changes.
load_cached_model = lru_cache(maxsize=2)(read_model)


def compute_outputs(model: Model, sketches: Sequence[Sketch]) -> pa.Table:
    tables = model.compute_tables(sketches)
    return nest_step_tables({name: tables[name] for name in model.method.output_step_names}, len(sketches))


def recognize_sketches(
    shard_set: ShardSet,
    digests: Sequence[str],
    locations: Sequence[Location],
    model_path: Path,
    box_margin: float,
) -> None:
    with shard_set.create_shard() as writer:
        model = load_cached_model(model_path, box_margin)
        sketches = load_stored_sketches(shard_set.root, locations)
        is_classifier = model.method.kind == "classification"
        write_rows(
            writer,
            "recognition",
            digests,
            [EMPTY_REASON if is_classifier and not len(sketch.points) else None for sketch in sketches],
            lambda indices: compute_outputs(model, [sketches[index] for index in indices]),
        )
