"""The window shapes that best cover the boxes of the training symbols."""

import numpy as np

SIZE_RATIO = 2 ** (1 / 4)
# The coverage score of an IoU, interpolated between these points. It flattens, so rare sizes get shapes too.
OVERLAP_LEVELS = (0.0, 0.7, 1.0)
COVERAGE_SCORE_LEVELS = (0.0, 0.7, 0.75)
MINIMUM_GAIN = 0.01
# Sizes beyond this quantile come from outlier coordinates and do not extend the search.
SIZE_QUANTILE = 0.99
CANDIDATE_LIMIT = 28
SAMPLE_LIMIT = 2000
PASS_COUNT = 3


def select_shapes(sizes: np.ndarray, shape_count: int) -> np.ndarray:
    """Return up to `shape_count` rows (width, height), by ascending area, for the positive `sizes`.

    The shapes are chosen greedily from a logarithmic grid and then exchanged one by one, to maximize the
    coverage score for the IoU of each size with its best concentric shape.
    """
    sizes = sizes[:: len(sizes) // SAMPLE_LIMIT + 1]
    step_count = np.log(np.quantile(sizes, SIZE_QUANTILE, method="lower") / sizes.min()) / np.log(SIZE_RATIO)
    lengths = sizes.min() * SIZE_RATIO ** np.arange(min(np.ceil(step_count) + 1, CANDIDATE_LIMIT))
    candidates = np.stack(np.meshgrid(lengths, lengths), axis=-1).reshape(-1, 2)
    intersections = np.minimum.outer(candidates[:, 0], sizes[:, 0])
    intersections *= np.minimum.outer(candidates[:, 1], sizes[:, 1])
    unions = candidates.prod(axis=1)[:, None] + sizes.prod(axis=1) - intersections
    coverage_scores = np.interp(intersections / unions, OVERLAP_LEVELS, COVERAGE_SCORE_LEVELS).astype(
        np.float32
    )
    slots = np.full(shape_count, -1)
    for slot in np.tile(np.arange(shape_count), PASS_COUNT):
        slots[slot] = -1
        covered = coverage_scores[slots[slots >= 0]].max(axis=0, initial=0)
        gains = np.maximum(coverage_scores - covered, 0).sum(axis=1)
        if gains.max() >= MINIMUM_GAIN:
            slots[slot] = gains.argmax()
    shapes = candidates[slots[slots >= 0]]
    return shapes[np.argsort(shapes.prod(axis=1), kind="stable")]
