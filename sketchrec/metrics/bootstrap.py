"""Percentile bootstrap intervals over writers, for statistics that are functions of sums."""

from typing import Any, NamedTuple, Self

import numpy as np

from sketchrec.metrics.detection_matching import compute_ratio

LEVEL = 0.95
RESAMPLE_COUNT = 2000
MAX_BLOCK_COUNT = 1000


class Bootstrap(NamedTuple):
    """One set of resamples, shared by all methods so that their differences are paired.

    A unit is a writer, or a sketch without one. More than `MAX_BLOCK_COUNT` units are pooled at random into
    that many blocks, which keeps the variance of a sum and bounds the cost.

    Attributes:
        blocks: The block of each sketch.
        weights: How often each resample draws each block. Row 0 is the sample itself: all ones.
    """

    unit: str
    unit_count: int
    blocks: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_writers(cls, writer_index: np.ndarray, seed: int) -> Self:
        """`writer_index` is per sketch, -1 for none. With fewer than 2 writers, the units are sketches."""
        has_writers = writer_index.max(initial=-1) > 0
        keys = np.where(has_writers & (writer_index >= 0), writer_index, -1 - np.arange(len(writer_index)))
        distinct_keys, units = np.unique(keys, return_inverse=True)
        block_count = min(max(len(distinct_keys), 1), MAX_BLOCK_COUNT)
        generator = np.random.default_rng(abs(seed))
        blocks = generator.permutation(len(distinct_keys))[units] % block_count
        draws = generator.multinomial(block_count, np.full(block_count, 1 / block_count), RESAMPLE_COUNT)
        weights = np.vstack([np.ones(block_count), draws])
        return cls("writer" if has_writers else "sketch", len(distinct_keys), blocks, weights)

    def describe_resampling(self) -> dict[str, Any]:
        return {
            "unit": self.unit,
            "unit_count": self.unit_count,
            "resample_count": RESAMPLE_COUNT,
            "level": LEVEL,
        }

    def resample_sum(self, sketch_counts: np.ndarray) -> np.ndarray:
        """Return the sum of integer counts per sketch: at index 0 in the sample, then in each resample."""
        return self.weights @ np.bincount(self.blocks, sketch_counts, self.weights.shape[1])

    def resample_mean(self, sketch_index: np.ndarray, flags: np.ndarray) -> np.ndarray:
        """Return the fraction of true `flags` in rows of the given sketches, laid out as `resample_sum`."""
        return compute_ratio(
            self.resample_sum(np.bincount(sketch_index, flags, len(self.blocks))),
            self.resample_sum(np.bincount(sketch_index, minlength=len(self.blocks))),
        )

    def resample_class_mean(
        self, sketch_index: np.ndarray, labels: np.ndarray, flags: np.ndarray
    ) -> np.ndarray:
        """Average `resample_mean` over the classes that each resample contains."""
        shape = self.weights.shape[1], int(labels.max(initial=0)) + 1
        cells = self.blocks[sketch_index] * shape[1] + labels
        true_counts, row_counts = (
            self.weights @ np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)
            for values in (flags, None)
        )
        return compute_ratio(compute_ratio(true_counts, row_counts).sum(axis=1), (row_counts > 0).sum(axis=1))

    def compute_interval(self, samples: np.ndarray) -> list[float] | None:
        """Return the interval of a resampled statistic, or None for fewer than 2 units."""
        if self.unit_count < 2:
            return None
        return np.quantile(samples[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()

    def summarize_statistics(self, statistics: dict[str, np.ndarray]) -> dict[str, Any]:
        """Return the value of each resampled statistic, and their intervals under `intervals`."""
        intervals = {name: self.compute_interval(samples) for name, samples in statistics.items()}
        return {name: float(samples[0]) for name, samples in statistics.items()} | {"intervals": intervals}
