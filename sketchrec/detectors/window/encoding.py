"""The `window_codebook` step: fits a codebook on training windows and computes their match vectors."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import decode_boxes, encode_matrix
from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.detectors.window.frames import iterate_framed_rows, transform_sketches
from sketchrec.features.bullseye_table import build_bullseye_table
from sketchrec.features.bullseyes import CHUNK_SYMBOL_COUNT, BullseyeParameters, extract_bullseyes
from sketchrec.features.codebook import CODEBOOK_LAYOUT, CodebookParameters, fit_codebook, sample_by_class
from sketchrec.features.match_vectors import compute_match_vectors
from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State
from sketchrec.utils.chunks import iterate_chunks


class WindowCodebook(BullseyeParameters, CodebookParameters, FittedStep):
    """Treat the ink in each window as a symbol, and describe it by its match vector."""

    name = "window_codebook"
    fit_task_family = "BuildWindowCodebook"
    task_family = "EncodeWindows"
    inputs = (
        "units",
        "windows",
    )
    state_layout = CODEBOOK_LAYOUT

    point_limit: int = Field(
        384, ge=1, description="Resampled points per window above which the point spacing is widened."
    )

    def fit(self, batch: Batch) -> State:
        generator = batch.create_generator(self.name)
        labels = get_training_labels(batch.tables["windows"])
        rows = sample_by_class(labels, self.sample_count, generator)
        sample = Batch(batch.sketches, {**batch.tables, "windows": batch.tables["windows"].take(rows)})
        crops = []
        for sketch, frame, (windows,) in iterate_framed_rows(sample, self.inputs):
            if len(windows):
                ink = index_sketch(batch, sketch, frame)
                crops.append(ink.crop_ink(frame.normalize_boxes(decode_boxes(windows))))
        joined = concatenate_ink(crops)
        return fit_codebook(build_bullseye_table(joined, self), joined, labels[rows], self, generator)

    def transform(self, batch: Batch) -> pa.Table:
        codewords = batch.states[self.name]["codewords"]

        def encode_sketch(sketch: Sketch, frame: NormalizedPoints, windows: pa.Table) -> pa.Table:
            boxes = frame.normalize_boxes(decode_boxes(windows))
            features = np.empty((len(boxes), len(codewords)), np.float16)
            if len(boxes):
                self.encode_windows(index_sketch(batch, sketch, frame), boxes, codewords, features)
            return pa.table({"features": encode_matrix(features)})

        return transform_sketches(batch, self.inputs, encode_sketch)

    def encode_windows(
        self, ink: IndexedInk, boxes: np.ndarray, codewords: np.ndarray, features: np.ndarray
    ) -> None:
        """Write the match vector of the ink in each box to `features`."""
        for chunk in iterate_chunks(len(boxes), CHUNK_SYMBOL_COUNT):
            bullseyes = extract_bullseyes(ink.crop_ink(boxes[chunk]), self)
            features[chunk] = compute_match_vectors(bullseyes.histograms, bullseyes.symbol_offsets, codewords)


def get_training_labels(windows: pa.Table) -> np.ndarray:
    """Return the label of each training window. The background has the empty label, which sorts first."""
    return np.array(windows["training_label"].fill_null("").to_pylist(), str)


def index_sketch(batch: Batch, sketch: Sketch, frame: NormalizedPoints) -> IndexedInk:
    sizes = (float(batch.states["windows"][name]) for name in ("symbol_size", "point_spacing", "speck_size"))
    return IndexedInk.from_resampled_strokes(frame.points, sketch.stroke_offsets, *sizes)


def concatenate_ink(parts: list[SymbolInk]) -> SymbolInk:
    return SymbolInk(
        np.concatenate([ink.points for ink in parts]),
        compute_offsets(np.concatenate([np.diff(ink.stroke_offsets) for ink in parts])),
        compute_offsets(np.concatenate([np.diff(ink.symbol_offsets) for ink in parts])),
    )
