"""The columns of a table of points, and the conversion of its rows to sketches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from sketchrec.io.readers.pen_state import PEN_COLUMNS, find_pen_state, find_time_gap
from sketchrec.io.readers.record import Group, Record, RecordError, capture_error, find_spans
from sketchrec.io.readers.row_groups import Rows, SketchRows, find_runs

# The accepted names of each column, in order of preference.
COLUMN_NAMES = {
    "x": ("x",),
    "y": ("y",),
    "stroke_id": (
        "stroke_id",
        "stroke_index",
        "stroke",
        "strokeid",
        *(f"stroke_{suffix}" for suffix in ("idx", "number", "num", "no", "nr")),
        *(f"{name}_id" for name in ("trace", "path", "segment", "line")),
        "trace",
    ),
    "sketch_id": ("sketch_id", "sketch", "sketchid"),
    "t": ("t", "time", "timestamp", "time_stamp", "t_ms", "time_ms", "timestamp_ms", "time_s"),
    "label": ("label", "class"),
    "symbol_id": ("symbol_id", "symbol_index", "symbolid"),
    "writer_id": ("writer_id", "writer", "writerid"),
}
NUMERIC_COLUMNS = ("x", "y", "t")
MISSING_VALUES = frozenset(("", "na", "n/a", "#n/a", "null", "none", "nan", "-"))
# A unit such as "[mm]", "1/100 mm" or "tablet units", or the dash that stands for no unit.
UNIT_PATTERN = re.compile(
    r"[\[( ]*(?:-|(?:[a-z]+ |1/[0-9]+ ?|0\.0*1 )?"
    r"(?:[mcuµ]?m|px|pt|in|inch|inches|(?:pixel|point|dot|unit|[a-z]{0,5}met(?:er|re))s?))[\]) ]*",
    re.IGNORECASE,
)
GROUPED_INTEGER_PATTERN = re.compile(r"\s*[-+]?[1-9][0-9]{0,2},[0-9]{3}\s*")


def has_coordinates(names: Sequence[str]) -> bool:
    return "x" in names and "y" in names


def select_columns(names: Sequence[str]) -> dict[str, int]:
    """Return the index of each known column among normalized `names`."""
    columns = {}
    for column, aliases in COLUMN_NAMES.items():
        if name := next((alias for alias in aliases if alias in names), None):
            if names.count(name) > 1:
                raise RecordError(f"the table has {names.count(name)} columns named {name}")
            columns[column] = names.index(name)
    return columns | {name: names.index(name) for name in PEN_COLUMNS if name in names}


def convert_table(
    first_pass: Iterable[Rows], second_pass: Iterable[Rows], row_name: str, has_decimal_comma: bool = False
) -> Iterator[Record | RecordError]:
    """Yield the sketches in the order of their first rows.

    A chunk also has the column `row_number`, which a position shows after `row_name`, and may have the
    columns `error`, which is empty in valid rows, and `total`, which holds a leading word such as "Total".
    `has_decimal_comma` tells that "1,234" is less than 2.
    """
    table = SketchRows(first_pass, second_pass)

    def read_sketch(sketch_id: str) -> Record:
        converter = SketchConverter(table.take_rows(sketch_id), row_name, has_decimal_comma)
        converter.check_rows()
        if not sketch_id and len(table.row_counts) > 1:
            raise converter.build_error(0, "sketch_id is empty")
        return converter.build_record()

    for sketch_id in list(table.row_counts):
        yield capture_error(f"sketch {sketch_id}", read_sketch, sketch_id)


class SketchConverter:
    """Converts the rows of one sketch."""

    def __init__(self, rows: Rows, row_name: str, has_decimal_comma: bool):
        self.rows = rows
        self.row_name = row_name
        self.has_decimal_comma = has_decimal_comma

    def build_error(self, index: int, reason: str) -> RecordError:
        return RecordError(reason, f"{self.row_name} {self.rows['row_number'][index]}")

    def check_rows(self) -> None:
        """Reject a damaged row, and a row that a spreadsheet has in addition to the points."""
        for error, start, _ in self.find_values("error"):
            raise self.build_error(start, error)
        x, y = self.rows["x"][0], self.rows["y"][0]
        if UNIT_PATTERN.fullmatch(str(x)) and UNIT_PATTERN.fullmatch(str(y)):
            raise self.build_error(
                0, f"the row is a units row (x is {x!r}); delete it, or name the column 'x (mm)'"
            )
        for word, start, stop in self.find_values("total"):
            if stop - start == 1:
                raise self.build_error(start, f"the row is a total row ({word!r}), not a point; delete it")

    def build_record(self) -> Record:
        position, row_count = f"{self.row_name} {self.rows['row_number'][0]}", len(self.rows["x"])
        labels = self.find_values("label")
        if len(labels) == 1 and labels[0][1:] == (0, 1) and not self.find_values("symbol_id"):
            # A label on only the first row labels the whole sketch.
            self.rows["label"] = np.full(row_count, labels[0][0], object)
        is_start = self.order_strokes()
        id_run_count = is_start.sum()
        if state := find_pen_state(self.rows, self.build_error):
            is_start = (is_start | state.is_start | np.append(True, ~state.is_ink[:-1]))[state.is_ink]
            self.rows = {name: column[state.is_ink] for name, column in self.rows.items()}
        offsets = np.append(np.flatnonzero(is_start), len(is_start))
        for stroke_id, start, _ in find_runs(self.rows["stroke_id"]) if "stroke_id" in self.rows else ():
            if not stroke_id:
                raise self.build_error(start, "stroke_id is empty")
        points = np.column_stack([self.convert_numbers("x"), self.convert_numbers("y")])
        for index, axis in np.argwhere(~np.isfinite(points))[:1].tolist():
            name = "xy"[axis]
            raise self.build_error(index, f"{name} is {str(self.rows[name][index])!r}, not a finite number")
        times = self.convert_numbers("t") if "t" in self.rows else None
        writers = self.find_values("writer_id")
        for writer_id, start, _ in writers:
            if writer_id != writers[0][0]:
                raise self.build_error(start, f"the sketch has the writers {writers[0][0]} and {writer_id}")
        if "stroke_id" not in self.rows and not state and times is not None:
            self.check_continuity(points, times)
        record = Record(
            points, offsets, times, self.collect_groups(offsets), writers[0][0] if writers else None, position
        )
        is_changed = len(points) < row_count or len(offsets) - 1 > id_run_count
        record.has_new_indices = "stroke_id" in self.rows and bool(is_changed)
        return record

    def check_continuity(self, points: np.ndarray, times: np.ndarray) -> None:
        if (index := find_time_gap(points, times)) is not None:
            raise self.build_error(
                index,
                f"the timestamps have a gap from {times[index - 1]:.15g} to {times[index]:.15g}, so a "
                "stroke may end here; add a stroke_id, pen_down or pressure column to delimit the strokes",
            )

    def find_values(self, name: str) -> list[tuple[str, int, int]]:
        """Return the runs of a column that are not empty."""
        return [run for run in find_runs(self.rows[name]) if run[0]] if name in self.rows else []

    def order_strokes(self) -> np.ndarray:
        """Make the rows of each `stroke_id` consecutive, and return whether each row is the first of one."""
        if "stroke_id" not in self.rows:
            return np.arange(len(self.rows["x"])) == 0
        runs = find_runs(self.rows["stroke_id"])
        index_by_id: dict[str, int] = {}
        run_indices = [index_by_id.setdefault(stroke_id, len(index_by_id)) for stroke_id, _, _ in runs]
        indices = np.repeat(run_indices, [stop - start for _, start, stop in runs])
        if len(index_by_id) < len(runs):
            order = np.argsort(indices, kind="stable")
            self.rows = {name: column[order] for name, column in self.rows.items()}
            indices = indices[order]
        return np.diff(indices, prepend=-1) > 0

    def collect_groups(self, offsets: np.ndarray) -> list[Group]:
        """A symbol is the rows of one `symbol_id` or, without one, a run of rows with one label."""
        labels, symbols = self.find_values("label"), self.find_values("symbol_id")
        if not symbols:
            return [(label, find_spans(np.arange(start, stop), offsets)) for label, start, stop in labels]
        ranges_by_id: dict[str, list[np.ndarray]] = {}
        for symbol_id, start, stop in symbols:
            ranges_by_id.setdefault(symbol_id, []).append(np.arange(start, stop))
        groups: list[Group] = []
        has_no_symbol = np.ones(offsets[-1], bool)
        for symbol_id, ranges in ranges_by_id.items() if labels else ():
            has_no_symbol[indices := np.concatenate(ranges)] = False
            names = sorted({run[0] for run in find_runs(self.rows["label"][indices])} - {""})
            if len(names) > 1:
                raise self.build_error(indices[0], f"symbol {symbol_id} has the labels {names}")
            groups += [(name, find_spans(indices, offsets)) for name in names]
        for label, start, stop in labels:
            groups.append((label, find_spans(start + np.flatnonzero(has_no_symbol[start:stop]), offsets)))
        return groups

    def convert_numbers(self, name: str) -> np.ndarray:
        try:
            return self.rows[name].astype(np.float64)
        except ValueError, TypeError:
            cells = ["" if cell is None else str(cell).strip() for cell in self.rows[name].tolist()]
        comma_indices = [index for index, cell in enumerate(cells) if "," in cell]
        is_ambiguous = not self.has_decimal_comma and all(
            GROUPED_INTEGER_PATTERN.fullmatch(cells[index]) for index in comma_indices
        )
        if comma_indices and (is_ambiguous or any("." in cell for cell in cells)):
            raise self.build_error(
                comma_indices[0],
                f"the comma of {name} = {cells[comma_indices[0]]!r} may be a decimal mark or a thousands "
                "separator; write numbers with one kind of decimal mark and no thousands separators",
            )
        return np.array([self.convert_cell(name, index, cell) for index, cell in enumerate(cells)])

    def convert_cell(self, name: str, index: int, cell: str) -> float:
        if cell.lower() in MISSING_VALUES:
            return np.nan
        try:
            if name == "t" and ":" in cell:
                time = datetime.fromisoformat(cell)
                return time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            expected = "a number or an ISO 8601 time" if name == "t" else "a number"
            raise self.build_error(index, f"{name} is {cell!r:.40}, not {expected}") from None
