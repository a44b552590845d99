"""Resolution of a corpus argument to a directory and its hashed files. No file is parsed here."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.sources.archives import extract_archive, get_archive_stem, is_archive
from sketchrec.io.sources.listing import (
    EXCLUDED_REASON,
    GENERATED_REASON,
    HIDDEN_REASON,
    OUTPUT_TABLES,
    SkippedFile,
    SourceFile,
    escape_path,
    hash_output_tables,
    hash_source_file,
    is_hidden,
    is_output_directory,
    list_directory,
    list_generated_names,
)
from sketchrec.io.sources.manifests import is_included, load_manifest
from sketchrec.io.sources.table_settings import holds_source_files, inherit_settings
from sketchrec.io.unsupported_formats import UNSUPPORTED_SUFFIXES
lazy from sketchrec.io.sources.repositories import fetch_directory

PUBLIC_DIRECTORY = Path(__file__).parents[1] / "public"

type Listing = tuple[Path, list[SourceFile], list[SkippedFile]]


@dataclass(frozen=True, slots=True)
class CorpusSource:
    """The files of a corpus, sorted by path. `skipped` holds the entries left out unread."""

    name: str
    root: Path
    manifest: Manifest
    files: list[SourceFile]
    skipped: tuple[SkippedFile, ...] = ()

    @property
    def has_tables(self) -> bool:
        """Whether the file named like the first of `OUTPUT_TABLES` stands for the tables of an ingestion."""
        return any(file.path == OUTPUT_TABLES[0] for file in self.files) and is_output_directory(self.root)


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


def resolve_corpus(corpus: str, cache_directory: Path) -> CorpusSource:
    """Find and hash the files of a stroke file, directory, archive, manifest or public corpus.

    Archives and repositories are extracted into `cache_directory`.
    """
    path, cache_directory = locate_corpus(corpus), cache_directory.absolute()
    if path.suffix.lower() == ".toml" and path.is_file():
        manifest = load_manifest(path)
        if not manifest.git and not Path(manifest.path).exists():
            raise InputError(f"{path}: path {manifest.path} does not exist")
    else:
        manifest = Manifest(path=escape_path(str(path))).model_copy(update={"path": str(path)})
    return resolve_manifest(manifest, path, cache_directory)


def resolve_manifest(manifest: Manifest, path: Path, cache_directory: Path) -> CorpusSource:
    """Find and hash the files of `manifest`, which describes the corpus `path`."""
    try:
        root, files, skipped = list_files(manifest, cache_directory)
    except PermissionError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    if manifest.include and not files:
        raise InputError(f"{path}: include = {list(manifest.include)} matches no file below {root}")
    source = CorpusSource(get_corpus_name(path), root, manifest, files, tuple(skipped))
    return replace(source, manifest=inherit_settings(manifest, root)) if source.has_tables else source


def list_files(manifest: Manifest, cache_directory: Path) -> Listing:
    """Return the corpus root, the selected files and the skipped entries."""
    if manifest.git:
        return select_members(manifest, *fetch_directory(manifest.git, manifest.path, cache_directory))
    path = Path(manifest.path)
    if path.name in OUTPUT_TABLES and is_output_directory(path.parent):
        return path.parent, [hash_output_tables(path.parent)], []
    if path.is_dir():
        return add_tables(path, *list_directory(path, partial(is_included, manifest), cache_directory))
    if not path.is_file():
        raise InputError(f"{path} is neither a regular file nor a directory")
    if not path.name.lower().endswith(UNSUPPORTED_SUFFIXES) and is_archive(path):
        root, members = extract_archive(path, cache_directory)
        return select_members(manifest, *enter_single_directory(root, members))
    is_selected = is_included(manifest, escape_path(path.name))
    return path.parent, [hash_source_file(path.parent, path.name)] if is_selected else [], []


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


def add_tables(root: Path, files: list[SourceFile], skipped: list[SkippedFile]) -> Listing:
    """Add the ingested tables in `root` to its files, unless they repeat stroke files that lie there."""
    if not is_output_directory(root) or (files and holds_source_files(root)):
        return root, files, skipped
    skipped = [entry for entry in skipped if entry.source_path not in OUTPUT_TABLES]
    return root, sorted([*files, hash_output_tables(root)]), skipped


def select_members(manifest: Manifest, root: Path, members: list[SourceFile]) -> Listing:
    names_by_directory = defaultdict(set)
    for member in members:
        if not is_unsafe(member):
            directory, name = posixpath.split(member.path)
            names_by_directory[directory].add(name)
    generated_paths = {
        posixpath.join(directory, name)
        for directory, names in names_by_directory.items()
        for name in list_generated_names(root / directory, names)
    }
    files, skipped = [], []
    for member in members:
        if is_hidden(member.path) and not is_unsafe(member):
            skipped.append(SkippedFile(member.path, HIDDEN_REASON))
        elif member.path in generated_paths:
            skipped.append(SkippedFile(member.path, GENERATED_REASON))
        elif not is_included(manifest, member.path):
            skipped.append(SkippedFile(member.path, EXCLUDED_REASON))
        else:
            files.append(member)
    return add_tables(root, files, skipped)
