"""Atomic replacement of the result in an output directory.

Result files are ordinary files. For the moment of a replacement they become symbolic links through
`.sketchrec/current`, so that one rename switches all of them: whenever the process is killed, the names show
the whole previous result or the whole new one. Other files in the directory are never touched.
"""

import filecmp
import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from sketchrec.errors import InputError
from sketchrec.io.result_files import (
    CURRENT_PATH,
    HIDDEN_NAME,
    RUN_FILE_NAME,
    is_result_link,
    list_result_files,
    list_run_records,
)
from sketchrec.utils.locks import hold_lock

SCRATCH_PREFIX = "result-"
LOCK_PATH = Path(HIDDEN_NAME, "lock")


def check_output_directory(directory: Path, file_names: Iterable[str]) -> None:
    """Raise `InputError` if publishing would replace a file that is not part of a published result."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"output directory {directory} is not a directory")
    if (directory / LOCK_PATH).exists():
        with hold_lock(directory / LOCK_PATH, str(directory)):
            list_replaced_files(directory, file_names)
    else:
        list_replaced_files(directory, file_names)


def list_replaced_files(directory: Path, file_names: Iterable[str]) -> set[str]:
    """Return the names of the previous result's files, or raise `InputError` for a user's file in the way."""
    records = list_run_records(directory)
    names = {name for name in list_result_files(directory) if not is_renamed_link(directory / name)}
    if any("checksums" not in record for record in records):
        # Only the link, or the copy of its target, proves that a file of version 0.1.0 is not the user's.
        names = {name for name in names if name == RUN_FILE_NAME or has_current_content(directory / name)}
    for name in sorted({*file_names, *(records[0]["files"] if records else ())} - names):
        if (directory / name).exists(follow_symlinks=False):
            raise InputError(
                f"{directory / name} was not published here by sketchrec, or has changed since, so it is not "
                "replaced; move it, or choose another --output-directory"
            )
    return names


def is_renamed_link(path: Path) -> bool:
    return is_result_link(path) and path.readlink().name != path.name


def has_current_content(path: Path) -> bool:
    current = path.parent / CURRENT_PATH / path.name
    return is_result_link(path) or (current.is_file() and filecmp.cmp(path, current, shallow=False))


def publish_files(directory: Path, files: Mapping[str, Path]) -> None:
    """Make copies of `files`, by file name, the result in `directory`. One of them is the run record."""
    with hold_lock(directory / LOCK_PATH, str(directory)):
        previous_names = list_replaced_files(directory, files)
        if is_published(directory, previous_names, files):
            remove_scratch_files(directory)
            return
        try:
            generation = copy_generation(directory, files)
            detach_renamed_links(directory)
            switch_generation(directory, link_generation(directory, previous_names))
            for name in sorted({*previous_names, *files}):
                replace_with_link(directory, directory / name, CURRENT_PATH / name)
            switch_generation(directory, generation)
            for name in previous_names - files.keys():
                (directory / name).unlink()
            copy_file(generation / RUN_FILE_NAME, record_copy := create_scratch_path(directory))
            record_copy.replace(directory / HIDDEN_NAME / RUN_FILE_NAME)
            for name in files:
                (generation / name).replace(directory / name)
            (directory / CURRENT_PATH).unlink()
        finally:
            remove_scratch_files(directory)


def is_published(directory: Path, names: Collection[str], files: Mapping[str, Path]) -> bool:
    if set(names) != set(files) or (directory / CURRENT_PATH).exists():
        return False
    return all(filecmp.cmp(path, directory / name, shallow=False) for name, path in files.items())


def create_scratch_path(directory: Path) -> Path:
    return directory / HIDDEN_NAME / f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:12]}"


def copy_file(source: Path, target: Path) -> None:
    with Path(shutil.copyfile(source, target)).open("rb") as stream:
        os.fsync(stream.fileno())


def copy_generation(directory: Path, files: Mapping[str, Path]) -> Path:
    (generation := create_scratch_path(directory)).mkdir()
    for name, path in files.items():
        copy_file(path, generation / name)
    return generation


def link_generation(directory: Path, names: Iterable[str]) -> Path:
    """Return a hidden directory with the published files `names`."""
    (generation := create_scratch_path(directory)).mkdir()
    for path in filter(Path.exists, (directory / name for name in names)):
        try:
            (generation / path.name).hardlink_to(path.resolve())
        except OSError:
            # Some file systems have no hard links.
            copy_file(path, generation / path.name)
    return generation


def detach_renamed_links(directory: Path) -> None:
    """Give each link that the user has renamed its present content as an ordinary file."""
    for path in directory.iterdir():
        if is_renamed_link(path) and path.exists():
            copy_file(path, copy := create_scratch_path(directory))
            copy.replace(path)


def switch_generation(directory: Path, generation: Path) -> None:
    # A copy that followed the links of version 0.1.0 has a directory here.
    if (current := directory / CURRENT_PATH).is_dir(follow_symlinks=False):
        current.rename(create_scratch_path(directory))
    replace_with_link(directory, current, Path(generation.name))


def replace_with_link(directory: Path, path: Path, target: Path) -> None:
    (link := create_scratch_path(directory)).symlink_to(target)
    link.replace(path)


def remove_scratch_files(directory: Path) -> None:
    """Delete what this or an interrupted publication has left, except the generation that links refer to."""
    current = (directory / CURRENT_PATH).resolve().name
    for path in (directory / HIDDEN_NAME).glob(f"{SCRATCH_PREFIX}*"):
        if not path.is_dir(follow_symlinks=False):
            path.unlink()
        elif path.name != current:
            shutil.rmtree(path)
