"""The calls of a step's `fit` and `transform`, on repaired ink. Every runner of steps makes them here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sketchrec.conditioning.repaired_batch import RepairedBatch
from sketchrec.learning.visibility import Visibility, get_visible_sketches
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, MethodKind, Purpose, State, Step


def call_transform(step: Step, batch: Batch, kind: MethodKind) -> pa.Table:
    """`batch` has the sketches that the step may see, and the tables of `step.list_all_inputs()`."""
    repaired = RepairedBatch(batch, kind)
    return repaired.restore_spans(step.transform(repaired.batch))


def call_fit(step: FittedStep, batch: Batch, kind: MethodKind, upstream: Sequence[Step]) -> State:
    """`upstream` are the steps that `step` depends on, in execution order."""

    def derive_batch(sketches: Sequence[Sketch]) -> Batch:
        visibility = Visibility(kind, batch.seed, batch.symmetry)
        tables = run_steps(upstream, sketches, batch.states, visibility, "training", {})
        derived = replace(batch, is_calibration=np.zeros(len(sketches), bool), box_margin=0.0)
        return RepairedBatch(complete_batch(step, derived, sketches, tables, batch.states), kind).batch

    return step.fit(replace(RepairedBatch(batch, kind).batch, derive_batch=derive_batch))


def complete_batch(
    step: Step,
    options: Batch,
    sketches: Sequence[Sketch],
    tables: Mapping[str, pa.Table],
    states: Mapping[str, State],
) -> Batch:
    inputs = {name: tables[name] for name in step.list_all_inputs()}
    return replace(options, sketches=sketches, tables=inputs, states=states)


def run_steps(
    steps: Iterable[Step],
    sketches: Sequence[Sketch],
    states: Mapping[str, State],
    visibility: Visibility,
    purpose: Purpose,
    tables: dict[str, pa.Table],
) -> dict[str, pa.Table]:
    """Add the missing tables of `steps`, which are in execution order, to `tables`."""
    visible: dict[bool, Sequence[Sketch]] = {}
    for step in steps:
        if step.name not in tables:
            options = visibility.get_transform_options(step, purpose)
            if options.is_training not in visible:
                visible[options.is_training] = get_visible_sketches(sketches, visibility.kind, options)
            batch = complete_batch(step, options, visible[options.is_training], tables, states)
            tables[step.name] = call_transform(step, batch, visibility.kind)
    return tables
