import numpy as np
import pytest

from sketchrec.utils.ranks import rank_in_groups


@pytest.mark.parametrize("row_count", [0, 1, 60])
def test_rank_counts_the_preceding_rows_of_the_group(row_count):
    groups, values = np.random.default_rng(row_count).integers(5, size=(2, row_count))
    rows = range(row_count)
    expected = [sum(groups[j] == groups[i] and (values[j], j) < (values[i], i) for j in rows) for i in rows]
    assert rank_in_groups(groups, values).tolist() == expected
    assert rank_in_groups(groups.astype(str)).tolist() == [sum(groups[:i] == groups[i]) for i in rows]
