"""Format recognition, job keys, limits and damaged files."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.errors import InputError
from sketchrec.io import ingestion
from sketchrec.io.corpus import load_corpus, read_sketches
from sketchrec.io.ingestion import TransientRejection, ingest_file, plan_files
from sketchrec.io.readers import record
from sketchrec.io.sources import listing
from sketchrec.io.sources.resolution import resolve_corpus
from tests.io.support import (
    EXAMPLE_DIRECTORY,
    LINE_INKML,
    describe_sketch,
    list_strokes,
    list_symbols,
    load_content,
    load_rejection,
    load_sketch,
    write_files,
)

FORMATS = {
    "circuit.csv": "csv",
    "circuit.excalidraw": "excalidraw",
    "circuit.inkml": "inkml",
    "circuit.svg": "svg",
    "circuit.xml": "mit-xml",
    "circuit.xopp": "xournal",
    "marks.ndjson": "quickdraw",
    "marks.sml": "sml",
    "marks.unipen": "unipen",
    "plus.txt": "homus",
    "plus01.xml": "gesture-xml",
}
EXAMPLES = {name: (EXAMPLE_DIRECTORY / "formats" / name).read_bytes() for name in FORMATS}
CIRCUIT = [
    [[0, 20], [20, 20], [25, 10], [35, 30], [45, 10], [50, 20], [80, 20]],
    [[80, 5], [80, 35]],
    [[88.5, 5], [88.5, 35]],
]
CIRCUIT_SYMBOLS = [("resistor", [[0, 1, 6]]), ("capacitor", [[1, 0, 2], [2, 0, 2]])]
PLUS = [[[0, 10], [10, 11], [20, 10]], [[10, 0], [10, 20]]]


@pytest.mark.parametrize("name", FORMATS)
def test_format_is_recognized_by_content(tmp_path, name):
    sketch = load_content(tmp_path, EXAMPLES[name]).sketches[0]
    assert sketch.format == FORMATS[name]
    assert list_strokes(sketch) == (CIRCUIT if name.startswith("circuit") else PLUS)
    if name not in ("circuit.excalidraw", "circuit.svg", "circuit.xopp"):
        expected = CIRCUIT_SYMBOLS if name.startswith("circuit") else [("plus", [[0, 0, 3], [1, 0, 2]])]
        assert list_symbols(sketch.symbols) == expected


def test_annotated_example_has_the_labels_of_the_other_formats():
    assert list_symbols(read_sketches(EXAMPLE_DIRECTORY / "annotated.toml")[0].symbols) == CIRCUIT_SYMBOLS


@pytest.mark.parametrize("name", FORMATS)
def test_streamed_windows_file_gives_the_same_sketches(tmp_path, monkeypatch, name):
    expected = load_content(tmp_path, EXAMPLES[name]).sketches
    monkeypatch.setattr(ingestion, "PART_BYTES", 10)
    actual = load_content(
        tmp_path, b"\xef\xbb\xbf" + EXAMPLES[name].replace(b"\n", b"\r\n") + b"\r\n"
    ).sketches
    assert list(map(describe_sketch, actual)) == list(map(describe_sketch, expected))


@pytest.mark.parametrize("name", ["circuit.csv", "marks.ndjson", "marks.unipen", "plus.txt"])
def test_utf16_text_is_rejected_with_the_remedy(tmp_path, name):
    assert "save it as UTF-8" in load_rejection(tmp_path, EXAMPLES[name].decode().encode("utf-16")).reason


@pytest.mark.parametrize("name", FORMATS)
def test_point_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(record, "MAX_SKETCH_POINTS", 4)
    assert "exceeds the limit of 4 points" in load_rejection(tmp_path, EXAMPLES[name]).reason


def test_file_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILE_BYTES", 10)
    assert "exceeds the limit of 10 bytes" in load_rejection(tmp_path, LINE_INKML).reason


@pytest.mark.parametrize(
    ("root", "child"), [("ink", "traceGroup"), ("svg", "g"), ("MSTrainingModel", "type")]
)
def test_nesting_limit(tmp_path, root, child):
    content = f"<{root}>{f'<{child}>' * 5000}{f'</{child}>' * 5000}</{root}>"
    assert "depth" in load_rejection(tmp_path, content).reason


@pytest.mark.parametrize("name", ["circuit.inkml", "circuit.svg", "circuit.xml", "marks.sml"])
def test_dtd_is_not_loaded_and_entities_are_rejected(tmp_path, name):
    body = EXAMPLES[name].decode().rpartition("?>")[2]
    (dtd_path := tmp_path / "invalid.dtd").write_text("<!ENTITY")
    corpus = load_content(tmp_path, f'<!DOCTYPE a SYSTEM "{dtd_path}">{body}')
    assert corpus.sketches and not corpus.rejections
    for value in ('"text"', f'SYSTEM "{dtd_path}"'):
        corpus = load_content(tmp_path, f"<!DOCTYPE a [<!ENTITY e {value}>]>{body}")
        assert not corpus.sketches
        assert "entities are not expanded" in corpus.rejections[0].reason


def test_outlier_is_kept_and_overflow_is_rejected(tmp_path):
    assert load_sketch(tmp_path, "<ink><trace>0 0, 1e12 0</trace></ink>").points.max() == 1e12
    assert "exceeds the limit" in load_rejection(tmp_path, "<ink><trace>0 0, 1e300 0</trace></ink>").reason


def test_files_without_ink_are_skipped(tmp_path):
    quotations = "".join(f"```\n{content.decode()}```\nText.\n\nText.\n" for content in EXAMPLES.values())
    contents = {
        "README.md": f"# Corpus\n\n{quotations}",
        "example.MD": "# Example\n```\nstroke,x,y\n0,0,0\n0,1,1\n```\n",
        "notes.txt": "The columns are\nstroke,x,y\nand the unit is mm.\n",
        "columns.md": "| x | y |\n|---|---|\n",
        "image.png": b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(5000),
        "page.html": "<!DOCTYPE html><html></html>",
        "labels.csv": "sketch_id,label\na,b\n",
        "settings.json": '{"a": 1}',
        "empty": "",
        ".DS_Store": b"\0\0\0\1Bud1",
        "__MACOSX/._a.inkml": b"\0\5",
        "results/.sketchrec/current": "",
        "artifacts/locks/usage.lock": "",
        "artifacts/extractions/a.inkml": LINE_INKML,
        "a.inkml": LINE_INKML,
    }
    write_files(tmp_path, contents)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    corpus = load_corpus(tmp_path)
    assert ([sketch.sketch_id for sketch in corpus.sketches], corpus.rejections) == (["a.inkml"], [])
    reasons = dict(corpus.skipped)
    assert len(reasons) == len(contents)
    assert [reasons[name] for name in ("README.md", "notes.txt", "empty", "pipe", "__MACOSX/")] == [
        "documentation",
        "no ink in a known format",
        "the file is empty",
        "not a regular file",
        "hidden",
    ]


@pytest.mark.parametrize(
    ("content", "reason"), [("", "the file is empty"), ("\0\0\0", "no known ink format")]
)
def test_file_with_an_ink_suffix_is_never_skipped(tmp_path, content, reason):
    with pytest.raises(InputError, match=f"a.inkml: .*{reason}"):
        read_sketches(write_files(tmp_path, {"a.inkml": content}) / "a.inkml")


@pytest.mark.parametrize("name", FORMATS)
@given(
    st.integers(0, 10_000),
    st.integers(0, 20),
    st.sampled_from([b"", b"\0", b"\xff", b"-", b'"', b"\n", b"9" * 400]),
)
def test_damaged_file_gives_valid_sketches_or_rejections(tmp_path_factory, name, offset, length, insertion):
    offset %= len(content := EXAMPLES[name])
    damaged = content[:offset] + insertion + content[offset + length :]
    for sketch in load_content(tmp_path_factory.getbasetemp(), damaged, "damaged").sketches:
        assert np.isfinite(sketch.points).all()
        assert (np.diff(sketch.stroke_offsets) > 0).all()
        assert sketch.stroke_offsets[-1] == len(sketch.points)


def plan_keys(directory, manifest="", rows=""):
    contents = {
        "c.toml": f'path = "ink"\ncorrections = "c.csv"\n{manifest}',
        "c.csv": f"sketch_id,label\n{rows}",
    }
    source = resolve_corpus(str(write_files(directory, contents) / "c.toml"), directory / ".cache")
    return [job.key for job in plan_files(source)]


@pytest.mark.parametrize(
    ("manifest", "rows", "expected_changes"),
    [
        ("fold_count = 3\nsymmetry = 'dihedral'\nsynthetic = true", "", [False, False]),
        ("", "b,new", [False, True]),
        ("y_axis = 'up'", "", [True, True]),
        ("box_margin = 1", "", [True, True]),
        ("writer_pattern = '(.)'", "", [True, True]),
        ("label_pattern = '(.)'", "", [True, True]),
        ("label_map = {a = 'b'}", "", [True, True]),
        ("background_labels = ['a']", "", [True, True]),
    ],
)
def test_key_changes_with_exactly_what_the_result_depends_on(tmp_path, manifest, rows, expected_changes):
    write_files(tmp_path / "ink", {"a": LINE_INKML, "b": LINE_INKML})
    assert np.not_equal(plan_keys(tmp_path), plan_keys(tmp_path, manifest, rows)).tolist() == expected_changes


def test_edit_that_keeps_size_and_modification_time_is_noticed(tmp_path):
    path = write_files(tmp_path, {"a": LINE_INKML}) / "a"
    (job,), status = plan_files(resolve_corpus(str(path), tmp_path / ".cache")), path.stat()
    path.write_text(LINE_INKML.replace("6", "7"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert plan_files(resolve_corpus(str(path), tmp_path / ".cache"))[0].key != job.key
    assert [type(result) for result in ingest_file(tmp_path, job)] == [TransientRejection]
