"""Generated pages for detectors: training sketches drawn otherwise or cluttered, and foreign pages."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sketchrec.learning.conflicts import Conflicts, detect_background, find_conflicts
from sketchrec.sketch import Sketch
from sketchrec.synthetic import clutter, habits
from sketchrec.synthetic.handwriting import Hand
from sketchrec.synthetic.page import Item, Page
from sketchrec.synthetic.pen import Strokes, compute_bounds, place_strokes, sample_count, sample_option

# The fractions of pages of text, of nodes and links, of foreign symbols and of one symbol. The others are
# variants of training sketches.
DETECTOR_PAGE_FRACTIONS = (0.14, 0.07, 0.14, 0.12)
# A larger sketch contributes a part of its strokes.
STROKE_LIMIT = 300
COORDINATE_LIMIT = 1000
SOURCE_LIMIT = 400
FRAGMENT_PAGE_LIMIT = 30


class GeneratedPages(NamedTuple):
    """Pages, the index of the training sketch that each derives from (-1 for none), and the conflicts."""

    sketches: list[Sketch]
    sources: np.ndarray
    conflicts: Conflicts


def convert_sketch(sketch: Sketch, generator: np.random.Generator) -> Page:
    """Return up to `STROKE_LIMIT` consecutive strokes, without partly included symbols."""
    points = sketch.points.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT)
    page = Page.from_sketch(replace(sketch, points=points))
    if (excess := len(page.strokes) - STROKE_LIMIT) > 0:
        start = generator.integers(excess)
        others = [stroke.items for stroke in (*page.strokes[:start], *page.strokes[start + STROKE_LIMIT :])]
        partial = [
            item for item in np.unique(np.concatenate(others)) if item >= 0 and page.items[item].is_symbol
        ]
        strokes = page.strokes[start : start + STROKE_LIMIT]
        page.strokes = [
            stroke for stroke in strokes if not np.isin(stroke.items, partial).any()
        ] or page.strokes
    return page


def generate_pages(
    sketches: Sequence[Sketch],
    page_count: int,
    generator: np.random.Generator,
    symmetry: str,
    splits_strokes: bool,
    page_fractions: Sequence[float] = DETECTOR_PAGE_FRACTIONS,
) -> GeneratedPages:
    """Generate pages from sketches in length units. With `splits_strokes`, a stroke may leave its symbol."""
    order = generator.permutation(len(sketches))[:SOURCE_LIMIT]
    originals = [convert_sketch(sketches[index], generator) for index in order]
    conflicts = find_conflicts(originals, symmetry == "dihedral", detect_background(sketches))
    kinds = np.cumsum(page_fractions).searchsorted((np.arange(page_count) + 0.5) / page_count)
    fragments = collect_fragments(originals, generator) if conflicts.has_background else []
    pages, sources = [], []
    for index, kind in enumerate(kinds.tolist()):
        original = originals[index % len(order)]
        page = Page(list(original.strokes), list(original.items))
        hand = Hand.sample_style(generator, fragments)
        if kind == 0:
            page = clutter.generate_text_page(
                generator, hand, sample_count(generator, 3, 9), generator.uniform(8, 25)
            )
        elif kind == 1 or (kind == 2 and not conflicts.figures):
            page = clutter.generate_diagram_page(generator)
        elif kind == 2:
            clutter.replace_symbols(page, conflicts.figures, generator)
        elif kind == 3 and (symbols := page.list_symbols()):
            page, item = Page(), sample_option(generator, symbols)
            page.add_item(original.items[item], original.get_item_points(item))
            vary_habits(page, generator, splits_strokes)
        else:
            rewrite_text(
                page, conflicts.handwriting_label, 0.5 if conflicts.has_background else 0.2, generator
            )
            vary_habits(page, generator, splits_strokes)
            add_clutter(page, conflicts, hand, generator)
        if (recording := generator.random()) < 0.4:
            habits.add_noise(page, generator, generator.uniform(0.002, 0.018))
        elif recording < 0.6 and kind > 2:
            habits.add_noise(page, generator, generator.uniform(0.006, 0.012), rate=4)
        pages.append(page.build_sketch())
        sources.append(-1 if kind < 3 else order[index % len(order)])
    return GeneratedPages(pages, np.array(sources, int), conflicts)


def collect_fragments(pages: Sequence[Page], generator: np.random.Generator) -> list[Strokes]:
    """Return parts of symbols, of size 1. Inside words they teach that the context decides, not the shape."""
    fragments = []
    for page in pages[:FRAGMENT_PAGE_LIMIT]:
        for item in page.list_symbols()[:10]:
            strokes = page.get_item_points(item)
            start = generator.integers(len(strokes))
            strokes = strokes[start : start + sample_count(generator, 1, 3)]
            strokes = (
                [strokes[0][: max(len(strokes[0]) // sample_count(generator, 1, 3), 2)]]
                if len(strokes) == 1
                else strokes
            )
            size = compute_bounds(strokes)[1]
            if extent := max(size.real, size.imag):
                fragments.append(place_strokes(strokes, 0, 1 / extent))
    return fragments


def rewrite_text(page: Page, label: str | None, probability: float, generator: np.random.Generator) -> None:
    """Replace some symbols of the handwriting class with other text of the same height."""
    hand = Hand.sample_style(generator)
    for item in page.list_symbols():
        if page.items[item].label != label or generator.random() >= probability:
            continue
        indices = [index for index, stroke in enumerate(page.strokes) if item in stroke.items]
        center, size = compute_bounds(page.get_item_points(item))
        for _ in range(6):
            strokes = clutter.write_label(hand, generator, 1)[1]
            new_size = compute_bounds(strokes)[1]
            factor = size.imag * generator.uniform(0.85, 1.25) / max(new_size.imag, 0.5)
            if 0.5 * size.real < factor * new_size.real < 1.5 * max(size.real, 0.7 * size.imag):
                page.strokes = [stroke for index, stroke in enumerate(page.strokes) if index not in indices]
                page.add_item(
                    Item(page.items[item].label, True), place_strokes(strokes, center, factor), indices[0]
                )
                break


def vary_habits(page: Page, generator: np.random.Generator, splits_strokes: bool) -> None:
    if generator.random() < 0.3:
        habits.smooth_page(page, sample_count(generator, 1, 3))
    if generator.random() < 0.4:
        habits.keep_pen_down(page, generator, generator.uniform(0.3, 1), splits_strokes)
    if generator.random() < 0.6:
        habits.lift_pen(page, generator, generator.uniform(0.2, 0.9))
    if generator.random() < 0.4:
        habits.retrace_strokes(page, generator, generator.uniform(0.05, 0.4), generator.uniform(0.008, 0.025))


def add_clutter(page: Page, conflicts: Conflicts, hand: Hand, generator: np.random.Generator) -> None:
    """Add ink of the kinds that no class looks like, and handwriting if the corpus has background."""

    def is_selected(probability: float, *kinds: str) -> bool:
        return generator.random() < probability and conflicts.classes.keys().isdisjoint(kinds)

    if conflicts.has_background:
        height = float(np.exp(generator.uniform(np.log(0.15), np.log(0.7))))
        labels = [
            item for item in page.list_symbols() if page.items[item].label == conflicts.handwriting_label
        ]
        if is_selected(0.45):
            first_item = len(page.items)
            clutter.add_labels(page, generator, hand, sample_count(generator, 1, 10), height)
            labels += range(first_item, len(page.items))
        if is_selected(0.35, "box", "tag"):
            clutter.add_frames(page, generator, [item for item in labels if generator.random() < 0.8])
        if is_selected(0.2):
            note = clutter.generate_text_page(
                generator, hand, sample_count(generator, 2, 9), generator.uniform(10, 25)
            )
            clutter.add_note(
                page,
                note,
                height,
                generator.uniform(0.2, 1.2),
                sample_option(generator, [1j, 1j, -1j, 1, -1]),
            )
        if is_selected(0.25):
            clutter.add_marks(page, generator, sample_count(generator, 1, 2))
        if is_selected(0.25, "speck", "scribble"):
            clutter.add_blots(page, generator, sample_count(generator, 1, 4))
    if is_selected(0.2, "scribble"):
        clutter.add_crossed_out_copy(page, generator)
    if is_selected(0.3, "speck"):
        clutter.add_taps(page, generator, sample_count(generator, 3, 49), generator.uniform(0, 0.05))
    if is_selected(0.06, "ruling"):
        clutter.add_ruling(
            page, generator, generator.uniform(0.5, 1.5), generator.random() < 0.25, is_drawn=True
        )
