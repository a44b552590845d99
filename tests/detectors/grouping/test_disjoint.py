import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.detectors.grouping.disjoint import improve_cover, select_greedily


def test_a_leftover_segment_joins_the_second_best_group():
    groups, values = [[0, 1], [0, 1, 2], [3]], np.array([1.9, 1.2, 1.9])
    selected = select_greedily(groups, [0, 2, 1], set())
    assert selected == [0, 2]
    assert improve_cover(groups, selected, values, np.full(4, -8.0)) == [2, 1]
    assert improve_cover(groups, selected, values, np.array([-8, -8, -0.1, -8])) == [0, 2]


@given(st.lists(st.tuples(st.sets(st.integers(0, 7), min_size=1, max_size=4), st.floats(-5, 2)), min_size=1))
def test_improved_selection_is_disjoint_and_no_worse(candidates):
    groups, values = [sorted(group) for group, _ in candidates], np.array([value for _, value in candidates])
    greedy = select_greedily(groups, np.argsort(-values).tolist(), set())
    improved = improve_cover(groups, greedy, values, np.full(8, -6.0))
    members = [member for index in improved for member in groups[index]]
    assert len(members) == len(set(members))
    before, after = (
        sum(values[index] + 6 * len(groups[index]) for index in rows) for rows in (greedy, improved)
    )
    assert after >= before - 1e-9
