"""Access to a run's sketches, step tables and states in the artifact directory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypedDict

import pyarrow as pa
lazy import pyarrow.compute as pc

from sketchrec.errors import InputError
from tasks.storage.artifact import Artifact
from tasks.storage.layout import FOLDS_NAME, MODEL_NAME, STAGES
lazy from sketchrec.io.models.migration import migrate_format_1
lazy from sketchrec.io.models.model_file import read_model
lazy from sketchrec.model import Model
lazy from sketchrec.registry import get_method
lazy from sketchrec.sketch import Sketch
lazy from sketchrec.step import Parameters, State
lazy from tasks.storage.catalog import Catalog
lazy from tasks.storage.nested_rows import select_step_rows
lazy from tasks.storage.shards import Location
lazy from tasks.storage.step_rows import load_index, load_states, read_step_table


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
    """A run in the artifact directory `root`. It has the interface `sketchrec.run.Run`.

    For a finished run, `description` is the whole content of its record, the file `record_path`. `directory`
    is valid inside `open_files`, and in the stages that add result files.
    """

    root: Path
    description: dict[str, Any]
    layout: RunLayout
    record_path: Path = Path()
    directory: Path = Path()
    _indexes: dict[str, dict[str, Location]] = field(default_factory=dict)

    @property
    def run_id(self) -> str:
        return self.description["run_id"]

    @property
    def artifacts(self) -> list[Artifact]:
        return [Artifact(self.root, name) for name in self.description["artifacts"]]

    @property
    def has_format_1(self) -> bool:
        """Whether the parameters and states are those of model format 1, whose runs record no version."""
        return "run_id" in self.description and "model_format_version" not in self.description

    @cached_property
    def parameters(self) -> Parameters:
        """The values of all steps, in the current format."""
        parameters = self.description["parameters"]
        for method in self.description["methods"] if self.has_format_1 else ():
            parameters = migrate_format_1(method, parameters, {})[0]
        return parameters

    @contextmanager
    def open_files(self) -> Iterator[Self]:
        """Yield the run with its result files, even if a later run has replaced the published ones."""
        for artifact in self.artifacts:
            if error := artifact.find_error():
                raise InputError(
                    f"artifact {artifact.name} of run {self.run_id} in {self.root} is unusable ({error}); "
                    f"run {self.description['task']} again to rebuild it"
                )
        with TemporaryDirectory() as directory:
            for name, path in self.description["files"].items():
                Path(directory, name).symlink_to(self.root / STAGES / path)
            yield replace(self, directory=Path(directory))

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
    def _applied_model(self) -> Model:
        path = Artifact(self.root, self.layout["model"]).path / MODEL_NAME
        return read_model(path, self.description["box_margin"])

    def load_index(self, name: str) -> dict[str, Location]:
        if name not in self._indexes:
            self._indexes[name] = load_index(Artifact(self.root, name))
        return self._indexes[name]

    def load_sketches(self, sketch_ids: Sequence[str]) -> list[Sketch]:
        return self.catalog.load_sketches(self.catalog.find_indices(sketch_ids))

    def load_step_table(self, method: str, step_name: str, sketch_ids: Sequence[str]) -> pa.Table:
        folds = self.layout["steps"][method]
        if step_name not in folds[0]:
            model = self.load_model(method, sketch_ids[0])
            return model.compute_tables(self.load_sketches(sketch_ids))[step_name]
        locations = []
        for sketch_id, row in zip(sketch_ids, self.catalog.find_indices(sketch_ids), strict=True):
            index = self.load_index(folds[self.fold_by_sketch.get(sketch_id, 0)][step_name])
            if not (location := index.get(self.catalog.digests[row])):
                raise InputError(f"stage {step_name} has no rows for {sketch_id}, which is not a test sketch")
            locations.append(location)
        return select_step_rows(read_step_table(self.root, locations), step_name)

    def load_states(self, method: str, sketch_id: str) -> dict[str, State]:
        return self.load_model(method, sketch_id).states

    def load_model(self, method: str, sketch_id: str) -> Model:
        """Return the model that predicted the given test sketch."""
        if "model" in self.layout:
            return self._applied_model
        names = self.layout["states"][method][self.fold_by_sketch.get(sketch_id, 0)]
        states = load_states({step_name: Artifact(self.root, name) for step_name, name in names.items()})
        configured = get_method(method).configure_steps(self.parameters)
        if self.has_format_1:
            states = dict(migrate_format_1(method, self.description["parameters"], states)[1])
        return Model(configured, box_margin=self.description["box_margin"], states=states)
