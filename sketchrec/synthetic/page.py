"""A labelled sketch in a form that can be edited stroke by stroke."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.sketch import Sketch
from sketchrec.synthetic.pen import Strokes

# Generated ink is background whose label is this prefix and its kind. No real label starts with it.
GENERATED_PREFIX = "\0"


class Item(NamedTuple):
    label: str
    is_symbol: bool


class PageStroke(NamedTuple):
    """Points x + iy, and the index of each point's item, or -1 for unlabelled ink."""

    points: np.ndarray
    items: np.ndarray

    def select_points(self, indices: slice | np.ndarray) -> PageStroke:
        return PageStroke(self.points[indices], self.items[indices])


@dataclass
class Page:
    strokes: list[PageStroke] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)

    @classmethod
    def from_sketch(cls, sketch: Sketch) -> Self:
        labelled = [*sketch.symbols, *sketch.background]
        point_items = np.full(len(sketch.points), -1)
        for index, symbol in reversed(list(enumerate(labelled))):
            for stroke, start, stop in symbol.spans.tolist():
                point_items[sketch.stroke_offsets[stroke] + start : sketch.stroke_offsets[stroke] + stop] = (
                    index
                )
        columns = (
            np.split(values, sketch.stroke_offsets[1:])[:-1]
            for values in (sketch.points @ [1, 1j], point_items)
        )
        items = [Item(symbol.label, index < len(sketch.symbols)) for index, symbol in enumerate(labelled)]
        return cls(list(map(PageStroke, *columns, strict=True)), items)

    def build_sketch(self) -> Sketch:
        offsets = compute_offsets([len(stroke.points) for stroke in self.strokes])
        points, items = (np.concatenate(values) for values in zip(*self.strokes, strict=True))
        sketch = Sketch(np.column_stack([points.real, points.imag]), offsets)
        bounds = np.union1d(offsets, np.flatnonzero(np.diff(items)) + 1)
        strokes = offsets.searchsorted(bounds[:-1], "right") - 1
        spans = np.column_stack([strokes, bounds[:-1] - offsets[strokes], bounds[1:] - offsets[strokes]])
        span_items = items[bounds[:-1]]
        labelled = [
            (
                self.items[index].is_symbol,
                sketch.build_symbol(self.items[index].label, spans[span_items == index]),
            )
            for index in np.unique(span_items[span_items >= 0])
        ]
        symbols, background = (
            tuple(symbol for flag, symbol in labelled if flag == side) for side in (True, False)
        )
        return replace(sketch, symbols=symbols, background=background)

    def get_points(self) -> Strokes:
        return [stroke.points for stroke in self.strokes]

    def get_item_points(self, index: int) -> Strokes:
        return [points for stroke in self.strokes if len(points := stroke.points[stroke.items == index])]

    def list_symbols(self) -> list[int]:
        present = np.unique(np.concatenate([stroke.items for stroke in self.strokes]))
        return [index for index in present.tolist() if index >= 0 and self.items[index].is_symbol]

    def add_item(self, item: Item, strokes: Iterable[np.ndarray], position: int | None = None) -> None:
        """Insert the strokes of a new item before stroke `position`, or at the end."""
        position = len(self.strokes) if position is None else position
        self.strokes[position:position] = [
            PageStroke(points, np.full(len(points), len(self.items))) for points in strokes
        ]
        self.items.append(item)

    def add_generated(self, kind: str, strokes: Iterable[np.ndarray], position: int | None = None) -> None:
        self.add_item(Item(GENERATED_PREFIX + kind, False), strokes, position)

    def add_page(self, other: Page, shift: complex = 0, factor: float = 1) -> None:
        self.strokes += [
            PageStroke(points * factor + shift, np.where(items < 0, -1, items + len(self.items)))
            for points, items in other.strokes
        ]
        self.items += other.items
