"""Construction of references: examples are clustered by matching cost and averaged on their medoid."""

import numpy as np

from sketchrec.classifiers.structural.costs import CostOptions, match_descriptor_pairs
from sketchrec.classifiers.structural.descriptors import compute_descriptors
from sketchrec.geometry.primitives import ELLIPSE, OUTLINE_POINT_COUNT, SymbolPrimitives

# The orders in which an outline's points may correspond to another's. The first two, forwards and backwards,
# apply to every primitive. The others start elsewhere on a closed outline.
POINT_ORDERS = np.array(
    [np.arange(OUTLINE_POINT_COUNT), np.arange(OUTLINE_POINT_COUNT)[::-1]]
    + [
        (start + step * np.arange(OUTLINE_POINT_COUNT)) % (OUTLINE_POINT_COUNT - 1)
        for start in range(1, OUTLINE_POINT_COUNT - 1)
        for step in (1, -1)
    ]
)


def build_references(
    examples: SymbolPrimitives, max_count: int, options: CostOptions, allows_reflection: bool
) -> tuple[SymbolPrimitives, np.ndarray]:
    """Return up to `max_count` references for the examples of one class, and each one's example count."""
    count = examples.symbol_count
    variants = examples.append_reflections() if allows_reflection else examples
    descriptors = compute_descriptors(variants, options.constants)
    pairs = np.indices((variants.symbol_count, count)).reshape(2, -1).T
    matches = match_descriptor_pairs(descriptors, descriptors, pairs, options)
    costs = matches.costs.reshape(-1, count, count)
    medoids, clusters = select_medoids(costs.min(axis=0), max_count)

    members = np.setdiff1d(np.arange(count), medoids)
    member_medoids = medoids[clusters[members]]
    member_variants = costs[:, members, member_medoids].argmin(axis=0) * count + members
    member_pairs = member_variants * count + member_medoids
    aligned, references = variants.select_symbols(member_variants), examples.select_symbols(medoids)
    symbol_indices = aligned.get_symbol_indices()
    targets = matches.assignments[
        member_pairs[symbol_indices], np.arange(len(symbol_indices)) - aligned.offsets[symbol_indices]
    ]
    outlines = aligned.outlines * matches.rotations[member_pairs[symbol_indices], None]
    rows = references.offsets[clusters[members[symbol_indices]]] + targets
    averaged = average_outlines(references, outlines[targets >= 0], rows[targets >= 0])
    return averaged, np.bincount(clusters)


def select_medoids(costs: np.ndarray, max_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Partition around medoids. `costs[i, j]` is the cost of representing example `i` by example `j`.

    Returns:
        The medoids, and for each example the index of its medoid among them. No cluster is empty.
    """
    costs = np.where(np.eye(len(costs), dtype=bool), 0.0, costs)

    def find_best_addition(others: list[int]) -> int:
        current = costs[:, others].min(axis=1, initial=np.inf)
        return int(np.minimum(costs, current[:, None]).sum(axis=0).round(3).argmin())

    medoids: list[int] = []
    for _ in range(min(max_count, len(costs))):
        medoids.append(find_best_addition(medoids))
    for _ in range(2 * len(medoids)):
        medoids = [*medoids[1:], find_best_addition(medoids[1:])]
    distinct = np.unique(medoids)
    clusters = costs[:, distinct].argmin(axis=1)
    clusters[distinct] = np.arange(len(distinct))
    return distinct, clusters


def average_outlines(medoids: SymbolPrimitives, outlines: np.ndarray, rows: np.ndarray) -> SymbolPrimitives:
    """Average each primitive of `medoids` with the aligned `outlines` whose entry in `rows` names it."""
    reordered = outlines[:, POINT_ORDERS]
    distances = np.abs(reordered - medoids.outlines[rows, None]).sum(axis=2)
    distances[medoids.kinds[rows] != ELLIPSE, 2:] = np.inf
    sums = medoids.outlines.copy()
    np.add.at(sums, rows, reordered[np.arange(len(rows)), distances.argmin(axis=1)])
    return medoids._replace(outlines=sums / (1 + np.bincount(rows, minlength=len(sums)))[:, None])
