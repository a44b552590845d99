"""Ink formats that no reader supports, and what to export in their place."""

import re
from typing import NamedTuple

SIGNATURE_BYTES = 1024
POINT_TABLE = "a CSV table with the columns stroke, x and y"


class UnsupportedFormat(NamedTuple):
    """A file has the format if it has one of the `suffixes`, or if its start matches `signature`."""

    name: str
    remedy: str
    suffixes: tuple[str, ...] = ()
    signature: bytes = rb"(?!)"


UNSUPPORTED_FORMATS = (
    UnsupportedFormat("Wacom UIM", "export it as InkML or SVG", (".uim",), rb"RIFF.{4}UINK"),
    UnsupportedFormat("Wacom WILL", "export it as SVG", (".will",)),
    UnsupportedFormat(
        "IAM-OnDB XML", f"export it as InkML or {POINT_TABLE}", (), rb"[^#`]*<WhiteboardCaptureSession[\s>]"
    ),
    UnsupportedFormat("SVC tablet log", f"export it as {POINT_TABLE}", (".svc",)),
    UnsupportedFormat("NumPy archive", f"export it as Quick, Draw! NDJSON or {POINT_TABLE}", (".npz",)),
    UnsupportedFormat("reMarkable", "export each page as SVG", (".rm", ".rmdoc"), rb"reMarkable \.?lines"),
    UnsupportedFormat("Ink Serialized Format", "export it as InkML", (".isf",)),
    UnsupportedFormat("Rnote", "export it as Xournal++ or SVG", (".rnote",)),
    UnsupportedFormat("tldraw", "export it as SVG", (".tldr",)),
)
UNSUPPORTED_SUFFIXES = tuple(suffix for entry in UNSUPPORTED_FORMATS for suffix in entry.suffixes)


def describe_unsupported_format(path: str, head: bytes) -> str | None:
    """Return the reason for rejecting a file that starts with `head`, or None if it is in no such format."""
    for name, remedy, suffixes, signature in UNSUPPORTED_FORMATS:
        if path.lower().endswith(suffixes) or re.match(signature, head[:SIGNATURE_BYTES], re.DOTALL):
            return f"the {name} format is not read; {remedy}"
    return None
