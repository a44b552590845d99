"""Atomic replacement of the result in an output directory.

Each result file is a symbolic link through `.sketchrec/current`, so that replacing this one link switches all
of them. Other files in the directory are never touched.
"""

import filecmp
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from sketchrec.errors import InputError
from sketchrec.utils.locks import hold_lock

HIDDEN_NAME = ".sketchrec"
CURRENT_NAME = "current"
GENERATION_PREFIX = "result-"


def get_link_target(file_name: str) -> Path:
    return Path(HIDDEN_NAME, CURRENT_NAME, file_name)


def is_result_link(path: Path) -> bool:
    return path.is_symlink() and path.readlink() == get_link_target(path.name)


def check_output_directory(directory: Path, file_names: Iterable[str]) -> None:
    """Raise `InputError` if publishing would replace a file that is not part of a published result."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"output directory {directory} is not a directory")
    for path in (directory / name for name in file_names):
        if path.exists(follow_symlinks=False) and not is_result_link(path):
            raise InputError(
                f"{path} is not a link to a result that sketchrec published here, so it is not replaced; "
                "move it, or choose another --output-directory"
            )


def publish_files(directory: Path, files: Mapping[str, Path]) -> None:
    """Make copies of `files`, by file name, the result in `directory`."""
    hidden = directory / HIDDEN_NAME
    current = hidden / CURRENT_NAME
    check_output_directory(directory, files)
    with hold_lock(hidden / "lock", str(directory)):
        try:
            generation = None if is_published(current, files) else copy_generation(hidden, files)
            for name in files:
                if not (directory / name).is_symlink():
                    (directory / name).symlink_to(get_link_target(name))
            if generation:
                link = generation.with_suffix(".link")
                link.symlink_to(generation.name)
                link.replace(current)
        finally:
            remove_unpublished(directory)


def is_published(current: Path, files: Mapping[str, Path]) -> bool:
    if not current.is_dir() or {path.name for path in current.iterdir()} != set(files):
        return False
    return all(filecmp.cmp(path, current / name) for name, path in files.items())


def copy_generation(hidden: Path, files: Mapping[str, Path]) -> Path:
    generation = hidden / f"{GENERATION_PREFIX}{uuid.uuid4().hex[:12]}"
    generation.mkdir()
    for name, path in files.items():
        with Path(shutil.copy2(path, generation / name)).open("rb") as stream:
            os.fsync(stream.fileno())
    return generation


def remove_unpublished(directory: Path) -> None:
    """Delete earlier and interrupted results, and the links to their files."""
    hidden = directory / HIDDEN_NAME
    published = (hidden / CURRENT_NAME).resolve().name
    for path in hidden.glob(f"{GENERATION_PREFIX}*"):
        if path.is_symlink():
            path.unlink()
        elif path.name != published:
            shutil.rmtree(path)
    for path in directory.iterdir():
        if is_result_link(path) and not path.exists():
            path.unlink()
