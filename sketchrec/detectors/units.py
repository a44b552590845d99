"""The `units` step, which both detectors start with: the regions of a sketch and the length unit of each.

Stroke sizes give a first unit, which handwriting and drawing habits move. A perceptron, trained on generated
pages, reads from each stroke how far off it is. Strokes that do not know, as in a note, count little.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_FIELDS, SPANS
from sketchrec.columns import decode_spans, encode_boxes, encode_spans
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.features.stroke_context import compute_stroke_features
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.geometry.scale import NormalizedPoints, build_frame, normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.learning.training_pages import DETECTOR_PAGE_FRACTIONS, GeneratedPages, generate_pages
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.perceptron import NetworkTrainer, build_perceptron_layout, compute_logits
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout

SCHEMA = pa.schema([*BOX_FIELDS, ("spans", SPANS), ("unit", pa.float64())])
# The network's outputs are these logarithms of the true unit over the first estimate.
CORRECTIONS = np.arange(-14, 15) * 0.15
TARGET_DEVIATION = 0.12
HIDDEN_SIZES = (48, 48)
SKETCH_LIMIT = 300
BASE_PAGE_COUNT = 30
PAGE_LIMIT = 200
# As for `generate_pages`. Foreign pages have no true unit.
PAGE_FRACTIONS = (0.0, 0.0, 0.0, 0.25)
ROWS_PER_PAGE = 24
EPOCH_COUNT = 30


class UnitEstimation(FittedStep):
    """Emit one row per region: its ink, and its unit in source units."""

    name = "units"
    fit_task_family = "TrainUnitNetwork"
    task_family = "EstimateUnits"

    constants: UnitConstants = UnitConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        return {**build_perceptron_layout(len(HIDDEN_SIZES)), "corrections": (np.float64, ("output",))}

    def fit(self, batch: Batch) -> State:
        generator = batch.create_generator(self.name)
        labelled = [sketch for sketch in batch.sketches if sketch.symbols]
        sketches = [labelled[index] for index in generator.permutation(len(labelled))[:SKETCH_LIMIT]]
        sketches = scale_by_symbols(
            sketches, [normalize_points(sketch, self.constants) for sketch in sketches]
        )
        page_count = min(BASE_PAGE_COUNT + 2 * len(sketches), PAGE_LIMIT)
        pages = generate_pages(
            sketches, page_count, generator, batch.symmetry, False, PAGE_FRACTIONS
        ).sketches
        examples = []
        for page in (*sketches, *pages):
            frame = normalize_points(page, self.constants)
            rows, features = compute_stroke_features(frame, page.stroke_offsets)
            examples.append((features, -np.log(frame.units[frame.regions[rows]])))
        features, corrections = map(np.concatenate, zip(*examples, strict=True))
        # A page of dots has no rows, and the network needs one.
        features, corrections = (
            np.vstack([features, np.zeros(features.shape[1], np.float32)]),
            np.append(corrections, 0),
        )
        weights = np.concatenate(
            [*(np.full(len(rows), len(rows) ** -0.5) for rows, _ in examples if len(rows)), [1e-9]]
        )
        targets = compute_softmax(-0.5 * ((CORRECTIONS - corrections[:, None]) / TARGET_DEVIATION) ** 2)
        trainer = NetworkTrainer(
            features, len(CORRECTIONS), generator, hidden_sizes=HIDDEN_SIZES, learning_rate=8e-3
        )
        for epoch in range(EPOCH_COUNT):
            rows = generator.choice(len(weights), ROWS_PER_PAGE * len(examples), p=weights / weights.sum())
            noise = generator.normal(0, 0.05, (len(rows), features.shape[1]))
            trainer.train_epoch(features[rows] + noise, targets[rows], epoch, EPOCH_COUNT)
        return {**trainer.export_network(), "corrections": CORRECTIONS}

    def transform(self, batch: Batch) -> pa.Table:
        state, tables = batch.states[self.name], []
        for sketch in batch.sketches:
            frame = normalize_points(sketch, self.constants)
            rows, features = compute_stroke_features(frame, sketch.stroke_offsets)
            probabilities = compute_softmax(compute_logits(state, features).astype(np.float64))
            means, squares = ((probabilities * state["corrections"] ** power).sum(axis=1) for power in (1, 2))
            weights = (squares - means**2 + 1e-3) ** -2.0
            count = int(frame.regions.max(initial=-1)) + 1
            sums, totals = (
                np.bincount(frame.regions[rows], values, count) for values in (weights * means, weights)
            )
            spans = sketch.get_stroke_spans()[np.argsort(frame.regions, kind="stable")]
            tables.append(
                {
                    **encode_boxes(frame.source_boxes[:count]),
                    "spans": encode_spans(spans, compute_offsets(np.bincount(frame.regions))),
                    "unit": frame.units[:count] * np.exp(sums / (totals + 1e-30)),
                }
            )
        return concatenate_rows(tables, SCHEMA)


def scale_by_symbols(sketches: Sequence[Sketch], frames: Sequence[NormalizedPoints]) -> list[Sketch]:
    """Return the sketches in their true unit, in which symbols have the median size of their class."""
    normalized = [
        replace(sketch, points=frame.points) for sketch, frame in zip(sketches, frames, strict=True)
    ]
    log_sizes = [
        [
            np.log(np.hypot(*np.ptp(np.vstack(sketch.get_span_points(symbol.spans)), axis=0)) + 0.03)
            for symbol in sketch.symbols
        ]
        for sketch in normalized
    ]
    by_label = defaultdict(list)
    for sketch, sizes in zip(sketches, log_sizes, strict=True):
        for symbol, size in zip(sketch.symbols, sizes, strict=True):
            by_label[symbol.label].append(size)
    medians = {label: np.median(sizes) for label, sizes in by_label.items()}
    scaled = []
    for sketch, sizes in zip(normalized, log_sizes, strict=True):
        residuals = np.array(sizes) - [medians[symbol.label] for symbol in sketch.symbols]
        scaled.append(
            replace(sketch, points=sketch.points / np.exp(residuals.clip(-1, 1).sum() / (len(sizes) + 1)))
        )
    return scaled


def iterate_frames(batch: Batch) -> Iterator[NormalizedPoints]:
    """Yield each sketch's points in the units of the `units` step."""
    for sketch, rows in zip(batch.sketches, iterate_rows(batch, UnitEstimation.name), strict=True):
        spans, offsets = decode_spans(rows["spans"])
        regions = np.zeros(sketch.stroke_count, np.int64)
        regions[spans[:, 0]] = np.repeat(np.arange(len(rows)), np.diff(offsets))
        yield build_frame(sketch, regions, rows["unit"].to_numpy())


def generate_batch_pages(
    batch: Batch,
    page_count: int,
    generator: np.random.Generator,
    splits_strokes: bool,
    page_fractions: Sequence[float] = DETECTOR_PAGE_FRACTIONS,
) -> GeneratedPages:
    """Generate training pages from the sketches of a `fit` that has the input `units`."""
    frames = zip(batch.sketches, iterate_frames(batch), strict=True)
    sketches = [replace(sketch, points=frame.points) for sketch, frame in frames]
    return generate_pages(sketches, page_count, generator, batch.symmetry, splits_strokes, page_fractions)
