"""Identification of the entries that sketchrec wrote in an artifact directory. It deletes no others."""

import re
from pathlib import Path

from sketchrec.errors import InputError
from tasks.storage.layout import EXTRACTIONS, LOCKS, RUNS, STAGES, TEMPORARY, USAGE_LOCK_NAME
lazy from sketchrec.io.sources.extraction import LISTING_NAME

KEY = "[0-9a-f]{24}"
DIGEST = "[0-9a-f]{32}"
# By subdirectory: the glob patterns of its entries, and the form of their relative paths.
ENTRY_PATTERNS = {
    STAGES: (("*/*", "*/*.batches/*"), rf"[^/]+/{KEY}(\.batches(/[0-9a-f]{{16}})?)?"),
    RUNS: (("*",), r"[0-9a-f]{12}\.json"),
    EXTRACTIONS: (("*",), rf"{DIGEST}(\.lock)?|\.{DIGEST}\.tmp"),
    LOCKS: (("*",), KEY),
    TEMPORARY: (("*",), rf"{DIGEST}|.+_[0-9a-f]{{16,24}}\.(plan|finished|artifacts)(-luigi-tmp-\d+)?"),
}


def list_entries(root: Path, subdirectory: str) -> list[Path]:
    globs, _ = ENTRY_PATTERNS[subdirectory]
    return sorted(path for glob in globs for path in (root / subdirectory).glob(glob))


def is_own_entry(root: Path, subdirectory: str, path: Path) -> bool:
    _, pattern = ENTRY_PATTERNS[subdirectory]
    if path.is_symlink() or not re.fullmatch(pattern, path.relative_to(root / subdirectory).as_posix()):
        return False
    # Other programs name directories by digests too.
    is_extraction = subdirectory == EXTRACTIONS and not path.suffix
    return not is_extraction or (path / LISTING_NAME).exists() or path.with_suffix(".lock").exists()


def list_own_entries(root: Path, subdirectory: str) -> list[Path]:
    return [path for path in list_entries(root, subdirectory) if is_own_entry(root, subdirectory, path)]


def check_artifact_directory(root: Path) -> None:
    """Raise `InputError` if no run has used `root` yet, and foreign content is where a run would write."""
    if (marker := root / LOCKS / USAGE_LOCK_NAME).exists():
        return
    has_artifacts = bool(list_own_entries(root, STAGES))
    foreign = [path for name in ENTRY_PATTERNS if (path := root / name).is_file()]
    foreign += [
        path
        for name in ENTRY_PATTERNS
        for path in list_entries(root, name)
        if not path.name.startswith(".") and not (has_artifacts and is_own_entry(root, name, path))
    ]
    # A concurrent first run creates the marker before anything else.
    if foreign and not marker.exists():
        raise InputError(
            f"{root} cannot be the artifact directory: sketchrec did not write {foreign[0]}, and needs "
            f"{', '.join(f'{name}/' for name in ENTRY_PATTERNS)} for itself; "
            "choose another --artifact-directory"
        )
