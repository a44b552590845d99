"""Time the path from strokes to match vectors against the plain NumPy reference, on one core.

The reference is in tests/, so the project must be installed as editable.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from sketchrec.classifiers.bullseye.encoding import SymbolCodebook
from sketchrec.classifiers.bullseye.extraction import BullseyeExtraction
from sketchrec.columns import decode_boxes, decode_matrix
from sketchrec.detectors.units import UnitEstimation
from sketchrec.detectors.window.encoding import WindowCodebook
from sketchrec.detectors.window.frames import iterate_framed_rows
from sketchrec.detectors.window.scanning import POINT_SPACING, WindowScan
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.corpus import load_corpus
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.step import Batch
from tests.features import bullseye_reference as reference

# Match values lie between 0 and 2. A point on a bin boundary can change its bin between float32 and float64,
# so a small fraction of the values may differ by more than the float16 rounding of window features.
VALUE_TOLERANCE = 1e-3
MINIMUM_EQUAL_FRACTION = 0.995


def measure_seconds[Result](function: Callable[[], Result], repeat_count: int) -> tuple[float, Result]:
    """Return the least processor time of the calls, and the last result."""
    durations = []
    for _ in range(repeat_count):
        start = time.process_time()
        result = function()
        durations.append(time.process_time() - start)
    return min(durations), result


def compare_paths(name: str, run_tuned: Callable[[], pa.Table], run_reference: Callable[[], list]) -> None:
    tuned_seconds, table = measure_seconds(run_tuned, 7)
    reference_seconds, expected = measure_seconds(run_reference, 2)
    errors = np.abs(decode_matrix(table["features"]) - np.array(expected))
    equal_fraction = np.mean(errors <= VALUE_TOLERANCE)
    print(
        f"{len(table)} {name}: tuned {tuned_seconds / len(table) * 1e6:.1f} µs, reference "
        f"{reference_seconds / len(table) * 1e6:.0f} µs, ratio {reference_seconds / tuned_seconds:.1f}; "
        f"{equal_fraction:.3%} of the match values within {VALUE_TOLERANCE}, mean error {errors.mean():.1e}"
    )
    if equal_fraction < MINIMUM_EQUAL_FRACTION:
        raise SystemExit(f"the match vectors of the {name} differ from the reference")


def benchmark_symbols(sketches: Sequence[Sketch], recognizer: Recognizer) -> None:
    batch, codewords = Batch(sketches, states=recognizer.states_), recognizer.states_["codebook"]["codewords"]

    def run_tuned() -> pa.Table:
        return SymbolCodebook().transform(
            replace(batch, tables={"bullseyes": BullseyeExtraction().transform(batch)})
        )

    def run_reference() -> list:
        symbols = (sketch.get_span_points(symbol.spans) for sketch in sketches for symbol in sketch.symbols)
        return [reference.compute_match_vector(strokes, codewords) for strokes in symbols]

    compare_paths("symbols", run_tuned, run_reference)
    seconds, table = measure_seconds(lambda: recognizer.predict(sketches), 7)
    print(f"Recognizer.predict, strokes to label: {seconds / len(table) * 1e3:.3f} ms per symbol")


def benchmark_windows(training: Sequence[Sketch], sketches: Sequence[Sketch], recognizer: Recognizer) -> None:
    scan, step, codebook = WindowScan(), WindowCodebook(), recognizer.states_["codebook"]
    units = UnitEstimation()
    states = {step.name: codebook, units.name: units.fit(Batch(training))}
    training_batch, batch = (
        Batch(part, {units.name: units.transform(Batch(part, states=states))}, states)
        for part in (training, sketches)
    )
    # The reference keeps specks.
    states[scan.name] = {**scan.fit(training_batch), "speck_size": np.array(0.0)}
    batch = replace(batch, tables={**batch.tables, scan.name: scan.transform(batch)})
    spacing = POINT_SPACING * float(batch.states[scan.name]["symbol_size"])

    def run_reference() -> list:
        vectors = []
        for sketch, frame, (windows,) in iterate_framed_rows(batch, step.inputs):
            strokes = np.split(frame.points, sketch.stroke_offsets[1:-1])
            strokes = reference.resample_strokes(strokes, spacing, point_limit=2**22)
            points, offsets = np.concatenate(strokes), compute_offsets([len(stroke) for stroke in strokes])
            for box in frame.normalize_boxes(decode_boxes(windows)):
                cropped = reference.crop_strokes(points, offsets, box)
                vectors.append(
                    reference.compute_match_vector(cropped, codebook["codewords"], step.point_limit)
                )
        return vectors

    compare_paths("windows", lambda: step.transform(batch), run_reference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a labelled corpus, such as mit-circuits.toml")
    parser.add_argument("--symbol-count", type=int, default=1000, help="approximate number of timed symbols")
    parser.add_argument("--sketch-count", type=int, default=2, help="sketches whose windows are timed")
    arguments = parser.parse_args()
    sketches = [sketch for sketch in load_corpus(arguments.corpus).sketches if sketch.symbols]
    recognizer = Recognizer("bullseye").fit(sketches)
    stride = max(sum(len(sketch.symbols) for sketch in sketches) // arguments.symbol_count, 1)
    with threadpool_limits(1):
        benchmark_symbols(sketches[::stride], recognizer)
        if not all(sketch.is_isolated for sketch in sketches):
            rows = np.random.default_rng(0).permutation(len(sketches))[: arguments.sketch_count]
            benchmark_windows(sketches, [sketches[row] for row in rows], recognizer)


if __name__ == "__main__":
    main()
