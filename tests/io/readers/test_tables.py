"""Tables of points, and the tables of an output directory."""

import io
import unicodedata

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from schemas import tables
from sketchrec.io import ingestion
from sketchrec.io.corpus import load_corpus
from sketchrec.io.readers import point_csv
from tests.io.support import (
    EXAMPLE_DIRECTORY,
    LINE_INKML,
    describe_sketch,
    list_strokes,
    list_symbols,
    load_content,
    load_rejection,
    load_sketch,
    load_with_manifest,
    write_files,
)

HEADER = "sketch_id,stroke_id,x,y,label\n"


def format_parquet(table):
    pq.write_table(table, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}s,0,0.5,1.5,dash\ns,0,9.5,1.5,dash",
        "\ufeffSketch_ID;Stroke_ID;X;Y;Label\r\ns1;0;0,5;1,5;dash\r\ns1;0;9,5;1,5;dash\r\n;;;;\r\n",
        ",stroke_id,x,y,label,\n,0,0.5,1.5,dash,\n,0,9.5,1.5,dash,\n",
        "Export\n\nY (mm)\tX (mm)\tstrokeId\tclass\tnote\n1.5\t0.5\ta\tdash\n1.5\t9.5\ta\n",
        f'{HEADER}s, 0, "0,5", "1,5", dash\0\n{HEADER}# comment\ns ,0,"9,5","1,5",dash,,\n',
        f"{HEADER}\u00e9,0,0.5,1.5,dash\n{unicodedata.normalize('NFD', '\u00e9')},0,9.5,1.5,dash",
    ],
)
def test_csv_as_spreadsheets_write_it(tmp_path, content):
    sketch = load_sketch(tmp_path, content)
    assert list_strokes(sketch) == [[[0.5, 1.5], [9.5, 1.5]]]
    assert list_symbols(sketch.symbols) == [("dash", [[0, 0, 2]])]


def test_interleaved_rows_are_grouped_across_streamed_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(point_csv, "CHUNK_ROW_COUNT", 2)
    monkeypatch.setattr(ingestion, "PART_BYTES", 10)
    corpus = load_content(tmp_path, f"{HEADER}b,7,1,1\na,0,2,2\nb,3,3,3\na,0,4,4\nb,7,5,5\n")
    assert [list_strokes(sketch) for sketch in corpus.sketches] == [
        [[[1, 1], [5, 5]], [[3, 3]]],
        [[[2, 2], [4, 4]]],
    ]


def test_symbol_id_separates_and_joins_rows(tmp_path):
    content = "stroke_id,x,y,symbol_id,label\n0,0,0,1,a\n1,1,1,2,a\n2,2,2,,wire\n3,3,3,1,a\n"
    assert list_symbols(load_sketch(tmp_path, content).symbols) == [
        ("a", [[0, 0, 1], [3, 0, 1]]),
        ("a", [[1, 0, 1]]),
        ("wire", [[2, 0, 1]]),
    ]


def test_iso_timestamps_become_milliseconds(tmp_path):
    assert load_sketch(tmp_path, "stroke,x,y,t\n0,0,0,1970-01-01 00:00:01.5\n").times.tolist() == [1500]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("b,0,inf,1", "x is 'inf', not a finite number"),
        ("b,0,1", "y is ''"),
        ("b,0,abc,1", "x is 'abc', not a number"),
        ('b,0,"1,234",1', "decimal mark or a thousands separator"),
        ("b,0,1,5,2,5", "has 6 cells"),
        ("b,,1,1", "stroke_id is empty"),
        (",0,1,1", "sketch_id is empty"),
    ],
)
def test_broken_row_rejects_only_its_sketch(tmp_path, row, reason):
    corpus = load_content(tmp_path, f"{HEADER}a,0,0,0\n{row}\nc,0,0,0\n")
    assert [sketch.sketch_id for sketch in corpus.sketches] == ["file#0", "file#2"]
    (rejection,) = corpus.rejections
    assert reason in rejection.reason
    assert rejection.position == "line 3"


def test_parquet_equals_csv(tmp_path):
    path = EXAMPLE_DIRECTORY / "formats" / "circuit.csv"
    actual = load_sketch(tmp_path, format_parquet(pyarrow.csv.read_csv(path)))
    assert describe_sketch(actual) == describe_sketch(load_sketch(tmp_path, path.read_bytes()))


def test_parquet_with_one_row_per_stroke(tmp_path):
    columns = {
        "sketch_id": [1, 1, 2],
        "x": [[0, 1], [2], [3]],
        "y": [[4, 5], [6], []],
        "t": [None, [7], None],
    }
    corpus = load_content(tmp_path, format_parquet(pa.table(columns)))
    assert describe_sketch(corpus.sketches[0])[:2] == ([[[0, 4], [1, 5]], [[2, 6]]], "[nan, nan, 7.0]")
    assert [(item.position, item.reason) for item in corpus.rejections] == [
        ("row 2", "the lists x and y have unequal lengths")
    ]


def test_other_parquet_is_skipped_and_truncated_parquet_is_rejected(tmp_path):
    content = format_parquet(pa.table({"price": [1]}))
    corpus = load_content(tmp_path, content)
    assert corpus.sketches == corpus.rejections == []
    assert "cannot read the file as Parquet" in load_rejection(tmp_path, content[:-20]).reason


def write_output_tables(directory, sketches):
    """Write the layout of a run, with the strokes in reverse order."""
    rows = {"sketches": [], "strokes": [], "symbols": [], "background": []}
    for sketch in sketches:
        key = {"sketch_id": sketch.sketch_id}
        rows["sketches"].append({name: getattr(sketch, name) for name in tables.SKETCHES.names[:4]})
        for index, stroke in enumerate(sketch.get_strokes()):
            times = (
                None
                if sketch.times is None
                else sketch.times[slice(*sketch.stroke_offsets[index : index + 2])]
            )
            rows["strokes"].insert(
                0, key | {"stroke_index": index, "x": stroke[:, 0], "y": stroke[:, 1], "t": times}
            )
        for name in ("symbols", "background"):
            for label, spans in list_symbols(getattr(sketch, name)):
                rows[name].append(key | {"label": label, "spans": list(map(tuple, spans))})
    for name, schema in zip(
        rows, (tables.SKETCHES, tables.STROKES, tables.SYMBOLS, tables.SYMBOLS), strict=True
    ):
        target = f".sketchrec/current/{name}.parquet"
        write_files(directory, {target: format_parquet(pa.Table.from_pylist(rows[name], schema))})
        (directory / f"{name}.parquet").symlink_to(target)


@pytest.fixture
def ingested_sketches(tmp_path):
    contents = {path.name: path.read_bytes() for path in (EXAMPLE_DIRECTORY / "formats").iterdir()}
    corpus = load_with_manifest(tmp_path, contents | {"empty": "<ink/>"}, 'background_labels = ["capacitor"]')
    write_output_tables(tmp_path / "output", corpus.sketches)
    return corpus.sketches


@pytest.mark.parametrize("name", ["output", "output/strokes.parquet"])
def test_output_directory_gives_the_same_sketches(tmp_path, ingested_sketches, name):
    def describe_sketches(sketches):
        return [(item.sketch_id, item.source_path, item.format, describe_sketch(item)) for item in sketches]

    corpus = load_corpus(tmp_path / name)
    assert corpus.rejections == []
    assert describe_sketches(corpus.sketches) == describe_sketches(ingested_sketches)


@pytest.mark.usefixtures("ingested_sketches")
def test_manifest_applies_to_the_source_paths_of_an_output_directory(tmp_path):
    manifest = 'path = "output"\ninclude = ["*.ndjson"]\ncorrections = "labels.csv"'
    write_files(tmp_path, {"output.toml": manifest, "labels.csv": "sketch_id,label\nmarks.ndjson#1,new\n"})
    assert [sketch.symbols[0].label for sketch in load_corpus(tmp_path / "output.toml").sketches] == [
        "plus",
        "new",
    ]


def test_stroke_files_beside_tables_are_read_and_replace_their_namesakes(tmp_path, ingested_sketches):
    directory = write_files(tmp_path / "output", {"new.inkml": LINE_INKML, "circuit.inkml": LINE_INKML})
    sketches = load_corpus(directory).sketches
    expected_ids = [*(sketch.sketch_id for sketch in ingested_sketches), "new.inkml"]
    assert sorted(sketch.sketch_id for sketch in sketches) == sorted(expected_ids)
    assert [
        sketch.sketch_id for sketch in sketches if sketch.stroke_count == 2 and not sketch.is_labelled
    ] == ["circuit.inkml", "new.inkml"]
