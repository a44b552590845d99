"""The `window_clusters` step: clusters the windows of each class (Oltmans 2007, section 4.2.3)."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import encode_labels
from sketchrec.detectors.window.frames import decode_ranked_boxes, restore_boxes, transform_sketches
from sketchrec.detectors.window.mixture import Links, Mixture, MixtureConstants, fit_mixture
from sketchrec.detectors.window.suppression import suppress_overlaps
from sketchrec.geometry.range_search import find_overlaps
from sketchrec.geometry.scale import NormalizedPoints
from sketchrec.sketch import Sketch
from sketchrec.step import Batch, Step


class ClusterConstants(NamedTuple):
    # The cluster weight that has the score 0.5.
    half_score_weight: float = 4.0
    # A lighter component has lost its windows to other components.
    minimum_weight: float = 0.01


class WindowClustering(Step):
    """Fit a Gaussian mixture to the windows of each class, weighted by their squared scores."""

    name = "window_clusters"
    task_family = "ClusterWindows"
    inputs = (
        "units",
        "window_svm",
    )

    seed_overlap: float = Field(
        0.05,
        ge=0,
        lt=1,
        description="A window starts a component unless its IoU with a better such window exceeds this.",
    )
    split_deviation: float = Field(
        0.5,
        gt=0,
        description="Standard deviation of a coordinate, relative to the box, that splits a cluster.",
    )
    constants: ClusterConstants = ClusterConstants()
    mixture_constants: MixtureConstants = MixtureConstants()

    def transform(self, batch: Batch) -> pa.Table:
        classes = batch.states["windows"]["classes"]

        def cluster_sketch(_: Sketch, frame: NormalizedPoints, windows: pa.Table) -> pa.Table:
            ranked = decode_ranked_boxes(windows, classes, frame)
            mixture, labels = self.cluster_windows(ranked.boxes, ranked.labels, np.square(ranked.scores))
            return pa.table(
                {
                    **restore_boxes(mixture.means, frame),
                    "label": encode_labels(classes, labels),
                    "weight": pa.array(mixture.weights, pa.float64()),
                    "score": mixture.weights / (mixture.weights + self.constants.half_score_weight),
                }
            )

        return transform_sketches(batch, self.inputs, cluster_sketch)

    def cluster_windows(
        self, boxes: np.ndarray, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[Mixture, np.ndarray]:
        """Return the clusters of windows that are sorted by descending weight, and their labels."""
        suppressor_indices = suppress_overlaps(boxes, labels, self.seed_overlap)
        seeds = np.unique(suppressor_indices)
        components, rows, _ = find_overlaps(boxes[seeds], boxes, (labels[seeds], labels))
        links = Links(rows, components, (suppressor_indices[rows] == seeds[components]).astype(float))
        mixture, links = fit_mixture(boxes, weights, links, len(seeds), self.mixture_constants)
        mixture, parents = self.split_clusters(boxes, weights, mixture, links)
        is_kept = mixture.weights >= self.constants.minimum_weight
        return Mixture(*(values[is_kept] for values in mixture)), labels[seeds[parents[is_kept]]]

    def split_clusters(
        self, boxes: np.ndarray, weights: np.ndarray, mixture: Mixture, links: Links
    ) -> tuple[Mixture, np.ndarray]:
        """Fit two components to each wide cluster. Return all clusters, and the parent cluster of each."""
        spreads = mixture.deviations / np.tile(mixture.means[:, 2:] - mixture.means[:, :2], 2)
        is_wide = spreads.max(axis=1) > self.split_deviation
        wide = np.flatnonzero(is_wide)
        if not len(wide):
            return mixture, np.arange(len(is_wide))
        rows, parents, fractions = (values[is_wide[links.components]] for values in links)
        axes = spreads.argmax(axis=1)[parents]
        is_above = boxes[rows, axes] > mixture.means[parents, axes]
        children = 2 * wide.searchsorted(parents)
        child_links = Links(
            np.tile(np.arange(len(rows)), 2),
            np.concatenate([children, children + 1]),
            np.concatenate([is_above, ~is_above]).astype(float),
        )
        halves, _ = fit_mixture(
            boxes[rows], weights[rows] * fractions, child_links, 2 * len(wide), self.mixture_constants
        )
        merged = (np.concatenate([old[~is_wide], new]) for old, new in zip(mixture, halves, strict=True))
        return Mixture(*merged), np.concatenate([np.flatnonzero(~is_wide), np.repeat(wide, 2)])
