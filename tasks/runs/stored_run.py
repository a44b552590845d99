"""Access to a run's sketches, step tables and states in the artifact directory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa
import pyarrow.compute as pc

from sketchrec.errors import InputError
from sketchrec.sketch import Sketch
from sketchrec.step import State
from tasks.storage.artifact import Artifact
from tasks.storage.batches import Location
from tasks.storage.catalog import Catalog
from tasks.storage.layout import FOLDS_NAME, MODEL_NAME
from tasks.storage.step_rows import load_index, load_states, read_step_table
lazy from sketchrec.io.models.model_file import load_model
lazy from sketchrec.recognizer import Recognizer


class RunLayout(TypedDict, total=False):
    """The names of a run's artifacts.

    `fitted` lists all fitted artifacts of each fold. `states` and `steps` map a method to one dict per fold,
    by step name.
    """

    sources: str
    ingest: str
    folds: str
    model: str
    fitted: list[list[str]]
    states: dict[str, list[dict[str, str]]]
    steps: dict[str, list[dict[str, str]]]


@dataclass
class StoredRun:
    """The implementation of `sketchrec.run.Run`."""

    directory: Path
    description: dict[str, Any]
    root: Path
    layout: RunLayout

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(Artifact(self.root, self.layout["ingest"]))

    @cached_property
    def fold_by_sketch(self) -> dict[str, int]:
        if "folds" not in self.layout:
            return {}
        table = Artifact(self.root, self.layout["folds"]).read_table(FOLDS_NAME)
        table = table.filter(pc.equal(table["role"], "test"))
        return dict(zip(table["sketch_id"].to_pylist(), table["fold"].to_pylist(), strict=True))

    @cached_property
    def _recognizer(self) -> Recognizer:
        return load_model(
            Artifact(self.root, self.layout["model"]).path / MODEL_NAME, self.description["box_margin"]
        )

    @cached_property
    def _indexes(self) -> dict[str, dict[str, Location]]:
        return {}

    def load_index(self, name: str) -> dict[str, Location]:
        if name not in self._indexes:
            self._indexes[name] = load_index(Artifact(self.root, name))
        return self._indexes[name]

    def load_sketches(self, sketch_ids: Sequence[str]) -> list[Sketch]:
        return self.catalog.load_sketches(self.catalog.find_indices(sketch_ids))

    def load_step_table(self, method: str, step_name: str, sketch_ids: Sequence[str]) -> pa.Table:
        folds = self.layout["steps"][method]
        if step_name not in folds[0]:
            return self._recognizer.transform(self.load_sketches(sketch_ids))[step_name]
        locations = []
        for sketch_id, row in zip(sketch_ids, self.catalog.find_indices(sketch_ids), strict=True):
            index = self.load_index(folds[self.fold_by_sketch.get(sketch_id, 0)][step_name])
            if not (location := index.get(self.catalog.digests[row])):
                raise InputError(f"stage {step_name} has no rows for {sketch_id}, which is not a test sketch")
            locations.append(location)
        return read_step_table(self.root, locations)

    def load_states(self, method: str, sketch_id: str) -> dict[str, State]:
        if "model" in self.layout:
            return self._recognizer.states_
        names = self.layout["states"][method][self.fold_by_sketch.get(sketch_id, 0)]
        return load_states({step_name: Artifact(self.root, name) for step_name, name in names.items()})
