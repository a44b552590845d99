"""Random changes of training ink that preserve its labels."""

from dataclasses import replace

import numpy as np

from sketchrec.detectors.grouping.neighbors import Graph
from sketchrec.detectors.grouping.segments import Segments
from sketchrec.geometry.ragged import expand_ranges

# Standard deviations: of the log scale, of the angle in radians, and of stretch and shear.
SCALE_DEVIATION = 0.2
ROTATION_DEVIATION = 0.15
DISTORTION_DEVIATION = 0.12
# The amplitude of the elastic distortion, and the deviation of a stroke's position, in the sketch's unit.
WARP_AMPLITUDE = 0.06
STROKE_SHIFT_DEVIATION = 0.015
STROKE_REVERSAL_FRACTION = 0.2
DELAYED_STROKE_FRACTION = 0.03


def sample_linear_maps(generator: np.random.Generator, count: int, symmetry: str) -> np.ndarray:
    """Return `count` matrices of shape (2, 2) near the identity, or near a dihedral transform."""
    scale, angle, stretch, shear = generator.standard_normal((4, count))
    similarity = np.exp(SCALE_DEVIATION * scale + 1j * ROTATION_DEVIATION * angle)
    distortion = DISTORTION_DEVIATION * (stretch + 0.7j * shear).astype(complex)
    columns = similarity[:, None] * np.column_stack([1 + distortion, 1j * (1 - distortion)])
    if symmetry == "dihedral":
        columns *= 1j ** generator.integers(4, size=(count, 1))
        columns = np.where(generator.random((count, 1)) < 0.5, columns, columns.conj())
    return np.stack([columns.real, columns.imag], axis=1)


def distort_vertices(segments: Segments, generator: np.random.Generator, symmetry: str) -> np.ndarray:
    """Apply a sinusoidal displacement field, a shift per stroke and a linear map."""
    phases = segments.vertices @ generator.normal(0, 1.5, (2, 3)) + generator.uniform(0, 2 * np.pi, 3)
    displacements = np.sin(phases.astype(np.float32)) @ generator.normal(0, WARP_AMPLITUDE, (3, 2))
    strokes = np.repeat(segments.spans[:, 0], np.diff(segments.vertex_offsets))
    displacements += generator.normal(0, STROKE_SHIFT_DEVIATION, (strokes[-1] + 1, 2)).take(strokes, axis=0)
    return (segments.vertices + displacements) @ sample_linear_maps(generator, 1, symmetry)[0].T


def augment_graph(
    graph: Graph, generator: np.random.Generator, symmetry: str, shuffled_share: float
) -> tuple[Graph, np.ndarray]:
    """Distort the ink, and change the order and the direction of strokes.

    Returns the new graph, which connects the same segments, and the previous index of each of its segments.
    With the probability `shuffled_share` the order is uniformly random; otherwise a few strokes are moved.
    """
    segments = graph.segments
    strokes = segments.spans[:, 0]
    stroke_count = strokes[-1] + 1
    moved_fraction = 1 if generator.random() < shuffled_share else DELAYED_STROKE_FRACTION
    is_moved = generator.random(stroke_count) < moved_fraction
    times = np.where(is_moved, generator.uniform(0, stroke_count, stroke_count), np.arange(stroke_count))
    is_reversed = (generator.random(stroke_count) < STROKE_REVERSAL_FRACTION)[strokes]
    order = np.lexsort((np.where(is_reversed, -1, 1) * np.arange(len(segments)), times[strokes]))

    offsets = segments.vertex_offsets
    # The absolute values of an ascending range of negative numbers are a descending range.
    vertex_order = np.abs(
        expand_ranges(np.where(is_reversed, 1 - offsets[1:], offsets[:-1]), np.diff(offsets))
    )
    vertices = distort_vertices(segments, generator, symmetry).take(vertex_order, axis=0)
    return replace(graph, segments=replace(segments, vertices=vertices)).select_segments(order), order
