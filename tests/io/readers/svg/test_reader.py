import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.svg_exporters import EXPORTERS
from sketchrec.io.corpus import read_sketches
from tests.geometry.polylines import measure_deviation
from tests.io.readers.svg.support import format_svg, read_record
from tests.io.support import list_strokes, load_rejection, load_sketch

CASE_DIRECTORY = Path(__file__).parent / "cases"
CASES = json.loads((CASE_DIRECTORY / "expected.json").read_text())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<g transform="translate(100 50) scale(2 -1)"><path d="M0 0l10 10m5 0h5"/></g>',
            [[[100, 50], [120, 40]], [[130, 40], [140, 40]]],
        ),
        ('<polygon points="0,0 4-2 1e1,0"/>', [[[0, 0], [4, -2], [10, 0], [0, 0]]]),
        ('<line x2="3" y2="4" stroke="red" transform="matrix(0 1 1 0 1 0)"/>', [[[1, 0], [5, 3]]]),
        ('<rect width="2" height="1" stroke="red"/>', [[[0, 0], [2, 0], [2, 1], [0, 1], [0, 0]]]),
        (
            '<path d="M1 2"/><polyline points="3 4"/><path d="M0 0h1M9 9"/>',
            [[[1, 2]], [[3, 4]], [[0, 0], [1, 0]]],
        ),
        ('<path/><path d=""/><polyline points=""/>', []),
    ],
)
def test_straight_shapes(tmp_path, body, expected):
    assert list_strokes(load_sketch(tmp_path, format_svg(body))) == expected


@pytest.mark.parametrize(
    "body",
    [
        '<rect width="100%" height="100%" fill="#eee"/>',
        '<path d="M0 0h9v9z" style="fill:#ffffff"/>',
        '<g display="none"><path d="M0 0h9"/></g>',
        '<path class="a" d="M0 0h9"/><defs><style>.a{visibility:hidden}</style></defs>',
        '<marker><path d="M0 0h9"/></marker><symbol><path d="M0 0h9"/></symbol>',
        '<g id="g"><use href="#g"/><use href="other.svg#a"/></g><image href="other.png"/><text>a</text>',
    ],
)
def test_backgrounds_hidden_shapes_and_references_are_not_ink(tmp_path, body):
    sketch = load_sketch(tmp_path, format_svg(f'{body}<path d="M1 2 3 4"/>'))
    assert list_strokes(sketch) == [[[1, 2], [3, 4]]]


def test_view_box_maps_to_the_viewport(tmp_path):
    content = format_svg('<path d="M1 1 2 3"/>', 'width="40" height="40" viewBox="1 1 4 4"')
    assert list_strokes(load_sketch(tmp_path, content)) == [[[0, 0], [10, 20]]]


@pytest.mark.parametrize("shape", ['path d="M0 20A10 10 0 0120 20"', 'circle cx="10" cy="20" r="10"'])
def test_skewed_arc_lies_on_its_ellipse(tmp_path, shape):
    x, y = load_sketch(tmp_path, format_svg(f'<{shape} transform="skewX(45)"/>')).points.T
    np.testing.assert_allclose(np.hypot(x - y - 10, y - 20), 10)
    assert y.min() == pytest.approx(10, abs=0.02)


@pytest.mark.parametrize("scale", [0.001, 1, 1e9])
def test_curve_sampling_is_independent_of_size(tmp_path, scale):
    content = format_svg(f'<path d="M0 0Q{scale / 2} 0 {scale} {scale}"/>')
    x, y = load_sketch(tmp_path, content).points.T / scale
    np.testing.assert_allclose(y, x**2, atol=1e-12)
    assert len(x) == 14


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('<path d="M0 0L1 1 NaN 2"/>', "invalid at 'NaN 2'"),
        ('<path d="M0 0L1"/>', "missing or invalid numbers"),
        ('<polyline points="0 0 1"/>', "missing or invalid numbers"),
        ('<path d="M0 0h1" transform="scale(NaN)"/>', "attribute transform"),
        ('<line x1="abc"/>', "attribute x1"),
        ('<path d="M0 0h1e999"/>', "not finite"),
        ('<path d="L1 1"/>', "invalid at 'L1 1'"),
        ('<path d="M0 0h1z 1"/>', "invalid at '1'"),
        ('<path d="M0 0h1" style="transform:scale(2);transform-box:fill-box"/>', "transform-box"),
        ('<line x2="3" y2="4"/>', "no visible pen strokes"),
        ("<text>a</text>", "no visible pen strokes"),
        ('<rect width="100%" height="100%" fill="white"/>', "no visible pen strokes"),
    ],
)
def test_invalid_geometry_is_rejected(tmp_path, body, reason):
    assert reason in load_rejection(tmp_path, format_svg(body)).reason


def create_reference_bomb():
    levels = [f'<g id="g{level + 1}">{f'<use href="#g{level}"/>' * 10}</g>' for level in range(12)]
    return f'<defs><path id="g0" d="M0 0h1"/>{"".join(levels)}</defs><use href="#g12"/>'


def create_reference_chain():
    return "".join(f'<use id="u{index}" href="#u{index + 1}"/>' for index in range(500))


@pytest.mark.parametrize(
    ("create_body", "reason"),
    [
        (lambda: '<circle r="5" stroke="red"/>' * 30_000, "limit of 2,000,000 points"),
        (lambda: "<g/>" * 500_001, "limit of 500,000 elements"),
        (create_reference_bomb, "copies that references make"),
        (create_reference_chain, "nesting depth"),
        (lambda: f"<style>a {'g ' * 12}{{fill:red}}</style>{'<g>' * 60}{'</g>' * 60}", "selector tests"),
    ],
)
def test_limits(tmp_path, create_body, reason):
    assert reason in load_rejection(tmp_path, format_svg(create_body())).reason


def test_truncated_gzip_file_is_rejected(tmp_path):
    assert "gzip" in load_rejection(tmp_path, gzip.compress(format_svg("<g/>").encode())[:-6]).reason


def test_other_files_are_not_read(tmp_path):
    (path := tmp_path / "other.svg").write_text(format_svg('<path id="a" d="M0 0h1" stroke="red"/>'))
    (sheet_path := tmp_path / "other.css").write_text("path {display: none}")
    body = f'<style>@import "{sheet_path}";</style><use href="{path}#a"/><image href="{path}"/>'
    assert "references to other files" in load_rejection(tmp_path, format_svg(body)).reason
    assert load_sketch(tmp_path, format_svg(f'{body}<path d="M0 0h1"/>')).stroke_count == 1


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    expected, (sketch,) = CASES[name], read_sketches(CASE_DIRECTORY / name)
    box = np.concatenate([sketch.points.min(axis=0), sketch.points.max(axis=0)])
    if "strokes" in expected:
        assert [stroke.round(9).tolist() for stroke in sketch.get_strokes()] == expected["strokes"]
    elif "box" in expected:
        assert sketch.stroke_count == expected["stroke_count"]
        np.testing.assert_allclose(box, expected["box"], atol=expected["tolerance"])
    else:
        assert (box[2] - box[0]) / (box[3] - box[1]) == pytest.approx(expected["aspect_ratio"])


@pytest.mark.parametrize(
    ("name", "stroke_count", "dot_count"), [("remarkable", 10, 0), ("signature-pad", 3, 2), ("xournal", 7, 0)]
)
def test_real_export(shared_directory, name, stroke_count, dot_count):
    (sketch,) = read_sketches(shared_directory / "inputs" / "pen-apps" / "real" / f"{name}.svg")
    assert sketch.stroke_count == stroke_count
    assert np.count_nonzero(np.diff(sketch.stroke_offsets) == 1) == dot_count


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_exported_strokes_are_recovered(exporter):
    t = np.linspace(0, 1, 61)
    strokes = [
        np.column_stack([50 + 180 * t, 60 + 90 * np.abs((4 * t) % 1 - 0.5)]),
        np.column_stack([150 + 60 * np.sin(7 * t), 200 + 40 * np.sin(14 * t)]),
        np.array([[60.0, 150]]),
        np.array([[40.0, 280], [240, 280]]),
    ]
    record = read_record(EXPORTERS[exporter](strokes))
    actual = np.split(record.points, record.stroke_offsets[1:-1])
    assert record.has_new_indices
    assert len(actual) == len(strokes)
    for stroke, expected in zip(actual, strokes, strict=True):
        assert measure_deviation(stroke, expected) < 3
        assert np.hypot(*(stroke[0] - expected[0])) < 2


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<polyline points="0 0 1 1"/><path d="M5 5C9 9 9 0 20 5" stroke="red"/>', False),
        ('<rect width="99" height="99" fill="white"/><circle r="9" stroke="red"/>', False),
        ('<path d="M0 0h9" display="none"/><path d="M0 1h9"/>', False),
        ('<path d="M0 0h9" opacity="0"/><path d="M0 1h9"/>', True),
        ('<line x2="9"/><path d="M0 1h9"/>', True),
        ('<path d="M0 0h9"/><path d="M9 0v9"/>', True),
        ('<path id="a" d="M0 0h9"/><use href="#a" y="5"/>', True),
        ('<circle r="1"/>', True),
        ('<path d="M0 0Q5 5 9 0S20 9 30 0"/>', True),
    ],
)
def test_new_indices_are_flagged(body, expected):
    assert read_record(format_svg(body)).has_new_indices == expected
