from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sketchrec.io.export.inkml import format_inkml
from sketchrec.sketch import Sketch
from tests.io.support import describe_sketch, list_strokes, list_symbols, load_rejection, load_sketch


def format_channels(names):
    return f"<traceFormat>{''.join(f'<channel name="{name}"/>' for name in names)}</traceFormat>"


def format_group(label, content):
    return f'<traceGroup><annotation type="truth">{label}</annotation>{content}</traceGroup>'


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (
            """100 200,'10'5,"2"-1,0 0,-3-2,!150!220""",
            [100, 200, 110, 205, 122, 209, 134, 213, 143, 215, 150, 220],
        ),
        ("10 50,'5 60,5 70,* 80,", [10, 50, 15, 60, 20, 70, 25, 80]),
        ("""0 0,'1'1,"1"0,* *""", [0, 0, 1, 1, 3, 2, 6, 3]),
        ("3-5,* 7", [3, -5, 3, 7]),
        ("#1F -#a,\n\t1e1 .5, 12. 1.5E-1", [31, -10, 10, 0.5, 12, 0.15]),
    ],
)
def test_trace_grammar(tmp_path, trace, expected):
    assert load_sketch(tmp_path, f"<ink><trace>{trace}</trace></ink>").points.ravel().tolist() == expected


def test_channel_order_and_namespace_prefix(tmp_path):
    body = f"{format_channels('TYX')}<trace>0 2 1, 8 4 3</trace>".replace("<", "<i:").replace("<i:/", "</i:")
    sketch = load_sketch(tmp_path, f'<i:ink xmlns:i="http://www.w3.org/2003/InkML">{body}</i:ink>')
    assert list_strokes(sketch) == [[[1, 2], [3, 4]]]
    assert sketch.times.tolist() == [0, 8]


def test_context_is_inherited_from_a_group_and_switched_in_the_stream(tmp_path):
    content = f"""<ink><definitions><context xml:id="a">{format_channels("YX")}</context>
        <context xml:id="b" contextRef="#a"/><trace>7 7</trace></definitions>
        <traceGroup contextRef="#b"><trace>1 2</trace></traceGroup><trace>1 2</trace>
        <context contextRef="#a"/><trace>3 4</trace></ink>"""
    assert list_strokes(load_sketch(tmp_path, content)) == [[[2, 1]], [[1, 2]], [[4, 3]]]


def test_intermittent_channels_may_be_omitted_or_unknown(tmp_path):
    channels = format_channels("XY").replace(
        "</traceFormat>", '<intermittentChannels><channel name="B1"/></intermittentChannels></traceFormat>'
    )
    sketch = load_sketch(tmp_path, f"<ink>{channels}<trace>0 0 T, 1 1, 2 2 ?</trace></ink>")
    assert list_strokes(sketch) == [[[0, 0], [1, 1], [2, 2]]]


@pytest.mark.parametrize(("value", "unit", "expected_y"), [(2000, "in", 1000), (1000, "cm", 2000 / 2.54)])
def test_unequal_resolution_is_converted_to_the_x_unit(tmp_path, value, unit, expected_y):
    content = f"""<ink><context><inkSource>{format_channels("XY")}<channelProperties>
        <channelProperty channel="X" name="resolution" value="1000" units="1/in"/>
        <channelProperty channel="Y" name="resolution" value="{value}" units="1/{unit}"/>
        </channelProperties></inkSource></context><trace>1000 2000</trace></ink>"""
    assert load_sketch(tmp_path, content).points[0] == pytest.approx([1000, expected_y])


def test_pen_up_and_empty_traces_are_not_strokes(tmp_path):
    traces = '<trace type="penUp">9 9, 2 2</trace><trace/><trace>20 20</trace>'
    sketch = load_sketch(tmp_path, f"<ink><trace>0 0, 9 9</trace>{format_group('dot', traces)}</ink>")
    assert list_strokes(sketch) == [[[0, 0], [9, 9]], [[20, 20]]]
    assert list_symbols(sketch.symbols) == [("dot", [[1, 0, 1]])]


def test_crohme_conventions(tmp_path):
    symbol = format_group("x", '<traceView traceDataRef="0"/>').replace(
        "<traceGroup", '<traceGroup xml:id="8"'
    )
    content = f"""<ink><annotation type="truth">$x$</annotation><annotation type="writer">w1</annotation>
        <trace id="0">0 0, 1 1</trace><trace id="1">2 2</trace>{format_group("Segmentation", symbol)}</ink>"""
    sketch = load_sketch(tmp_path, content)
    assert (sketch.writer_id, list_symbols(sketch.symbols)) == ("w1", [("x", [[0, 0, 2]])])


def test_head_and_shaft_of_an_arrow_are_not_symbols(tmp_path):
    views = '<traceView traceDataRef="0"/><head><traceView traceDataRef="0"/></head>'
    content = f"""<ink><annotation type="userID">0</annotation><trace id="0">0 0, 1 1</trace>
        <symbols><annotation type="truth">Tool</annotation>{format_group("arrow", views)}</symbols></ink>"""
    sketch = load_sketch(tmp_path, content)
    assert (sketch.writer_id, list_symbols(sketch.symbols)) == ("0", [("arrow", [[0, 0, 2]])])


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('traceDataRef="#t" from="2" to="3"', [[0, 1, 3]]),
        ('traceDataRef="#t" from="3"', [[0, 2, 4]]),
        ('traceDataRef="#g" from="1:4" to="2:1"', [[0, 3, 4], [1, 0, 1]]),
    ],
)
def test_trace_view_ranges_are_one_based_and_inclusive(tmp_path, attributes, expected):
    content = f"""<ink><traceGroup xml:id="g"><trace xml:id="t">0 0, 1 0, 2 0, 3 0</trace>
        <trace>5 5, 6 6</trace></traceGroup>{format_group("a", f"<traceView {attributes}/>")}</ink>"""
    assert list_symbols(load_sketch(tmp_path, content).symbols) == [("a", expected)]


def test_document_without_traces_is_an_empty_sketch(tmp_path):
    assert load_sketch(tmp_path, '<ink xmlns="http://www.w3.org/2003/InkML"/>').stroke_count == 0


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('<annotation type="truth">x < y</annotation>', "not well-formed XML at line 2"),
        (format_group("a", '<traceView traceDataRef="3"/>'), "missing trace 3"),
        ('<trace id="t">0 0</trace><traceView traceDataRef="t" to="2"/>', "not within 1 to 1"),
        ("<trace>0 0, NaN 1</trace>", "'NaN' is not a finite number"),
        ("<trace>0 0, 1 1 2 2</trace>", "2 to 4 values"),
        ("<trace>'1 '1</trace>", "first point is a difference"),
        ('<trace contextRef="#c">0 0</trace>', "missing context c"),
        ('<context xml:id="c" contextRef="#c"/>', "cycle"),
        ('<traceView xml:id="v" traceDataRef="#v"/>', "cycle"),
    ],
)
def test_rejection_names_the_line_and_the_cause(tmp_path, body, reason):
    rejection = load_rejection(tmp_path, f"<ink>\n{body}</ink>")
    assert reason in rejection.reason
    assert rejection.position == "line 2"


COORDINATES = st.floats(-1e15, 1e15)
NAMES = st.sampled_from(["a", "x < y & z", "Segmentation", "\u00e9", "=1"])


@given(st.lists(st.lists(st.tuples(COORDINATES, COORDINATES), min_size=1, max_size=5), min_size=1), NAMES)
@example([[(0.0, 0.0), (0.0, -0.0)]], "a")
@example([[(-0.0, -0.0), (0.0, 0.0)]], "a")
@example([[(1.0, 1.0), *[(0.0, -0.0), (-0.0, 0.0)] * 40]], "a")
def test_exported_sketch_ingests_exactly(tmp_path_factory, strokes, name):
    sketch = Sketch.from_strokes(strokes)
    times = np.arange(len(sketch.points)) / 3
    times[sketch.stroke_offsets[1] :] = np.nan
    symbols = (sketch.build_symbol(name, [(0, 0, 1)]), sketch.build_symbol("all", sketch.get_stroke_spans()))
    expected = replace(sketch, times=times, symbols=symbols, writer_id=name)
    actual = load_sketch(tmp_path_factory.mktemp("inkml"), format_inkml(expected))
    assert describe_sketch(actual) == describe_sketch(expected)
    assert actual.compute_digest() == expected.compute_digest()


@pytest.mark.parametrize(("value", "unit"), [(0.2, "mm"), (0.02, "cm"), (5, "1/mm")])
def test_resolution_in_direct_units_is_the_length_of_a_step(tmp_path, value, unit):
    content = f"""<ink><context><inkSource>{format_channels("XY")}<channelProperties>
        <channelProperty channel="X" name="resolution" value="0.1" units="mm"/>
        <channelProperty channel="Y" name="resolution" value="{value}" units="{unit}"/>
        </channelProperties></inkSource></context><trace>100 50</trace></ink>"""
    assert load_sketch(tmp_path, content).points[0] == pytest.approx([100, 100])


def test_reference_to_a_streamed_context_includes_what_it_inherited(tmp_path):
    content = f"""<ink><context>{format_channels("YX")}</context><context xml:id="snapshot"/>
        <definitions><context xml:id="derived" contextRef="#snapshot"/><context xml:id="plain"/></definitions>
        <context traceFormatRef="#DefaultTraceFormat"/><trace>1 2</trace>
        <trace contextRef="#snapshot">1 2</trace><trace contextRef="#derived">1 2</trace>
        <trace contextRef="#plain">1 2</trace></ink>"""
    assert load_sketch(tmp_path, content).points.tolist() == [[1, 2], [2, 1], [2, 1], [1, 2]]


@pytest.mark.parametrize(
    ("attribute", "expected"), [("", [0, 1000]), ('respectTo="#a"', [0, 500]), ('respectTo="#b"', [0, 530])]
)
def test_time_is_relative_to_its_timestamp_or_else_to_its_trace(tmp_path, attribute, expected):
    first, second = (
        format_channels("XYT").replace('"T"', f'"T" {text}') for text in ('respectTo="#a"', attribute)
    )
    content = f"""<ink><timestamp xml:id="a" timeString="2020-01-01T00:00:00Z"/>
        <timestamp xml:id="b" timestampRef="#a" timeOffset="30"/>
        {first}<trace>0 0 0</trace>{second}<trace timeOffset="500">1 1 500</trace></ink>"""
    assert load_sketch(tmp_path, content).times.tolist() == expected
