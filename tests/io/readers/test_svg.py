import numpy as np
import pytest

from sketchrec.io.readers import svg
from tests.io.support import list_strokes, load_rejection, load_sketch


def format_svg(body, attributes=""):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{body}</svg>'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<g transform="translate(100 50) scale(2 -1)"><path d="M0 0l10 10m5 0h5"/></g>',
            [[[100, 50], [120, 40]], [[130, 40], [140, 40]]],
        ),
        ('<polygon points="0,0 4-2 1e1,0"/>', [[[0, 0], [4, -2], [10, 0], [0, 0]]]),
        ('<line x2="3" y2="4" transform="matrix(0 1 1 0 1 0)"/>', [[[1, 0], [5, 3]]]),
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
        ('<defs><path id="a" d="M0 0h1"/></defs><use href="#a"/>', "not followed"),
        (f'<path d="M0 0{" 1 1" * 100}"/>', "limit of 50 points"),
    ],
)
def test_invalid_geometry_is_rejected(tmp_path, monkeypatch, body, reason):
    monkeypatch.setattr(svg, "MAX_SVG_POINTS", 50)
    assert reason in load_rejection(tmp_path, format_svg(body)).reason
