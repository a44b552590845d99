"""The `ink` step, which `Method` puts ahead of the steps of every method."""

import numpy as np
import pyarrow as pa

from schemas.tables import SPANS
from sketchrec.columns import encode_labels, encode_ragged, encode_spans
from sketchrec.conditioning.repair import repair_groups
from sketchrec.geometry.ragged import compute_offsets, expand_ranges, gather_ink
from sketchrec.step import CONDITIONING_NAME, Batch, Step

SCHEMA = pa.schema(
    [
        ("sketch_index", pa.int32()),
        ("symbol_id", pa.int32()),
        ("label", pa.string()),
        ("spans", SPANS),
        ("points", pa.list_(pa.float64())),
        ("source_points", pa.list_(pa.int32())),
        ("targets", pa.list_(pa.int32())),
    ]
)
CHANGES = ("kept", "smoothed", "joined", "dropped", "retraced")


class Conditioning(Step):
    """Repair each symbol for a classifier, and each page for a detector.

    The table has one row per stroke of each page or symbol that changes. `symbol_id` is -1 for a page.
    `label` names the change, and `spans` the source ink. `points` holds x and y alternately, and
    `source_points` the index of each among the source points of its page or symbol. A retraced stroke has no
    points; `targets` holds the page's repaired point that each of its source points belongs to.
    """

    name = CONDITIONING_NAME
    task_family = "ConditionInk"

    def transform(self, batch: Batch) -> pa.Table:
        groups = [
            (index, symbol_id, spans)
            for index, sketch in enumerate(batch.sketches)
            if sketch.stroke_count
            for symbol_id, spans in list(enumerate(symbol.spans for symbol in sketch.symbols))
            or [(-1, sketch.get_stroke_spans())]
        ]
        if not groups:
            return SCHEMA.empty_table()
        sketch_indices, symbol_ids, span_arrays = zip(*groups, strict=True)
        ink = gather_ink([batch.sketches[index] for index in sketch_indices], span_arrays)
        if not (repairs := list(repair_groups(ink, np.array(symbol_ids) < 0))):
            return SCHEMA.empty_table()

        rows = np.concatenate([[repair.group] * (len(repair.stroke_offsets) - 1) for repair in repairs])
        point_counts = np.concatenate([np.diff(repair.stroke_offsets) for repair in repairs])
        first_strokes = np.concatenate([repair.source_strokes[:-1] for repair in repairs])
        stroke_counts = np.concatenate([np.diff(repair.source_strokes) for repair in repairs])
        is_smoothed = np.isin(rows, [repair.group for repair in repairs if repair.is_smoothed])
        source_points = np.concatenate([repair.source_points for repair in repairs])
        source_points -= np.repeat(ink.stroke_offsets[ink.symbol_offsets[rows]], point_counts)
        offsets = compute_offsets(point_counts)
        targets = [values for repair in repairs for values in repair.targets]
        target_counts = np.array(list(map(len, targets)))
        changes = [target_counts > 0, point_counts == 0, stroke_counts > 1, is_smoothed]
        columns = [
            np.array(sketch_indices)[rows],
            np.array(symbol_ids)[rows],
            encode_labels(CHANGES, np.select(changes, [4, 3, 2, 1])),
            encode_spans(
                np.concatenate(span_arrays)[expand_ranges(first_strokes, stroke_counts)],
                compute_offsets(stroke_counts),
            ),
            encode_ragged(np.concatenate([repair.points for repair in repairs]).ravel(), 2 * offsets),
            encode_ragged(source_points.astype(np.int32), offsets),
            encode_ragged(np.concatenate(targets).astype(np.int32), compute_offsets(target_counts)),
        ]
        return pa.table(columns, schema=SCHEMA)
