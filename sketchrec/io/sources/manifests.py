"""Loading of manifest files, and matching of their glob patterns."""

import glob
import re
import tomllib
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from schemas.manifest import Manifest
from sketchrec.errors import InputError

SPLIT_ROLES = ("train", "validation", "test")


def load_manifest(path: Path) -> Manifest:
    """Read a TOML manifest. The local paths in the result are absolute."""
    try:
        manifest = Manifest.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: invalid manifest: {format_validation_error(error)}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read the manifest: {error}") from error

    def resolve_path(value: str) -> str:
        return str(path.absolute().parent / Path(value).expanduser())

    return manifest.model_copy(
        update={
            "path": manifest.path if manifest.git else resolve_path(manifest.path),
            "annotations": tuple(map(resolve_path, manifest.annotations)),
            "corrections": tuple(map(resolve_path, manifest.corrections)),
        }
    )


def format_validation_error(error: ValidationError) -> str:
    descriptions = []
    for detail in error.errors():
        key = ".".join(map(str, detail["loc"]))
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            message = "unknown key"
        descriptions.append(f"{key}: {message}" if key else message)
    return "; ".join(descriptions)


@cache
def compile_globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Compile glob patterns into one expression that matches a whole relative POSIX path."""
    expressions = [
        glob.translate(pattern.removeprefix("./"), recursive=True, include_hidden=True, seps="/")
        for pattern in patterns
    ]
    return re.compile("|".join(expressions) or "(?!)")


def is_included(manifest: Manifest, source_path: str) -> bool:
    return not manifest.include or bool(compile_globs(manifest.include).match(source_path))


def get_split_role(manifest: Manifest, source_path: str) -> str | None:
    """Return "train", "validation" or "test", or None for a file in no split or a corpus without one."""
    if manifest.split is None:
        return None
    roles = [role for role in SPLIT_ROLES if compile_globs(getattr(manifest.split, role)).match(source_path)]
    if len(roles) > 1:
        raise InputError(f"{source_path}: the splits overlap: the file matches {' and '.join(roles)}")
    return roles[0] if roles else None
