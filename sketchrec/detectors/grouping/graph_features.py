"""Features of segments and of pairs of neighboring segments.

Points are complex numbers. Most vectors are expressed in a segment's own frame, whose real axis points from
the first half of the segment to the second, so that they do not change under rotation.
"""

import numpy as np

from sketchrec.detectors.grouping.graph_network import GraphInput
from sketchrec.detectors.grouping.neighbors import Graph
from sketchrec.detectors.grouping.segments import SAMPLE_COUNT, Segments

MIDDLE = SAMPLE_COUNT // 2


def compress_lengths(lengths: np.ndarray, resolution: float) -> np.ndarray:
    """Map lengths from 0 to a few units onto about -2 to 2."""
    return 0.8 * np.log(lengths + resolution) + 0.8


def compress_vectors(vectors: np.ndarray, scale: float | np.ndarray = 0.25) -> np.ndarray:
    """Keep the direction of real or complex values, and compress magnitudes above `scale`."""
    magnitudes = np.abs(vectors) + 1e-6
    return vectors * (np.log(1 + magnitudes / scale) / magnitudes)


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / (np.abs(vectors) + 1e-4))


def stack_features(*blocks: np.ndarray) -> np.ndarray:
    """Join blocks of shape (row_count,) or (feature_count, row_count) as the columns of a float32 matrix."""
    parts = [
        part
        for block in blocks
        for part in ((block.real, block.imag) if block.dtype.kind == "c" else (block,))
    ]
    return np.concatenate([part[None] if part.ndim == 1 else part for part in parts], dtype=np.float32).T


class SegmentShapes:
    """The geometry that node and edge features share. The last axis of every array is the segment."""

    def __init__(self, segments: Segments) -> None:
        self.samples = np.ascontiguousarray(segments.samples.T)
        self.centers = self.samples.mean(axis=0)
        self.offsets = self.samples - self.centers
        self.radii = np.abs(self.offsets).mean(axis=0)
        self.axes = normalize_vectors(
            self.offsets[MIDDLE + 1 :].sum(axis=0) - self.offsets[:MIDDLE].sum(axis=0)
        )
        self.tangents = normalize_vectors(self.samples[1:] - self.samples[:-1])
        self.boxes = segments.boxes.T.astype(np.float32, order="C")
        self.extents = self.boxes[2:] - self.boxes[:2]


def compute_node_features(segments: Segments, shapes: SegmentShapes, resolution: float) -> np.ndarray:
    frames = shapes.axes.conj()
    turns = shapes.tangents[1:] * shapes.tangents[:-1].conj()
    angles = np.angle(turns + 1e-3)
    orientations = shapes.tangents**2
    chords = np.abs(shapes.samples[-1] - shapes.samples[0])
    strokes = segments.spans[:, 0]
    inverse_radii = 1 / (shapes.radii + resolution / 3)
    return stack_features(
        shapes.offsets[::2] * frames * inverse_radii,
        shapes.offsets[::4] * inverse_radii,
        shapes.tangents[[0, 2, 5, -6, -3, -1]] * frames,
        np.abs(angles).reshape(5, -1, len(segments)).sum(axis=1),
        angles.sum(axis=0) / 3,
        np.abs(angles.sum(axis=0)) / 3,
        np.abs(angles).max(axis=0),
        np.abs(angles).sum(axis=0) / 6,
        shapes.axes**2,
        orientations.mean(axis=0),
        (orientations**2).mean(axis=0),
        2 * np.abs((orientations**2).mean(axis=0)),
        2 * np.abs(orientations.mean(axis=0)),
        4 * np.abs(shapes.offsets).std(axis=0) * inverse_radii,
        compress_lengths(np.stack([segments.lengths, chords, 2 * shapes.radii, *shapes.extents]), resolution),
        compress_lengths(np.bincount(strokes, segments.lengths)[strokes], resolution),
        2 * chords / (segments.lengths + resolution / 3) - 1,
        np.log(segments.lengths * inverse_radii + 1) * 2 - 3,
        np.log(np.diff(segments.vertex_offsets)) - 1,
        0.5 * np.log(np.bincount(strokes)[strokes]),
        2.0 * segments.is_cut.T - 1,
    )


def compute_order_features(graph: Graph) -> np.ndarray:
    """Describe how far apart two segments were drawn, in segments and in strokes."""
    strokes = graph.segments.spans[:, 0]
    stroke_steps = strokes[graph.targets] - strokes[graph.sources]
    steps = graph.targets - graph.sources
    return np.stack(
        [
            *(2 * (steps == step) for step in (-1, 1)),
            *(1.5 * (stroke_steps == step) for step in (-1, 0, 1)),
            np.abs(stroke_steps) == 2,
            np.log(np.minimum(np.abs(steps), 20, dtype=np.float32)) - 1.5,
            np.log(np.minimum(np.abs(stroke_steps) + 1, 12, dtype=np.float32)) - 1,
            0.5 * np.sign(steps),
        ],
        dtype=np.float32,
    )


def compute_edge_features(graph: Graph, shapes: SegmentShapes, resolution: float) -> np.ndarray:
    sources, targets, reverse = graph.sources, graph.targets, graph.reverse_edges
    distances = graph.measure_distances()
    contacts = distances.argmin(axis=1)
    distances = np.ascontiguousarray(distances.T)
    gaps = distances.min(axis=0)
    gaps = np.minimum(gaps, gaps[reverse])
    nearest_gaps = np.full(len(graph.segments), np.inf, np.float32)
    np.minimum.at(nearest_gaps, sources, gaps)
    radii = shapes.radii[sources] + resolution
    frames = shapes.axes[sources].conj()
    ends = shapes.samples[:: SAMPLE_COUNT - 1]
    source_ends, target_ends = ends.take(sources, axis=1), ends.take(targets, axis=1)
    shifts = shapes.centers[targets] - shapes.centers[sources]
    contact_points = shapes.samples[contacts, sources]
    contact_tangents = shapes.tangents[np.minimum(contacts, SAMPLE_COUNT - 2), sources]
    contact_angles = contact_tangents[reverse] * contact_tangents.conj()
    relative_axes = shapes.axes[targets] * frames
    source_boxes, target_boxes = shapes.boxes.take(sources, axis=1), shapes.boxes.take(targets, axis=1)
    overlaps = np.minimum(source_boxes[2:], target_boxes[2:]) - np.maximum(source_boxes[:2], target_boxes[:2])
    coverage = np.maximum(overlaps + resolution, 0) / (shapes.extents.take(sources, axis=1) + resolution)
    positions = contacts.astype(np.float32) / MIDDLE - 1
    directed = np.stack(
        [
            *compress_lengths(distances[::MIDDLE], resolution),
            compress_lengths(distances.mean(axis=0), resolution),
            compress_lengths(distances.max(axis=0), resolution),
            np.log(1 + gaps / radii),
            np.log((gaps + resolution) / (nearest_gaps[sources] + resolution)),
            positions,
            2 * np.abs(positions) - 1,
            2 * coverage[0] * coverage[1],
        ]
    )
    return stack_features(
        directed,
        directed.take(reverse, axis=1),
        compress_lengths(gaps, resolution),
        compress_lengths(np.abs(source_ends[:, None] - target_ends).reshape(4, len(sources)), resolution),
        compress_vectors((target_ends - shapes.centers[sources]) * frames, radii),
        compress_vectors(shifts * frames, radii),
        compress_vectors((contact_points[reverse] - contact_points) * frames, 0.1),
        compress_vectors(shifts),
        0.7 * compress_vectors(target_boxes - source_boxes),
        compress_vectors(overlaps),
        np.log(radii[reverse] / radii),
        np.abs(np.log(radii[reverse] / radii)),
        relative_axes,
        relative_axes**2,
        contact_angles,
        (contact_angles**2).real,
        compute_order_features(graph),
    )


def compute_graph_input(graph: Graph, resolution: float) -> GraphInput:
    """Return the network input of a graph with at least one segment. Lengths below `resolution` are alike."""
    shapes = SegmentShapes(graph.segments)
    return GraphInput(
        compute_node_features(graph.segments, shapes, resolution),
        compute_edge_features(graph, shapes, resolution),
        graph.sources,
        graph.targets,
        graph.reverse_edges,
    )
