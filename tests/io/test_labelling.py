"""The manifest keys that label and transform ink."""

import csv
import unicodedata

import pytest

from sketchrec.errors import InputError
from sketchrec.io.annotations import escape_cell, format_spans
from sketchrec.io.corpus import load_corpus
from tests.io.support import EXAMPLE_DIRECTORY, LINE_INKML, list_symbols, load_with_manifest

LABELLED_INKML = LINE_INKML.replace("<ink>", '<ink><annotation type="truth">old</annotation>')
HEADER = "sketch_id,label,spans,x_min,y_min,x_max,y_max,note\n"


def apply_rows(directory, key, rows, contents=None, manifest=""):
    (directory / "labels.csv").write_text(rows)
    return load_with_manifest(
        directory, contents or {"a": LABELLED_INKML}, f'{key} = "labels.csv"\n{manifest}'
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("0[1:3] 1", [[0, 1, 3], [1, 0, 2]]),
        ("0[2:4] 0[0:2]", [[0, 0, 4]]),
        ('"[{""stroke_index"": 0, ""start"": 1, ""stop"": 2}]"', [[0, 1, 2]]),
        (",2,0,5,5,ignored", [[0, 2, 4], [1, 0, 1]]),
        ("", [[0, 0, 4], [1, 0, 2]]),
    ],
)
def test_annotation_selects_ink_by_spans_box_or_whole_sketch(tmp_path, cells, expected):
    (sketch,) = apply_rows(tmp_path, "annotations", f"{HEADER}a,new,{cells}", {"a": LINE_INKML}).sketches
    assert list_symbols(sketch.symbols) == [("new", expected)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("a,new,0[1:3]", [("old", [[0, 0, 1], [0, 3, 4], [1, 0, 2]]), ("new", [[0, 1, 3]])]),
        ("a,new", [("new", [[0, 0, 4], [1, 0, 2]])]),
        ("a,,0", [("old", [[1, 0, 2]])]),
    ],
)
def test_correction_replaces_or_removes_labels(tmp_path, row, expected):
    assert list_symbols(apply_rows(tmp_path, "corrections", HEADER + row).sketches[0].symbols) == expected


def test_correction_by_substroke(tmp_path):
    contents = {"a": (EXAMPLE_DIRECTORY / "formats" / "circuit.xml").read_text()}
    (sketch,) = apply_rows(
        tmp_path, "corrections", "file,label,substroke_ids\na,new,b0 b1 b3", contents
    ).sketches
    assert list_symbols(sketch.symbols) == [("capacitor", [[2, 0, 2]]), ("new", [[0, 0, 6], [1, 0, 2]])]


@pytest.mark.parametrize("name", ["=1+1", "-", "'quoted", "a,b"])
def test_escaped_cells_are_restored(tmp_path, name):
    with (tmp_path / "labels.csv").open("w", newline="") as stream:
        row = [escape_cell(name), escape_cell(name), format_spans([(1, 0, 1)])]
        csv.writer(stream).writerows([["sketch_id", "label", "spans"], row])
    (sketch,) = load_with_manifest(tmp_path, {name: LINE_INKML}, 'corrections = "labels.csv"').sketches
    assert list_symbols(sketch.symbols) == [(name, [[1, 0, 1]])]


def test_row_matches_a_file_name_with_decomposed_accents(tmp_path):
    contents = {unicodedata.normalize("NFD", "\u00e9"): LINE_INKML}
    assert apply_rows(tmp_path, "annotations", f"{HEADER}\u00e9,new", contents).sketches[0].is_isolated


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,new,0", "no sketch 'b'"),
        ("a#1,new,0", "no sketch 'a#1'"),
        ("README,new,0", "no sketch 'README'"),
        ("a,new,2", "stroke 2 of 2"),
        ("a,new,0[2:5]", "stroke 0 has 4 points"),
        ("a,new,,50,50,60,60", "no point is in the box"),
        ("a,new,0-1", "is not a list of STROKE"),
        ("a,new,,1,1,,", "is not four numbers"),
        ("a,,0", "label is empty"),
    ],
)
def test_invalid_row_is_an_error_that_names_it(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"labels.csv, line 2: .*{cause}"):
        apply_rows(tmp_path, "annotations", HEADER + row, {"a": LINE_INKML, "README": "Text."})


def test_misnamed_column_does_not_relabel_the_whole_sketch(tmp_path):
    with pytest.raises(InputError, match="line 2: the column strokes selects no ink"):
        apply_rows(tmp_path, "corrections", "sketch_id,label,strokes\na,new,1")


def test_rows_of_excluded_and_rejected_files_are_not_errors(tmp_path):
    contents = {"a": LINE_INKML, "b": "<ink>", "c": LINE_INKML}
    corpus = apply_rows(tmp_path, "annotations", f"{HEADER}b,new\nc,new", contents, 'include = ["a", "b"]')
    assert (len(corpus.sketches), len(corpus.rejections)) == (1, 1)


def test_label_map_precedes_background_labels(tmp_path):
    manifest = 'background_labels = ["wire"]\nlabel_map = {old = "wire", new = "newer"}'
    (sketch,) = apply_rows(tmp_path, "corrections", f"{HEADER}a,new,1", manifest=manifest).sketches
    assert list_symbols(sketch.symbols) == [("newer", [[1, 0, 2]])]
    assert list_symbols(sketch.background) == [("wire", [[0, 0, 4]])]


def test_y_axis_and_box_margin(tmp_path):
    (sketch,) = load_with_manifest(tmp_path, {"a": LABELLED_INKML}, 'y_axis = "up"\nbox_margin = 1').sketches
    assert sketch.points[-1].tolist() == [6, -6]
    assert sketch.symbols[0].box == (-1, -7, 7, 1)


def test_labels_and_writers_from_paths():
    sketches = load_corpus(EXAMPLE_DIRECTORY / "shapes.toml").sketches
    assert len(sketches) == 9
    assert all(sketch.is_isolated for sketch in sketches)
    assert all(sketch.sketch_id == f"{sketch.symbols[0].label}/{sketch.writer_id}.svg" for sketch in sketches)


def test_writer_pattern_must_match_ink_files_only(tmp_path):
    manifest = "writer_pattern = '^(w\\d)-'"
    assert (
        load_with_manifest(tmp_path, {"w1-a": LINE_INKML, "README": "Text."}, manifest).sketches[0].writer_id
        == "w1"
    )
    with pytest.raises(InputError, match=r"other: writer_pattern .* does not match"):
        load_with_manifest(tmp_path, {"other": LINE_INKML}, manifest)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("writer_patern = 'a'", "writer_patern: unknown key"),
        ("writer_pattern = 'a'", "no capturing group"),
        ("label_pattern = '('", "not a regular expression"),
        ("y_axis = 'left'", "y_axis"),
        ("include = ['*.svg']", "matches no file"),
        ("annotations = 'missing.csv'", "missing.csv: cannot read the annotations file"),
        ("[split]\ntrain = ['*']\ntest = ['a']", "a: the splits overlap"),
        ("fold_count = 2\n[split]\ntrain = ['*']", "exclude each other"),
        ("=", "cannot read the manifest"),
    ],
)
def test_invalid_manifest(tmp_path, manifest, message):
    with pytest.raises(InputError, match=message):
        load_with_manifest(tmp_path, {"a": LINE_INKML}, manifest)


DIGEST_HEADER = "sketch_id,label,spans,ink_digest\n"


@pytest.mark.parametrize("manifest", ["", 'y_axis = "up"'])
@pytest.mark.parametrize("spans", ["1", ""])
def test_row_applies_only_to_the_ink_of_its_digest(tmp_path, manifest, spans):
    (sketch,) = load_with_manifest(tmp_path, {"a": LINE_INKML}, manifest).sketches
    rows = f"{DIGEST_HEADER}a,new,{spans},{sketch.compute_ink_digest().upper()}"
    (labelled,) = apply_rows(tmp_path, "annotations", rows, {"a": LINE_INKML}, manifest).sketches
    assert [symbol.label for symbol in labelled.symbols] == ["new"]
    with pytest.raises(InputError, match=r"labels\.csv, line 2: the row was written for other ink"):
        apply_rows(tmp_path, "annotations", rows, {"a": LINE_INKML.replace("6 6", "6 7")}, manifest)
