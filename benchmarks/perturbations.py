"""Changes of test sketches that keep their labels. A pixel is a sixtieth of a sketch's length unit."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sketchrec.geometry.scale import normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.sketch import Sketch
from sketchrec.synthetic import clutter, habits
from sketchrec.synthetic.page import Page, PageStroke
from sketchrec.synthetic.pen import Strokes, compute_bounds, place_strokes, sample_offsets

PIXEL = 1 / 60
WORD_HEIGHT = 0.4


class Perturbations:
    """`words` are real handwritten strings, which no training page contains."""

    def __init__(self, words: Sequence[Strokes], seed: int = 0) -> None:
        self.words, self.generator = words, np.random.default_rng(seed)

    def list_page_changes(self) -> dict[str, Callable[[Page], None]]:
        generator = self.generator
        changes = {
            "taps": lambda page: clutter.add_taps(page, generator, 60, PIXEL),
            "noise": lambda page: habits.add_noise(page, generator, 0.5 * PIXEL, 6),
            "pieces": lambda page: habits.cut_pieces(page, 5, shares_ends=False),
            "note": lambda page: clutter.add_note(page, self.build_text_page(15, 25), WORD_HEIGHT, 0.7),
            "retracing": self.retrace_strokes,
            "shared pieces": lambda page: habits.cut_pieces(page, 8, shares_ends=True),
            "jitter": lambda page: habits.add_noise(page, generator, PIXEL),
            "labels": self.scatter_words,
            "ruling": lambda page: clutter.add_ruling(page, generator, 0.6),
            "pen lifts": lambda page: habits.lift_pen(page, generator, 1),
            "deletions": lambda page: clutter.add_crossed_out_copy(page, generator),
        }
        return {
            name: change for name, change in changes.items() if self.words or name not in ("note", "labels")
        }

    def sample_word(self, height: float) -> Strokes:
        strokes = self.words[self.generator.integers(len(self.words))]
        return place_strokes(strokes, 0, height / compute_bounds(strokes)[1].imag)

    def build_text_page(self, word_count: int, width: float) -> Page:
        page, cursor = Page(), 0j
        for _ in range(word_count):
            word_width = compute_bounds(strokes := self.sample_word(1))[1].real
            cursor = 1j * (cursor.imag + 1.8) if cursor.real + word_width > width else cursor
            page.add_generated("word", place_strokes(strokes, cursor + word_width / 2))
            cursor += word_width + 1
        return page

    def scatter_words(self, page: Page) -> None:
        for _ in range(8):
            clutter.add_beside_ink(page, "word", self.sample_word(WORD_HEIGHT), self.generator)

    def retrace_strokes(self, page: Page) -> None:
        page.strokes += [
            PageStroke(points + sample_offsets(self.generator, PIXEL), items)
            for points, items in page.strokes
            if self.generator.random() < 0.3
        ]

    def add_stray_dot(self, page: Page) -> None:
        """Put a dot within two diagonals of the center of a symbol."""
        center, size = compute_bounds(page.get_points())
        offset = abs(size) * self.generator.uniform(0, 2) * np.exp(2j * np.pi * self.generator.random())
        position = self.generator.integers(len(page.strokes) + 1)
        page.strokes.insert(position, PageStroke(np.array([center + offset]), page.strokes[0].items[:1]))


def convert_sketch(sketch: Sketch) -> Page:
    return Page.from_sketch(replace(sketch, points=normalize_points(sketch, UnitConstants()).points))


def change_sketches(sketches: Sequence[Sketch], change: Callable[[Page], None]) -> list[Sketch]:
    pages = list(map(convert_sketch, sketches))
    for page in pages:
        change(page)
    return [page.build_sketch() for page in pages]


def mix_sizes(sketches: Sequence[Sketch]) -> list[Sketch]:
    """Put each three sketches on one page, at the sizes 1, 0.4 and 2.5."""
    pages = []
    for start in range(0, len(sketches), 3):
        page, *others = map(convert_sketch, sketches[start : start + 3])
        for other, factor, side in zip(others, (0.4, 2.5), (1, 1j), strict=False):
            clutter.add_note(page, other, factor, 1, side)
        pages.append(page.build_sketch())
    return pages


def isolate_symbols(sketches: Sequence[Sketch]) -> list[Sketch]:
    """Return one sketch per symbol."""
    pages = []
    for original in map(Page.from_sketch, sketches):
        for item in original.list_symbols():
            pages.append(Page())
            pages[-1].add_item(original.items[item], original.get_item_points(item))
    return [page.build_sketch() for page in pages]


def collect_words(sketches: Sequence[Sketch], label: str) -> list[Strokes]:
    """Return the symbols with `label` that are one line of handwriting."""
    symbols = (
        [points @ [1, 1j] for points in sketch.get_span_points(symbol.spans)]
        for sketch in sketches
        for symbol in sketch.symbols
        if symbol.label == label
    )
    return [
        strokes
        for strokes in symbols
        if 2 < (size := compute_bounds(strokes)[1]).real / (size.imag + 1e-9) < 5
    ]
