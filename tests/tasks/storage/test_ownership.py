import pytest

from sketchrec.errors import InputError
from tasks.storage.locks import acquire_usage_lock, release_usage_lock


def write_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


def use_directory(root):
    acquire_usage_lock(root, "test")
    release_usage_lock(root, "test")


@pytest.mark.parametrize(
    "name",
    ["incomplete/alice/a", f"incomplete/{'0' * 32}/a", "extractions/a", "runs/a", "stages/a/b", "locks"],
)
def test_directory_with_foreign_content_in_the_way_is_refused_unchanged(tmp_path, name):
    write_file(tmp_path / name)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match="cannot be the artifact directory: sketchrec did not write"):
        use_directory(tmp_path)
    assert set(tmp_path.rglob("*")) == before


def test_start_of_a_run_deletes_only_its_own_incomplete_artifacts(tmp_path):
    beside = write_file(tmp_path / "corpus" / "a")
    use_directory(tmp_path)
    added, own = (write_file(tmp_path / "incomplete" / name / "a") for name in ("alice", "0" * 32))
    use_directory(tmp_path)
    assert beside.exists() and added.exists() and not own.parent.exists()
