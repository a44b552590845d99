"""The step that estimates each segment's class, and whether neighboring segments share a symbol."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import decode_matrix, decode_ragged, encode_matrix, encode_ragged
from sketchrec.detectors.grouping.augmentation import augment_graph
from sketchrec.detectors.grouping.graph_examples import ExampleSet, collect_examples
from sketchrec.detectors.grouping.graph_features import compute_graph_input
from sketchrec.detectors.grouping.graph_network import build_graph_layout, classify_graph, sample_network
from sketchrec.detectors.grouping.holdout import (
    FINAL_PHASE_LENGTH,
    FINAL_PHASE_RATE,
    HELD_OUT_WEIGHT,
    get_networks,
    train_ensemble,
)
from sketchrec.detectors.grouping.membership import build_adjacency
from sketchrec.detectors.grouping.neighbors import Graph, NeighborSearch, iterate_graphs
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.grouping.training_set import LabelTable, TrainingSet
from sketchrec.detectors.rows import concatenate_rows, iterate_rows
from sketchrec.detectors.units import UnitEstimation
from sketchrec.neural.activations import compute_sigmoid, compute_softmax
from sketchrec.neural.adamw import AdamW
from sketchrec.neural.ensembles import stack_layout
from sketchrec.neural.losses import compute_binary_gradient, compute_label_gradient
from sketchrec.neural.tape import Network, Tape
from sketchrec.step import Batch, FittedStep, State, StateLayout

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
EDGE_LOSS_WEIGHT = 3.0
FOREIGN_LOSS_WEIGHT = 0.6
LABEL_SMOOTHING = 1e-3
# Fewer examples get more epochs.
FULL_EXAMPLE_COUNT = 150
# The weight of a segment of generated ink in the loss. Most are easy, and a word has many.
GENERATED_INK_WEIGHT = 0.4
BASE_PAGE_COUNT = 8
PAGES_PER_SKETCH = 3


class GraphConstants(NamedTuple):
    # Lengths below this value, in the sketch's unit, are not resolved.
    resolution: float = 0.03
    # The sum of a node's messages is divided by a typical degree.
    sum_weight: float = 0.125
    # A segment's foreign score is averaged with its neighbors' this often, over about this distance.
    spread_count: int = 12
    spread_distance: float = 0.7


class Estimates(NamedTuple):
    """Class probabilities per segment, with background last, and the same-symbol logit of each edge."""

    graph: Graph
    class_probabilities: np.ndarray
    affinities: np.ndarray


def spread_values(graph: Graph, values: np.ndarray, constants: GraphConstants) -> np.ndarray:
    """Average a value per segment over the nearby ink, so that a letter in a word shares the word's."""
    adjacency = build_adjacency(graph, np.exp(-graph.box_gaps / constants.spread_distance))
    weights = graph.segments.weights
    totals = adjacency @ weights + weights / 2
    for _ in range(constants.spread_count):
        values = (adjacency @ (values * weights) + values * weights / 2) / totals
    return values.astype(np.float32)


def estimate_graph(
    networks: Sequence[Network], graph: Graph, class_count: int, constants: GraphConstants
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the class probabilities with the background merged, the affinities, and the foreign scores."""
    if not len(graph.segments):
        return np.zeros((0, class_count + 1), np.float32), np.zeros(0, np.float32), np.zeros(0, np.float32)
    inputs = compute_graph_input(graph, constants.resolution)
    outputs = [classify_graph(Tape(network), inputs, constants.sum_weight) for network in networks]
    nodes, edges, foreign = (
        np.mean([logits.value for logits in head], axis=0) for head in zip(*outputs, strict=True)
    )
    return (
        np.add.reduceat(compute_softmax(nodes), np.arange(class_count + 1), axis=1),
        edges,
        spread_values(graph, compute_sigmoid(foreign), constants),
    )


def iterate_estimates(batch: Batch) -> Iterator[Estimates]:
    for graph, rows in zip(iterate_graphs(batch), iterate_rows(batch, AffinityEstimation.name), strict=True):
        affinities = decode_ragged(rows["affinities"])[0].to_numpy()
        yield Estimates(graph, decode_matrix(rows["class_probabilities"]), affinities)


class AffinityEstimation(FittedStep):
    """Emit one row per segment: class probabilities, a same-symbol logit per neighbor, a foreign score."""

    name = "affinities"
    fit_task_family = "TrainGraphNetwork"
    task_family = "EstimateAffinities"
    inputs = (UnitEstimation.name, Segmentation.name, NeighborSearch.name)
    has_preliminary_state = True

    width: int = Field(48, ge=1, description="Units in the state of a node or edge of the graph network.")
    layer_count: int = Field(4, ge=1, description="Rounds of message passing.")
    network_count: int = Field(1, ge=1, description="Graph networks in the ensemble.")
    epoch_count: int = Field(
        34,
        ge=1,
        description="Optimizer steps per training sketch; up to 1.5 times as many in a small corpus.",
    )
    page_limit: int = Field(300, ge=0, description="Generated training pages, at most.")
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
        page_count = min(self.page_limit, BASE_PAGE_COUNT + PAGES_PER_SKETCH * len(batch.sketches))
        training = TrainingSet.from_batch(batch, page_count, batch.create_generator(self.name, "pages"))
        examples = collect_examples(training)

        def train_member(generator: np.random.Generator) -> tuple[Network, Network]:
            return self.train_network(examples, training.labels, batch.symmetry, generator)

        networks = train_ensemble(batch, self.name, self.network_count, train_member)
        return {"classes": np.array(training.labels.classes), **networks}

    def train_network(
        self, examples: ExampleSet, labels: LabelTable, symmetry: str, generator: np.random.Generator
    ) -> tuple[Network, Network]:
        """Take one optimizer step per augmented example. Return the preliminary and the final network."""
        real = list(compress(examples.items, ~examples.is_generated))
        node_count = np.mean([len(example.graph.segments) for example in real])
        edge_count = np.mean([len(example.graph.sources) for example in real]) + 1
        epoch_count = self.epoch_count * np.clip((FULL_EXAMPLE_COUNT / len(real)) ** 0.5, 1, 1.5)
        step_count = min(math.ceil(epoch_count * len(real)), int(self.edge_limit / edge_count) + 1)
        inputs = compute_graph_input(real[0].graph, self.constants.resolution)
        network = sample_network(generator, inputs, labels.is_allowed.shape[1], self.width, self.layer_count)
        optimizer = AdamW(network, LEARNING_RATE, WEIGHT_DECAY)

        def train_phase(step_count: int, held_out_weight: float) -> None:
            for step, index in enumerate(examples.sample_order(step_count, held_out_weight, generator)):
                example = examples.items[index]
                graph, order = augment_graph(example.graph, generator, symmetry, self.shuffled_share)
                tape = Tape.for_training(optimizer)
                inputs = compute_graph_input(graph, self.constants.resolution)
                nodes, edges, foreign = classify_graph(tape, inputs, self.constants.sum_weight)
                rows, symbols = example.label_rows[order], example.symbol_indices[order]
                node_gradient = compute_label_gradient(nodes.value, labels.is_allowed[rows], LABEL_SMOOTHING)
                is_joined = (symbols[graph.sources] == symbols[graph.targets]) & (symbols[graph.sources] >= 0)
                is_known = ~(
                    labels.is_ambiguous[rows[graph.sources]] & labels.is_ambiguous[rows[graph.targets]]
                )
                edge_gradient = compute_binary_gradient(edges.value, is_joined) * is_known
                foreign_gradient = np.nan_to_num(
                    compute_binary_gradient(foreign.value, labels.foreign_targets[rows])
                )
                weights = np.where(rows < labels.is_allowed.shape[1], 1, GENERATED_INK_WEIGHT).astype(
                    np.float32
                )
                # A page that is larger than the real ones takes no larger step.
                weights *= np.float32(min(node_count / weights.sum(), 1))
                tape.backpropagate(
                    {
                        nodes: node_gradient * weights[:, None] / np.float32(node_count),
                        edges: edge_gradient
                        * weights[graph.sources]
                        * np.float32(EDGE_LOSS_WEIGHT / edge_count),
                        foreign: foreign_gradient * weights * np.float32(FOREIGN_LOSS_WEIGHT / node_count),
                    }
                )
                optimizer.apply_gradients((step + 0.5) / step_count)

        train_phase(step_count, 0)
        preliminary = {name: values.copy() for name, values in optimizer.network.items()}
        optimizer.learning_rate *= FINAL_PHASE_RATE
        train_phase(math.ceil(FINAL_PHASE_LENGTH * step_count), HELD_OUT_WEIGHT)
        return preliminary, optimizer.network

    def transform(self, batch: Batch) -> pa.Table:
        networks, class_count = get_networks(batch, self.name), len(batch.states[self.name]["classes"])
        tables = []
        for graph in iterate_graphs(batch):
            probabilities, affinities, foreign_scores = estimate_graph(
                networks, graph, class_count, self.constants
            )
            tables.append(
                {
                    "class_probabilities": encode_matrix(probabilities),
                    "affinities": encode_ragged(affinities, graph.edge_offsets),
                    "foreign_score": foreign_scores,
                }
            )
        fields = [("class_probabilities", pa.list_(pa.float32(), class_count + 1))]
        fields += [("affinities", pa.list_(pa.float32())), ("foreign_score", pa.float32())]
        return concatenate_rows(tables, pa.schema(fields))
