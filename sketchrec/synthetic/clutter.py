"""Generated ink that users add to a page, and whole pages of other content. Lengths are in length units."""

import numpy as np

from sketchrec.synthetic.doodles import (
    MARKS,
    generate_arrow,
    generate_cross,
    generate_outline,
    generate_scribble,
    generate_speck,
    stretch_points,
)
from sketchrec.synthetic.handwriting import Hand, sample_character, sample_word
from sketchrec.synthetic.page import GENERATED_PREFIX, Item, Page, PageStroke
from sketchrec.synthetic.pen import (
    Strokes,
    compute_bounds,
    imitate_hand,
    place_strokes,
    sample_count,
    sample_option,
)

PLACEMENT_ATTEMPT_COUNT = 8
# Frequent kinds repeat.
NODE_KINDS = ("ellipse", "ellipse", "ellipse", "box", "box", "diamond", "parallelogram", "doodle")


def sample_positions(page: Page, generator: np.random.Generator, count: int, margin: float = 0) -> np.ndarray:
    center, size = compute_bounds(page.get_points())
    x, y = generator.uniform(-0.5, 0.5, (2, count))
    return center + x * (size.real + 2 * margin) + 1j * y * (size.imag + 2 * margin)


def add_beside_ink(page: Page, kind: str, strokes: Strokes, generator: np.random.Generator) -> None:
    """Put generated strokes at an empty position of the page, preferably near other ink, if there is one."""
    size, points = compute_bounds(strokes)[1], np.concatenate(page.get_points())
    centers = sample_positions(page, generator, PLACEMENT_ATTEMPT_COUNT, 1)
    offsets = points - centers[:, None]
    gaps = np.maximum(np.abs(offsets.real) - size.real / 2, np.abs(offsets.imag) - size.imag / 2).min(axis=1)
    if (gaps > 0.1).any():
        center = centers[np.where(gaps > 0.1, gaps, np.inf).argmin()]
        page.add_generated(
            kind, place_strokes(strokes, center), sample_count(generator, 0, len(page.strokes))
        )


def write_label(hand: Hand, generator: np.random.Generator, height: float) -> tuple[str, Strokes]:
    """Return the kind and the strokes of a character, or of one or two lines of words, about the origin."""
    if generator.random() < 0.2:
        return "character", place_strokes(hand.write_text(sample_character(generator), generator), 0, height)
    strokes = hand.write_text(sample_word(generator), generator)
    if generator.random() < 0.15:
        shift = 1j * generator.uniform(1.1, 1.5)
        strokes += [stroke + shift for stroke in hand.write_text(sample_word(generator), generator)]
    return "word", place_strokes(strokes, 0, height * generator.uniform(0.8, 1.2))


def add_taps(page: Page, generator: np.random.Generator, count: int, size: float) -> None:
    is_interleaved = generator.random() < 0.5
    for center in sample_positions(page, generator, count):
        position = sample_count(generator, 0, len(page.strokes)) if is_interleaved else None
        page.add_generated("speck", place_strokes(generate_speck(size, generator), center), position)


def add_labels(page: Page, generator: np.random.Generator, hand: Hand, count: int, height: float) -> None:
    for _ in range(count):
        add_beside_ink(page, *write_label(hand, generator, height), generator)


def add_marks(page: Page, generator: np.random.Generator, count: int) -> None:
    for kind in generator.choice(list(MARKS), count):
        add_beside_ink(
            page, kind, MARKS[kind](complex(*generator.uniform(0.4, 1.6, 2)), generator), generator
        )


def add_blots(page: Page, generator: np.random.Generator, count: int) -> None:
    """Scribble small filled dots on the ends of strokes that are in no symbol, as for junctions."""
    symbols, size = page.list_symbols(), generator.uniform(0.06, 0.2) * (1 + 1j)
    ends = [
        (index, stroke.points[end])
        for index, stroke in enumerate(page.strokes)
        for end in (0, -1)
        if stroke.items[end] not in symbols
    ]
    for choice in sorted(generator.permutation(len(ends))[:count], reverse=True):
        index, center = ends[choice]
        page.add_generated("blot", place_strokes(generate_scribble(size, generator), center), index + 1)


def add_crossed_out_copy(page: Page, generator: np.random.Generator) -> None:
    """Add a copy of a random symbol under a scribble or a cross."""
    if symbols := page.list_symbols():
        strokes = place_strokes(page.get_item_points(sample_option(generator, symbols)), 0)
        size = (compute_bounds(strokes)[1] + 0.2 + 0.2j) * generator.uniform(0.9, 1.3)
        cover = generate_scribble if generator.random() < 0.7 else generate_cross
        add_beside_ink(page, "deletion", strokes + cover(size, generator), generator)


def add_frames(page: Page, generator: np.random.Generator, items: list[int]) -> None:
    """Draw an outline around each of `items`."""
    kind = sample_option(generator, ["box", "box", "tag", "tag", "ellipse"])
    for item in items:
        center, size = compute_bounds(page.get_item_points(item))
        size = size * 1.1 + max(size.imag, 0.15) * complex(*generator.uniform((0.4, 0.3), (1.6, 0.9)))
        first = next(index for index, stroke in enumerate(page.strokes) if item in stroke.items)
        page.add_generated("frame", place_strokes(generate_outline(kind, size, generator), center), first)


def replace_symbols(page: Page, figures: list[Strokes], generator: np.random.Generator) -> None:
    """Make a diagram of another notation: keep the connecting ink, and replace the symbols by `figures`."""
    symbols, original, hand = (
        page.list_symbols(),
        Page(page.strokes, page.items),
        Hand.sample_style(generator),
    )
    page.strokes, page.items, placed = [], [Item(GENERATED_PREFIX + "connection", False)], set()
    for stroke in original.strokes:
        for part in np.split(np.arange(len(stroke.items)), np.flatnonzero(np.diff(stroke.items)) + 1):
            if (item := int(stroke.items[part[0]])) not in symbols:
                page.strokes.append(PageStroke(stroke.points[part], np.zeros(len(part), int)))
            elif item not in placed:
                placed.add(item)
                center, size = compute_bounds(original.get_item_points(item))
                size = (0.6 * size + 0.4 * max(size.real, size.imag, 0.1) * (1 + 1j)) * generator.uniform(
                    0.9, 1.3
                )
                figure = [stretch_points(2 * stroke, size) for stroke in sample_option(generator, figures)]
                page.add_generated("figure", place_strokes(figure, center))
                if generator.random() < 0.4:
                    # Another connection, which leaves the figure sideways and then turns.
                    start = center + complex(-size.real / 2, size.imag * generator.uniform(-0.4, 0.4))
                    path = start + np.cumsum([0, -generator.uniform(0.3, 2), 1j * generator.normal(0, 1)])
                    page.add_generated("connection", imitate_hand([path], generator))
    for _ in range(generator.integers(4)):
        add_beside_ink(page, *write_label(hand, generator, generator.uniform(0.3, 0.6)), generator)


def add_ruling(
    page: Page, generator: np.random.Generator, spacing: float, is_grid: bool = False, is_drawn: bool = False
) -> None:
    """Add the straight lines of ruled or squared paper, printed or drawn, before or after the ink."""
    center, size = compute_bounds(page.get_points())
    position = sample_option(generator, [0, len(page.strokes)])
    for length, breadth, direction in [(size.real, size.imag, 1), (size.imag, size.real, 1j)][: 1 + is_grid]:
        ends = np.linspace(-1, 1, 2) * (length / 2 + generator.uniform(0.5, 2))
        spacing = max(spacing, breadth / 30)
        for offset in np.arange(
            -breadth / 2 - generator.uniform(0, 2) * spacing, breadth / 2 + spacing, spacing
        ):
            line = [center + direction * (ends + 1j * offset)]
            page.add_generated(
                "ruling", imitate_hand(line, generator, 2, 0.3) if is_drawn else line, position
            )


def generate_text_page(generator: np.random.Generator, hand: Hand, word_count: int, width: float) -> Page:
    """Return lines of words or a table of labels, with capitals of height 1."""
    page, cursor = Page(), 0j
    word_gap, line_height = generator.uniform((0.4, 1.3), (1.1, 2.2)) * sample_option(generator, [1, 1, 2.5])
    for _ in range(word_count):
        kind, strokes = write_label(hand, generator, 1)
        word_width = compute_bounds(strokes)[1].real
        if cursor.real and cursor.real + word_width > width:
            cursor = 1j * (cursor.imag + line_height)
        page.add_generated(kind, place_strokes(strokes, cursor + word_width / 2))
        cursor += word_width + word_gap
    return page


def add_note(page: Page, note: Page, height: float, gap: float, side: complex = 1j) -> None:
    """Put `note`, scaled by `height`, at the distance `gap` on the side 1, -1, i or -i of the page."""
    (center, size), (note_center, note_size) = (
        compute_bounds(page.get_points()),
        compute_bounds(note.get_points()),
    )
    extent = size + height * note_size
    distance = gap + (extent.real if side.real else extent.imag) / 2
    page.add_page(note, center + side * distance - height * note_center, height)


def generate_diagram_page(generator: np.random.Generator) -> Page:
    """Return outlines and doodles on a grid, some with text inside, joined by arrows or lines."""
    page, hand = Page(), Hand.sample_style(generator)
    kinds = [sample_option(generator, NODE_KINDS) for _ in range(sample_count(generator, 1, 3))]
    sizes = [complex(*generator.uniform((0.8, 0.6), (2.6, 1.2))) for _ in kinds]
    sizes = [
        size if generator.random() < 0.6 else size.imag * complex(sample_option(generator, [1, 1, 0.35]), 1)
        for size in sizes
    ]
    pitch = complex(max(size.real for size in sizes), 1) + complex(*generator.uniform(0.7, 2, 2))
    text_probability, has_arrows = generator.random() * 1.5, generator.random() < 0.8
    nodes: list[tuple[complex, complex]] = []
    for cell in np.sort(generator.choice(9, sample_count(generator, 3, 6), replace=False)):
        index = generator.integers(len(kinds))
        kind, size = kinds[index], sizes[index] * generator.uniform(0.85, 1.15)
        center = complex(cell % 3 * pitch.real, cell // 3 * pitch.imag) + complex(
            *generator.normal(0, 0.15, 2)
        )
        strokes = MARKS[kind](size, generator) if kind in MARKS else generate_outline(kind, size, generator)
        page.add_generated(kind, place_strokes(strokes, center))
        if generator.random() < text_probability:
            kind, strokes = write_label(hand, generator, 1)
            factor = min(0.4 * size.imag, 0.7 * size.real / (compute_bounds(strokes)[1].real + 0.1))
            page.add_generated(kind, place_strokes(strokes, center, factor))
        elif generator.random() < 0.25:
            kind = sample_option(generator, ["scribble", "ellipse"])
            inner = (
                generate_scribble(0.12 + 0.12j, generator)
                if kind == "scribble"
                else generate_outline(kind, 0.75 * size, generator)
            )
            page.add_generated(kind, place_strokes(inner, center))
        for other, other_size in sorted(nodes, key=lambda node: abs(node[0] - center))[
            : sample_count(generator, 1, 2)
        ]:
            direction = (center - other) / abs(center - other)
            reaches = [
                1 / abs(complex(direction.real / box.real, direction.imag / box.imag)) / 2
                for box in (other_size, size)
            ]
            ends = [other + direction * reaches[0], center - direction * reaches[1]][
                :: sample_option(generator, [-1, 1])
            ]
            if has_arrows:
                page.add_generated(
                    "arrow", generate_arrow(ends[0], ends[1], generator.uniform(0.15, 0.35), generator)
                )
            else:
                page.add_generated("line", imitate_hand([np.array(ends)], generator))
        nodes.append((center, size))
    add_labels(page, generator, hand, sample_count(generator, 0, 3), generator.uniform(0.2, 0.4))
    return page
