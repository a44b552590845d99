"""Ink beside results, the weight of unreadable files, and the settings of ingested tables."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from sketchrec import load_corpus
from sketchrec.errors import InputError
from tests.pipeline.workspace import Workspace, write_symbol

SETTINGS = """symmetry = 'dihedral'
box_margin = 2
y_axis = 'up'
label_map = { tall = 'wire' }
background_labels = ['tall']
[split]
test = 'writer2/*'
"""
INGEST = ("IngestCorpus", "--corpus", "ink.toml", "--output-directory")


@pytest.fixture(scope="module")
def ingested_workspace(tmp_path_factory, probe_project):
    """Has the tables of `ink.toml`, which has 18 sketches, in its own subdirectory `ink/writer0`."""
    workspace = Workspace(tmp_path_factory.mktemp("ingested"), probe_project)
    workspace.write_corpus(manifest_text=SETTINGS)
    (workspace.directory / "ink" / "notes.txt").write_text("Notes.")
    (workspace.directory / "ink" / ".DS_Store").write_text("")
    assert "skipped notes.txt: no ink in a known format" in workspace.run_task(*INGEST, "ink/writer0")
    return workspace


@pytest.fixture
def tables(ingested_workspace, tmp_path):
    """A copy of the tables without the run record."""
    ignore = shutil.ignore_patterns("*json", ".*")
    return shutil.copytree(
        ingested_workspace.directory / "ink" / "writer0", tmp_path / "tables", ignore=ignore
    )


def test_every_skipped_file_is_listed(tables):
    assert pq.read_table(tables / "skipped.parquet").to_pydict() == {
        "source_path": ["notes.txt", ".DS_Store"],
        "reason": ["no ink in a known format", "hidden"],
    }


def test_ink_beside_results_is_read_once(ingested_workspace):
    corpus = load_corpus(ingested_workspace.directory / "ink.toml")
    assert (len(corpus.sketches), corpus.rejections) == (18, [])
    assert dict(corpus.skipped)["writer0/strokes.parquet"] == "written by a sketchrec run"
    assert len(load_corpus(ingested_workspace.directory / "ink" / "writer0").sketches) == 6


def test_new_ink_in_an_output_directory_is_read(tables):
    write_symbol(tables / "new.ndjson", "wide", seed=0)
    assert len(load_corpus(tables).sketches) == 19


def test_tables_carry_the_settings_of_their_manifest(ingested_workspace, tables):
    expected, actual = load_corpus(ingested_workspace.directory / "ink.toml"), load_corpus(tables)
    assert [sketch.compute_digest() for sketch in actual] == [sketch.compute_digest() for sketch in expected]
    manifest = actual.sketches[0].manifest
    assert (manifest.split, manifest.symmetry) == (expected.manifest.split, "dihedral")
    assert manifest.background_labels == ("wire",)


@pytest.mark.parametrize(
    ("text", "has_split", "symmetry"),
    [
        ("symmetry = 'none'", True, "none"),
        ("fold_count = 2", False, "dihedral"),
        ("include = 'writer[12]/*'", True, "dihedral"),
        ("include = 'writer[01]/*'", False, "dihedral"),
    ],
)
def test_manifest_overrides_the_settings_of_its_tables(tables, text, has_split, symmetry):
    (path := tables.with_suffix(".toml")).write_text(f"path = 'tables'\n{text}")
    manifest = load_corpus(path).manifest
    assert (bool(manifest.split), manifest.symmetry) == (has_split, symmetry)


def test_released_tables_take_the_settings_from_their_run_record(ingested_workspace, tables):
    record = json.loads((ingested_workspace.directory / "ink" / "writer0" / "run.json").read_text())
    del record["checksums"]
    (tables / "run.json").write_text(json.dumps(record))
    pq.write_table(
        pq.read_table(tables / "strokes.parquet").replace_schema_metadata(), tables / "strokes.parquet"
    )
    assert load_corpus(tables).manifest.split.test == ("writer2/*",)


def test_unreadable_file_weighs_by_its_size(workspace):
    workspace.write_corpus(count=4)
    (workspace.directory / "ink" / "writer0" / "large.parquet").write_bytes(b"PAR1" + bytes(20_000))
    output = workspace.run_task(*INGEST, "out", is_successful=False)
    assert "rejected writer0/large.parquet" in output and "sketches that fit in its size" in output


def test_tables_keep_the_need_for_an_ink_digest(tmp_path, probe_project):
    (tmp_path / "ink").mkdir()
    for name, pressure in (("hover.csv", 0), ("plain.csv", 1)):
        rows = f"stroke_id,x,y,pressure\n1,0,0,{pressure}\n1,1,1,1\n2,5,5,1\n"
        (tmp_path / "ink" / name).write_text(rows)
    Workspace(tmp_path, probe_project).run_task(
        "IngestCorpus", "--corpus", "ink", "--output-directory", "out"
    )
    (tmp_path / "tables.toml").write_text("path = 'out'\nannotations = 'labels.csv'")

    def load_labelled(row):
        (tmp_path / "labels.csv").write_text(f"sketch_id,label,spans,ink_digest\n{row}")
        return load_corpus(tmp_path / "tables.toml").sketches

    hover, plain = load_labelled("plain.csv,dot,1,")
    assert plain.is_labelled
    # An ingestion of these tables stores the flags again.
    assert (hover.has_new_indices, plain.has_new_indices) == (True, False)
    with pytest.raises(InputError, match="line 2: the row has spans but no ink_digest"):
        load_labelled("hover.csv,dot,1,")
    assert load_labelled(f"hover.csv,dot,1,{hover.compute_ink_digest()}")[0].is_labelled
