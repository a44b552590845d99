"""One sketch with its labels, or with the rows of a step's table, as a figure or an image file."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_boxes
from sketchrec.geometry.boxes import compute_iou
from sketchrec.sketch import Sketch
from sketchrec.web.figure import FONT_SIZE, Figure, Polyline, Text, write_figure
from sketchrec.web.marks import Mark, build_mark, build_symbol_marks, select_top_rows
from sketchrec.web.palette import PALETTE
from sketchrec.web.viewport import Viewport

ROW_LIMIT = 5000
CAPTION_LENGTH_LIMIT = 60
# Lengths in pixels. The longer side of the ink grows with the square root of the stroke count.
MARGIN = 64
MIN_SIZE, MAX_SIZE, SIZE_PER_STROKE = 480, 2400, 170
BAR_HEIGHT = 26
CHARACTER_WIDTH = 0.55 * FONT_SIZE
INK_COLOR, TEXT_COLOR = "#9aa3b2", "#475569"


def draw_sketch(sketch: Sketch, table: pa.Table | None, output_path: Path) -> None:
    """Write `sketch` as SVG or PNG, by the suffix of `output_path`.

    `table` holds a step's rows for this sketch, which are drawn by their columns; see also
    `sketchrec.web.report.step_geometry`. If it is None, the sketch's labelled symbols are drawn.
    """
    write_figure(build_figure(sketch, table), output_path)


def draw_predictions(sketch: Sketch, predictions: pa.Table | None, sketch_index: int | None) -> Figure:
    """Implement `Sketch.draw`."""
    if predictions is None:
        return build_figure(sketch, None)
    indices = predictions["sketch_index"].to_numpy()
    if sketch_index is not None:
        if sketch_index < 0:
            raise ValueError(f"sketch_index is {sketch_index}; expected an index from 0")
        predictions = predictions.filter(indices == sketch_index)
    elif (sketch_count := len(np.unique(indices))) > 1:
        raise ValueError(
            f"predictions has rows of {sketch_count} sketches; pass sketch_index, the index of this sketch "
            "in the argument of predict"
        )
    return build_figure(sketch, predictions)


def build_figure(sketch: Sketch, table: pa.Table | None) -> Figure:
    drawing = Drawing(sketch)
    if table is None:
        drawing.add_marks(build_symbol_marks(sketch.symbols))
    else:
        drawing.add_table(table)
    return drawing.figure


class Drawing:
    """A figure of a sketch's ink, to which geometry in source units is added."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.viewport = Viewport.from_points(sketch.points)
        self.size = float(np.clip(SIZE_PER_STROKE * sketch.stroke_count**0.5, MIN_SIZE, MAX_SIZE))
        self.scale = self.size / self.viewport.extent
        width, height = (self.viewport.size * self.scale + 2 * MARGIN).tolist()
        self.figure = Figure(round(max(width, MIN_SIZE)), round(height))
        self.offset = np.array([MARGIN + (self.figure.width - width) / 2, MARGIN])
        for stroke in sketch.get_strokes():
            self.add_polyline(stroke, INK_COLOR, 1.6)

    def convert_to_pixels(self, points: ArrayLike) -> np.ndarray:
        return self.viewport.normalize_points(np.reshape(points, (-1, 2))) * self.size + self.offset

    def add_polyline(self, points: ArrayLike, color: str, width: float, opacity: float = 1.0) -> None:
        self.figure.polylines.append(Polyline(self.convert_to_pixels(points), color, width, opacity))

    def add_table(self, table: pa.Table) -> None:
        if {"neighbors", *BOX_COLUMNS} <= set(table.column_names):
            self.add_edges(table)
            table = table.drop_columns(BOX_COLUMNS)
        rows = select_top_rows(table, ROW_LIMIT).to_pylist()
        marks = [build_mark(self.sketch, row) for row in rows]
        self.add_marks(marks)
        vector_names = [field.name for field in table.schema if pa.types.is_fixed_size_list(field.type)]
        for row, mark in zip(rows, marks, strict=True):
            if "center_x" in row:
                self.add_bullseyes(row)
            for x, y in zip(row.get("reference_x", ()), row.get("reference_y", ()), strict=True):
                self.add_polyline(np.column_stack([x, y]), TEXT_COLOR, 1.2)
            if vector_names and mark.symbol_id is not None and mark.box:
                self.add_bars(np.array(row[vector_names[0]], np.float64), mark)
        if not any(mark.box or mark.spans or mark.polyline is not None for mark in marks):
            self.add_footer(format_table_caption(table))
        elif len(rows) < len(table):
            self.add_footer(f"{len(rows):,} of {len(table):,} rows")

    def add_marks(self, marks: Sequence[Mark]) -> None:
        """Draw `marks`, the first on top. Labelled marks are colored by label, and others by index."""
        labels = sorted({mark.label for mark in marks if mark.label is not None})
        # The sketch's own labels come first, so that they have the same colors at every stage.
        all_labels = dict.fromkeys([*sorted(symbol.label for symbol in self.sketch.symbols), *labels])
        label_colors = dict(zip(all_labels, cycle(PALETTE), strict=False))
        colors = [
            color if mark.label is None else label_colors[mark.label]
            for mark, color in zip(marks, cycle(PALETTE), strict=False)
        ]
        opacity = float(np.clip((self.sketch.stroke_count / max(len(marks), 1)) ** 0.5, 0.15, 0.7))
        for mark, color in zip(reversed(marks), reversed(colors), strict=True):
            self.add_mark(mark, color, opacity)
        self.add_captions(marks, colors)
        if not any(mark.box for mark in marks):
            x = float(MARGIN)
            for label in labels:
                self.figure.texts.append(Text(x, MARGIN / 2, label, label_colors[label]))
                x += (len(label) + 3) * CHARACTER_WIDTH

    def add_mark(self, mark: Mark, color: str, box_opacity: float) -> None:
        if mark.is_accepted:
            for points in self.sketch.get_span_points(np.array(mark.spans)):
                self.add_polyline(points, color, 2.6)
        if mark.polyline is not None:
            self.add_polyline(mark.polyline, color, 2.6)
            self.add_polyline(mark.polyline[0], color, 7)
            self.add_polyline(mark.polyline[-1], color, 7)
        if mark.box and (mark.label is not None or not mark.spans):
            x_min, y_min, x_max, y_max = mark.box
            corners = [(x_min, y_min), (x_max, y_min), (x_max, y_max), (x_min, y_max), (x_min, y_min)]
            self.add_polyline(corners, color, 1, box_opacity if mark.is_accepted else 0.15)

    def add_captions(self, marks: Sequence[Mark], colors: Sequence[str]) -> None:
        """Caption accepted marks above their boxes, or else below, unless earlier captions occupy both.

        Where marks outnumber strokes, they are candidates, and only the first in each region has a caption.
        """
        occupied, captioned_boxes = np.empty((0, 3)), np.empty((0, 4))
        max_iou = 0 if len(marks) > self.sketch.stroke_count else 1
        for mark, color in zip(marks, colors, strict=True):
            if mark.label is None or mark.box is None or not mark.is_accepted:
                continue
            if (compute_iou(captioned_boxes, np.array(mark.box)) > max_iou).any():
                continue
            captioned_boxes = np.vstack([captioned_boxes, mark.box])
            caption = mark.label[:CAPTION_LENGTH_LIMIT] + ("" if mark.score is None else f" {mark.score:.2f}")
            (left, top), (right, bottom) = self.convert_to_pixels(mark.box).tolist()
            width = len(caption) * CHARACTER_WIDTH
            x = max(min((left + right - width) / 2, self.figure.width - width), 2)
            for y in (max(top - 7, FONT_SIZE), bottom + FONT_SIZE + 3):
                starts, stops, baselines = occupied.T
                if not ((starts < x + width) & (x < stops) & (np.abs(baselines - y) < FONT_SIZE)).any():
                    occupied = np.vstack([occupied, (x, x + width, y)])
                    self.figure.texts.append(Text(x, y, caption, color))
                    break

    def add_edges(self, table: pa.Table) -> None:
        """Connect the center of each row's box to its `neighbors`. `affinities` (logits) set the opacity."""
        centers = decode_boxes(table).reshape(-1, 2, 2).mean(axis=1)
        for index, row in enumerate(table[:ROW_LIMIT].to_pylist()):
            logits = np.array(row.get("affinities", np.zeros(len(row["neighbors"]))))
            for neighbor, opacity in zip(row["neighbors"], 0.5 + 0.45 * np.tanh(logits / 2), strict=True):
                self.add_polyline(centers[[index, neighbor]], TEXT_COLOR, 0.8, opacity)

    def add_bullseyes(self, row: dict[str, Any]) -> None:
        """Draw each interest point with its tangent, and the outer ring of the middle one."""
        centers = np.column_stack([row["center_x"], row["center_y"]])
        angles = np.array(row["tangent_angles"])
        tangents = np.column_stack([np.cos(angles), np.sin(angles)]) * row["radius"] / 12
        for center, tangent in zip(centers, tangents, strict=True):
            self.add_polyline([center - tangent, center + tangent], TEXT_COLOR, 1)
            self.add_polyline(center, TEXT_COLOR, 3.5)
        turn = np.linspace(0, 2 * np.pi, 65)
        ring = np.column_stack([np.cos(turn), np.sin(turn)]) * row["radius"]
        self.add_polyline(centers[len(centers) // 2] + ring, TEXT_COLOR, 1, 0.6)

    def add_bars(self, values: np.ndarray, mark: Mark) -> None:
        """Draw a symbol's vector as bars below its box, scaled to the largest finite magnitude."""
        (left, _), (right, bottom) = self.convert_to_pixels(np.array(mark.box)).tolist()
        magnitudes = np.abs(values)
        heights = BAR_HEIGHT * np.fmin(magnitudes / (magnitudes[np.isfinite(values)].max(initial=0) or 1), 1)
        half_width = max(right - left, 2 * BAR_HEIGHT) / 2
        edges = (left + right) / 2 + np.linspace(-half_width, half_width, len(values) + 1)
        baseline = bottom + BAR_HEIGHT + 6
        y = np.concatenate([[baseline], np.repeat(baseline - heights, 2), [baseline, baseline]])
        points = np.column_stack([np.append(np.repeat(edges, 2), edges[0]), y])
        self.figure.polylines.append(Polyline(points, TEXT_COLOR, 0.7, 0.9))

    def add_footer(self, text: str) -> None:
        self.figure.texts.append(Text(12, self.figure.height - 12, text, TEXT_COLOR))


def format_table_caption(table: pa.Table) -> str:
    """Summarize a table that has no geometry: its row count, and its values if it has one row."""
    names = [name for name in table.column_names if name != "sketch_index"]
    if not len(table):
        return "0 rows"
    if len(table) > 1:
        return f"{len(table):,} rows: {', '.join(names)}"
    values = table.to_pylist()[0]
    items = (f"{name} = {values[name]:g}" if isinstance(values[name], float) else name for name in names)
    return f"1 row: {', '.join(items)}"
