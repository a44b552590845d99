"""The training examples of the graph network: labelled graphs of about equal size."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from sketchrec.detectors.grouping.neighbors import Graph, iterate_graphs
from sketchrec.detectors.grouping.segments import Segments
from sketchrec.detectors.grouping.training_set import TrainingSet
from sketchrec.geometry.ragged import compute_offsets

# One optimizer step takes one example. Small examples waste time on overhead, and large ones give few steps.
MERGED_EDGE_COUNT = 600
MERGED_EXAMPLE_COUNT = 200
EDGE_COUNT_LIMIT = 3000
# The fraction of the optimizer steps that take a generated page.
GENERATED_FRACTION = 0.4


class GraphExample(NamedTuple):
    """A graph with, per segment, the index of its symbol (-1 for background) and its `LabelTable` row."""

    graph: Graph
    symbol_indices: np.ndarray
    label_rows: np.ndarray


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
            graph.select_segments(indices), example.symbol_indices[indices], example.label_rows[indices]
        )
        for indices in selections
    ]


def merge_examples(examples: Sequence[GraphExample]) -> GraphExample:
    """Return the disjoint union of the graphs. No edge joins two of them, so symbol indices may repeat."""
    graphs, symbol_indices, label_rows = zip(*examples, strict=True)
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
        Graph(segments, sources, targets), np.concatenate(symbol_indices), np.concatenate(label_rows)
    )


def resize_examples(examples: Sequence[GraphExample]) -> list[GraphExample]:
    """Split large examples, and merge small ones while at least `MERGED_EXAMPLE_COUNT` remain."""
    parts = [part for example in examples for part in split_example(example)]
    edge_count = np.mean([len(part.graph.sources) for part in parts]) + 1
    batch_size = max(min(round(MERGED_EDGE_COUNT / edge_count), len(parts) // MERGED_EXAMPLE_COUNT), 1)
    return [merge_examples(batch) for batch in batched(parts, batch_size, strict=False)]


class ExampleSet(NamedTuple):
    items: list[GraphExample]
    is_generated: np.ndarray
    is_held_out: np.ndarray

    def sample_order(self, count: int, held_out_weight: float, generator: np.random.Generator) -> np.ndarray:
        """Return `count` indices in random order, each within 1 of its expected number of times."""
        weights = np.where(self.is_held_out, held_out_weight, 1.0)
        totals = np.bincount(self.is_generated, weights, 2)
        fractions = np.array([1 - GENERATED_FRACTION, GENERATED_FRACTION]) / np.maximum(totals, 1)
        bounds = np.cumsum(weights * fractions[self.is_generated.astype(int)])
        return generator.permutation(
            bounds.searchsorted((np.arange(count) + generator.random()) / count * bounds[-1], "right")
        )


def collect_examples(training: TrainingSet) -> ExampleSet:
    """Label the graphs, and resize them within the groups that are sampled alike."""
    graphs = (
        pair for batch in training.batches for pair in zip(iterate_graphs(batch), batch.sketches, strict=True)
    )
    groups = defaultdict(list)
    for (graph, sketch), is_foreign, *flags in zip(
        graphs, training.is_foreign, training.is_generated, training.is_held_out, strict=True
    ):
        groups[tuple(flags)].append(
            GraphExample(graph, *training.labels.label_segments(graph.segments, sketch, is_foreign))
        )
    rows = [(example, *flags) for flags, group in groups.items() for example in resize_examples(group)]
    items, is_generated, is_held_out = zip(*rows, strict=True)
    return ExampleSet(list(items), np.array(is_generated), np.array(is_held_out))
