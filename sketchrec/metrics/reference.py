"""The ground truth of a run: its evaluated sketches and their labelled symbols."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import encode_labels, find_indices, get_array
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.io.result_tables import iterate_table_chunks, read_labels
from sketchrec.learning.grouped_split import unify_writers
from sketchrec.metrics.regions import Regions
from sketchrec.run import Run
from sketchrec.utils.chunks import iterate_chunks

REGION_COLUMNS = ("sketch_id", "label", *BOX_COLUMNS, "spans")
LOADED_SKETCH_COUNT = 256


@dataclass(frozen=True)
class Reference:
    """The labelled sketches that methods were applied to, sorted by `sketch_id`.

    Attributes:
        writer_index: Per sketch, an index into the sorted `writers`, or -1.
        classes: The sorted labels of symbols and predictions.
        symbols: Sorted by sketch and `symbol_id`. Sketch `i` has the rows from `symbol_offsets[i]`.
    """

    run: Run
    sketch_ids: pa.Array
    writers: list[str]
    writer_index: np.ndarray
    classes: list[str]
    symbols: Regions
    symbol_offsets: np.ndarray
    symbol_ids: np.ndarray

    @classmethod
    def from_sketches(cls, run: Run, sketches: pa.Table, ignored_labels: Sequence[str] = ()) -> Self:
        """`sketches` has `sketch_id` and `writer_id`. Symbols with `ignored_labels` are left out."""
        sketches = sketches.sort_by("sketch_id")
        sketch_ids = get_array(sketches["sketch_id"])
        writer_ids = pa.array(unify_writers(sketches["writer_id"].to_pylist()), pa.string())
        writers = sorted(writer_ids.drop_null().unique().to_pylist())
        classes = read_labels(run.directory)
        chunks = (
            chunk.filter(find_indices(chunk["label"], ignored_labels) < 0) if ignored_labels else chunk
            for chunk in iterate_table_chunks(
                run.directory / "symbols.parquet", [*REGION_COLUMNS, "symbol_id"]
            )
        )
        symbols, (symbol_ids,) = collect_regions(chunks, sketch_ids, classes, ["symbol_id"])
        offsets = symbols.sketch_index.searchsorted(np.arange(len(sketch_ids) + 1))
        writer_index = find_indices(writer_ids, writers)
        return cls(run, sketch_ids, writers, writer_index, classes, symbols, offsets, symbol_ids)

    @property
    def sketch_count(self) -> int:
        return len(self.sketch_ids)

    @cached_property
    def strokes(self) -> tuple[np.ndarray, np.ndarray]:
        """The number of points in every stroke, and the offset of each sketch's first stroke."""
        point_counts, stroke_counts = [np.empty(0, np.int32)], []
        for chunk in iterate_chunks(self.sketch_count, LOADED_SKETCH_COUNT):
            for sketch in self.run.load_sketches(self.sketch_ids[chunk].to_pylist()):
                point_counts.append(sketch.stroke_offsets[1:] - sketch.stroke_offsets[:-1])
                stroke_counts.append(sketch.stroke_count)
        return np.concatenate(point_counts, dtype=np.int32), compute_offsets(stroke_counts)

    def select_symbols(self, sketches: slice) -> Regions:
        """Return the symbols of a range of sketches, with `sketch_index` relative to its start."""
        return select_sketches(self.symbols, self.symbol_offsets, sketches)

    def sum_by_sketch(self, sketch_index: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(sketch_index, values, self.sketch_count)

    def sum_by_writer(self, sketch_values: np.ndarray) -> np.ndarray:
        return np.bincount(self.writer_index + 1, sketch_values, len(self.writers) + 1)[1:].astype(np.int64)

    def get_sketch_columns(self, sketch_index: np.ndarray) -> dict[str, pa.Array]:
        """Return the columns `sketch_id` and `writer_id` of an audit table."""
        writer_ids = encode_labels(self.writers, self.writer_index[sketch_index])
        return {"sketch_id": self.sketch_ids.take(sketch_index), "writer_id": writer_ids}

    def get_symbol_ids(self, rows: np.ndarray) -> np.ndarray:
        return self.symbol_ids[rows]

    @cached_property
    def _symbol_keys(self) -> np.ndarray:
        return np.append(
            self.symbols.sketch_index.astype(np.int64) << 32 | self.symbol_ids, np.iinfo(np.int64).max
        )

    def find_symbol_rows(self, table: pa.Table) -> np.ndarray:
        """Return the row in `symbols` of each `sketch_index` and `symbol_id`, or -1 for an ignored symbol."""
        keys = table["sketch_index"].to_numpy().astype(np.int64) << 32 | table["symbol_id"].to_numpy()
        rows = self._symbol_keys.searchsorted(keys)
        return np.where(self._symbol_keys[rows] == keys, rows, -1)


def select_sketches(regions: Regions, offsets: np.ndarray, sketches: slice) -> Regions:
    """Return the rows of a range of sketches, with `sketch_index` relative to its start."""
    selected = regions.select_rows(np.arange(offsets[sketches.start], offsets[sketches.stop]))
    return selected._replace(sketch_index=selected.sketch_index - sketches.start)


def index_sketches(table: pa.Table, sketch_ids: pa.Array) -> pa.Table:
    """Keep the rows whose `sketch_id` is in `sketch_ids`, and add its index as `sketch_index`."""
    indices = find_indices(table["sketch_id"], sketch_ids)
    return table.append_column("sketch_index", pa.array(indices)).filter(indices >= 0)


def collect_regions(
    chunks: Iterable[pa.Table], sketch_ids: pa.Array, classes: list[str], columns: list[str]
) -> tuple[Regions, list[np.ndarray]]:
    """Return the regions in `sketch_ids` and their numeric `columns`, sorted by sketch and `columns[0]`."""
    parts, values = [], []
    for chunk in chunks:
        table = index_sketches(chunk, sketch_ids)
        parts.append(Regions.from_table(table, classes))
        values.append([table[name].to_numpy() for name in columns])
    regions = Regions.concatenate(parts)
    del parts
    arrays = [np.concatenate(column) for column in zip(*values, strict=True)]
    order = np.lexsort((arrays[0], regions.sketch_index))
    return regions.select_rows(order), [array[order] for array in arrays]
