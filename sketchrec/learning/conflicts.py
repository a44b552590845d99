"""Which classes of a corpus look like each kind of generated ink. That ink is no negative example of them.

The decision uses the training ink only, never the names of its labels.
"""

import string
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree
lazy from scipy.spatial.distance import cdist, pdist

from sketchrec.features.symbol_maps import CHANNEL_COUNTS, MapConstants, compute_map_features
from sketchrec.geometry.pose import PoseConstants, normalize_pose, resample_symbols
from sketchrec.geometry.ragged import SymbolInk, compute_offsets
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.geometry.unit import SPECK_SIZE
from sketchrec.sketch import Sketch
from sketchrec.synthetic.doodles import (
    OUTLINE_KINDS,
    generate_arrow,
    generate_figure,
    generate_outline,
    generate_scribble,
)
from sketchrec.synthetic.handwriting import Hand, sample_word
from sketchrec.synthetic.page import Page
from sketchrec.synthetic.pen import Strokes, compute_bounds, imitate_hand

EXAMPLE_LIMIT = 40
GENERATED_COUNT = 60
# A class looks like a kind if this fraction of its symbols is within these distances of a generated example.
SIMILAR_FRACTION = 0.2
SIMILAR_DISTANCES = defaultdict(lambda: 0.42, ellipse=0.5, arrow=0.62)
FIGURE_COUNT = 500
FIGURE_DISTANCE = 0.7
# A class is detached if most of its symbols are this far from other ink, in length units.
DETACHED_DISTANCE = 0.12
# Generated ink of these kinds is detached and of any shape.
ARBITRARY_KINDS = ("word", "character", "doodle")
# A sketch has background if this fraction of its points is in no symbol.
BACKGROUND_FRACTION = 0.02


class Conflicts(NamedTuple):
    """`classes` holds, by kind of generated ink, the labels that such ink may have.

    `handwriting_label` is the one class of arbitrary handwriting, if there is exactly one. `figures` are
    generated figures of size 1 that look like no training symbol.
    """

    classes: dict[str, set[str]]
    handwriting_label: str | None
    has_background: bool
    figures: list[Strokes]


def pack_strokes(examples: Sequence[Strokes]) -> SymbolInk:
    points = np.concatenate([stroke for strokes in examples for stroke in strokes]).astype(complex)
    stroke_offsets = compute_offsets([len(stroke) for strokes in examples for stroke in strokes])
    return SymbolInk(
        points.view(float).reshape(-1, 2), stroke_offsets, compute_offsets(list(map(len, examples)))
    )


def compute_shapes(examples: Sequence[Strokes], is_dihedral: bool) -> np.ndarray:
    """Return orientation maps of unit norm, which do not depend on the order or direction of strokes."""
    ink = pack_strokes(examples)
    pose, grids = PoseConstants(), MapConstants()
    maps = compute_map_features(*normalize_pose(resample_symbols(ink, pose), 0.7, is_dihedral, pose), grids)
    maps = maps[:, : CHANNEL_COUNTS[0] * grids.sizes[0] ** 2]
    return maps / (np.linalg.norm(maps, axis=1, keepdims=True) + 1e-9)


@cache
def compute_generated_shapes(is_dihedral: bool) -> dict[str, np.ndarray]:
    generator = np.random.default_rng(0)
    sizes = generator.uniform(0.6, 3, GENERATED_COUNT) + 1j
    ends = 4 * np.exp(2j * np.pi * np.arange(2 * GENERATED_COUNT) / (2 * GENERATED_COUNT))
    texts = {
        "character": 2 * (string.ascii_letters + string.digits),
        "word": [sample_word(generator) for _ in sizes],
    }
    examples = {
        **{kind: [generate_outline(kind, size, generator) for size in sizes] for kind in OUTLINE_KINDS},
        **{
            kind: [Hand.sample_style(generator).write_text(text, generator) for text in texts[kind]]
            for kind in texts
        },
        "scribble": [generate_scribble(size, generator) for size in sizes],
        "arrow": [generate_arrow(0, end, generator.uniform(0.4, 1.2), generator) for end in ends],
        "line": [imitate_hand([np.array([0, end])], generator) for end in ends[:GENERATED_COUNT]],
    }
    return {kind: compute_shapes(strokes, is_dihedral) for kind, strokes in examples.items()}


@cache
def generate_figures(is_dihedral: bool) -> tuple[list[Strokes], np.ndarray]:
    generator = np.random.default_rng(0)
    figures = [generate_figure(1 + 1j, generator) for _ in range(FIGURE_COUNT)]
    return figures, compute_shapes(figures, is_dihedral)


def measure_gaps(page: Page, items: list[int]) -> np.ndarray:
    """Return the distance from each of `items` to the page's other ink, up to twice `DETACHED_DISTANCE`."""
    strokes, stroke_items = [], []
    for stroke in page.strokes:
        bounds = [0, *np.flatnonzero(np.diff(stroke.items)) + 1, len(stroke.items)]
        strokes += [stroke.points[start:stop] for start, stop in pairwise(bounds)]
        stroke_items += stroke.items[bounds[:-1]].tolist()
    ink = resample_strokes(pack_strokes([strokes]), DETACHED_DISTANCE / 2, 20_000)
    point_items = np.repeat(stroke_items, np.diff(ink.stroke_offsets))
    pairs = KDTree(ink.points).query_pairs(2 * DETACHED_DISTANCE, output_type="ndarray")
    pairs = pairs[point_items[pairs[:, 0]] != point_items[pairs[:, 1]]]
    gaps = np.full(len(page.items) + 1, 2 * DETACHED_DISTANCE)
    np.minimum.at(
        gaps, point_items[pairs], np.hypot(*(ink.points[pairs[:, 0]] - ink.points[pairs[:, 1]]).T)[:, None]
    )
    return gaps[items]


def detect_background(sketches: Sequence[Sketch]) -> bool:
    """Whether at least a quarter of the sketches hold ink, such as wires, that is in no symbol."""
    fractions = [
        sum(np.diff(symbol.spans[:, 1:]).sum() for symbol in sketch.symbols) / max(len(sketch.points), 1)
        for sketch in sketches
    ]
    return bool(np.mean(np.array(fractions) < 1 - BACKGROUND_FRACTION) >= 0.25)


def find_conflicts(pages: Sequence[Page], is_dihedral: bool, has_background: bool) -> Conflicts:
    """Compare the first symbols of each class in `pages`, which are in length units, with generated ink."""
    examples: dict[str, list[Strokes]] = defaultdict(list)
    gaps = defaultdict(list)
    for page in pages:
        # A few symbols per page and class spread the sample over many pages.
        by_label = defaultdict(list)
        for item in page.list_symbols():
            by_label[page.items[item].label].append(item)
        items = [
            item
            for label, found in by_label.items()
            if len(examples[label]) < EXAMPLE_LIMIT
            for item in found[: 3 + EXAMPLE_LIMIT // len(pages)]
        ]
        for item, gap in zip(items, measure_gaps(page, items) if items else (), strict=True):
            examples[page.items[item].label].append(page.get_item_points(item))
            gaps[page.items[item].label].append(gap)
    generated = compute_generated_shapes(is_dihedral)
    classes, handwriting_labels = defaultdict(set), []
    figures, figure_shapes = generate_figures(is_dihedral)
    is_foreign = np.ones(len(figures), bool)
    for label, symbols in examples.items():
        shapes = compute_shapes(symbols, is_dihedral)
        is_foreign &= cdist(figure_shapes, shapes).min(axis=1) > FIGURE_DISTANCE
        distances = {kind: cdist(shapes, others).min(axis=1) for kind, others in generated.items()}
        kinds = {
            kind
            for kind in generated.keys() - set(ARBITRARY_KINDS)
            if (distances[kind] < SIMILAR_DISTANCES[kind]).mean() >= SIMILAR_FRACTION
        }
        kinds |= {"ruling"} if "line" in kinds else set()
        if (
            np.mean([abs(compute_bounds(strokes)[1]) < 2 * SPECK_SIZE for strokes in symbols])
            >= SIMILAR_FRACTION
        ):
            kinds.add("speck")
        is_detached = np.median(gaps[label]) > DETACHED_DISTANCE
        for kind in kinds.union(
            ARBITRARY_KINDS if is_detached or not has_background else (),
            () if has_background else ["figure", "connection"],
        ):
            classes[kind].add(label)
        is_text = np.minimum(distances["word"], distances["character"]) <= np.min(
            list(distances.values()), axis=0
        )
        is_varied = len(shapes) > 4 and np.median(pdist(shapes)) > 0.68 * np.median(
            pdist(generated["character"])
        )
        if is_detached and is_varied and is_text.mean() > 0.6:
            handwriting_labels.append(label)
    return Conflicts(
        dict(classes),
        handwriting_labels[0] if len(handwriting_labels) == 1 else None,
        has_background,
        list(compress(figures, is_foreign)),
    )
