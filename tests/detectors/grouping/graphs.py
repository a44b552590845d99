"""Graphs for the tests of the steps of `grouping`."""

from sketchrec.detectors.grouping.neighbors import ProbeConstants, connect_segments
from sketchrec.detectors.grouping.segments import SegmentConstants, split_strokes
from sketchrec.sketch import Sketch
from tests.geometry.random_ink import sample_strokes


def build_random_graph(seed):
    return connect_segments(
        split_strokes(Sketch.from_strokes(sample_strokes(seed)), 0.07, SegmentConstants()),
        3,
        ProbeConstants(),
    )


def get_edge_set(graph):
    return set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
