"""The read-only view of a run that metrics, reports, drawings and exports are computed from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from sketchrec.sketch import Sketch
from sketchrec.step import State


class Run(Protocol):
    """A run of `FullEvaluation` or `RecognizeCorpus`.

    Attributes:
        directory: Holds the tables of `schemas.tables`: `sketches`, `symbols`, `rejections`,
            `classifications`, `detections` and `review` (`.parquet`; possibly empty), and for an evaluation
            also `folds` and `learning_curve`. The rows of one method, and within them the rows of one sketch,
            are contiguous. The report also finds the files that `sketchrec.metrics` wrote there.
        description: A JSON object with the keys `task`, `corpus` (its name), `is_synthetic`, `protocol` (one
            sentence), `is_writer_independent`, `notes` (sentences on doubtful labels and writers), `seed`,
            `box_margin`, `methods` (name to kind), `parameters`
            (step name to values), `counts` (`files`, `skipped_files`, `sketches`, `duplicate_sketches`,
            `strokes`, `symbols`, `writers`, `rejections`) and `stages` (a list of `stage`, `seconds`,
            `is_cached`).
    """

    directory: Path
    description: dict[str, Any]

    def load_sketches(self, sketch_ids: Sequence[str]) -> list[Sketch]:
        """Return the ingested sketches with their labels, in the order of `sketch_ids`."""

    def load_step_table(self, method: str, step_name: str, sketch_ids: Sequence[str]) -> pa.Table:
        """Return a step's rows for test sketches. `sketch_index` is an index into `sketch_ids`."""

    def load_states(self, method: str, sketch_id: str) -> dict[str, State]:
        """Return the states, by step name, of the model that predicted the given test sketch."""
