"""Application of a model file to a batch of sketches."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sketchrec.io.models.model_file import read_model
from tasks.jobs.isolation import write_rows
from tasks.storage.shards import Location, ShardSet
from tasks.storage.sketch_rows import load_stored_sketches

# The path is inside a content-addressed artifact, so its content never changes.
load_cached_model = lru_cache(maxsize=2)(read_model)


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
        write_rows(
            writer,
            "recognition",
            digests,
            [None] * len(digests),
            lambda indices: model.compute_predictions([sketches[index] for index in indices]),
        )
