"""The interface between recognition methods and the code that runs them.

A method is a sequence of steps. A step's fields are its parameters. Each step maps sketches and the tables of
earlier steps to a new table, and a fitted step first learns a state from training sketches. `Model` runs
the steps in one process; the pipeline runs each one as a cached stage.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, ValidationError, field_serializer
from pydantic.fields import FieldInfo

from sketchrec.columns import encode_alternatives, encode_labels
from sketchrec.errors import InputError
from sketchrec.sketch import Sketch

type State = Mapping[str, np.ndarray]
# The dtype and the axes of each array of a state. An axis is a length, or a name for axes of equal length.
type StateLayout = Mapping[str, tuple[type, tuple[str | int, ...]]]
type Parameters = Mapping[str, Mapping[str, Any]]
type Purpose = Literal["training", "calibration", "test"]
type MethodKind = Literal["classification", "detection"]

# The step that repairs the ink. The registry puts it ahead of each method's steps.
CONDITIONING_NAME = "ink"
# Arrays of a state with this prefix serve the calibration only, and are left out of models.
PRELIMINARY_PREFIX = "preliminary_"


@dataclass(frozen=True)
class Batch:
    """The input of a step.

    Attributes:
        sketches: In `fit`, labelled sketches. In `transform`, a classifier receives symbols with empty
            labels and a detector receives no symbols, unless `is_training` is true. The ink is repaired. A
            column `spans` refers to the repaired ink inside a step, and to the source ink outside.
        tables: The output of each step in `Step.inputs`, by step name.
        states: The state of this step (in `transform`) and of every fitted step upstream of it.
        is_training: Whether a step with `samples_training_rows` is producing training rows.
        is_preliminary: Whether a step with `has_preliminary_state` is producing rows for a calibration, and
            so must use the arrays that it fitted without the calibration subset.
        is_calibration: In `fit`, one flag per sketch, true for the calibration subset: the manifest's
            validation split, or else some of the training writers. All false for a single sketch.
        symmetry: The manifest's `symmetry`. Valid in `fit` only.
        box_margin: The manifest's `box_margin`, in source units.
        seed: The run's seed in `fit` and where `is_training` is true, else 0.
        thread_count: The number of threads that `fit` may use. The result must not depend on it.
        derive_batch: In `fit`, runs the upstream steps on other labelled sketches, and returns their batch.
    """

    sketches: Sequence[Sketch]
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    states: Mapping[str, State] = field(default_factory=dict)
    is_training: bool = False
    is_calibration: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    symmetry: str = "none"
    box_margin: float = 0.0
    seed: int = 0
    thread_count: int = 1
    is_preliminary: bool = False
    derive_batch: Callable[[Sequence[Sketch]], Batch] | None = None

    def get_labels(self) -> np.ndarray:
        """Return the label of every symbol, in sketch order."""
        return np.array([symbol.label for sketch in self.sketches for symbol in sketch.symbols], dtype=str)

    def get_symbol_columns(self) -> dict[str, np.ndarray]:
        """Return the columns `sketch_index` and `symbol_id` of a table with one row per symbol."""
        counts = np.array([len(sketch.symbols) for sketch in self.sketches], dtype=np.int32)
        sketch_index = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        first_rows = np.cumsum(counts, dtype=np.int32) - counts
        symbol_id = np.arange(len(sketch_index), dtype=np.int32) - first_rows[sketch_index]
        return {"sketch_index": sketch_index, "symbol_id": symbol_id}

    def get_row_offsets(self, step_name: str) -> np.ndarray:
        """Return offsets such that sketch `i` has the rows `offsets[i]:offsets[i + 1]` of a step's table."""
        sketch_index = self.tables[step_name]["sketch_index"].to_numpy()
        return np.searchsorted(sketch_index, np.arange(len(self.sketches) + 1))

    def create_generator(self, *content: str | int) -> np.random.Generator:
        """Return a random generator that depends on `seed` and `content` only."""
        digest = hashlib.sha256(":".join(map(str, (self.seed, *content))).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest))


def is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def encode_constants(value: Any) -> Any:
    """Convert named tuples to dictionaries, so that stored constants do not depend on their order."""
    if not is_named_tuple(value):
        return value
    return {name: encode_constants(item) for name, item in value._asdict().items()}


class Step(BaseModel):
    """A step without a state.

    A field whose default is a `NamedTuple` holds constants. Like a parameter it is stored in models and cache
    keys, so a new default changes newly trained models only; but it is not an option.

    Class attributes:
        name: The name of the stage and of its Luigi configuration section; unique over all methods.
        task_family: The Luigi task that runs `transform`. By default, `Apply` and the class name.
        inputs: The earlier steps whose tables this step reads.
        samples_training_rows: Whether `transform` reads labels when `batch.is_training` is true, to emit a
            sample of training rows in place of all rows. Later steps are then fitted on that sample.
        has_preliminary_state: Whether `transform` reads `batch.is_preliminary`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    name: ClassVar[str]
    task_family: ClassVar[str] = ""
    inputs: ClassVar[tuple[str, ...]] = ()
    samples_training_rows: ClassVar[bool] = False
    has_preliminary_state: ClassVar[bool] = False

    @classmethod
    def list_all_inputs(cls) -> tuple[str, ...]:
        """Return `inputs` and the conditioning step, whose table every other step's sketches come from."""
        return () if cls.name == CONDITIONING_NAME else (CONDITIONING_NAME, *cls.inputs)

    @classmethod
    def get_option_fields(cls) -> dict[str, FieldInfo]:
        """Return the fields that users set: all but the constants."""
        return {name: info for name, info in cls.model_fields.items() if not is_named_tuple(info.default)}

    @field_serializer("*", mode="wrap")
    def serialize_field(self, value: Any, serialize: Callable[[Any], Any]) -> Any:
        return encode_constants(value) if is_named_tuple(value) else serialize(value)

    def transform(self, batch: Batch) -> pa.Table:
        """Return a table sorted by its int32 column `sketch_index`, an index into `batch.sketches`.

        The rows of a sketch must be bit-identical whichever other sketches are in the batch, and the schema
        must be the same for every batch, including one that yields no rows.
        """
        raise NotImplementedError


class FittedStep(Step):
    """A step that learns a state.

    `fit_subset` selects the training sketches that `fit` receives: "all", "fit" (all but the calibration
    subset) or "calibration". For "calibration" the input tables are computed as for test sketches.
    `fit_task_family` is the Luigi task that runs `fit`: by default, `Fit` and the class name.
    `state_layout`, if it is set, is checked when a model is saved or loaded.
    """

    fit_task_family: ClassVar[str] = ""
    fit_subset: ClassVar[Literal["all", "fit", "calibration"]] = "all"
    state_layout: ClassVar[StateLayout | None] = None

    def get_state_layout(self, state: State) -> StateLayout | None:
        """Return `state_layout`. An override may depend on the fields and on the unchecked `state`."""
        return self.state_layout

    def fit(self, batch: Batch) -> State:
        """Return the state as named numeric or string arrays. `transform` receives them read-only."""
        raise NotImplementedError


class ClassifierStep(FittedStep):
    """The prediction step of a classification method. Its state holds the sorted labels as `classes`."""

    def predict_proba(self, batch: Batch) -> np.ndarray:
        """Return class probabilities of shape (symbol_count, class_count)."""
        raise NotImplementedError

    def transform(self, batch: Batch) -> pa.Table:
        classes = batch.states[self.name]["classes"]
        probabilities = self.predict_proba(batch)
        return pa.table(
            {
                **batch.get_symbol_columns(),
                "predicted_label": encode_labels(classes, probabilities.argmax(axis=1)),
                "score": probabilities.max(axis=1).astype(np.float64),
                "alternatives": encode_alternatives(classes, probabilities),
            }
        )


@dataclass(frozen=True)
class Method:
    """A recognition method: its step classes in execution order, and their parameter values by step name.

    The prediction step of a classification method is a `ClassifierStep`. That of a detection method emits
    `sketch_index` and the columns of `schemas.tables.DETECTIONS` from `label` on, in source units. It is the
    last step but for `review_step`, which emits one row per sketch: `sketch_index`, `confidence` (float64)
    and `reason` (a string of `sketchrec.review`, or null).
    `candidate_step` names the step whose rows are a detector's scored candidates: the box columns, `label`
    (null for background) and `score`, plus `spans` if candidates are groups of ink. The registry sets
    `name`.
    """

    kind: MethodKind
    step_classes: tuple[type[Step], ...]
    candidate_step: str | None = None
    name: str = ""
    parameters: Parameters = field(default_factory=dict)
    review_step: str | None = None

    @cached_property
    def steps(self) -> dict[str, Step]:
        """The steps with their parameter values, by name, in execution order."""
        steps = {}
        for step_class in self.step_classes:
            try:
                steps[step_class.name] = step_class(**self.parameters.get(step_class.name, {}))
            except ValidationError as error:
                causes = (
                    f"{'.'.join(map(str, (step_class.name, *cause['loc'])))} = {cause['input']!r}: "
                    f"{cause['msg']}"
                    for cause in error.errors()
                )
                raise InputError(f"invalid parameter {'; '.join(causes)}") from None
        return steps

    @property
    def step_names(self) -> list[str]:
        return [step_class.name for step_class in self.step_classes]

    @property
    def extra_outputs(self) -> dict[str, str]:
        """The names of the steps after the prediction step, by the name of the table that each one fills."""
        return {"review": self.review_step} if self.review_step else {}

    @property
    def prediction_step(self) -> Step:
        return self.steps[[name for name in self.step_names if name not in self.extra_outputs.values()][-1]]

    @property
    def output_step_names(self) -> list[str]:
        return [self.prediction_step.name, *self.extra_outputs.values()]

    def configure_steps(self, parameters: Parameters) -> Self:
        """Return the method with `parameters`, or raise `InputError`. Entries of other steps are ignored."""
        return replace(self, parameters=replace(self, parameters=parameters).get_parameters())

    def get_parameters(self) -> dict[str, dict[str, Any]]:
        """Return all values, including the defaults, by step name."""
        return {name: step.model_dump(mode="json") for name, step in self.steps.items()}

    def get_lineage(self, names: Sequence[str]) -> list[Step]:
        """Return the steps `names` and all steps upstream of them, in execution order."""
        required = set(names)
        for step in reversed(self.steps.values()):
            if step.name in required:
                required.update(step.list_all_inputs())
        return [step for step in self.steps.values() if step.name in required]
