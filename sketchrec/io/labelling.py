"""Conversion of a reader's record to a sketch: validation, and the manifest's labels and geometry."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchrec.errors import InputError
from sketchrec.io.annotations import LabelRow
from sketchrec.io.delimited_text import normalize_text
from sketchrec.io.jobs import ReadingSettings
from sketchrec.io.limits import MAX_COORDINATE
from sketchrec.io.readers.record import Identity, Record, RecordError, Span, check_point_count, find_spans
from sketchrec.io.sources.manifests import compile_globs
from sketchrec.sketch import Sketch, Symbol, merge_spans
from sketchrec.utils.compilation import compile_kernel


class LabelledInk(NamedTuple):
    label: str
    spans: Sequence[Span]
    is_background: bool = False


@compile_kernel()
def compute_box(
    points: np.ndarray, stroke_offsets: np.ndarray, spans: np.ndarray, margin: float
) -> tuple[float, float, float, float]:
    """Return the box of valid spans. `Sketch.build_symbol` gives the same box in 20 times the time."""
    x_min = y_min = np.inf
    x_max = y_max = -np.inf
    for span in range(len(spans)):
        offset = stroke_offsets[spans[span, 0]]
        for point in range(np.uint64(offset + spans[span, 1]), np.uint64(offset + spans[span, 2])):
            x, y = points[point, 0], points[point, 1]
            x_min, x_max = x if x < x_min else x_min, x if x > x_max else x_max
            y_min, y_max = y if y < y_min else y_min, y if y > y_max else y_max
    return x_min - margin, y_min - margin, x_max + margin, y_max + margin


@compile_kernel()
def find_invalid_point(points: np.ndarray) -> int:
    for point in range(len(points)):
        if not (abs(points[point, 0]) <= MAX_COORDINATE and abs(points[point, 1]) <= MAX_COORDINATE):
            return point
    return -1


def build_sketch(
    record: Record, identity: Identity, settings: ReadingSettings, rows: Sequence[LabelRow]
) -> Sketch:
    """Apply, in order: the y axis, `label_pattern`, `rows`, `label_map` and `background_labels`."""
    points, offsets = record.points, record.stroke_offsets
    writer_id = settings.match_path("writer_pattern", identity.source_path) or record.writer_id
    path_label = settings.match_path("label_pattern", identity.source_path)
    validate_points(record)
    if settings.is_y_up:
        points[:, 1] = 0.0 - points[:, 1]

    groups = [
        LabelledInk(label, get_all_spans(record) if spans is None else spans)
        for label, spans in ([(path_label, None)] if path_label else record.groups)
    ]
    if not path_label:
        groups += [LabelledInk(label, spans or (), True) for label, spans in record.background]
    check_ink_digests(record, rows)
    for row in rows:
        groups = apply_row(groups, row, select_ink(record, row))

    symbols: list[Symbol] = []
    background: list[Symbol] = []
    for label, spans, is_background in groups:
        if label and spans:
            label = normalize_text(label)
            mapped_label = settings.label_map.get(label, label)
            is_background |= label in settings.background_labels or mapped_label in settings.background_labels
            merged = np.array(spans, np.int32) if is_ordered(spans) else merge_spans(spans)
            symbol = Symbol(mapped_label, merged, compute_box(points, offsets, merged, settings.box_margin))
            (background if is_background else symbols).append(symbol)
    sketch_id, source_path, source_format = identity
    is_unreviewed = (
        record.is_unreviewed
        and not path_label
        and any(label for label, _ in (*record.groups, *record.background))
    ) or any(row.is_unreviewed for row in rows)
    return Sketch(
        points,
        offsets,
        record.times,
        tuple(symbols),
        tuple(background),
        sketch_id,
        writer_id and normalize_text(writer_id),
        source_path,
        source_format,
        source_labels=tuple(sorted({normalize_text(label) for label, spans, _ in groups if label and spans})),
        is_unreviewed=is_unreviewed and not compile_globs(settings.reviewed).match(source_path),
        has_new_indices=record.has_new_indices,
    )


def is_ordered(spans: Sequence[Span]) -> bool:
    """Whether each span is in a later stroke than the one before it, so that there is nothing to merge."""
    previous_index = -1
    for stroke_index, _, _ in spans:
        if stroke_index <= previous_index:
            return False
        previous_index = stroke_index
    return True


def validate_points(record: Record) -> None:
    check_point_count(len(record.points), record.position)
    if (index := find_invalid_point(record.points)) >= 0:
        stroke_index = int(np.searchsorted(record.stroke_offsets, index, side="right")) - 1
        point = record.points[index]
        error = f"exceeds the limit of {MAX_COORDINATE:g}" if np.isfinite(point).all() else "is not finite"
        location = f"stroke {stroke_index}, point {index - record.stroke_offsets[stroke_index]}"
        reason = f"the coordinate {tuple(point.tolist())} of {location} {error}"
        raise RecordError(reason, record.position or location)


def check_ink_digests(record: Record, rows: Sequence[LabelRow]) -> None:
    """Refuse a row that was written for other ink, or whose spans may count other strokes and points."""
    checked_rows = [row for row in rows if row.ink_digest or (row.spans and record.has_new_indices)]
    if not checked_rows:
        return
    digest = Sketch(record.points, record.stroke_offsets).compute_ink_digest()
    for row in checked_rows:
        if row.ink_digest == digest:
            continue
        if row.ink_digest:
            cause = (
                f"the row was written for other ink: its ink_digest is {row.ink_digest}, but the file "
                f"or y_axis of {row.sketch_id} has changed"
            )
        else:
            cause = (
                f"the row has spans but no ink_digest, and sketchrec 0.1.0 numbered the strokes or points of "
                f"{row.sketch_id} differently. To upgrade, keep the old ink by setting the manifest's path "
                "to tables that 0.1.0 ingested, or replace the spans by a box (x_min, y_min, x_max, y_max)"
            )
        raise InputError(
            f"{row.origin}: {cause}. To use the row with the current ink, check it against strokes.parquet "
            f"and set its ink_digest column to {digest}"
        )


def get_all_spans(record: Record) -> list[Span]:
    ranges = pairwise(record.stroke_offsets.tolist())
    return [(stroke_index, 0, stop - start) for stroke_index, (start, stop) in enumerate(ranges)]


def apply_row(groups: list[LabelledInk], row: LabelRow, spans: list[Span]) -> list[LabelledInk]:
    if row.is_correction:
        groups = [group._replace(spans=subtract_spans(group.spans, spans)) for group in groups]
    return [*groups, LabelledInk(row.label, spans)]


def subtract_spans(spans: Sequence[Span], removed_spans: list[Span]) -> Sequence[Span]:
    for removed_index, removed_start, removed_stop in removed_spans:
        if any(span[0] == removed_index for span in spans):
            remainder = [span for span in spans if span[0] != removed_index]
            for index, start, stop in spans:
                if index == removed_index:
                    pieces = ((start, min(stop, removed_start)), (max(start, removed_stop), stop))
                    remainder += [(index, first, last) for first, last in pieces if first < last]
            spans = remainder
    return spans


def select_ink(record: Record, row: LabelRow) -> list[Span]:
    """Return the non-empty spans that a row names."""
    prefix = f"{row.origin}: the row matches no ink of {row.sketch_id}"
    strokes = get_all_spans(record)
    spans = []
    for stroke_index, start, stop in row.spans:
        if stroke_index >= len(strokes):
            raise InputError(f"{prefix}: it names stroke {stroke_index} of {len(strokes)} (zero-based)")
        length = strokes[stroke_index][2]
        if not start < (stop := length if stop is None else stop) <= length:
            raise InputError(f"{prefix}: stroke {stroke_index} has {length} points, not [{start}:{stop}]")
        spans.append((stroke_index, start, stop))
    for identifier in row.substroke_ids:
        if identifier not in record.named_spans:
            raise InputError(f"{prefix}: there is no substroke {identifier}")
        if (span := record.named_spans[identifier])[1] < span[2]:
            spans.append(span)
    if row.box:
        is_inside = ((record.points >= row.box[:2]) & (record.points <= row.box[2:])).all(axis=1)
        spans = find_spans(np.flatnonzero(is_inside), record.stroke_offsets)
        prefix += f": no point is in the box {row.box}"
    elif not row.spans and not row.substroke_ids:
        spans = strokes
    if not spans:
        raise InputError(prefix)
    return spans
