"""Export of a copied result, without the artifacts."""

import json
import shutil
from pathlib import Path

import pytest

from pipeline.cli.command import run_command
from tests.pipeline.workspace import write_symbol


@pytest.fixture(autouse=True)
def copy_result(recognized_workspace, tmp_path, monkeypatch):
    """`out` and its corpus `night` are as after a move from a directory that no longer exists."""
    monkeypatch.chdir(tmp_path)
    for name in ("out", "night"):
        shutil.copytree(recognized_workspace.directory / name, name, ignore=shutil.ignore_patterns(".*"))
    record = Path("out/run.json")
    record.write_text(record.read_text().replace(str(recognized_workspace.directory), str(tmp_path / "old")))


def export_result(directory, export_format, output, *options):
    return run_command(["export", str(directory), "--format", export_format, "--output", output, *options])


def read_export(name):
    return {path.name: path.read_bytes() for path in Path(name).glob("*")} or Path(name).read_bytes()


@pytest.mark.parametrize("export_format", ["csv", "coco", "inkml"])
def test_source_files_give_the_same_export_as_the_artifacts(recognized_workspace, export_format):
    assert export_result(recognized_workspace.directory / "out", export_format, "expected") == 0
    assert export_result("out", export_format, "actual") == 0
    assert read_export("actual") == read_export("expected")


def test_moved_corpus_is_named_with_an_option(capsys):
    shutil.make_archive("elsewhere", "zip", "night")
    shutil.rmtree("night")
    assert export_result("out", "coco", "export") == 2
    assert "--corpus" in capsys.readouterr().err
    assert export_result("out", "coco", "export", "--corpus", "elsewhere.zip") == 0
    assert len(json.loads(read_export("export"))["annotations"]) == 36


def test_changed_or_missing_source_file_is_refused(capsys):
    write_symbol(path := Path("night/writer1/wide0.ndjson"), "wide", seed=99, is_labelled=False)
    assert export_result("out", "inkml", "export") == 2
    assert "writer1/wide0.ndjson has changed since the run" in capsys.readouterr().err
    path.unlink()
    assert export_result("out", "inkml", "export") == 2
    assert "writer1/wide0.ndjson is missing" in capsys.readouterr().err
    assert not Path("export").exists()


def test_table_of_another_run_is_refused(capsys):
    shutil.copy("out/detections.parquet", "out/classifications.parquet")
    assert export_result("out", "csv", "export") == 2
    assert "classifications.parquet is missing, or is not the file" in capsys.readouterr().err
