"""The training examples of the graph network: labelled graphs of about equal size."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from sketchrec.detectors.grouping.neighbors import Graph
from sketchrec.detectors.grouping.segments import Segments
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.sketch import Sketch

# One optimizer step takes one example. Small examples waste time on overhead, and large ones give few steps.
MERGED_EDGE_COUNT = 600
MERGED_EXAMPLE_COUNT = 200
EDGE_COUNT_LIMIT = 3000


class GraphExample(NamedTuple):
    """A graph with, per segment, the index of its symbol (-1 for background) and of its class."""

    graph: Graph
    symbol_indices: np.ndarray
    class_indices: np.ndarray


def label_graph(
    graph: Graph, sketch: Sketch, classes: list[str], background_classes: list[str]
) -> GraphExample:
    """Number the classes in the order `classes`, `background_classes`, unlabelled ink."""
    indices = graph.segments.assign_symbols([*sketch.symbols, *sketch.background])
    class_indices = [
        *(classes.index(symbol.label) for symbol in sketch.symbols),
        *(len(classes) + background_classes.index(symbol.label) for symbol in sketch.background),
        len(classes) + len(background_classes),
    ]
    symbol_indices = np.where(indices < len(sketch.symbols), indices, -1)
    return GraphExample(graph, symbol_indices, np.array(class_indices)[indices])


def split_example(example: GraphExample) -> list[GraphExample]:
    """Divide an example of more than `EDGE_COUNT_LIMIT` edges into compact regions of whole strokes."""
    graph = example.graph
    if len(graph.sources) <= EDGE_COUNT_LIMIT:
        return [example]
    first_segments = np.flatnonzero(~graph.segments.is_cut[:, 0])
    stroke_order = KDTree(graph.segments.boxes[first_segments, :2]).indices
    part_count = -(-len(graph.sources) // EDGE_COUNT_LIMIT)
    parts = (stroke_order.argsort() * part_count // len(stroke_order))[graph.segments.spans[:, 0]]
    selections = (np.flatnonzero(parts == part) for part in np.unique(parts))
    return [
        GraphExample(
            graph.select_segments(indices), example.symbol_indices[indices], example.class_indices[indices]
        )
        for indices in selections
    ]


def merge_examples(examples: Sequence[GraphExample]) -> GraphExample:
    """Return the disjoint union of the graphs. No edge joins two of them, so symbol indices may repeat."""
    graphs, symbol_indices, class_indices = zip(*examples, strict=True)
    parts = [graph.segments for graph in graphs]
    first_segments = compute_offsets([len(part) for part in parts])
    spans = np.concatenate([part.spans for part in parts])
    spans[:, 0] = np.cumsum(np.concatenate([~part.is_cut[:, 0] for part in parts])) - 1
    segments = Segments(
        spans,
        np.concatenate([part.source_boxes for part in parts]),
        np.concatenate([part.vertices for part in parts]),
        compute_offsets(np.concatenate([np.diff(part.vertex_offsets) for part in parts])),
    )
    shifts = np.repeat(first_segments[:-1], [len(graph.sources) for graph in graphs])
    sources = np.concatenate([graph.sources for graph in graphs]) + shifts
    targets = np.concatenate([graph.targets for graph in graphs]) + shifts
    return GraphExample(
        Graph(segments, sources, targets), np.concatenate(symbol_indices), np.concatenate(class_indices)
    )


def resize_examples(examples: Sequence[GraphExample]) -> list[GraphExample]:
    """Split large examples, and merge small ones while at least `MERGED_EXAMPLE_COUNT` remain."""
    parts = [part for example in examples for part in split_example(example)]
    edge_count = np.mean([len(part.graph.sources) for part in parts]) + 1
    batch_size = max(min(round(MERGED_EDGE_COUNT / edge_count), len(parts) // MERGED_EXAMPLE_COUNT), 1)
    return [merge_examples(batch) for batch in batched(parts, batch_size, strict=False)]
