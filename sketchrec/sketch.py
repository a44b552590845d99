"""The in-memory form of a sketch, shared by all readers and methods."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self
lazy from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike
lazy import pyarrow as pa

lazy from schemas.manifest import Manifest

type Box = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True, eq=False)
class Symbol:
    """Labelled ink.

    `spans` is an int32 array of shape (span_count, 3) with the rows (stroke_index, start, stop): sorted,
    non-empty and disjoint. `box` is (x_min, y_min, x_max, y_max), including the corpus's `box_margin`.
    """

    label: str
    spans: np.ndarray
    box: Box


@dataclass(frozen=True, slots=True, eq=False)
class Sketch:
    """One drawing, in source units with the y axis pointing down.

    `points` is a C-contiguous float64 array of shape (point_count, 2) with finite values. Stroke `i` is
    `points[stroke_offsets[i]:stroke_offsets[i + 1]]` (int64 offsets) and has at least one point. `times` has
    one float64 value per point, NaN in strokes without timestamps. `background` is the ink that has one of
    the corpus's `background_labels`. Arrays may be read-only. `load_corpus` sets `manifest`, from which the
    estimators take the split, the symmetry and the box margin, and `manifest_error`, which is a misspelled
    label in it that forbids training. `source_labels` are the distinct labels before `label_map`.
    `is_unreviewed` marks labels that are exported predictions: they train a model, but never score one.
    `has_new_indices` says that release 0.1.0 numbered the strokes or points of the source file differently.
    """

    points: np.ndarray
    stroke_offsets: np.ndarray
    times: np.ndarray | None = None
    symbols: tuple[Symbol, ...] = ()
    background: tuple[Symbol, ...] = ()
    sketch_id: str = ""
    writer_id: str | None = None
    source_path: str = ""
    format: str = ""
    manifest: Manifest | None = None
    manifest_error: str | None = None
    source_labels: tuple[str, ...] = ()
    is_unreviewed: bool = False
    has_new_indices: bool = False

    @classmethod
    def from_strokes(cls, strokes: Iterable[ArrayLike], sketch_id: str = "") -> Self:
        """Build an unlabelled sketch from one sequence of (x, y) or (x, y, t) points per stroke."""
        arrays = [convert_stroke(stroke, index) for index, stroke in enumerate(strokes)]
        offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
        values = np.concatenate([np.empty((0, 3)), *arrays])
        times = None if np.isnan(values[:, 2]).all() else values[:, 2].copy()
        return cls(values[:, :2].copy(), offsets, times, sketch_id=sketch_id)

    @property
    def stroke_count(self) -> int:
        return len(self.stroke_offsets) - 1

    @property
    def is_labelled(self) -> bool:
        return bool(self.symbols or self.background)

    @property
    def is_isolated(self) -> bool:
        """Whether the sketch is one symbol that covers all of its ink."""
        if len(self.symbols) != 1:
            return False
        return sum(stop - start for _, start, stop in self.symbols[0].spans.tolist()) == len(self.points)

    def get_strokes(self) -> list[np.ndarray]:
        return [self.points[start:stop] for start, stop in pairwise(self.stroke_offsets.tolist())]

    def get_span_points(self, spans: np.ndarray) -> list[np.ndarray]:
        offsets = self.stroke_offsets
        return [self.points[offsets[index] + start : offsets[index] + stop] for index, start, stop in spans]

    def get_stroke_spans(self, stroke_indices: Sequence[int] | None = None) -> np.ndarray:
        """Return spans that cover whole strokes; all strokes by default."""
        offsets = self.stroke_offsets.tolist()
        indices = range(self.stroke_count) if stroke_indices is None else stroke_indices
        rows = [(index, 0, offsets[index + 1] - offsets[index]) for index in indices]
        return np.array(rows, dtype=np.int32).reshape(-1, 3)

    def build_symbol(self, label: str, spans: ArrayLike, box_margin: float = 0.0) -> Symbol:
        """Build a symbol from at least one span. Adjacent and overlapping spans are merged."""
        merged = merge_spans(spans)
        points = np.concatenate(self.get_span_points(merged))
        x, y = points[:, 0], points[:, 1]
        # Of 0.0 and -0.0, `min` returns either. `argmin` selects the first, as the ingestion does.
        minimum = (float(x[x.argmin()]) - box_margin, float(y[y.argmin()]) - box_margin)
        return Symbol(label, merged, (*minimum, float(x.max()) + box_margin, float(y.max()) + box_margin))

    def draw(self, predictions: pa.Table | None = None, sketch_index: int | None = None) -> Any:
        """Return a figure for a notebook: the ink with `predictions`, or else with its labels.

        `predictions` is the result of `Recognizer.predict`. If it has rows of several sketches,
        `sketch_index` selects those of this one.
        """
        # Cache keys follow import statements. With one here, an edit to the drawings would rerun every step.
        return import_module("sketchrec.web.drawing").draw_predictions(self, predictions, sketch_index)

    def _repr_svg_(self) -> str:
        return self.draw()._repr_svg_()

    def compute_ink_digest(self) -> str:
        """Hash the strokes. Sketches with equal ink digests are duplicates."""
        digest = hashlib.sha256(self.stroke_offsets.tobytes())
        digest.update(self.points.tobytes())
        return digest.hexdigest()[:32]

    def compute_digest(self) -> str:
        """Hash the strokes and the labels: all that a method's result may depend on."""
        digest = hashlib.sha256(f"{self.compute_ink_digest()}:{len(self.symbols)}".encode())
        for symbol in (*self.symbols, *self.background):
            digest.update(repr((symbol.label, symbol.spans.tolist(), *map(float, symbol.box))).encode())
        return digest.hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Rejection:
    """A file or record that could not be processed. `position` locates it in the file, such as "line 7"."""

    source_path: str
    reason: str
    position: str | None = None


def convert_stroke(stroke: ArrayLike, index: int) -> np.ndarray:
    """Return the rows (x, y, t) of stroke `index`. `t` is NaN if its points are (x, y)."""
    message = f"stroke {index} is not a non-empty sequence of finite (x, y) or (x, y, t) points"
    try:
        array = np.asarray(stroke, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(message) from error
    if array.ndim != 2 or array.shape[1] not in (2, 3) or not len(array) or not np.isfinite(array).all():
        raise ValueError(message)
    return array if array.shape[1] == 3 else np.column_stack([array, np.full(len(array), np.nan)])


def merge_spans(spans: ArrayLike) -> np.ndarray:
    """Sort spans and merge those that touch or overlap."""
    merged: list[list[int]] = []
    for stroke_index, start, stop in sorted(np.asarray(spans).reshape(-1, 3).tolist()):
        if merged and merged[-1][0] == stroke_index and start <= merged[-1][2]:
            merged[-1][2] = max(merged[-1][2], stop)
        else:
            merged.append([stroke_index, start, stop])
    return np.array(merged, dtype=np.int32).reshape(-1, 3)
