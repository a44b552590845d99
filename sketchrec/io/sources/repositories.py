"""Fetching of one directory of a pinned git commit."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from schemas.manifest import GitSource
from sketchrec.errors import InputError
from sketchrec.io.sources.extraction import Member, extract_once
from sketchrec.io.sources.listing import SourceFile, hash_bytes

GIT_OPTIONS = {
    "core.autocrlf": "false",
    "core.eol": "lf",
    "core.hooksPath": os.devnull,
    # Abort a transfer that stalls for a minute.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}
NETWORK_ERROR = re.compile(
    r"could not resolve|(failed to|couldn't|could not|unable to) connect|connection (refused|reset)|timed out"
    r"|network is unreachable|too slow|CONNECT tunnel failed",
    re.IGNORECASE,
)
NETWORK_HINT = (
    "The first use of this corpus needs network access; without it, give a local copy as the corpus. "
)


def fetch_directory(
    source: GitSource, directory: str, cache_directory: Path
) -> tuple[Path, list[SourceFile]]:
    """Return the local copy of `directory` at the pinned commit, and its listing."""
    relative_path = PurePosixPath(directory)
    if relative_path.is_absolute() or ".." in relative_path.parts:
        raise InputError(f"path {directory!r} must be a directory inside the repository {source.url}")

    def iterate_members(checkout: Path) -> Iterator[Member]:
        check_out_directory(source, relative_path, checkout)
        root = checkout / relative_path
        if not root.is_dir() or not root.resolve().is_relative_to(checkout.resolve()):
            raise InputError(f"{source.url}: commit {source.commit} has no directory {directory!r}")
        for parent, directory_names, names in root.walk():
            directory_names[:] = [name for name in directory_names if name != ".git"]
            for path in (parent / name for name in names):
                if not path.is_symlink():
                    yield Member(path.relative_to(root).as_posix(), path.stat().st_size, [path.read_bytes()])

    entry = cache_directory / hash_bytes(f"{source.commit}:{relative_path}".encode())
    return extract_once(entry, iterate_members)


def check_out_directory(source: GitSource, directory: PurePosixPath, checkout: Path) -> None:
    """Download only the files below `directory`, where the server supports partial clones."""
    commands = [
        ["init", "--quiet", "--object-format=sha1"],
        ["remote", "add", "--", "origin", source.url],
        *([["sparse-checkout", "set", "--cone", "--", str(directory)]] if directory.parts else []),
        ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", source.commit],
        ["checkout", "--quiet", "--detach", source.commit],
    ]
    options = [argument for key, value in GIT_OPTIONS.items() for argument in ("-c", f"{key}={value}")]
    # Inside a git hook, these variables would direct the commands at the user's own repository.
    environment = os.environ | {
        "GIT_DIR": str(checkout.absolute() / ".git"),
        "GIT_WORK_TREE": str(checkout.absolute()),
        "GIT_INDEX_FILE": str(checkout.absolute() / ".git" / "index"),
        "GIT_TERMINAL_PROMPT": "0",
        # `NETWORK_ERROR` matches English messages.
        "LC_ALL": "C",
    }
    for command in commands:
        try:
            result = subprocess.run(
                ["git", *options, *command],
                cwd=checkout,
                env=environment,
                capture_output=True,
                errors="replace",
            )
        except FileNotFoundError as error:
            raise InputError(f"cannot fetch {source.url}: git is not installed") from error
        if result.returncode:
            hint = NETWORK_HINT if NETWORK_ERROR.search(result.stderr) else ""
            raise InputError(
                f"cannot fetch commit {source.commit} of {source.url}. {hint}"
                f"git {command[0]} reported: {' '.join(result.stderr.split())}"
            )
