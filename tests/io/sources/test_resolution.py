"""Archives and public corpora."""

import io
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from sketchrec.errors import InputError
from sketchrec.io import limits
from sketchrec.io.annotations import read_label_rows
from sketchrec.io.corpus import load_corpus
from sketchrec.io.sources import archives, resolution
from sketchrec.io.sources.manifests import is_included, load_manifest
from sketchrec.io.sources.resolution import PUBLIC_DIRECTORY, list_public_corpora, resolve_corpus
from tests.io.support import LINE_INKML, write_files

MEMBERS = {"top/a.inkml": LINE_INKML, "top/sub/b.inkml": LINE_INKML, "__MACOSX/top/._a.inkml": "\0"}
PUBLIC_NAMES = ["finite-automata", "flowcharts", "homus", "logic-circuits", "mit-circuits", "pendigits"]


def write_archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:" + path.name.partition(".tar")[2].lstrip(".")) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if name.endswith("link"):
                member.type, member.linkname = tarfile.SYMTYPE, content
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return path


def list_sketch_ids(path, cache_directory):
    corpus = load_corpus(path, cache_directory)
    assert corpus.rejections == []
    return [sketch.sketch_id for sketch in corpus.sketches]


@pytest.mark.parametrize("name", ["c.zip", "c.tar", "c.tar.gz", "c.tar.xz"])
def test_archive_is_recognized_by_content_and_extracted_once(tmp_path, monkeypatch, name):
    path = write_archive(tmp_path / name, MEMBERS).rename(tmp_path / "download")
    assert list_sketch_ids(path, tmp_path / "cache") == ["a.inkml", "sub/b.inkml"]
    monkeypatch.setattr(archives, "iterate_zip_members", None)
    monkeypatch.setattr(archives, "iterate_tar_members", None)
    assert list_sketch_ids(path, tmp_path / "cache") == ["a.inkml", "sub/b.inkml"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda root: (root / "a.inkml").unlink(),
        lambda root: (root / "a.inkml").write_text(LINE_INKML.replace("6", "x")),
        lambda root: (root.parents[1] / "listing.json").write_text("[1"),
        lambda root: shutil.rmtree(root.parent),
        lambda root: shutil.rmtree(root.parents[2]),
    ],
)
def test_damaged_extraction_is_repaired(tmp_path, damage):
    path = write_archive(tmp_path / "c.zip", MEMBERS)
    damage(resolve_corpus(str(path), tmp_path / "cache").root)
    assert list_sketch_ids(path, tmp_path / "cache") == ["a.inkml", "sub/b.inkml"]


def test_concurrent_extractions_agree(tmp_path):
    path = write_archive(tmp_path / "c.zip", {f"{index}.inkml": LINE_INKML for index in range(30)})
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(list_sketch_ids, [path] * 4, [tmp_path / "cache"] * 4))
    assert results == [sorted(f"{index}.inkml" for index in range(30))] * 4


@pytest.mark.parametrize("name", ["c.zip", "c.tar"])
def test_members_cannot_leave_the_cache(tmp_path, name):
    unsafe_names = [f"{tmp_path}/absolute.inkml", "../../../../relative.inkml"]
    members = {"link": str(tmp_path), **dict.fromkeys([*unsafe_names, "link/linked.inkml"], LINE_INKML)}
    corpus = load_corpus(write_archive(tmp_path / name, members), tmp_path / "cache")
    assert {path.name for path in tmp_path.iterdir()} == {name, "cache"}
    assert {item.source_path for item in corpus.rejections if "outside" in item.reason} == set(unsafe_names)


@pytest.mark.parametrize("name", ["c.zip", "c.tar.gz"])
def test_expansion_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MIN_LIMITED_EXPANSION_BYTES", 1000)
    with pytest.raises(InputError, match="expands to at least 1,000,000 bytes"):
        load_corpus(write_archive(tmp_path / name, {"a": "0" * 1_000_000}), tmp_path / "cache")
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


@pytest.mark.parametrize(("name", "size"), [("c.zip", 200), ("c.tar", 1024), ("c.tar.xz", 150)])
def test_truncated_archive(tmp_path, name, size):
    path = write_archive(tmp_path / name, MEMBERS)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=f"{name}: the archive is damaged or truncated"):
        load_corpus(path, tmp_path / "cache")


def test_planning_imports_no_numeric_library(tmp_path):
    script = """import sys, pathlib
from sketchrec.io.ingestion import plan_files
from sketchrec.io.sources.resolution import resolve_corpus
assert plan_files(resolve_corpus(sys.argv[1], pathlib.Path(sys.argv[2])))
print({"numba", "pyarrow", "lxml"} & set(sys.modules))"""
    arguments = [write_archive(tmp_path / "c.zip", MEMBERS), tmp_path / "cache"]
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], text=True) == "set()\n"


def run_git(directory, *arguments):
    options = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", directory, *options, *arguments], text=True).strip()


def commit_files(directory, contents):
    run_git(write_files(directory, contents), "init", "--quiet", "--object-format=sha1")
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--quiet", "--message=Add files")
    return run_git(directory, "rev-parse", "HEAD")


def install_local_manifest(directory, monkeypatch, commit):
    """Replace the public manifests with the shipped one of homus, pointed at `directory / "remote"`."""
    text = (PUBLIC_DIRECTORY / "homus.toml").read_text().partition("[git]")[0]
    text += f'[git]\nurl = "{(directory / "remote").as_uri()}"\ncommit = "{commit}"'
    monkeypatch.setattr(
        resolution, "PUBLIC_DIRECTORY", write_files(directory / "public", {"homus.toml": text})
    )
    monkeypatch.chdir(directory)


def test_public_name_fetches_the_pinned_commit_once(tmp_path, monkeypatch):
    commit = commit_files(tmp_path / "remote", {"HOMUS/7/7-1.txt": "Dot\n1,2;", "other/7-2.txt": "Dot\n1,2;"})
    commit_files(tmp_path / "remote", {"HOMUS/7/7-1.txt": "Flat\n1,2;"})
    install_local_manifest(tmp_path, monkeypatch, commit)
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    (sketch,) = load_corpus("homus", tmp_path / "cache").sketches
    assert (sketch.sketch_id, sketch.writer_id, sketch.symbols[0].label) == ("7/7-1.txt", "7", "Dot")
    shutil.rmtree(tmp_path / "remote")
    assert list_sketch_ids("homus", tmp_path / "cache") == ["7/7-1.txt"]


def test_unreachable_repository(tmp_path, monkeypatch):
    install_local_manifest(tmp_path, monkeypatch, "a" * 40)
    with pytest.raises(InputError, match=r"cannot fetch commit a{40} of file:\S+ git fetch reported: fatal"):
        load_corpus("homus", tmp_path / "cache")
    failure = subprocess.CompletedProcess([], 128, "", "fatal: unable to access: Could not resolve host")
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: failure)
    with pytest.raises(InputError, match="needs network access"):
        load_corpus("homus", tmp_path / "cache")


def test_unknown_name_lists_the_public_corpora(tmp_path):
    assert list_public_corpora() == PUBLIC_NAMES
    with pytest.raises(InputError, match=f"'missing' does not exist .*{', '.join(PUBLIC_NAMES)}"):
        resolve_corpus("missing", tmp_path)


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_manifest_has_credit_terms_and_corrections(name):
    manifest = load_manifest(PUBLIC_DIRECTORY / f"{name}.toml")
    assert manifest.git and manifest.credit and manifest.terms
    rows = [row for path in manifest.corrections for row in read_label_rows(PUBLIC_DIRECTORY / path, True)]
    assert len(rows) == (77 if name == "mit-circuits" else 0)
    assert all(is_included(manifest, row.sketch_id) for row in rows)


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_manifest_has_the_protocol_of_the_reference_manifest(shared_directory, name):
    expected = tomllib.loads((shared_directory / "corpora" / f"{name}.toml").read_text())
    actual = tomllib.loads((PUBLIC_DIRECTORY / f"{name}.toml").read_text())
    for key in ("path", "include", "git", "credit", "terms"):
        expected.pop(key, None)
        del actual[key]
    assert actual == expected
