import numpy as np
import pytest

from sketchrec.learning.conflicts import detect_background, find_conflicts
from sketchrec.learning.training_pages import generate_pages
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.clutter import write_label
from sketchrec.synthetic.doodles import generate_outline, generate_speck
from sketchrec.synthetic.handwriting import Hand
from sketchrec.synthetic.page import GENERATED_PREFIX, Item, Page, PageStroke
from sketchrec.synthetic.pen import compute_bounds, place_strokes


def build_pages(label=None, generate=None):
    """Return circuits in length units, each with three more symbols of the class `label` beside it."""
    pages, generator = list(map(Page.from_sketch, generate_sketches(3, 3, 0))), np.random.default_rng(0)
    for page in pages:
        page.strokes = [PageStroke(points / 60, items) for points, items in page.strokes]
        center, size = compute_bounds(page.get_points())
        for index in range(3 if label else 0):
            page.add_item(
                Item(label, True), place_strokes(generate(generator), center + size.real + 3j * index)
            )
    return pages


def test_circuit_symbols_conflict_with_neither_handwriting_nor_boxes():
    conflicts = find_conflicts(build_pages(), True, True)
    assert conflicts.classes.keys().isdisjoint(["word", "character", "box", "speck"])
    assert conflicts.handwriting_label is None


@pytest.mark.parametrize(
    ("kind", "generate"),
    [
        ("word", lambda generator: write_label(Hand.sample_style(generator), generator, 0.4)[1]),
        ("box", lambda generator: generate_outline("box", 1.7 + 1j, generator)),
        ("speck", lambda generator: generate_speck(0.02, generator)),
    ],
)
def test_generated_ink_may_be_the_class_that_looks_like_it(kind, generate):
    conflicts = find_conflicts(build_pages("new", generate), False, True)
    assert conflicts.classes[kind] == {"new"}
    assert (conflicts.handwriting_label == "new") == (kind == "word")


def test_without_background_handwriting_may_be_any_class():
    pages = build_pages()
    assert detect_background([page.build_sketch() for page in pages])
    for page in pages:
        page.items = [Item(item.label, True) for item in page.items]
    assert not detect_background([page.build_sketch() for page in pages])
    labels = {item.label for page in pages for item in page.items}
    assert find_conflicts(pages, False, False).classes["word"] == labels


def test_variants_keep_their_symbols_and_get_no_clutter_that_is_a_class():
    sketches = [
        page.build_sketch() for page in build_pages("dot", lambda generator: generate_speck(0.02, generator))
    ]
    pages, sources, _ = generate_pages(
        sketches, 60, np.random.default_rng(0), "none", False, (0.1, 0.1, 0.1, 0)
    )
    for page, source in zip(pages, sources, strict=True):
        expected = [symbol.label for symbol in sketches[source].symbols] if source >= 0 else []
        assert [symbol.label for symbol in page.symbols] == expected
    kinds = {item.label.removeprefix(GENERATED_PREFIX) for page in pages for item in page.background}
    assert {"word", "figure", "deletion"} <= kinds
    assert kinds.isdisjoint(["speck", "blot"])
