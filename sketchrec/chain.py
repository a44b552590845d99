"""A method with parameter values, and the rules that decide what each of its steps may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from sketchrec.errors import InputError
from sketchrec.sketch import Sketch, Symbol
from sketchrec.step import FittedStep, Method, MethodKind, Step

type Parameters = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Chain:
    """The configured steps of a method, by name, in execution order."""

    kind: MethodKind
    steps: Mapping[str, Step]

    @classmethod
    def from_method(cls, method: Method, parameters: Parameters) -> Self:
        """Configure `method` with parameter values by step name. Entries of other steps are ignored."""
        steps = {}
        for step_class in method.steps:
            try:
                steps[step_class.name] = step_class(**parameters.get(step_class.name, {}))
            except ValidationError as error:
                causes = (
                    f"{'.'.join(map(str, (step_class.name, *cause['loc'])))} = {cause['input']!r}: "
                    f"{cause['msg']}"
                    for cause in error.errors()
                )
                raise InputError(f"invalid parameter {'; '.join(causes)}") from None
        return cls(method.kind, steps)

    @property
    def last_step(self) -> Step:
        return list(self.steps.values())[-1]

    def get_parameters(self) -> dict[str, dict[str, Any]]:
        return {name: step.model_dump(mode="json") for name, step in self.steps.items()}

    def get_lineage(self, name: str) -> list[Step]:
        """Return the step `name` and all steps upstream of it, in execution order."""
        required = {name}
        for step in reversed(list(self.steps.values())):
            if step.name in required:
                required.update(step.inputs)
        return [step for step in self.steps.values() if step.name in required]


def hide_labels(sketches: Sequence[Sketch], kind: MethodKind) -> list[Sketch]:
    """Reduce sketches to what a method may see at test time.

    A classifier keeps the symbols' spans, and sees the ink of an unlabelled sketch as one symbol.
    """
    return [
        Sketch(sketch.points, sketch.stroke_offsets, symbols=get_visible_symbols(sketch, kind))
        for sketch in sketches
    ]


def get_visible_symbols(sketch: Sketch, kind: MethodKind) -> tuple[Symbol, ...]:
    if kind == "detection" or not sketch.stroke_count:
        return ()
    if not sketch.is_labelled:
        return (sketch.build_symbol("", sketch.get_stroke_spans()),)
    return tuple(Symbol("", symbol.spans, symbol.box) for symbol in sketch.symbols)


def select_fit_subset(step: FittedStep, is_calibration: np.ndarray) -> np.ndarray:
    """Return the indices of the training sketches that `step` is fitted on."""
    if step.fit_subset == "all" or not is_calibration.any():
        return np.arange(len(is_calibration))
    return np.flatnonzero(is_calibration == (step.fit_subset == "calibration"))
