import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sketchrec.features.codebook import CodebookParameters, find_clusters, sample_by_class


def test_sample_is_balanced_over_classes():
    labels = np.array(["b"] * 97 + ["a", "c", "c"])
    rows = sample_by_class(labels, 300, np.random.default_rng(0))
    assert np.unique(labels[rows], return_counts=True)[1].tolist() == [100, 100, 100]


def test_largest_cluster_comes_first():
    values = np.array([[0], [5], [5.1], [9], [5.3], [0.2]])
    clusters = find_clusters(cdist(values, values), CodebookParameters(), np.random.default_rng(0))
    assert [sorted(members) for members in clusters] == [[1, 2, 4], [0, 5], [3]]


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_clusters_are_disjoint_and_maximal_within_the_diameter(seed, codeword_count):
    generator = np.random.default_rng(seed)
    points = generator.random((60, 2)) * 2
    distances = cdist(points, points)
    clusters = find_clusters(distances, CodebookParameters(codeword_count=codeword_count), generator)
    assert len(clusters) == codeword_count
    unused = set(range(60))
    for members in clusters:
        assert set(members) <= unused
        unused -= set(members)
        assert distances[np.ix_(members, members)].max() <= 0.4
        assert all(distances[row, members].max() > 0.4 for row in unused)
