"""Application of a model file to a batch of sketches."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sketchrec.io.models.model_file import load_model
from tasks.jobs.isolation import write_rows
from tasks.storage.batches import BatchSet, Location
from tasks.storage.sketch_rows import load_stored_sketches

# The path is inside a content-addressed artifact, so its content never changes.
load_cached_model = lru_cache(maxsize=2)(load_model)


def recognize_sketches(
    batch_set: BatchSet,
    digests: Sequence[str],
    locations: Sequence[Location],
    model_path: Path,
    box_margin: float,
) -> None:
    with batch_set.create_batch() as writer:
        recognizer = load_cached_model(model_path, box_margin)
        sketches = load_stored_sketches(batch_set.root, locations)
        write_rows(
            writer,
            "recognition",
            digests,
            [None] * len(digests),
            lambda indices: recognizer.predict([sketches[index] for index in indices]),
        )
