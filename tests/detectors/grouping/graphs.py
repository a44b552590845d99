"""Graphs for the tests of the steps of `grouping`."""

from sketchrec.detectors.grouping.neighbors import ProbeConstants, connect_segments
from sketchrec.detectors.grouping.segments import SegmentConstants, split_strokes
from sketchrec.geometry.scale import normalize_points
from sketchrec.geometry.unit import UnitConstants
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes


def split_sketch(sketch, tolerance, cuts_lines=False):
    points = normalize_points(sketch, UnitConstants()).points
    return split_strokes(sketch, points, tolerance, SegmentConstants(), cuts_lines)


def build_random_graph(seed):
    return connect_segments(
        split_sketch(Sketch.from_strokes(sample_strokes(seed)), 0.07), 3, ProbeConstants()
    )


def get_edge_set(graph):
    return set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
