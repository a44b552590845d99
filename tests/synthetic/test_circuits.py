from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.synthetic.circuits import WIRE_LABEL, WriterStyle, generate_sketch, generate_sketches
from sketchrec.synthetic.glyphs import GLYPHS

NEUTRAL_STYLE = WriterStyle(
    symbol_size=50,
    slant=0,
    jitter=0,
    distortion=1,
    overtrace_probability=0,
    join_probability=0,
    reorder_probability=0,
    draws_wires_last=False,
)


def generate_with_style(**changes):
    return generate_sketch(replace(NEUTRAL_STYLE, **changes), np.random.default_rng(3))


def get_stroke_indices(symbols):
    return {stroke_index for symbol in symbols for stroke_index in symbol.spans[:, 0].tolist()}


def compute_digests(sketches):
    return {sketch.sketch_id: sketch.compute_digest() for sketch in sketches}


def test_sketch_depends_on_seed_and_not_on_corpus_size():
    small, large = compute_digests(generate_sketches(2, 2, 7)), compute_digests(generate_sketches(3, 4, 7))
    assert small.items() < large.items()
    assert len(set(large.values())) == 12
    assert set(small.values()).isdisjoint(compute_digests(generate_sketches(2, 2, 8)).values())


@given(st.integers(0, 2**32))
def test_symbols_and_wires_partition_the_points(seed):
    (sketch,) = generate_sketches(1, 1, seed)
    label_counts = np.zeros(len(sketch.points), int)
    for symbol in (*sketch.symbols, *sketch.background):
        for stroke_index, start, stop in symbol.spans:
            offset = sketch.stroke_offsets[stroke_index]
            assert offset + stop <= sketch.stroke_offsets[stroke_index + 1]
            label_counts[offset + start : offset + stop] += 1
    assert (label_counts == 1).all()
    assert np.isfinite(sketch.points).all()
    assert (np.diff(sketch.times) > 0).all()
    assert {symbol.label for symbol in sketch.background} == {WIRE_LABEL}


def test_default_corpus_size_has_every_class_from_several_writers():
    pairs = {
        (sketch.writer_id, symbol.label) for sketch in generate_sketches(6, 4) for symbol in sketch.symbols
    }
    writer_counts = Counter(label for _, label in pairs)
    assert writer_counts.keys() == GLYPHS.keys()
    assert min(writer_counts.values()) >= 3


@pytest.mark.parametrize("join_probability", [0, 1])
def test_join_probability_continues_wire_strokes_into_symbols(join_probability):
    sketch = generate_with_style(join_probability=join_probability)
    shared_strokes = get_stroke_indices(sketch.symbols) & get_stroke_indices(sketch.background)
    assert bool(shared_strokes) == bool(join_probability)


def test_symbol_size_scales_the_sketch():
    np.testing.assert_allclose(
        generate_with_style(symbol_size=100).points, 2 * generate_with_style().points, atol=0.16
    )


def test_slant_shears_along_x():
    upright = generate_with_style().points
    difference = generate_with_style(slant=0.1).points - upright
    np.testing.assert_array_equal(difference[:, 1], 0)
    assert np.polyfit(upright[:, 1], difference[:, 0], 1)[0] == pytest.approx(-0.1, abs=0.01)


def test_jitter_is_the_standard_deviation_of_the_noise():
    noise = generate_with_style(jitter=2).points - generate_with_style().points
    assert noise.std() == pytest.approx(2, rel=0.1)


def test_overtracing_repeats_the_last_stroke_of_each_symbol():
    sketch = generate_with_style(overtrace_probability=1)
    for symbol in sketch.symbols:
        *_, original, repeated = sketch.get_span_points(symbol.spans)
        assert np.abs(original - repeated[::-1]).max() < 0.2 * NEUTRAL_STYLE.symbol_size


@pytest.mark.parametrize("draws_wires_last", [False, True])
def test_stroke_order_follows_the_style(draws_wires_last):
    sketch = generate_with_style(draws_wires_last=draws_wires_last)
    is_wire_last = min(get_stroke_indices(sketch.background)) > max(get_stroke_indices(sketch.symbols))
    assert is_wire_last == draws_wires_last
