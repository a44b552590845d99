import shutil

import pytest

from sketchrec.errors import InputError
from tasks.storage.publication import publish_files


def write_files(directory, **contents):
    directory.mkdir()
    for name, text in contents.items():
        (directory / name).write_text(text)
    return {name: directory / name for name in contents}


def read_files(directory):
    return {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}


def test_publication_replaces_the_whole_result_and_keeps_other_files(tmp_path):
    output = tmp_path / "output"
    write_files(output, notes="mine")
    publish_files(output, write_files(tmp_path / "first", shared="1", old="1"))
    publish_files(output, write_files(tmp_path / "second", shared="22", new="22"))
    assert read_files(output) == {"notes": "mine", "shared": "22", "new": "22"}
    assert not (output / "old").is_symlink()
    assert len(list(output.glob(".sketchrec/result-*"))) == 1


def test_a_users_file_with_a_result_name_is_not_replaced(tmp_path):
    output = tmp_path / "output"
    write_files(output, report="mine")
    with pytest.raises(InputError, match="report is not a link"):
        publish_files(output, write_files(tmp_path / "first", report="1", table="1"))
    assert read_files(output) == {"report": "mine"}


def test_failed_copy_leaves_the_previous_result(tmp_path):
    output = tmp_path / "output"
    publish_files(output, write_files(tmp_path / "first", first="1", second="1"))
    files = write_files(tmp_path / "second", first="22") | {"third": tmp_path / "absent"}
    with pytest.raises(FileNotFoundError):
        publish_files(output, files)
    assert read_files(output) == {"first": "1", "second": "1"}


def test_result_survives_the_deletion_of_its_source_and_an_edit_is_undone(tmp_path):
    output, files = tmp_path / "output", write_files(tmp_path / "first", table="1")
    publish_files(output, files)
    (output / "table").write_text("edited")
    assert files["table"].read_text() == "1"
    publish_files(output, files)
    shutil.rmtree(tmp_path / "first")
    assert read_files(output) == {"table": "1"}
