"""The manifest settings that ingested tables carry, so that they are evaluated like their corpus."""

from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.result_files import list_run_records
from sketchrec.io.sources.manifests import SPLIT_ROLES, compile_globs, format_validation_error, is_included

# The key in the metadata of strokes.parquet.
SETTINGS_KEY = b"sketchrec.settings"
# The other keys have been applied to the ink, labels and writers in the tables.
CARRIED_KEYS = {"split", "fold_count", "symmetry", "box_margin", "synthetic", "credit", "terms"}


def extract_settings(manifest: Manifest) -> dict[str, Any]:
    """Return the settings that still apply to the tables of a corpus, as JSON values."""
    settings = manifest.model_dump(mode="json", include=CARRIED_KEYS, exclude_defaults=True)
    labels = sorted({manifest.label_map.get(label, label) for label in manifest.background_labels})
    return settings | ({"background_labels": labels} if labels else {})


def read_settings(directory: Path) -> dict[str, Any]:
    """Return the settings of the tables in `directory`. Version 0.1.0 has them in its run record only."""
    try:
        metadata = pq.read_schema(directory / "strokes.parquet").metadata or {}
    except pa.ArrowException, OSError:
        # The reader rejects the tables, with the cause.
        return {}
    if SETTINGS_KEY in metadata:
        return orjson.loads(metadata[SETTINGS_KEY])
    records = list_run_records(directory)
    return extract_settings(Manifest.model_validate(records[0]["manifest"])) if records else {}


def read_source_paths(directory: Path) -> set[str]:
    """Return the files from which the tables in `directory` were read, relative to their corpus root."""
    try:
        table = pq.read_table(directory / "sketches.parquet", columns=["source_path"])
    except pa.ArrowException, OSError:
        return set()
    return set(table["source_path"].drop_null().unique().to_pylist())


def holds_source_files(directory: Path) -> bool:
    """Whether the tables in `directory` were read from files that lie in `directory` itself."""
    for record in list_run_records(directory)[:1]:
        corpus_root, resolved = Path.from_uri(record["corpus_root"]).resolve(), directory.resolve()
        paths = (corpus_root / path for path in read_source_paths(directory))
        return any(path.is_relative_to(resolved) and path.is_file() for path in paths)
    return False


def inherit_settings(manifest: Manifest, directory: Path) -> Manifest:
    """Return `manifest` with the settings of the tables in `directory` for the keys that it does not set."""
    own = manifest.model_dump(exclude_unset=True)
    try:
        settings = read_settings(directory)
        if own.keys() & {"split", "fold_count"}:
            settings = {key: value for key, value in settings.items() if key not in ("split", "fold_count")}
        if manifest.include and "split" in settings:
            settings["split"] = restrict_split(settings["split"], manifest, directory)
        inherited = Manifest.model_validate(settings | {"path": "."})
    except ValidationError as error:
        raise InputError(
            f"{directory}: the tables have invalid settings: {format_validation_error(error)}"
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{directory}: cannot read the settings of the tables: {error!r}") from error
    update = {key: getattr(inherited, key) for key in settings.keys() - own.keys()}
    labels = dict.fromkeys((*inherited.background_labels, *manifest.background_labels))
    return manifest.model_copy(update=update | {"background_labels": tuple(labels)})


def restrict_split(split: dict[str, list[str]], manifest: Manifest, directory: Path) -> dict[str, Any] | None:
    """Drop a validation set that `manifest.include` leaves empty, and a split without test sketches."""
    paths = [path for path in read_source_paths(directory) if is_included(manifest, path)]
    roles = {role for role in SPLIT_ROLES if any(map(compile_globs(tuple(split.get(role, ()))).match, paths))}
    return {role: split[role] for role in split if role in {"train", *roles}} if "test" in roles else None
