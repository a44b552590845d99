"""The view of a batch in which steps work: repaired sketches, and spans that refer to them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_ragged, decode_spans, encode_spans
from sketchrec.conditioning.span_mapping import SpanMapping
from sketchrec.geometry.ragged import compute_offsets, expand_ranges
from sketchrec.sketch import Sketch, Symbol
from sketchrec.step import CONDITIONING_NAME, Batch, MethodKind

type Conversion = Callable[[SpanMapping, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class RepairedBatch:
    """Applies the table of the `ink` step. Stored tables hold source spans, and `batch` repaired ones."""

    def __init__(self, source: Batch, kind: MethodKind) -> None:
        self.mappings: dict[int, SpanMapping] = {}
        self.batch = source
        if not (table := source.tables.get(CONDITIONING_NAME)):
            return
        sketches, row_offsets = list(source.sketches), source.get_row_offsets(CONDITIONING_NAME)
        coordinates, offsets = decode_ragged(table["points"])
        points, offsets = coordinates.to_numpy().reshape(-1, 2), offsets // 2
        symbol_ids = table["symbol_id"].to_numpy()
        source_points = decode_ragged(table["source_points"])[0].to_numpy()
        stroke_counts = np.diff(decode_ragged(table["spans"])[1])
        for index in np.flatnonzero(np.diff(row_offsets)).tolist():
            first, stop = row_offsets[index : index + 2]
            strokes = [points[start:end] for start, end in pairwise(offsets[first : stop + 1].tolist())]
            if kind == "classification":
                sketches[index] = repair_symbols(sketches[index], symbol_ids[first:stop], strokes)
            else:
                starts = source_points[offsets[first] : offsets[stop]]
                sketches[index], self.mappings[index] = repair_page(
                    sketches[index], strokes, starts, stroke_counts[first:stop], table["targets"][first:stop]
                )
        tables = {
            name: rows
            if name == CONDITIONING_NAME
            else self._convert_spans(rows, SpanMapping.map_to_repaired)
            for name, rows in source.tables.items()
        }
        self.batch = replace(source, sketches=sketches, tables=tables)

    def restore_spans(self, table: pa.Table) -> pa.Table:
        """Convert the column `spans` of a step's result, if it has one, to the source points."""
        return self._convert_spans(table, SpanMapping.map_to_source)

    def _convert_spans(self, table: pa.Table, convert: Conversion) -> pa.Table:
        if not self.mappings or "spans" not in table.column_names:
            return table
        sketch_index, parts, done = table["sketch_index"].to_numpy(), [], 0
        column = table["spans"].combine_chunks()
        for index, mapping in self.mappings.items():
            first, stop = sketch_index.searchsorted([index, index + 1])
            parts += [column[done:first], encode_spans(*convert(mapping, *decode_spans(column[first:stop])))]
            done = stop
        column = pa.concat_arrays([part.cast(column.type) for part in (*parts, column[done:])])
        return table.set_column(table.column_names.index("spans"), "spans", column)


def replace_strokes(sketch: Sketch, strokes: list[np.ndarray]) -> Sketch:
    offsets = compute_offsets([len(stroke) for stroke in strokes])
    return replace(sketch, points=np.concatenate(strokes), stroke_offsets=offsets, times=None)


def repair_symbols(sketch: Sketch, symbol_ids: np.ndarray, strokes: list[np.ndarray]) -> Sketch:
    """Return a sketch that holds the ink of the symbols only, each with strokes of its own."""
    if not sketch.symbols:
        return sketch
    repaired: dict[int, list[np.ndarray]] = {}
    for symbol_id, stroke in zip(symbol_ids.tolist(), strokes, strict=True):
        repaired.setdefault(symbol_id, []).extend([stroke] if len(stroke) else [])
    groups = [
        repaired.get(index) or sketch.get_span_points(symbol.spans)
        for index, symbol in enumerate(sketch.symbols)
    ]
    result = replace_strokes(sketch, [stroke for group in groups for stroke in group])
    span_arrays = np.split(result.get_stroke_spans(), np.cumsum([len(group) for group in groups])[:-1])
    symbols = (
        Symbol(symbol.label, spans, symbol.box)
        for symbol, spans in zip(sketch.symbols, span_arrays, strict=True)
    )
    return replace(result, symbols=tuple(symbols), background=())


def repair_page(
    sketch: Sketch,
    strokes: list[np.ndarray],
    starts: np.ndarray,
    stroke_counts: np.ndarray,
    targets: pa.ChunkedArray,
) -> tuple[Sketch, SpanMapping]:
    """Return the repaired page, with the symbols that keep ink. `stroke_counts` counts a stroke's pieces."""
    is_kept = np.array([len(stroke) > 0 for stroke in strokes])
    result = replace_strokes(sketch, [stroke for stroke in strokes if len(stroke)])
    stops = np.append(starts[1:], 0)
    stops[result.stroke_offsets[1:] - 1] = sketch.stroke_offsets[np.cumsum(stroke_counts)[is_kept]]
    values, target_offsets = decode_ragged(targets)
    copy_points = expand_ranges(
        sketch.stroke_offsets[compute_offsets(stroke_counts)[:-1]], np.diff(target_offsets)
    )
    order = np.argsort(copy_targets := values.to_numpy(), kind="stable")
    copies = copy_points[order], copy_targets[order]
    mapping = SpanMapping(sketch.stroke_offsets, result.stroke_offsets, starts, stops, *copies)

    def map_symbols(symbols: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
        mapped = (
            mapping.map_to_repaired(symbol.spans, np.array([0, len(symbol.spans)]))[0] for symbol in symbols
        )
        return tuple(
            Symbol(symbol.label, spans, symbol.box)
            for symbol, spans in zip(symbols, mapped, strict=True)
            if len(spans)
        )

    return replace(
        result, symbols=map_symbols(sketch.symbols), background=map_symbols(sketch.background)
    ), mapping
