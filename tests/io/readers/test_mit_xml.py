import pytest

from tests.io.support import EXAMPLE_DIRECTORY, describe_sketch, load_rejection, load_sketch

CIRCUIT = (EXAMPLE_DIRECTORY / "formats" / "circuit.xml").read_text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"', "'"),
        (' pressure="127"', ""),
        ('name="point" id="a3" />', 'id="a3"></point>'),
        ('<arg type="point">a3</arg>', '<arg type="Point"> a3 </arg>'),
        ('x="25"', 'x="2.5e1"'),
        ("</sketch>", '<!-- <point x="9" y="9" time="0" name="point" id="a3" /> --></sketch>'),
        ("</sketch>", '<shape type="empty" id="e"/></sketch>'),
        ("<sketch", '<sketch xmlns="urn:sketch"'),
        ("\n", ""),
        ("<?xml", "\ufeff<?xml"),
    ],
)
def test_equivalent_markup_gives_the_same_sketch(tmp_path, old, new):
    assert old in CIRCUIT
    actual = load_sketch(tmp_path, CIRCUIT.replace(old, new))
    assert describe_sketch(actual) == describe_sketch(load_sketch(tmp_path, CIRCUIT))


def test_substroke_may_have_two_labels(tmp_path):
    shape = '<shape type="wire" id="e"><arg type="substroke">b1</arg></shape></sketch>'
    resistor, _, wire = load_sketch(tmp_path, CIRCUIT.replace("</sketch>", shape)).symbols
    assert resistor.spans.tolist() == wire.spans.tolist() == [[0, 1, 6]]


@pytest.mark.parametrize(
    ("old", "new", "reason", "position"),
    [
        ('x="25"', 'x="abc"', "x is 'abc'", "line 5"),
        ('x="25"', 'x="NaN"', "not finite", "stroke 0, point 2"),
        (">a3<", ">f3<", "missing point f3", "line 17"),
        (">a3</arg>", ">a3</agr>", "not well-formed XML", "line 20"),
        ('id="b4"', 'id="b9"', "missing substroke or point b4", "line 43"),
    ],
)
def test_rejection_has_the_position_in_the_source_file(tmp_path, old, new, reason, position):
    rejection = load_rejection(tmp_path, CIRCUIT.replace(old, new))
    assert reason in rejection.reason
    assert rejection.position == position
