"""A detector's output aligned with the labelled symbols: matches and overlaps."""

from typing import NamedTuple

import numpy as np

from sketchrec.io.result_tables import iterate_method_rows
from sketchrec.metrics.detection_matching import IOU_THRESHOLD, compute_box_overlaps, match_pairs
from sketchrec.metrics.reference import REGION_COLUMNS, Reference, collect_regions, select_sketches
from sketchrec.metrics.regions import Pairs, Regions, count_shared_points
from sketchrec.metrics.stroke_labels import label_strokes
from sketchrec.utils.chunks import iterate_chunks

CHUNK_SKETCH_COUNT = 2048
# Boxes with a lower IoU are unrelated.
MIN_RELATED_IOU = 0.1


class Alignment(NamedTuple):
    """The detections of one method in the evaluated sketches, sorted by sketch.

    Attributes:
        file_rows: Per detection, its row in `detections.parquet`.
        box_matches: Per detection, the symbol that it matches by the box criterion, or -1.
        exact_matches: The same for the exact criterion.
        box_pairs: The pairs with an IoU above `MIN_RELATED_IOU`, whatever their labels.
        ink_pairs: The pairs that share ink, with their number of shared points.
        correct_stroke_counts: Per sketch, the strokes that the accepted detections label correctly.
    """

    symbols: Regions
    detections: Regions
    file_rows: np.ndarray
    scores: np.ndarray
    is_accepted: np.ndarray
    box_matches: np.ndarray
    exact_matches: np.ndarray
    box_pairs: Pairs
    ink_pairs: Pairs
    correct_stroke_counts: np.ndarray

    @property
    def is_true_positive(self) -> np.ndarray:
        return self.is_accepted & (self.box_matches >= 0)

    @property
    def probabilities(self) -> np.ndarray:
        """The scores, scaled down if the largest exceeds 1."""
        return np.maximum(self.scores, 0) / self.scores.max(initial=1)

    def flag_found_symbols(self) -> np.ndarray:
        """Return, per symbol, whether an accepted detection matches it by the box criterion."""
        return np.bincount(self.box_matches[self.is_true_positive], minlength=self.symbols.row_count) > 0

    def select_accepted(self, pairs: Pairs) -> Pairs:
        return pairs.select_pairs(self.is_accepted[pairs.detections])

    def find_contained_symbols(self) -> Pairs:
        """Return the ink pairs in which the detection holds more than half of the symbol's points."""
        pairs = self.ink_pairs
        return pairs.select_pairs(2 * pairs.overlaps > self.symbols.count_points()[pairs.symbols])

    def find_merges(self) -> Pairs:
        """Return the pairs in which an accepted detection contains this symbol and at least one other."""
        pairs = self.select_accepted(self.find_contained_symbols())
        return pairs.select_pairs(np.bincount(pairs.detections)[pairs.detections] > 1)

    def find_splits(self) -> Pairs:
        """Return the pairs in which the symbol holds most points of each of several accepted detections."""
        pairs = self.select_accepted(self.ink_pairs)
        pairs = pairs.select_pairs(2 * pairs.overlaps > self.detections.count_points()[pairs.detections])
        return pairs.select_pairs(np.bincount(pairs.symbols)[pairs.symbols] > 1)


def align_detections(reference: Reference, method: str) -> Alignment:
    """Read the detections of `method` and match them, in chunks of sketches to bound the memory."""
    path = reference.run.directory / "detections.parquet"
    chunks = iterate_method_rows(path, method, [*REGION_COLUMNS, "score", "accepted"])
    all_detections, (file_rows, scores, is_accepted) = collect_regions(
        chunks, reference.sketch_ids, reference.classes, ["row", "score", "accepted"]
    )
    offsets = all_detections.sketch_index.searchsorted(np.arange(reference.sketch_count + 1))
    box_matches, exact_matches = np.full(len(scores), -1), np.full(len(scores), -1)
    box_parts: list[Pairs] = []
    ink_parts: list[Pairs] = []
    stroke_parts = []
    for chunk in iterate_chunks(reference.sketch_count, CHUNK_SKETCH_COUNT):
        symbols, detections = reference.select_symbols(chunk), select_sketches(all_detections, offsets, chunk)
        first_symbol, rows = (
            reference.symbol_offsets[chunk.start],
            slice(offsets[chunk.start], offsets[chunk.stop]),
        )
        boxes, ink = compute_box_overlaps(symbols, detections), count_shared_points(symbols, detections)
        sizes = np.maximum(symbols.count_points()[ink.symbols], detections.count_points()[ink.detections])
        for target, pairs in (
            (box_matches, boxes.select_pairs(boxes.overlaps > IOU_THRESHOLD)),
            (exact_matches, ink.select_pairs(ink.overlaps == sizes)),
        ):
            matches = match_pairs(symbols, detections, scores[rows], pairs)
            target[rows] = np.where(matches >= 0, matches + first_symbol, -1)
        for parts, pairs in (
            (box_parts, boxes.select_pairs(boxes.overlaps > MIN_RELATED_IOU)),
            (ink_parts, ink),
        ):
            parts.append(Pairs(pairs.symbols + first_symbol, pairs.detections + rows.start, pairs.overlaps))
        accepted = detections.select_rows(np.flatnonzero(is_accepted[rows]))
        stroke_parts.append(count_correct_strokes(reference, chunk, symbols, accepted))
    return Alignment(
        reference.symbols,
        all_detections,
        file_rows,
        scores,
        is_accepted,
        box_matches,
        exact_matches,
        Pairs.concatenate(box_parts),
        Pairs.concatenate(ink_parts),
        np.concatenate(stroke_parts),
    )


def count_correct_strokes(
    reference: Reference, chunk: slice, symbols: Regions, detections: Regions
) -> np.ndarray:
    """Return, for each sketch of `chunk`, the number of strokes with the same label in both regions."""
    point_counts, offsets = reference.strokes
    offsets = offsets[chunk.start : chunk.stop + 1]
    strokes = point_counts[offsets[0] : offsets[-1]], offsets - offsets[0]
    is_correct = label_strokes(symbols, *strokes) == label_strokes(detections, *strokes)
    return np.diff(np.append(0, np.cumsum(is_correct))[strokes[1]])
