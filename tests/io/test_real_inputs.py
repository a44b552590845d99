"""Files that other programs wrote, and the public corpora."""

import json
import re

import numpy as np
import pytest

from sketchrec.io.corpus import load_corpus, read_sketches
from sketchrec.io.ingestion import ingest_file, plan_files
from sketchrec.io.sources.manifests import is_included, load_manifest
from sketchrec.io.sources.resolution import PUBLIC_DIRECTORY, resolve_corpus
from sketchrec.sketch import Sketch
from tests.io.support import list_strokes


def test_input_cases(shared_directory):
    cases = json.loads((shared_directory / "inputs" / "expected.json").read_text())
    assert len(cases) >= 14
    for name, expected in cases.items():
        corpus = load_corpus(shared_directory / "inputs" / "cases" / name)
        if "rejected" in expected:
            assert [rejection.source_path for rejection in corpus.rejections] == [name]
            continue
        (sketch,) = corpus.sketches
        symbols = [{"label": symbol.label, "box": list(symbol.box)} for symbol in sketch.symbols]
        actual = {"strokes": list_strokes(sketch), "symbols": symbols, "writer_id": sketch.writer_id}
        if sketch.stroke_count:
            box = [*sketch.points.min(axis=0), *sketch.points.max(axis=0)]
            actual["stroke_count"] = sketch.stroke_count
            actual["box"] = pytest.approx(box, abs=expected.pop("tolerance", 0))
            if "aspect_ratio" in expected:
                actual["aspect_ratio"] = pytest.approx((box[2] - box[0]) / (box[3] - box[1]))
        assert {key: actual[key] for key in expected} == expected, name


@pytest.mark.parametrize("index", [1, 2])
def test_smartpen_svg_equals_its_inkml(shared_directory, index):
    path = shared_directory / "inputs" / "real" / f"smartpen-{index}.svg"
    assert list_strokes(read_sketches(path)[0]) == list_strokes(read_sketches(path.with_suffix(".inkml"))[0])


@pytest.mark.parametrize("index", [1, 2])
def test_office_ink(shared_directory, index):
    path = shared_directory / "inputs" / "real" / f"office-ink{index}.xml"
    (sketch,) = read_sketches(path)
    first_points = np.array(
        re.findall(r"<inkml:trace [^>]*>(-?\d+) ?(-?\d+)", text := path.read_text()), float
    )
    x_resolution, y_resolution = map(float, re.findall(r'"resolution" value="([\d.]+)"', text)[:2])
    expected = first_points * (1, x_resolution / y_resolution)
    np.testing.assert_allclose(sketch.points[sketch.stroke_offsets[:-1]], expected)


@pytest.fixture(scope="session")
def cache_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("corpora")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "mit-circuits.toml",
            {"sketches": 109, "writers": 10, "strokes": 3365, "symbols": 1004, "classes": 10},
        ),
        ("mit-circuits-published.toml", {"symbols": 1066, "classes": 10}),
        ("mit-warmup.tar.xz", {"sketches": 221}),
        (
            "logic-circuits.toml",
            {"sketches": 192, "writers": 24, "strokes": 9693, "symbols": 1378, "classes": 6},
        ),
        ("finite-automata.toml", {"sketches": 300, "writers": 25, "strokes": 14976, "symbols": 8261}),
        ("flowcharts.toml", {"sketches": 672, "writers": 24, "strokes": 70684, "symbols": 14880}),
        ("nicicon.toml", {"symbols": 13819, "writers": 33, "classes": 14}),
        ("homus.toml", {"symbols": 15200, "writers": 100, "classes": 32}),
        ("pendigits.toml", {"symbols": 7494 + 3498, "classes": 10}),
        ("hhreco.tar.xz", {"symbols": 375 + 57, "classes": 13}),
        ("quickdraw.tar.xz", {"symbols": 9570, "classes": 345}),
    ],
)
def test_corpus_counts(shared_directory, cache_directory, name, expected):
    source = resolve_corpus(str(shared_directory / "corpora" / name), cache_directory)
    stroke_counts, labels, writers = [], [], set()
    for job in plan_files(source):
        for sketch in ingest_file(source.root, job):
            assert isinstance(sketch, Sketch), sketch
            stroke_counts.append(sketch.stroke_count)
            labels += [symbol.label for symbol in sketch.symbols]
            writers.add(sketch.writer_id)
    actual = {
        "sketches": len(stroke_counts),
        "writers": len(writers),
        "strokes": sum(stroke_counts),
        "symbols": len(labels),
        "classes": len(set(labels)),
    }
    assert {key: actual[key] for key in expected} == expected
    if (public_path := PUBLIC_DIRECTORY / name).exists():
        manifest = load_manifest(public_path)
        assert all(is_included(manifest, file.path) for file in source.files)


def test_public_mit_circuits_excludes_the_warmup_files(shared_directory, cache_directory):
    manifest = load_manifest(PUBLIC_DIRECTORY / "mit-circuits.toml")
    files = resolve_corpus(str(shared_directory / "corpora" / "mit-warmup.tar.xz"), cache_directory).files
    assert [is_included(manifest, file.path) for file in files] == [False] * 221
