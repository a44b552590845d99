"""The `windows` step: candidate windows along the strokes (Oltmans 2007, sections 4.2.1 and 4.2.2)."""

import hashlib
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import encode_labels
from sketchrec.detectors.units import iterate_frames
from sketchrec.detectors.window.cropping import IndexedInk, resample_sketch
from sketchrec.detectors.window.frames import (
    get_symbol_boxes,
    pad_boxes,
    restore_boxes,
    transform_sketches,
)
from sketchrec.detectors.window.shapes import select_shapes
from sketchrec.detectors.window.suppression import suppress_overlaps
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.geometry.range_search import find_best_overlaps
from sketchrec.geometry.scale import (
    NormalizedPoints,
    round_to_grid,
)
from sketchrec.geometry.stroke_measures import measure_strokes
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, FittedStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks
from sketchrec.utils.ranks import rank_in_groups

# In the length unit of a sketch. It applies where most symbols are dots.
MINIMUM_SYMBOL_SIZE = 0.1
# In symbol sizes: the spacing of the points that boxes crop.
POINT_SPACING = 1 / 48
# In symbol sizes. Smaller strokes are left out, unless a training symbol has no others.
SPECK_LIMIT = 0.05
CHUNK_WINDOW_COUNT = 4096
# The training windows of a small corpus are limited by these rates, not by the totals.
WINDOWS_PER_SYMBOL = 6.0
BACKGROUND_WINDOWS_PER_SYMBOL = 4.0


class WindowScan(FittedStep):
    """Slide windows of several learned shapes along the strokes.

    Lengths are in symbol sizes: the median diagonal of the training symbols, relative to the length unit of
    each sketch. That is 67 pixels on the corpus of the thesis, so 0.15 is its 10 pixels.
    """

    name = "windows"
    fit_task_family = "SelectWindowShapes"
    task_family = "ScanWindows"
    inputs = ("units",)
    samples_training_rows = True
    state_layout: ClassVar[StateLayout] = {
        "classes": (np.str_, ("class",)),
        "point_spacing": (np.float64, ()),
        "symbol_size": (np.float64, ()),
        "speck_size": (np.float64, ()),
        "padding": (np.float64, ()),
        "shapes": (np.float64, ("shape", 2)),
        "windows_per_symbol": (np.float64, ("class",)),
        "background_windows_per_sketch": (np.float64, ()),
    }

    shape_count: int = Field(9, ge=1, le=64, description="Largest number of window shapes.")
    stride: float = Field(0.15, ge=0.02, description="Arc length between window centers, in symbol sizes.")
    padding: float = Field(
        0.15, ge=0.02, description="Context on each side of a symbol in its ideal window, in symbol sizes."
    )
    overlap_limit: float = Field(0.7, gt=0, le=1, description="Largest IoU of two windows.")
    minimum_ink: float = Field(0.15, ge=0, description="Least length of ink in a window, in symbol sizes.")
    symbol_overlap: float = Field(
        0.5,
        gt=0,
        lt=1,
        description="IoU with an ideal window above which a window is an example of a symbol.",
    )
    background_overlap: float = Field(
        0.25, ge=0, lt=1, description="Largest IoU of a background example with any ideal window."
    )
    symbol_window_count: int = Field(
        4000, ge=100, description="Approximate limit of symbol training windows."
    )
    background_window_count: int = Field(
        3000, ge=100, description="Approximate limit of background training windows."
    )

    def fit(self, batch: Batch) -> State:
        items = list(zip(batch.sketches, iterate_frames(batch), strict=True))
        boxes = np.concatenate([get_symbol_boxes(sketch, frame, batch.box_margin) for sketch, frame in items])
        sizes = boxes[:, 2:] - boxes[:, :2]
        symbol_size = max(float(np.median(np.hypot(*sizes.T))), MINIMUM_SYMBOL_SIZE)
        speck_size = SPECK_LIMIT * symbol_size
        for sketch, frame in items:
            diagonals = measure_strokes(frame.points, sketch.stroke_offsets).diagonals
            if any(diagonals[symbol.spans[:, 0]].max() < speck_size for symbol in sketch.symbols):
                speck_size = 0.0
        sizes = batch.create_generator(self.name).permutation(sizes)
        if batch.symmetry == "dihedral":
            sizes = np.concatenate([sizes, sizes[:, ::-1]])
        classes, counts = np.unique(batch.get_labels(), return_counts=True)
        # The number of windows of a class grows with the square root of its symbol count.
        quotas = self.symbol_window_count * np.sqrt(counts) / np.sqrt(counts).sum()
        background_count = min(self.background_window_count, BACKGROUND_WINDOWS_PER_SYMBOL * len(boxes))
        return {
            "classes": classes,
            "point_spacing": np.array(POINT_SPACING),
            "symbol_size": np.array(symbol_size),
            "speck_size": np.array(speck_size),
            "padding": np.array(self.padding * symbol_size),
            "shapes": select_shapes(sizes + 2 * self.padding * symbol_size, self.shape_count),
            "windows_per_symbol": np.minimum(quotas / counts, WINDOWS_PER_SYMBOL),
            "background_windows_per_sketch": np.array(background_count / len(batch.sketches)),
        }

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]

        def scan_sketch(sketch: Sketch, frame: NormalizedPoints) -> pa.Table:
            if batch.is_training:
                boxes, labels = self.sample_windows(batch, sketch, frame)
            else:
                boxes = self.scan_windows(state, sketch, frame)
                labels = np.full(len(boxes), -1)
            training_labels = encode_labels(state["classes"], labels)
            return pa.table({**restore_boxes(boxes, frame), "training_label": training_labels})

        return transform_sketches(batch, self.inputs, scan_sketch)

    def scan_windows(self, state: State, sketch: Sketch, frame: NormalizedPoints) -> np.ndarray:
        """Return all windows of a sketch, by shape and then in stroke order."""
        symbol_size, spacing = float(state["symbol_size"]), float(state["point_spacing"])
        strokes, speck_size = (frame.points, sketch.stroke_offsets), float(state["speck_size"])
        centers = resample_sketch(*strokes, symbol_size, self.stride, speck_size).points
        corners = np.hstack([-state["shapes"], state["shapes"]]) / 2
        boxes = round_to_grid(corners[:, None] + np.tile(centers, 2)).reshape(-1, 4)
        rows = np.arange(len(boxes))
        boxes = boxes[suppress_overlaps(boxes, np.zeros_like(rows), self.overlap_limit) == rows]
        ink = IndexedInk.from_resampled_strokes(*strokes, symbol_size, spacing, speck_size)
        required_count = max(round(self.minimum_ink / spacing), 1)
        point_counts = []
        for chunk in iterate_chunks(len(boxes), CHUNK_WINDOW_COUNT):
            _, lengths, offsets = ink.find_runs(boxes[chunk], required_count)
            point_counts.append(np.diff(compute_offsets(lengths)[offsets]))
        return boxes[np.concatenate(point_counts) == required_count]

    def sample_windows(
        self, batch: Batch, sketch: Sketch, frame: NormalizedPoints
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return training windows and their class indices, with -1 for background.

        The examples of a symbol are its ideal window and then a random sample of the scanned windows.
        """
        state = batch.states[self.name]
        generator = batch.create_generator(self.name, hashlib.sha256(frame.points).hexdigest())
        labels = np.array([symbol.label for symbol in sketch.symbols], str)
        labels = np.append(state["classes"].searchsorted(labels), -1)
        rates = np.append(state["windows_per_symbol"], state["background_windows_per_sketch"])[labels]
        quotas = np.floor(rates + generator.random(len(rates)))
        if not quotas.any():
            return np.empty((0, 4)), labels[:0]
        ideal = pad_boxes(get_symbol_boxes(sketch, frame, batch.box_margin), float(state["padding"]))
        boxes = generator.permutation(self.scan_windows(state, sketch, frame))
        symbols, overlaps = find_best_overlaps(ideal, boxes)
        is_example = overlaps > self.symbol_overlap
        is_used = is_example | (overlaps <= self.background_overlap)
        # The background is the group after the last symbol.
        groups = np.concatenate([np.arange(len(ideal)), np.where(is_example, symbols, len(ideal))[is_used]])
        rows = np.flatnonzero(rank_in_groups(groups) < quotas[groups])
        rows = rows[np.argsort(groups[rows], kind="stable")]
        return np.concatenate([ideal, boxes[is_used]])[rows], labels[groups[rows]]
