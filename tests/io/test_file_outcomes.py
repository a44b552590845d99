"""Empty files, unsupported formats, originals beside their exports, and the weight of a rejected file."""

import io

import numpy as np
import pytest

from sketchrec.io.corpus import load_corpus
from sketchrec.io.file_outcomes import FileOutcome, estimate_rejected_count, select_skipped_files
from tests.io.support import EXAMPLE_DIRECTORY, LINE_INKML, load_content, load_rejection, write_files

HOMUS = "Dot\n1,2;3,4;"
IAM_ONDB = """<?xml version="1.0" encoding="ISO-8859-1"?>
<WhiteboardCaptureSession><StrokeSet><Stroke><Point x="10" y="10" time="0.0"/></Stroke></StrokeSet>
</WhiteboardCaptureSession>"""
REMARKABLE = b"reMarkable .lines file, version=6          \x19\0\0\0"


def format_npz():
    np.savez(stream := io.BytesIO(), train=np.zeros((4, 3)))
    return stream.getvalue()


def test_empty_file_is_rejected_only_with_the_suffix_of_ink_files(tmp_path):
    contents = {
        "a.txt": HOMUS,
        "b.txt": "",
        "c.TXT": "\r\n",
        "d.txt": bytes(64),
        "e.log": "",
        "f.txt": "Notes.",
    }
    corpus = load_corpus(write_files(tmp_path, contents))
    assert [(item.source_path, item.reason) for item in corpus.rejections] == [
        (name, "the file is empty") for name in ("b.txt", "c.TXT", "d.txt")
    ]
    assert corpus.skipped == [("e.log", "the file is empty"), ("f.txt", "no ink in a known format")]


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a01.xml", IAM_ONDB, "IAM-OnDB"),
        ("tablet.svc", "2\n10 10 0 1 500 600 400\n20 10 7 1 500 600 620\n", "SVC"),
        ("cat.npz", format_npz(), "NumPy"),
        ("page.rm", REMARKABLE, "reMarkable"),
        ("page", REMARKABLE, "reMarkable"),
        ("ink.bin", b"RIFF\n\0\0\0UINKHEAD", "UIM"),
    ],
    ids=lambda value: value[:8] if isinstance(value, str) else "bytes",
)
def test_unsupported_format_is_rejected_with_what_to_export(tmp_path, name, content, format_name):
    (rejection,) = load_content(tmp_path, content, name).rejections
    assert rejection.source_path == name
    assert format_name in rejection.reason and "export" in rejection.reason


def test_unsupported_original_beside_its_export_is_skipped(tmp_path):
    contents = {"a.rm": REMARKABLE, "a.inkml": LINE_INKML, "b.rm": REMARKABLE, "other/b.inkml": LINE_INKML}
    corpus = load_corpus(write_files(tmp_path, contents))
    assert corpus.skipped == [("a.rm", "its export a.inkml is read")]
    assert [rejection.source_path for rejection in corpus.rejections] == ["b.rm"]


@pytest.mark.parametrize(
    ("original", "exports", "expected"),
    [
        (FileOutcome("a.xopp", 9, 1), ["a.svg", "a-1.svg", "b.svg", "a.inkml"], ["a.svg"]),
        (FileOutcome("a.xopp", 9, 2), ["a-1.svg", "a-2.svg", "a-3.svg"], ["a-1.svg", "a-2.svg"]),
        (FileOutcome("a.excalidraw", 9, 1), ["a.excalidraw.svg"], ["a.excalidraw.svg"]),
        (FileOutcome("a.xopp", 9, cause="unreadable"), ["a.svg"], ["a.xopp"]),
        (FileOutcome("a.inkml", 9, 1), ["a.svg"], []),
    ],
)
def test_original_and_export_are_one_sketch(original, exports, expected):
    assert list(select_skipped_files([original, *(FileOutcome(name, 9, 1) for name in exports)])) == expected


def test_labelled_export_is_preferred_to_an_unlabelled_original():
    outcomes = [FileOutcome("a.xopp", 9, 1), FileOutcome("a.svg", 9, 1, is_labelled=True)]
    assert list(select_skipped_files(outcomes)) == ["a.xopp"]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (FileOutcome("b.csv", 50_000, cause="unreadable", unread_size=50_000), 500),
        (FileOutcome("b.parquet", 55_000, cause="unreadable", unread_size=55_000), 100),
        (FileOutcome("b.csv", 0, cause="empty"), 1),
        (FileOutcome("b.csv", 50_000, 498, 2), 2),
        (FileOutcome("b.sml", 3000, 100, cause="unreadable", unread_size=2000), 200),
        (FileOutcome("b.csv", 50_000, 400, cause="unreadable", unread_size=50_000), 100),
    ],
)
def test_unread_bytes_weigh_by_the_mean_size_of_a_sketch(outcome, expected):
    readable = [FileOutcome("a.csv", 1000, 10), FileOutcome("a.inkml", 10_000, 10)]
    assert estimate_rejected_count([*readable, outcome]) == expected


def test_rejection_of_a_truncated_file_knows_the_unread_size(tmp_path):
    content = (EXAMPLE_DIRECTORY / "formats" / "circuit.inkml").read_bytes()[:-20]
    assert load_rejection(tmp_path, content).unread_size == len(content)
