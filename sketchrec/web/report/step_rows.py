"""The rows of intermediate steps that the report shows: scored boxes, and structural correspondences."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_COLUMNS
from sketchrec.io.result_tables import read_columns
from sketchrec.registry import get_method
from sketchrec.run import Run
from sketchrec.sketch import Sketch
from sketchrec.step import State
from sketchrec.utils.chunks import iterate_chunks
from sketchrec.web.marks import build_mark, get_classified_symbol, select_top_rows
from sketchrec.web.report.ink import InkEncoder
from sketchrec.web.report.ranking import select_regional_best
from sketchrec.web.report.selection import Limits, take_within_limits

STEP_LIMITS = Limits(120, 400_000)
CHUNK_SKETCH_COUNT = 40
LAYER_COLUMNS = [*BOX_COLUMNS, "label", "score"]
LAYER_ROW_LIMIT = 120
MATCH_LIMIT = 240


class StepRows:
    """The step rows of the first sketches, within `STEP_LIMITS`, by sketch identifier and method."""

    def __init__(
        self, run: Run, sketches: Sequence[Sketch], states: Mapping[str, Mapping[str, State]]
    ) -> None:
        """`states` holds the states by method and step name."""
        self.run = run
        # A sketch on which a stage failed has no rows. Its identifier is the position of its rejection.
        failed_ids = set(read_columns(run.directory / "rejections.parquet", ["position"])[0].to_pylist())
        sketches = [sketch for sketch in sketches if sketch.sketch_id not in failed_ids]
        indices = take_within_limits((len(sketch.points) for sketch in sketches), STEP_LIMITS)
        self.sketches = [sketches[index] for index in indices]
        self.layers: dict[str, dict[str, list[tuple[str, int, pa.Table]]]] = {}
        self.matches: dict[str, dict[str, list[dict[str, Any]]]] = {}
        for method, method_states in states.items() if self.sketches else ():
            if run.description["methods"][method] == "detection":
                definition = get_method(method)
                for step in definition.get_lineage([definition.prediction_step.name])[:-1]:
                    self.load_layer(method, step.name)
            for step_name, state in method_states.items():
                if "reference_offsets" in state:
                    self.load_matches(method, step_name)

    def iterate_tables(self, method: str, step_name: str) -> Iterator[tuple[Sketch, pa.Table]]:
        for chunk in iterate_chunks(len(self.sketches), CHUNK_SKETCH_COUNT):
            sketches = self.sketches[chunk]
            table = self.run.load_step_table(method, step_name, [sketch.sketch_id for sketch in sketches])
            offsets = table["sketch_index"].to_numpy().searchsorted(np.arange(len(sketches) + 1)).tolist()
            for sketch, (start, stop) in zip(sketches, pairwise(offsets), strict=True):
                yield sketch, table[start:stop]

    def load_layer(self, method: str, step_name: str) -> None:
        """Load the best rows of a step, if they are scored boxes."""
        smallest = min(self.sketches, key=lambda sketch: len(sketch.points))
        names = self.run.load_step_table(method, step_name, [smallest.sketch_id]).column_names
        if not set(LAYER_COLUMNS) <= set(names):
            return
        for sketch, table in self.iterate_tables(method, step_name):
            ranked = select_top_rows(table.select(LAYER_COLUMNS), len(table))
            layer = step_name, len(table), select_regional_best(ranked, LAYER_ROW_LIMIT)
            self.layers.setdefault(sketch.sketch_id, {}).setdefault(method, []).append(layer)

    def load_matches(self, method: str, step_name: str) -> None:
        """Load an equal number of matches from each sketch, wrong ones first."""
        primitive_step_name = get_method(method).steps[step_name].inputs[0]
        tables = self.iterate_tables(method, step_name), self.iterate_tables(method, primitive_step_name)
        for (sketch, table), (_, primitives) in zip(*tables, strict=True):
            labels = zip(table["symbol_id"].to_pylist(), table["label"].to_pylist(), strict=True)
            is_correct = [
                get_classified_symbol(sketch, symbol_id).label == label for symbol_id, label in labels
            ]
            rows = np.argsort(is_correct, kind="stable")[: MATCH_LIMIT // len(self.sketches)]
            symbol_ids = primitives["symbol_id"].to_numpy()
            self.matches.setdefault(sketch.sketch_id, {})[method] = [
                match | {"primitives": primitives.filter(symbol_ids == match["symbol_id"]).to_pylist()}
                for match in table.take(rows).to_pylist()
            ]

    def encode_rows(self, sketch: Sketch, encoder: InkEncoder) -> dict[str, Any]:
        """Return the `layers` and the `matches` of a sketch, by method."""
        layers = {
            method: [
                {
                    "step": step_name,
                    "row_count": row_count,
                    "marks": encoder.encode_marks([build_mark(sketch, row) for row in table.to_pylist()]),
                }
                for step_name, row_count, table in method_layers
            ]
            for method, method_layers in self.layers.get(sketch.sketch_id, {}).items()
        }
        matches = {
            method: [encode_match(match, encoder) for match in method_matches]
            for method, method_matches in self.matches.get(sketch.sketch_id, {}).items()
        }
        return {"layers": layers, "matches": matches}


def encode_match(match: dict[str, Any], encoder: InkEncoder) -> dict[str, Any]:
    def encode_primitive(kind: str, x: list[float], y: list[float]) -> dict[str, Any]:
        return {"kind": kind, "points": encoder.encode_points(np.array([x, y]).T)}

    reference = map(
        encode_primitive, match["reference_kinds"], match["reference_x"], match["reference_y"], strict=True
    )
    return {name: match[name] for name in ("symbol_id", "label", "cost", "rotation", "correspondences")} | {
        "primitives": [encode_primitive(row["label"], row["x"], row["y"]) for row in match["primitives"]],
        "reference": list(reference),
    }
