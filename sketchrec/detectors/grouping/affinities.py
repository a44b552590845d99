"""The step that estimates each segment's class, and whether neighboring segments share a symbol."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import decode_matrix, decode_ragged, encode_matrix, encode_ragged
from sketchrec.detectors.grouping.augmentation import augment_graph
from sketchrec.detectors.grouping.graph_examples import GraphExample, label_graph, resize_examples
from sketchrec.detectors.grouping.graph_features import compute_graph_input
from sketchrec.detectors.grouping.graph_network import build_graph_layout, classify_graph, sample_network
from sketchrec.detectors.grouping.holdout import select_fitting_sketches
from sketchrec.detectors.grouping.neighbors import Graph, NeighborSearch, iterate_graphs
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.neural.activations import compute_softmax
from sketchrec.neural.adamw import AdamW
from sketchrec.neural.ensembles import stack_layout, stack_networks, unstack_networks
from sketchrec.neural.losses import compute_binary_gradient, compute_label_gradient
from sketchrec.neural.tape import Network, Tape
from sketchrec.step import Batch, FittedStep, State, StateLayout

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
EDGE_LOSS_WEIGHT = 3.0
LABEL_SMOOTHING = 1e-3


class GraphConstants(NamedTuple):
    # Lengths below this value, in the sketch's unit, are not resolved.
    resolution: float = 0.03
    # The sum of a node's messages is divided by a typical degree.
    sum_weight: float = 0.125


class Estimates(NamedTuple):
    """Class probabilities per segment, with background last, and the same-symbol logit of each edge."""

    graph: Graph
    class_probabilities: np.ndarray
    affinities: np.ndarray


def estimate_graph(
    networks: Sequence[Network], graph: Graph, class_count: int, constants: GraphConstants
) -> Estimates:
    """Average the logits of `networks`, and merge the background classes."""
    if not len(graph.segments):
        return Estimates(graph, np.zeros((0, class_count + 1), np.float32), np.zeros(0, np.float32))
    inputs = compute_graph_input(graph, constants.resolution)
    outputs = (classify_graph(Tape(network), inputs, constants.sum_weight) for network in networks)
    node_logits, edge_logits = zip(*((nodes.value, edges.value) for nodes, edges in outputs), strict=True)
    probabilities = compute_softmax(np.mean(node_logits, axis=0))
    merged = np.add.reduceat(probabilities, np.arange(class_count + 1), axis=1)
    return Estimates(graph, merged, np.mean(edge_logits, axis=0))


def iterate_segment_probabilities(batch: Batch) -> Iterator[np.ndarray]:
    for rows in iterate_rows(batch, AffinityEstimation.name):
        yield decode_matrix(rows["class_probabilities"])


def iterate_estimates(batch: Batch) -> Iterator[Estimates]:
    for graph, rows in zip(iterate_graphs(batch), iterate_rows(batch, AffinityEstimation.name), strict=True):
        affinities = decode_ragged(rows["affinities"])[0].to_numpy()
        yield Estimates(graph, decode_matrix(rows["class_probabilities"]), affinities)


class AffinityEstimation(FittedStep):
    """Emit one row per segment: its class probabilities, and a same-symbol logit for each neighbor."""

    name = "affinities"
    fit_task_family = "TrainGraphNetwork"
    task_family = "EstimateAffinities"
    inputs = (Segmentation.name, NeighborSearch.name)

    width: int = Field(48, ge=1, description="Units in the state of a node or edge of the graph network.")
    layer_count: int = Field(4, ge=1, description="Rounds of message passing.")
    network_count: int = Field(1, ge=1, description="Graph networks in the ensemble.")
    epoch_count: int = Field(30, ge=1, description="Passes over the training sketches, each newly augmented.")
    edge_limit: int = Field(
        12_000_000, ge=1, description="Edges that a network is trained on at most, summed over all epochs."
    )
    shuffled_share: float = Field(
        0.25, ge=0, le=1, description="Fraction of the augmented sketches that have a random stroke order."
    )
    constants: GraphConstants = GraphConstants()

    def get_state_layout(self, state: State) -> StateLayout:
        networks = stack_layout(build_graph_layout(self.width, self.layer_count), self.network_count)
        return {"classes": (np.str_, ("class",)), **networks}

    def fit(self, batch: Batch) -> State:
        classes = sorted({symbol.label for sketch in batch.sketches for symbol in sketch.symbols})
        background = sorted({symbol.label for sketch in batch.sketches for symbol in sketch.background})
        items = compress(
            zip(iterate_graphs(batch), batch.sketches, strict=True), select_fitting_sketches(batch)
        )
        examples = resize_examples(
            [label_graph(graph, sketch, classes, background) for graph, sketch in items]
        )

        def train_member(index: int) -> Network:
            generator = batch.create_generator(self.name, index)
            return self.train_network(examples, len(classes) + len(background) + 1, batch.symmetry, generator)

        with ThreadPoolExecutor(batch.thread_count) as executor:
            networks = list(executor.map(train_member, range(self.network_count)))
        return {"classes": np.array(classes), **stack_networks(networks)}

    def train_network(
        self,
        examples: Sequence[GraphExample],
        class_count: int,
        symmetry: str,
        generator: np.random.Generator,
    ) -> Network:
        """Take one optimizer step per augmented example."""
        node_count = np.mean([len(example.graph.segments) for example in examples])
        edge_count = np.mean([len(example.graph.sources) for example in examples]) + 1
        step_count = min(self.epoch_count * len(examples), int(self.edge_limit / edge_count) + 1)
        inputs = compute_graph_input(examples[0].graph, self.constants.resolution)
        initial_values = sample_network(generator, inputs, class_count, self.width, self.layer_count)
        optimizer = AdamW(initial_values, LEARNING_RATE, WEIGHT_DECAY)
        epochs = [generator.permutation(len(examples)) for _ in range(-(-step_count // len(examples)))]
        for step, index in enumerate(np.concatenate(epochs)[:step_count]):
            example = examples[index]
            graph, order = augment_graph(example.graph, generator, symmetry, self.shuffled_share)
            tape = Tape.for_training(optimizer)
            inputs = compute_graph_input(graph, self.constants.resolution)
            node_logits, edge_logits = classify_graph(tape, inputs, self.constants.sum_weight)
            node_gradient = compute_label_gradient(
                node_logits.value, example.class_indices[order], LABEL_SMOOTHING
            )
            symbols = example.symbol_indices[order]
            is_joined = (symbols[graph.sources] == symbols[graph.targets]) & (symbols[graph.sources] >= 0)
            edge_gradient = compute_binary_gradient(edge_logits.value, is_joined)
            tape.backpropagate(
                {
                    node_logits: node_gradient / np.float32(node_count),
                    edge_logits: edge_gradient * np.float32(EDGE_LOSS_WEIGHT / edge_count),
                }
            )
            optimizer.apply_gradients((step + 0.5) / step_count)
        return optimizer.network

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        networks = unstack_networks(state)
        tables = []
        for graph in iterate_graphs(batch):
            _, probabilities, affinities = estimate_graph(
                networks, graph, len(state["classes"]), self.constants
            )
            tables.append(
                {
                    "class_probabilities": encode_matrix(probabilities),
                    "affinities": encode_ragged(affinities, graph.edge_offsets),
                }
            )
        fields = [("class_probabilities", pa.list_(pa.float32(), len(state["classes"]) + 1))]
        return concatenate_rows(tables, pa.schema([*fields, ("affinities", pa.list_(pa.float32()))]))
