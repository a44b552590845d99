"""Checks that a model holds exactly the values and arrays that its steps read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sketchrec.errors import InputError
from sketchrec.step import ClassifierStep, FittedStep, Method, Parameters, State, StateLayout


def check_parameters(method: Method, stored: Parameters) -> None:
    """Raise `InputError` if `method` took a value from the source because `stored` lacks it."""
    for step_name, values in method.get_parameters().items():
        if missing := list_missing_keys(values, stored.get(step_name, {})):
            raise InputError(f"step {step_name!r} lacks the parameter {missing[0]!r}")


def list_missing_keys(expected: Mapping[str, Any], actual: Any) -> list[str]:
    missing = []
    for key, value in expected.items():
        if not isinstance(actual, Mapping) or key not in actual:
            missing.append(key)
        elif isinstance(value, Mapping):
            missing += [f"{key}.{name}" for name in list_missing_keys(value, actual[key])]
    return missing


def check_states(method: Method, states: Mapping[str, State]) -> None:
    """Raise `InputError` unless `states` has the arrays that the fitted steps of `method` declare."""
    steps = {name: step for name, step in method.steps.items() if isinstance(step, FittedStep)}
    if unknown := sorted(states.keys() - steps.keys()):
        raise InputError(
            f"method {method.name!r} has no fitted step {unknown[0]!r}, for which there are the arrays "
            f"{sorted(states[unknown[0]])}"
        )
    for name, step in steps.items():
        state = states.get(name, {})
        if (layout := step.get_state_layout(state)) is not None:
            check_arrays(name, state, layout)
        elif isinstance(step, ClassifierStep) and "classes" not in state:
            raise InputError(f"step {name!r} lacks the array 'classes'")


def check_arrays(step_name: str, state: State, layout: StateLayout) -> None:
    if missing := [name for name in layout if name not in state]:
        raise InputError(f"step {step_name!r} lacks the array {missing[0]!r}")
    if unknown := [name for name in state if name not in layout]:
        raise InputError(f"step {step_name!r} has the unknown array {unknown[0]!r}")
    # The length of each named axis, and the first array that has it.
    lengths: dict[str, tuple[int, str]] = {}
    for name, (dtype, axes) in layout.items():
        array, subject = np.asarray(state[name]), f"array {name!r} of step {step_name!r}"
        if not np.issubdtype(array.dtype, dtype) or not array.dtype.isnative:
            raise InputError(f"{subject} has the dtype {array.dtype}, expected {np.dtype(dtype).name}")
        if array.ndim != len(axes):
            raise InputError(f"{subject} has the rank {array.ndim}, expected {len(axes)}")
        for index, (axis, length) in enumerate(zip(axes, array.shape, strict=True)):
            expected, source = (
                (axis, "") if isinstance(axis, int) else lengths.setdefault(axis, (length, name))
            )
            if length != expected:
                raise InputError(
                    f"{subject} has the length {length} on axis {index}, expected {expected}"
                    + (f" as in {source!r}" if source else "")
                )
