import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from sketchrec.detectors.window.clustering import WindowClustering
from sketchrec.detectors.window.mixture import Links, Mixture, MixtureConstants, fit_mixture
from sketchrec.detectors.window.selection import DetectionSelection


def build_squares(positions):
    return np.array([(x, 0, x + 1, 1) for x in positions], float).reshape(-1, 4)


def test_weighted_mixture_equals_scikit_learn_on_repeated_rows():
    generator = np.random.default_rng(0)
    boxes = generator.normal(build_squares([0] * 60 + [0.6] * 40), 0.2)
    weights, is_second = generator.integers(1, 4, 100), np.arange(100) >= 60
    links = Links(np.tile(np.arange(100), 2), np.repeat([0, 1], 100), np.append(~is_second, is_second) * 1.0)
    actual, _ = fit_mixture(boxes, weights, links, 2, MixtureConstants(deviation_floor=0.0))
    expected = GaussianMixture(2, covariance_type="diag", tol=1e-9, means_init=build_squares([0, 0.6]))
    expected.fit(np.repeat(boxes, weights, axis=0))
    np.testing.assert_allclose(actual.means, expected.means_, atol=5e-3)
    np.testing.assert_allclose(actual.deviations**2, expected.covariances_, atol=2e-3)
    np.testing.assert_allclose(actual.weights / weights.sum(), expected.weights_, atol=1e-2)


def test_clusters_are_the_weighted_means_of_each_class_and_location():
    boxes, weights = build_squares([0, 5, 0.1, 0.3]), np.array([1.0, 0.9, 0.8, 0.5])
    mixture, labels = WindowClustering().cluster_windows(boxes, np.array([0, 0, 1, 0]), weights)
    assert labels.tolist() == [0, 0, 1]
    np.testing.assert_allclose(mixture.means, build_squares([0.1, 5, 0.1]))
    np.testing.assert_allclose(mixture.weights, [1.5, 0.9, 0.8])


@pytest.mark.parametrize(("split_deviation", "expected_positions"), [(0.5, [0.7, -0.7]), (0.9, [0])])
def test_wide_cluster_is_split(split_deviation, expected_positions):
    boxes, weights = build_squares([-0.7, -0.7, 0.7, 0.7]), np.ones(4)
    wide = Mixture(boxes.mean(axis=0)[None], boxes.std(axis=0)[None], np.array([4.0]))
    links = Links(np.arange(4), np.zeros(4, int), np.ones(4))
    step = WindowClustering(split_deviation=split_deviation)
    mixture, parents = step.split_clusters(boxes, weights, wide, links)
    np.testing.assert_allclose(mixture.means, build_squares(expected_positions), atol=1e-6)
    assert mixture.weights.sum() == pytest.approx(4)
    assert not parents.any()


def test_suppression_is_stricter_within_a_class():
    # Unit squares that are 0.5 apart have an IoU of 1/3.
    boxes = build_squares([0, 0.5, -0.5, 0.1, 9])
    kept, suppressor_indices = DetectionSelection().suppress_boxes(boxes, np.array([0, 0, 1, 2, 0]))
    assert kept[suppressor_indices].tolist() == [0, 0, 2, 0, 4]
