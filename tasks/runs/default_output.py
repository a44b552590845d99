"""Selection of a default output directory that holds no result of another corpus."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sketchrec.errors import InputError
from sketchrec.io.result_files import list_run_records
from sketchrec.io.sources.listing import escape_path
from sketchrec.io.sources.manifests import load_manifest
from sketchrec.io.sources.resolution import get_corpus_name
from tasks.runs.sources import SYNTHETIC_MANIFEST_NAME
from tasks.storage.keys import hash_value
from tasks.storage.layout import DEFAULT_RESULTS_DIRECTORY


def list_corpus_locations(corpus: str) -> list[str]:
    """Return the absolute paths that denote a corpus, or else the name of the built-in or public one.

    A link denotes the corpus whatever its target is. A manifest that has the name of its ink, such as
    `ink.toml` for `ink/`, is the same corpus as that ink.
    """
    if not corpus or not (path := Path(corpus).expanduser().absolute()).exists():
        return [escape_path(corpus) or SYNTHETIC_MANIFEST_NAME]
    paths = [path.resolve(), path.parent.resolve() / path.name]
    if (ink_path := find_ink_path(path)) and get_corpus_name(ink_path) == get_corpus_name(path):
        paths.append(ink_path)
    return list(dict.fromkeys(escape_path(os.path.normpath(path)) for path in paths))


def find_ink_path(path: Path) -> Path | None:
    """Return the local ink that the manifest `path` names, or None for another kind of corpus."""
    if path.suffix.lower() != ".toml" or not path.is_file():
        return None
    try:
        manifest = load_manifest(path)
    except InputError, OSError:
        return None
    return None if manifest.git else Path(manifest.path).resolve()


def select_default_output(name: str, task_family: str, locations: Sequence[str]) -> Path:
    """Return `results/<name>/<task_family>`, or `results/<name>-<digest>/...` if another corpus has that.

    This reads the file system and writes nothing.
    """
    results = DEFAULT_RESULTS_DIRECTORY.absolute()
    digest = hash_value(os.path.relpath(locations[0], results.resolve()))[:8]
    plain, suffixed = results / name / task_family, results / f"{name}-{digest}" / task_family
    if list_run_records(suffixed):
        return suffixed
    records = list_run_records(plain)
    return plain if not records or is_same_corpus(records[0], plain, locations) else suffixed


def is_same_corpus(record: dict[str, Any], directory: Path, locations: Sequence[str]) -> bool:
    """Whether `record`, in `directory`, is of the corpus at `locations`, also if both have moved."""
    recorded = record.get("corpus_locations") or list_released_locations(record)
    moved = [directory / os.path.relpath(path, record["output_path"]) for path in recorded if path[0] == "/"]
    if "corpus_locations" not in record and (ink_path := find_ink_path(Path(locations[0]))):
        locations = [*locations, escape_path(str(ink_path))]
    return not {*recorded, *map(os.path.normpath, moved)}.isdisjoint(locations)


def list_released_locations(record: dict[str, Any]) -> list[str]:
    """A record of version 0.1.0 has the location of the ink, and not that of its manifest."""
    if "git" in record["manifest"]:
        return [record["corpus"], str(Path(f"{record['corpus']}.toml").resolve())]
    if any(name.startswith("synthetic/") for name in record["artifacts"]):
        return [SYNTHETIC_MANIFEST_NAME]
    return [os.path.realpath(record["manifest"]["path"])]
