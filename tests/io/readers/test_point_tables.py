"""Strokes of point tables, and rows that are not points."""

import io
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.csv
import pytest

from sketchrec.errors import InputError
from sketchrec.io import ingestion
from sketchrec.io.readers import point_csv
from tests.io.readers.test_tables import format_parquet
from tests.io.support import (
    list_strokes,
    list_symbols,
    load_content,
    load_rejection,
    load_sketch,
    load_with_manifest,
)


def format_table(**columns):
    """Format space-separated columns as CSV, with the row index as x. The value "_" is an empty cell."""
    rows = enumerate(zip(*map(str.split, columns.values()), strict=True))
    lines = [",".join([str(index), "0", *(cell.strip("_") for cell in row)]) for index, row in rows]
    return "\n".join([",".join(["x", "y", *columns]), *lines, ""])


def list_row_indices(sketch):
    return [stroke[:, 0].tolist() for stroke in sketch.get_strokes()]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"pressure": "0 0.4 0.6 0 -1 0.2"}, [[1, 2], [5]]),
        ({"penDown": "true true FALSE true"}, [[0, 1], [3]]),
        ({"pen_state": "up down down up down"}, [[1, 2], [4]]),
        ({"pen_up": "0 0 1 1 0"}, [[0, 1], [4]]),
        ({"end_of_stroke": "0 1 0 0 1"}, [[0, 1], [2, 3, 4]]),
        ({"new_stroke": "1 0 1 0"}, [[0, 1], [2, 3]]),
        ({"type": "pointermove pointerdown pointermove pointerup pointermove pointerdown"}, [[1, 2, 3], [5]]),
        ({"action": "ACTION_DOWN ACTION_MOVE ACTION_DOWN ACTION_UP"}, [[0, 1], [2, 3]]),
        ({"pen_down": "1 1 0 1", "pressure": "0 1 1 1"}, [[0, 1], [3]]),
        ({"pressure": "1 0 1", "button": "0 1 0"}, [[0], [2]]),
        ({"stroke_id": "1 1 1 2", "pressure": "1 0 1 _"}, [[0], [2], [3]]),
        ({"stroke_id": "1 _ 2 _", "pressure": "1 0 1 0"}, [[0], [2]]),
        ({"stroke_id": "1 1 2", "pressure": "0 0 0"}, [[0, 1], [2]]),
        ({"stroke_id": "1 1 2", "button": "0 1 0", "state": "a b c"}, [[0, 1], [2]]),
        ({"stroke_id": "1 1 2 2", "pen_up": "0 1 0 1"}, [[0, 1], [2, 3]]),
        ({"type": "pen pen pen"}, [[0, 1, 2]]),
        ({"t": "0 10 20 90 100"}, [[0, 1, 2, 3, 4]]),
    ],
)
def test_strokes_of_csv_and_parquet(tmp_path, columns, expected):
    content = format_table(**columns).encode()
    for file in (content, format_parquet(pyarrow.csv.read_csv(io.BytesIO(content)))):
        assert list_row_indices(load_sketch(tmp_path, file)) == expected


@pytest.mark.parametrize(
    ("content", "reason", "line_number"),
    [
        (format_table(t="0 10 20 900 910"), "gap from 20 to 900", 5),
        (format_table(t="0 10 20 0 10", pressure="1 1 1 1 1"), "gap from 20 to 0", 5),
        ("x,y,t\n0,0,0\n1,0,10\n2,0,20\n9,9,100\n", "gap from 20 to 100", 5),
        (format_table(pen_state="0 0 1 0 1"), "rename the column to end_of_stroke", 4),
        (format_table(pen_state="1 2 1"), "pen_state is '2'", 3),
        (format_table(pressure="1 _ 1"), "pressure is ''", 3),
        (format_table(pen_down="0 0"), "up in every row", 2),
        ("stroke,x,y\n,[mm],[mm]\n0,1,2\n", "units row", 2),
        ("x,y,pressure\n-,-,-\n1,2,1\n", "units row", 2),
        ("x,y\n1/100 mm,(tablet units)\n1,2\n", "units row", 2),
        ("sketch,stroke,x,y\n,,px,px\na,0,1,2\n", "units row", 2),
        ("stroke,x,y\n0,1,2\n0,3,4\nTotal,4,6\n", "total row ('Total')", 4),
        ("sketch,stroke,x,y\na,0,1,2\nSum:,0,1,2\n", "total row", 3),
        ("label,x,y\na,1,2\na,3,4\nTotal,4,6\n", "total row", 4),
    ],
)
def test_ambiguous_table_is_rejected_with_its_cause(tmp_path, content, reason, line_number):
    rejection = load_rejection(tmp_path, content)
    assert reason in rejection.reason
    assert rejection.position == f"line {line_number}"


@pytest.mark.parametrize("labels", [("sum", "", "", ""), ("", "sum", "", "sum")])
def test_labels_apply_across_hover_rows(tmp_path, labels):
    rows = "".join(f"{label},{index},0,{index % 2}\n" for index, label in enumerate(labels))
    content = f"label,x,y,pressure\n{rows},9,9,0\n"
    assert list_symbols(load_sketch(tmp_path, content).symbols) == [("sum", [[0, 0, 1], [1, 0, 1]])]


def test_parquet_lists_of_timestamps_and_pressures(tmp_path):
    times = [[datetime.fromtimestamp(second, UTC) for second in (1, 2, 3)]]
    table = pa.table({"x": [[0, 1, 2]], "y": [[0, 0, 0]], "t": times, "pressure": [[0.5, 0.5, 0]]})
    assert load_sketch(tmp_path, format_parquet(table)).times.tolist() == [1000, 2000]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("row_index", [2, 3])
@pytest.mark.parametrize(
    "row",
    [
        b"s2,0,1\xff,1",
        b"s\xff,0,1,1",
        b"\xffs2,0,1,1",
        b"s2\xff0,1,1",
        b's2,0,"1,1',
        b'"s2,0,1,1',
        b"s2,0,1," + b"1" * 2**21,
    ],
    ids=lambda row: repr(row[:12]),
)
def test_damaged_row_costs_only_its_sketch(tmp_path, monkeypatch, row, row_index, is_streamed):
    if is_streamed:
        monkeypatch.setattr(ingestion, "PART_BYTES", 10)
        monkeypatch.setattr(point_csv, "CHUNK_ROW_COUNT", 3)
    rows = [b'%s,0,1,"1"' % name for name in (b"a1", b"a1", b"s2", b"s2", b"c3", b"c3")]
    rows[row_index] = row
    corpus = load_content(tmp_path, b"\n".join([b"sketch,stroke,x,y", *rows]))
    assert [(sketch.sketch_id, len(sketch.points)) for sketch in corpus.sketches] == [
        ("file#0", 2),
        ("file#2", 2),
    ]
    assert [rejection.position for rejection in corpus.rejections] == [f"line {row_index + 2}"]


def test_quoted_cell_may_hold_line_breaks(tmp_path):
    content = 'stroke,x,y,note\n0,1,2,"a\nb\nc"\n0,3,4,5" pen\n'
    assert list_strokes(load_sketch(tmp_path, content)) == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("offset", [0, 3, 15])
def test_invalid_byte_in_ndjson_costs_only_its_line(tmp_path, index, offset):
    lines = [b'{"drawing": [[[0, 1], [2, 3]]]}'] * 3
    lines[index] = lines[index][:offset] + b"\xff" + lines[index][offset:]
    corpus = load_content(tmp_path, b"\n".join(lines))
    assert len(corpus.sketches) == 2
    assert [rejection.position for rejection in corpus.rejections] == [f"line {index + 1}"]


def test_spans_need_a_digest_only_where_indices_changed(tmp_path):
    def load_labelled(pressure, row):
        (tmp_path / "labels.csv").write_text(f"sketch_id,label,spans,ink_digest\n{row}")
        contents = {"a": format_table(stroke_id="1 1 2", pressure=pressure)}
        return load_with_manifest(tmp_path, contents, 'annotations = "labels.csv"').sketches[0]

    assert load_labelled("1 1 1", "a,dot,1").is_labelled
    digest = load_labelled("0 1 1", "a,whole").compute_ink_digest()
    with pytest.raises(
        InputError, match=f"line 2: the row has spans but no ink_digest.*To upgrade.*{digest}"
    ):
        load_labelled("0 1 1", "a,dot,1")
    assert list_symbols(load_labelled("0 1 1", f"a,dot,1,{digest}").symbols) == [("dot", [[1, 0, 1]])]
