"""Selection of groups of segments that share no segment."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

type Groups = Sequence[Sequence[int]]

# A selected group below this value is weak, and the selection around it is reconsidered.
WEAK_VALUE = 1.0
ALTERNATIVE_LIMIT = 12


def select_greedily(groups: Groups, order: Iterable[int], used: set[int]) -> list[int]:
    """Return the indices in `order` of the groups that share no member with `used` or with an earlier one."""
    selected = []
    for index in order:
        if used.isdisjoint(groups[index]):
            used.update(groups[index])
            selected.append(index)
    return selected


def improve_cover(
    groups: Groups, selected: list[int], values: np.ndarray, uncovered_values: np.ndarray
) -> list[int]:
    """Exchange groups around each weakly explained segment, while the total value rises.

    A group counts `values[index]`, and a segment in no group `uncovered_values[segment]`.
    """
    covering = {segment: index for index in selected for segment in groups[index]}
    weak = [
        segment
        for segment in range(len(uncovered_values))
        if segment not in covering or values[covering[segment]] < WEAK_VALUE
    ]
    if not weak:
        return selected
    containing = defaultdict(list)
    for index in np.argsort(-values, kind="stable").tolist():
        for segment in groups[index]:
            containing[segment].append(index)

    def compute_gain(indices: Iterable[int]) -> float:
        return sum(max(values[index] - uncovered_values[groups[index]].sum(), 0) for index in indices)

    for segment in weak:
        for index in containing[segment][:ALTERNATIVE_LIMIT]:
            removed = {covering[member] for member in groups[index] if member in covering}
            freed = {member for other in removed for member in groups[other]}
            options = {
                other
                for member in freed.difference(groups[index])
                for other in containing[member]
                if all(covering.get(part, -1) in removed or part not in covering for part in groups[other])
            }
            added = select_greedily(
                groups, [index, *sorted(options, key=lambda other: (-values[other], other))], set()
            )
            if compute_gain(added) > compute_gain(sorted(removed)) + 1e-9:
                for member in freed:
                    del covering[member]
                covering.update((member, other) for other in added for member in groups[other])
    return sorted(set(covering.values()), key=lambda index: (-values[index], index))
