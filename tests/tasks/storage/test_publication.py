import itertools
import json
import os
import shutil

import pytest

from sketchrec.errors import InputError
from sketchrec.io.result_files import list_result_files
from sketchrec.utils.file_digest import hash_file
from tasks.storage import publication
from tasks.storage.publication import publish_files


def write_result(directory, has_checksums=True, **contents):
    directory.mkdir(parents=True)
    for name, text in contents.items():
        (directory / name).write_text(text)
    record = {"run_id": directory.name, "task": "", "layout": {}, "artifacts": [], "files": contents}
    if has_checksums:
        record["checksums"] = {name: hash_file(directory / name)[1] for name in contents}
    (directory / "run.json").write_text(json.dumps(record))
    return {path.name: path for path in directory.iterdir()}


def write_released_result(directory, **contents):
    for name in write_result(directory / ".sketchrec" / "result-0", False, **contents):
        (directory / name).symlink_to(f".sketchrec/current/{name}")
    (directory / ".sketchrec" / "current").symlink_to("result-0")


def read_files(directory):
    files = {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}
    return files | {"run.json": json.loads(files["run.json"])["run_id"]}


def assert_ordinary_files(directory):
    assert not [path for path in directory.rglob("*") if path.is_symlink()]
    assert {path.name for path in (directory / ".sketchrec").iterdir()} == {"lock", "run.json"}


@pytest.fixture(params=["current", "released"])
def output(request, tmp_path):
    """Holds a result with the files `shared` and `old`."""
    if request.param == "released":
        write_released_result(tmp_path / "output", shared="1", old="1")
    else:
        publish_files(tmp_path / "output", write_result(tmp_path / "first", shared="1", old="1"))
    return tmp_path / "output"


@pytest.fixture
def second(tmp_path):
    return write_result(tmp_path / "second", shared="2", new="2")


SECOND = {"run.json": "second", "shared": "2", "new": "2"}


def test_publication_replaces_the_whole_result_and_keeps_other_files(output, second):
    (output / "notes").write_text("mine")
    publish_files(output, second)
    shutil.rmtree(second["new"].parent)
    assert read_files(output) == SECOND | {"notes": "mine"}
    assert list_result_files(output) == set(SECOND)
    assert_ordinary_files(output)


def test_renamed_file_keeps_its_content(output, second):
    (output / "shared").rename(output / "monday")
    publish_files(output, second)
    assert read_files(output) == SECOND | {"monday": "1"}
    assert_ordinary_files(output)


def test_result_without_its_record_is_replaced(output, second):
    (output / "run.json").unlink()
    publish_files(output, second)
    assert read_files(output) == SECOND


def test_copy_that_follows_links_is_replaced(output, second, tmp_path):
    copy = shutil.copytree(output, tmp_path / "copy")
    publish_files(copy, second)
    assert read_files(copy) == SECOND
    assert_ordinary_files(copy)


def test_copy_without_hidden_files_is_identified(output, tmp_path):
    copy = shutil.copytree(output, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    (copy / "notes").write_text("mine")
    assert list_result_files(copy) == list_result_files(output) == {"run.json", "shared", "old"}


@pytest.mark.parametrize("name", ["shared", "old", "new", "run.json"])
def test_users_file_with_a_result_name_is_not_replaced(output, second, name):
    (output / name).unlink(missing_ok=True)
    (output / name).write_text('{"run_id": "mine"}')
    before = read_files(output)
    with pytest.raises(InputError, match=f"{name} was not published here"):
        publish_files(output, second)
    assert read_files(output) == before


def test_failed_copy_leaves_the_previous_result(output, second):
    before = read_files(output)
    with pytest.raises(FileNotFoundError):
        publish_files(output, second | {"third": output / "absent"})
    assert read_files(output) == before


def test_interruption_at_each_operation_leaves_one_whole_result(output, second, tmp_path, monkeypatch):
    first, outcomes = read_files(output), []

    def interrupt_after(function, remaining):
        def call(*arguments, **options):
            if next(remaining) <= 0:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return call

    for operation_count in itertools.count():
        copy = shutil.copytree(output, tmp_path / f"copy{operation_count}", symlinks=True)
        remaining = itertools.count(operation_count, -1)
        with monkeypatch.context() as patch:
            # A killed process does not clean up.
            patch.setattr(publication, "remove_scratch_files", lambda directory: None)
            for name in ("replace", "rename", "unlink", "symlink", "link"):
                patch.setattr(os, name, interrupt_after(getattr(os, name), remaining))
            try:
                publish_files(copy, second)
                break
            except KeyboardInterrupt:
                outcomes.append(read_files(copy))
        assert outcomes[-1] in (first, SECOND)
        publish_files(copy, second)
        assert read_files(copy) == SECOND
        assert_ordinary_files(copy)
    assert first in outcomes and SECOND in outcomes
