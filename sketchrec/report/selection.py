"""Selection of the sketches that the report embeds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.metrics.regions import find_indices
from sketchrec.report.examples import ITEMS_PER_PRIORITY


class Limits(NamedTuple):
    sketch_count: int
    point_count: int


EVALUATION_LIMITS = Limits(3000, 4_000_000)
# A recognition run is repeated nightly, so its report must be cheap.
RECOGNITION_LIMITS = Limits(200, 400_000)


def select_sketches(
    sketches: pa.Table, requests: Iterable[tuple[float, str]], limits: Limits, seed: int
) -> list[str]:
    """Return the identifiers of the requested sketches and of a random sample, by ascending priority.

    `sketches` has the columns `sketch_id` and `point_count`, and `requests` holds (priority, sketch_id).
    A sketch that would exceed `limits.point_count` is skipped, unless it is the first.
    """
    requests = list(requests)
    requested_rows = find_indices(
        pa.array([sketch_id for _, sketch_id in requests], pa.string()),
        sketches["sketch_id"].combine_chunks(),
    )
    priorities = (np.random.default_rng(seed).permutation(len(sketches)) + 1) / ITEMS_PER_PRIORITY
    np.minimum.at(priorities, requested_rows, np.array([priority for priority, _ in requests]))
    order = np.argsort(priorities, kind="stable")
    rows = order[list(take_within_limits(sketches["point_count"].to_numpy()[order].tolist(), limits))]
    return sketches["sketch_id"].take(rows).to_pylist()


def take_within_limits(point_counts: Iterable[int], limits: Limits) -> Iterator[int]:
    """Yield the indices of the sketches that fit within `limits`, in order. The first always fits."""
    sketch_count = total_point_count = 0
    for index, point_count in enumerate(point_counts):
        if sketch_count == limits.sketch_count:
            return
        if not sketch_count or total_point_count + point_count <= limits.point_count:
            sketch_count, total_point_count = sketch_count + 1, total_point_count + point_count
            yield index
