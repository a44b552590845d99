"""Resolution of a corpus argument to a directory and its hashed files. No file is parsed here."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.sources.archives import extract_archive, get_archive_stem, is_archive
from sketchrec.io.sources.listing import (
    OUTPUT_TABLES,
    SourceFile,
    escape_path,
    hash_output_tables,
    hash_source_file,
    is_hidden,
    is_output_directory,
    list_directory,
)
from sketchrec.io.sources.manifests import is_included, load_manifest
lazy from sketchrec.io.sources.repositories import fetch_directory

PUBLIC_DIRECTORY = Path(__file__).parents[1] / "public"


@dataclass(frozen=True, slots=True)
class CorpusSource:
    """The files of a corpus, sorted by path. `skipped_count` counts the entries left out unread."""

    name: str
    root: Path
    manifest: Manifest
    files: list[SourceFile]
    skipped_count: int


def list_public_corpora() -> list[str]:
    return sorted(path.stem for path in PUBLIC_DIRECTORY.glob("*.toml"))


def locate_corpus(corpus: str) -> Path:
    """Return the path that `corpus` names. An existing path takes precedence over a public corpus."""
    if corpus and (path := Path(corpus).expanduser().absolute()).exists():
        return path
    if corpus not in (public_names := list_public_corpora()):
        raise InputError(
            f"corpus {corpus!r} does not exist and is not a public corpus ({', '.join(public_names)})"
        )
    return PUBLIC_DIRECTORY / f"{corpus}.toml"


def get_corpus_name(path: Path) -> str:
    name = path.resolve().name if path.is_dir() else get_archive_stem(path)
    return re.sub(r"[^\w .+,=@()-]", "_", name).strip(". ") or "corpus"


def resolve_corpus(
    corpus: str, cache_directory: Path, excluded_directories: Sequence[Path] = ()
) -> CorpusSource:
    """Find and hash the files of a stroke file, directory, archive, manifest or public corpus.

    Archives and repositories are extracted into `cache_directory`. `excluded_directories` are not searched
    for stroke files.
    """
    path, cache_directory = locate_corpus(corpus), cache_directory.absolute()
    if path.suffix.lower() == ".toml" and path.is_file():
        manifest = load_manifest(path)
        if not manifest.git and not Path(manifest.path).exists():
            raise InputError(f"{path}: path {manifest.path} does not exist")
    else:
        manifest = Manifest(path=escape_path(str(path))).model_copy(update={"path": str(path)})
    return resolve_manifest(manifest, path, cache_directory, excluded_directories)


def resolve_manifest(
    manifest: Manifest, path: Path, cache_directory: Path, excluded_directories: Sequence[Path] = ()
) -> CorpusSource:
    """Find and hash the files of `manifest`, which describes the corpus `path`."""
    try:
        root, files, skipped_count = list_files(manifest, cache_directory, excluded_directories)
    except PermissionError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    if manifest.include and not files:
        raise InputError(f"{path}: include = {list(manifest.include)} matches no file below {root}")
    return CorpusSource(get_corpus_name(path), root, manifest, files, skipped_count)


def list_files(
    manifest: Manifest, cache_directory: Path, excluded_directories: Sequence[Path]
) -> tuple[Path, list[SourceFile], int]:
    """Return the corpus root, the selected files and the count of skipped entries."""
    if manifest.git:
        return select_members(manifest, *fetch_directory(manifest.git, manifest.path, cache_directory))
    path = Path(manifest.path)
    if path.name in OUTPUT_TABLES and is_output_directory(path.parent):
        return path.parent, [hash_output_tables(path.parent)], 0
    # A run that writes its results beside the stroke files must not read them back the next time.
    if is_output_directory(path) and path.resolve() not in map(Path.resolve, excluded_directories):
        return path, [hash_output_tables(path)], 0
    if path.is_dir():
        excluded = [cache_directory, *excluded_directories]
        return path, *list_directory(path, partial(is_included, manifest), excluded)
    if not path.is_file():
        raise InputError(f"{path} is neither a regular file nor a directory")
    if is_archive(path):
        root, members = extract_archive(path, cache_directory)
        return select_members(manifest, *enter_single_directory(root, members))
    is_selected = is_included(manifest, escape_path(path.name))
    return path.parent, [hash_source_file(path.parent, path.name)] if is_selected else [], 0


def is_unsafe(member: SourceFile) -> bool:
    """Whether a member was not extracted because its path leads outside the archive."""
    return member.path.startswith("/") or "/../" in f"/{member.path}/"


def enter_single_directory(root: Path, members: list[SourceFile]) -> tuple[Path, list[SourceFile]]:
    """Make a directory the root if it is the only visible top-level entry."""
    visible_paths = [
        member.path for member in members if not is_hidden(member.path) and not is_unsafe(member)
    ]
    prefix = "".join(visible_paths[:1]).partition("/")[0] + "/"
    if not visible_paths or not all(path.startswith(prefix) for path in visible_paths):
        return root, members
    return root / prefix, sorted(member._replace(path=member.path.removeprefix(prefix)) for member in members)


def select_members(
    manifest: Manifest, root: Path, members: list[SourceFile]
) -> tuple[Path, list[SourceFile], int]:
    if is_output_directory(root):
        return root, [hash_output_tables(root)], 0
    output_prefixes = tuple(
        f"{posixpath.dirname(member.path)}/"
        for member in members
        if member.path.endswith(f"/{OUTPUT_TABLES[0]}")
        and not member.error
        and is_output_directory((root / member.path).parent)
    )
    files = [
        member
        for member in members
        if (is_unsafe(member) or not is_hidden(member.path))
        and is_included(manifest, member.path)
        and not member.path.startswith(output_prefixes)
    ]
    return root, files, len(members) - len(files)
