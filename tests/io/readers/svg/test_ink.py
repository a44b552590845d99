"""Which marks are ink, and which of them form one stroke."""

import pytest

from tests.io.readers.svg.support import read_strokes

INK = '<path d="M50 50l9 20 9-20"/>'
INK_STROKE = [[50, 50], [59, 70], [68, 50]]


def format_lines(template, positions, paint='stroke="#ccc"'):
    return f'<path {paint} d="{"".join(map(template.format, positions))}"/>'


@pytest.mark.parametrize(
    "paper",
    [
        format_lines("M0 {}h200", range(20, 200, 20), ""),
        format_lines("M20 {}h160", [20, 25, 30, 35, 40, 90, 95, 100, 105, 110]),
        format_lines("M0 {0}h200M{0} 0v200", range(0, 201, 10)) + '<path stroke="red" d="M33 0v200"/>',
        format_lines("M{0[0]} {0[1]}h0", [(x, y) for x in range(9, 200, 20) for y in range(9, 200, 20)]),
        "".join(
            f'<rect y="{y}" width="200" height="1" stroke="none" fill="#ccc"/>' for y in range(9, 200, 20)
        ),
        '<rect x=".5" y=".5" width="199" height="199"/>',
        '<rect x="10" y="10" width="180" height="180" stroke="#ccc"/>',
        '<path d="M0 0H200V200H0Z" fill="#ffd" stroke="none"/>',
        '<g class="ruleline"><circle cx="99" cy="99" r="40"/></g>',
    ],
    ids=["ruled", "staves", "grid", "dots", "bars", "border", "frame", "page", "declared"],
)
def test_paper_is_not_ink(paper):
    assert read_strokes(paper + INK) == [INK_STROKE]


@pytest.mark.parametrize(
    ("body", "stroke_count"),
    [
        ('<path d="M0 99h200" stroke="blue"/>', 1),
        (format_lines("M20 {}h160", range(20, 200, 20), ""), 9),
        (format_lines("M20 {}h160", [20, 31, 70, 160]), 4),
        ('<rect x="10" y="10" width="180" height="180"/>', 1),
        ('<path d="M9 60h99" stroke="yellow" stroke-width="20" opacity=".3"/>' * 2, 1),
    ],
)
def test_drawn_lines_and_highlighters_are_ink(body, stroke_count):
    assert len(read_strokes(body + INK)) == len(read_strokes(INK + body)) == stroke_count + 1


def test_eraser_has_the_color_of_the_paper():
    page = '<rect width="200" height="200" fill="#123" stroke="none"/>'
    body = f'{page}<path d="M0 9h99" stroke="white"/><path d="M50 0v50" stroke="#123" stroke-width="10"/>'
    assert read_strokes(body) == [[[0, 9], [45, 9]], [[55, 9], [99, 9]]]


def test_white_ink_alone_is_ink():
    assert read_strokes(f'<g stroke="white">{INK}</g>') == [INK_STROKE]


def test_retracing_eraser_removes_strokes_and_dots():
    eraser = '<path d="M99 9H0" stroke="white" stroke-width="4"/>'
    assert read_strokes(f'{INK}<path d="M5 9"/><path d="M9 9h90"/>{eraser}') == [INK_STROKE]


@pytest.mark.parametrize(
    ("body", "stroke_count"),
    [
        ('<path d="M0 0h9"/><path d="M9 0v9" stroke-width="2"/>', 1),
        ('<path d="M0 0h9M9 0v9M9 9h9"/>', 1),
        (
            '<path d="M0 0h9" stroke="#ddd"/><path d="M9 0v9" stroke="#fff"/>'
            '<path d="M9 9h9" stroke="#ddd"/>',
            1,
        ),
        ('<path d="M0 0h9"/><path d="M9 0v9"/>', 2),
        ('<path d="M0 0h9" stroke="red"/><path d="M9 0v9" stroke="blue"/>', 2),
        ('<path d="M0 0h9"/><path d="M9.5 0v9" stroke-width="2"/>', 2),
    ],
)
def test_pieces_among_whole_strokes(body, stroke_count):
    assert len(read_strokes(body + INK * 5)) == stroke_count + 5


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<circle cx="9" cy="9" r="2" stroke="none"/>', [[9, 9]]),
        ('<path d="M0 9h50v2H0z"/>', [[0, 10], [50, 10]]),
        ('<path stroke="none" d="M8 4v8h2L30 14v-8h-2zM28 6v8h2L50 9v-8h-2z"/>', [[9, 8], [29, 10], [49, 5]]),
    ],
)
def test_outlines(shape, expected):
    assert read_strokes(f'<g fill="black">{shape}</g>') == [expected]


def test_solid_shape_keeps_its_boundary_once():
    fill, boundary = (
        '<circle cx="99" cy="99" r="40" fill="red" stroke="none"/>',
        '<circle cx="99" cy="99" r="40"/>',
    )
    assert read_strokes(fill) == read_strokes(fill + boundary) == read_strokes(boundary)
