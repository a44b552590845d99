"""The catalog of an ingested corpus: each sketch's metadata and the location of its ink."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sketchrec.errors import InputError
from sketchrec.sketch import Sketch
from tasks.storage.artifact import Artifact
from tasks.storage.shards import Location, decode_locations
from tasks.storage.sketch_rows import load_stored_sketches

LOCATIONS_NAME = "locations.parquet"


class Catalog:
    """A sketch's index is its row in `sketches.parquet` of the ingestion artifact."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.table: pa.Table = artifact.read_table("sketches.parquet")

    @cached_property
    def digests(self) -> list[str]:
        return self.table["digest"].to_pylist()

    @cached_property
    def locations(self) -> list[Location]:
        return decode_locations(self.artifact.read_table(LOCATIONS_NAME))

    @cached_property
    def _index_by_id(self) -> dict[str, int]:
        return {sketch_id: index for index, sketch_id in enumerate(self.table["sketch_id"].to_pylist())}

    def find_indices(self, sketch_ids: Iterable[str]) -> list[int]:
        try:
            return [self._index_by_id[sketch_id] for sketch_id in sketch_ids]
        except KeyError as error:
            example = next(iter(self._index_by_id))
            raise InputError(
                f"the corpus has no sketch {error}; its first sketch_id is {example!r}"
            ) from None

    def list_classes(self, indices: np.ndarray) -> list[str]:
        symbols = self.artifact.read_table("symbols.parquet", ["sketch_id", "label"])
        is_selected = pc.is_in(symbols["sketch_id"], self.table["sketch_id"].take(indices))
        return sorted(symbols["label"].filter(is_selected).unique().to_pylist())

    def locate_sketches(self, indices: Iterable[int]) -> list[Location]:
        return [self.locations[index] for index in indices]

    def load_sketches(self, indices: Iterable[int]) -> list[Sketch]:
        return load_stored_sketches(self.artifact.root, self.locate_sketches(indices))
