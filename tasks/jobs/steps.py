"""Fitting and applying one step of a method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from sketchrec.errors import InputError
from sketchrec.learning.step_calls import call_fit, call_transform
from sketchrec.learning.visibility import get_visible_sketches
from sketchrec.step import Batch, FittedStep, MethodKind, Step
from sketchrec.utils.array_table import encode_arrays
from tasks.jobs.isolation import write_rows
from tasks.storage.artifact import Artifact, ArtifactRecord, write_table
from tasks.storage.layout import STATE_NAME, TRAINING_NAME
from tasks.storage.shards import Location, ShardSet
from tasks.storage.sketch_rows import load_stored_sketches
from tasks.storage.step_rows import load_states, read_step_table


@dataclass(frozen=True)
class StepInput:
    """Where a job's sketches, their upstream rows and the fitted states are. Keys are step names."""

    root: Path
    sketches: Sequence[Location]
    tables: Mapping[str, Sequence[Location]]
    states: Mapping[str, Artifact]

    def get_failures(self) -> list[str | None]:
        """Return each sketch's upstream failure, if any."""
        rows = zip(self.sketches, *self.tables.values(), strict=True)
        return [next(filter(None, (location.failure for location in row)), None) for row in rows]

    def load_tables(self, indices: Sequence[int]) -> dict[str, pa.Table]:
        return {
            name: read_step_table(self.root, [locations[index] for index in indices])
            for name, locations in self.tables.items()
        }


def fit_step(
    artifact: Artifact,
    record: ArtifactRecord,
    step: FittedStep,
    kind: MethodKind,
    upstream: Sequence[Step],
    source: StepInput,
    options: Batch,
) -> None:
    """Store a step's state, and the sketches that it was fitted on. `options` is a batch without data."""
    with artifact.create(record) as directory:
        failures = source.get_failures()
        if not (indices := [index for index, failure in enumerate(failures) if not failure]):
            raise InputError(f"no training sketch reached stage {step.name}: {failures[0]}")
        sketches = load_stored_sketches(source.root, [source.sketches[index] for index in indices])
        batch = replace(
            options,
            sketches=sketches,
            tables=source.load_tables(indices),
            states=load_states(source.states),
            is_calibration=np.asarray(options.is_calibration)[indices],
        )
        write_table(encode_arrays(call_fit(step, batch, kind, upstream)), directory / STATE_NAME)
        training = {
            "ink_digest": [sketch.compute_ink_digest() for sketch in sketches],
            "writer_id": pa.array([sketch.writer_id for sketch in sketches], pa.string()),
            "is_calibration": batch.is_calibration,
        }
        write_table(pa.table(training), directory / TRAINING_NAME)


def transform_batch(
    shard_set: ShardSet,
    digests: Sequence[str],
    step: Step,
    kind: MethodKind,
    source: StepInput,
    options: Batch,
) -> None:
    with shard_set.create_shard() as writer:
        sketches = load_stored_sketches(source.root, source.sketches)
        visible = get_visible_sketches(sketches, kind, options)
        states = load_states(source.states)

        def transform_subset(indices: Sequence[int]) -> pa.Table:
            subset = [visible[index] for index in indices]
            batch = replace(options, sketches=subset, tables=source.load_tables(indices), states=states)
            return call_transform(step, batch, kind)

        write_rows(writer, step.name, digests, source.get_failures(), transform_subset)
