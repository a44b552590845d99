"""Runs for the report's tests: with given predictions, or with fitted methods."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import tables
from sketchrec.metrics.evaluation import evaluate_run
from sketchrec.recognizer import Recognizer
from sketchrec.registry import get_method
from sketchrec.web.report.page import write_report
from tests.metrics.runs import write_run


@dataclass
class ReportRun:
    directory: object
    description: dict
    sketches: dict
    recognizers: dict
    step_tables: dict = field(default_factory=dict)

    def load_sketches(self, sketch_ids):
        return [self.sketches[sketch_id] for sketch_id in sketch_ids]

    def load_step_table(self, method, step_name, sketch_ids):
        if (key := (method, *sketch_ids)) not in self.step_tables:
            self.step_tables[key] = self.recognizers[method].transform(self.load_sketches(sketch_ids))
        return self.step_tables[key][step_name]

    def load_states(self, method, sketch_id):
        return self.recognizers[method].states_ if method in self.recognizers else {}


def write_reported_run(directory, sketches, *, rejections=(), recognizers=None, **arguments):
    """Write the tables, the metrics if a sketch is labelled, and the report."""
    run = write_run(directory, sketches, **arguments)
    path = directory / "sketches.parquet"
    table = pq.read_table(path).drop_columns("point_count")
    pq.write_table(table.append_column("point_count", [[len(sketch.points) for sketch in sketches]]), path)
    pq.write_table(
        pa.Table.from_pylist(list(rejections), tables.REJECTIONS), directory / "rejections.parquet"
    )
    counts = {
        "files": len(sketches),
        "skipped_files": 0,
        "sketches": len(sketches),
        "duplicate_sketches": 0,
        "strokes": sum(sketch.stroke_count for sketch in sketches),
        "symbols": sum(len(sketch.symbols) for sketch in sketches),
        "writers": len({sketch.writer_id for sketch in sketches} - {None}),
        "rejections": len(rejections),
    }
    stages = [{"stage": "ingest", "seconds": 1.5, "is_cached": True}]
    description = {"counts": counts, "stages": stages, "parameters": {}} | run.description
    run = ReportRun(directory, description, run.sketches, recognizers or {})
    if any(sketch.is_labelled for sketch in sketches):
        evaluate_run(run)
    write_report(run)
    return run


def write_fitted_run(directory, training_sketches, test_sketches, parameters_by_method):
    """Evaluate methods on a fixed split, and write the report."""
    recognizers, rows = {}, {"classification": [], "detection": []}
    for method, parameters in parameters_by_method.items():
        recognizers[method] = Recognizer(method, parameters).fit(training_sketches)
        for row in recognizers[method].predict(test_sketches).to_pylist():
            sketch = test_sketches[row["sketch_index"]]
            truth = {"label": sketch.symbols[row["symbol_id"]].label} if "symbol_id" in row else {}
            rows[get_method(method).kind].append(
                row | truth | {"method": method, "sketch_id": sketch.sketch_id}
            )
    return write_reported_run(
        directory,
        [*training_sketches, *test_sketches],
        recognizers=recognizers,
        classifications=rows["classification"],
        detections=rows["detection"],
        test_ids={sketch.sketch_id for sketch in test_sketches},
    )
