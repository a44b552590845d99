"""A seeded generator of labelled circuit sketches in several handwriting styles."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sketchrec.geometry.ragged import compute_offsets
from sketchrec.sketch import Sketch
from sketchrec.synthetic.glyphs import GLYPHS, Glyph, sample_polyline
from sketchrec.synthetic.layout import Branch, generate_ladder

WIRE_LABEL = "wire"
SAMPLE_INTERVAL_MS = 12
PEN_UP_INTERVAL_MS = 300


@dataclass(frozen=True)
class WriterStyle:
    """The habits of one writer.

    `symbol_size` and `jitter` are in pixels, and `slant` is a shear factor. `distortion` scales the
    deformation of symbols and the drift of the pen. `join_probability` is the probability that the pen stays
    down where a stroke ends at the start of the next one.
    """

    symbol_size: float
    slant: float
    jitter: float
    distortion: float
    overtrace_probability: float
    join_probability: float
    reorder_probability: float
    draws_wires_last: bool

    @classmethod
    def generate_style(cls, generator: np.random.Generator) -> Self:
        return cls(
            symbol_size=generator.uniform(46, 70),
            slant=generator.uniform(-0.12, 0.12),
            jitter=generator.uniform(0.1, 0.4),
            distortion=generator.uniform(0.7, 1.5),
            overtrace_probability=generator.uniform(0.02, 0.25),
            join_probability=generator.uniform(0.3, 0.95),
            reorder_probability=generator.uniform(0, 0.6),
            draws_wires_last=generator.random() < 0.25,
        )


class Segment(NamedTuple):
    """Consecutive points x + iy of one symbol or wire. `group` is the index of that symbol or wire."""

    points: np.ndarray
    label: str
    group: int


def generate_sketches(writer_count: int, sketches_per_writer: int, seed: int = 0) -> list[Sketch]:
    """Return labelled sketches, writer by writer. Wires are in `Sketch.background`."""
    return list(iterate_sketches(writer_count, sketches_per_writer, seed))


def iterate_sketches(writer_count: int, sketches_per_writer: int, seed: int = 0) -> Iterator[Sketch]:
    """Yield sketches that each depend only on `seed`, the writer index and the sketch index."""
    for writer_index in range(writer_count):
        style = WriterStyle.generate_style(np.random.default_rng([seed, writer_index, 0]))
        writer_id = f"writer-{writer_index:02d}"
        for sketch_index in range(sketches_per_writer):
            sketch = generate_sketch(style, np.random.default_rng([seed, writer_index, sketch_index + 1]))
            path = f"{writer_id}/circuit-{sketch_index:03d}.inkml"
            yield replace(sketch, sketch_id=path, source_path=path, writer_id=writer_id, format="inkml")


def generate_sketch(style: WriterStyle, generator: np.random.Generator) -> Sketch:
    segments: list[Segment] = []
    for branch in generate_ladder(generator):
        segments += trace_branch(branch, len(segments), style, generator)
    if style.draws_wires_last:
        segments.sort(key=lambda segment: segment.label == WIRE_LABEL)

    stroke_lengths: list[int] = []
    spans = defaultdict(list)
    pen_position = complex(np.inf)
    for segment in segments:
        is_adjacent = abs(segment.points[0] - pen_position) < 0.1
        if not is_adjacent or generator.random() > style.join_probability:
            stroke_lengths.append(0)
        start = stroke_lengths[-1]
        stroke_lengths[-1] += len(segment.points)
        spans[segment.group, segment.label].append((len(stroke_lengths) - 1, start, stroke_lengths[-1]))
        pen_position = segment.points[-1]

    stroke_indices = np.repeat(np.arange(len(stroke_lengths)), stroke_lengths)
    ideal_points = np.concatenate([segment.points for segment in segments])
    sketch = Sketch(
        apply_handwriting(ideal_points, stroke_indices, style, generator),
        compute_offsets(stroke_lengths),
        np.arange(len(ideal_points), dtype=float) * SAMPLE_INTERVAL_MS + stroke_indices * PEN_UP_INTERVAL_MS,
    )
    groups = [sketch.build_symbol(label, group_spans) for (_, label), group_spans in spans.items()]
    return replace(
        sketch,
        symbols=tuple(group for group in groups if group.label != WIRE_LABEL),
        background=tuple(group for group in groups if group.label == WIRE_LABEL),
    )


def trace_branch(
    branch: Branch, first_group: int, style: WriterStyle, generator: np.random.Generator
) -> list[Segment]:
    """Return the segments of a branch in drawing order, with groups numbered from `first_group`."""
    if branch.label is None:
        return [Segment(sample_polyline(branch.start, branch.stop), WIRE_LABEL, first_group)]
    variants = GLYPHS[branch.label]
    glyph = deform_glyph(variants[generator.integers(len(variants))], style, generator)
    axis = branch.stop - branch.start
    direction = axis / abs(axis)
    center = branch.start + axis * generator.uniform(0.43, 0.57)
    is_flipped = not branch.is_open and not glyph.starts_at_terminal and generator.random() < 0.5
    strokes = [center + stroke * (-direction if is_flipped else direction) for stroke in glyph.strokes]
    if generator.random() < style.reorder_probability:
        strokes = [strokes[index][::-1] for index in generator.permutation(len(strokes))]
    if generator.random() < style.overtrace_probability:
        strokes.append(strokes[-1][::-1] + complex(*generator.normal(0, 0.025, 2)))

    half_axis = direction * glyph.half_length
    segments = [Segment(sample_polyline(branch.start, center - half_axis), WIRE_LABEL, first_group)]
    segments += [Segment(stroke, branch.label, first_group + 1) for stroke in strokes]
    if not branch.is_open:
        segments.append(
            Segment(sample_polyline(center + half_axis, branch.stop), WIRE_LABEL, first_group + 2)
        )
    return segments


def deform_glyph(glyph: Glyph, style: WriterStyle, generator: np.random.Generator) -> Glyph:
    """Scale, shear and taper a glyph. Its terminals stay on the real axis."""
    length, height, shear, taper = (generator.normal(0, style.distortion, 4) * (0.08, 0.1, 0.1, 0.2)).tolist()
    x_scale, y_scale = np.exp(length), np.exp(height) * (1 if generator.random() < 0.5 else -1)
    strokes = (
        stroke.real * x_scale + stroke.imag * (shear + 1j * y_scale * (1 + taper * stroke.real))
        for stroke in glyph.strokes
    )
    return Glyph(tuple(strokes), glyph.half_length * x_scale)


def apply_handwriting(
    points: np.ndarray, stroke_indices: np.ndarray, style: WriterStyle, generator: np.random.Generator
) -> np.ndarray:
    """Convert ideal points x + iy to pixel coordinates of shape (point_count, 2)."""
    x_phase, y_phase, *drift_phases = generator.uniform(0, 2 * np.pi, 6)
    page_warp = 0.07 * np.sin(0.9 * points.imag + x_phase) + 0.08j * np.sin(0.7 * points.real + y_phase)
    steps = np.arange(len(points))[:, None] * (0.11, 0.13, 0.29, 0.37) + drift_phases
    waves = np.sin(steps) * (0.016, 0.016, 0.007, 0.007)
    stroke_shifts = generator.normal(0, 0.014, (stroke_indices[-1] + 1, 2))
    drift = (waves[:, :2] + waves[:, 2:] + stroke_shifts[stroke_indices]) * style.distortion
    warped = points + page_warp - style.slant * points.imag
    pixels = (np.column_stack([warped.real, warped.imag]) + drift) * style.symbol_size
    return np.round(pixels + generator.normal(0, style.jitter, pixels.shape), 1)
