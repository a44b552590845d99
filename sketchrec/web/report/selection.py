"""Selection of the sketches that the report embeds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import find_indices

# The number of a gallery's examples, or of sampled sketches, that are embedded per example of each cell.
ITEMS_PER_PRIORITY = 40


class Limits(NamedTuple):
    sketch_count: int
    point_count: int


EVALUATION_LIMITS = Limits(3000, 4_000_000)
# A recognition run is repeated nightly, so its report must be cheap.
RECOGNITION_LIMITS = Limits(200, 400_000)


def select_sketches(
    sketches: pa.Table, requests: Sequence[dict[str, Any]], limits: Limits, seed: int
) -> list[str]:
    """Return the identifiers of the requested sketches and of a random sample, by ascending priority.

    `sketches` has the columns `sketch_id` and `point_count`, and a request has a `sketch_id` and a
    `priority`. A sketch that would exceed `limits.point_count` is skipped, unless it is the first.
    """
    requested_rows = find_indices(
        pa.array([request["sketch_id"] for request in requests], pa.string()),
        sketches["sketch_id"].combine_chunks(),
    )
    priorities = (np.random.default_rng(seed).permutation(len(sketches)) + 1) / ITEMS_PER_PRIORITY
    np.minimum.at(priorities, requested_rows, np.array([request["priority"] for request in requests]))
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
