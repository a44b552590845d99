"""The ink of a document lies where resvg paints it."""

import io

import numpy as np
import pytest
import resvg_py
from PIL import Image
from scipy.spatial import KDTree

from tests.geometry.polylines import measure_distances
from tests.io.readers.svg.support import format_page, read_record, read_strokes

HOOK = '<path d="M10 10h30v20"/>'
BODIES = [
    '<path d="M10 50c9-40 30 40 50 0s30 9 40 40q20 20 40 0t30 9 9 40zm9 90 5e1.5.5-9"/>',
    '<path d="M40 90a30 15 30 1140 9A5 9 0 0 0 150 120a40 40 0 0 1-50 40 20 30 70 1 0-20-9"/>',
    '<rect x="1em" y="5%" width="2cm" height="40pt" rx="9"/><ellipse cx="60%" cy="70%" rx="30" ry="1pc"/>',
    '<g font-size="20"><circle cx="3em" cy="2em" font-size="150%" r="10%"/></g>',
    f'<g transform="translate(90)rotate(30,5,9) skewX(20),scale(2 1.5) skewY(-9)">{HOOK}</g>',
    f'<g transform="rotate(70)" transform-origin="25% 60">{HOOK}</g>',
    f'<svg x="10%" y="20" width="150" height="80" viewBox="5 5 50 50"><svg y="40%">{HOOK}</svg></svg>',
    f'<svg width="150" height="80" viewBox="0 0 50 50" preserveAspectRatio="xMaxYMin">{HOOK}</svg>',
    f'<svg width="99" height="70" viewBox="0 0 50 50" preserveAspectRatio="none">{HOOK}</svg>',
    f'<symbol id="s" viewBox="0 0 50 50">{HOOK}</symbol><use href="#s" x="70" width="90" height="60"/>',
    f'<g id="a">{HOOK}</g><use id="b" href="#a" x="50" transform="scale(2)"/><use href="#b" y="90"/>',
    f'<switch><g systemLanguage="xx">{HOOK}</g><path d="M9 99h50"/><path d="M9 150h50"/></switch>',
    f"<style>g > .a path{{stroke:none}} #b{{stroke:red}}</style>"
    f'<g class="a">{HOOK}<path id="b" d="M9 99h50"/></g>',
    "<style>.a{stroke:none!important}</style>"
    '<path class="a" style="stroke:red" d="M9 9h50"/><path d="M9 50h9"/>',
    f'<g visibility="hidden">{HOOK}<path visibility="visible" d="M9 99h50"/></g>',
    f'<g color="transparent" stroke="currentColor">{HOOK}<path color="blue" d="M9 99h50"/></g>',
    '<path d="M9 50h150v90"/><path d="M80 9v99l99 9" stroke="white" stroke-width="20"/><path d="M70 80h40"/>',
    '<path d="M9 50h150v90"/><circle cx="150" cy="60" r="30" stroke="none" fill="white"/>',
    '<mask id="m"><rect width="200" height="200" fill="white"/><path d="M80 9v99" stroke="black" '
    'stroke-width="20"/></mask><path d="M9 30h150"/><g mask="url(#m)"><path d="M9 50l150 40"/></g>',
    '<path stroke="none" fill="black" d="M20 20h100v100h-2v-98h-98z"/>'
    '<circle cx="50" cy="90" r="1" fill="#000"/>',
]


@pytest.mark.parametrize("body", BODIES)
def test_ink_matches_the_rendering(body):
    image = Image.open(io.BytesIO(resvg_py.svg_to_bytes(format_page(body), background="white", dpi=96)))
    pixels = np.argwhere(np.asarray(image.convert("RGB")).min(axis=2) < 200)[:, ::-1] + 0.5
    record = read_record(format_page(body))
    strokes = np.split(record.points, record.stroke_offsets[1:-1])
    assert np.min([measure_distances(pixels, stroke) for stroke in strokes], axis=0).max() < 2.5
    samples = [np.linspace(stroke[:-1], stroke[1:], 20).reshape(-1, 2) for stroke in strokes]
    assert KDTree(pixels).query(np.concatenate([record.points, *samples]))[0].max() < 1.5


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<path d="M0 0h9" style="transform: translateY(50%) rotate(.25turn)"/>', [[[0, 100], [0, 109]]]),
        ('<path d="M-50 -50h9"/>', [[[-50, -50], [-41, -50]]]),
        ('<path d="M0 0h9" stroke="rgb(0.5 0 0 / 50%)" style="stroke:0"/>', [[[0, 0], [9, 0]]]),
        ('<path d="M0 0h9"/><path d="M0 5h9" stroke-width="1" style="stroke-width:0"/>', [[[0, 0], [9, 0]]]),
        (
            f'<symbol id="glyph0-1">{HOOK}</symbol><use href="#glyph0-1"/><path d="M0 0h9"/>',
            [[[0, 0], [9, 0]]],
        ),
    ],
)
def test_coordinates(body, expected):
    assert read_strokes(body) == expected
