import numpy as np
import pytest
from sklearn.svm import SVC

from sketchrec.learning.pairwise_coupling import couple_probabilities
from sketchrec.learning.svm import (
    SvmParameters,
    compute_decision_values,
    compute_probabilities,
    fit_svm,
    limit_rows,
)


def sample_rows(class_count, row_count, deviation=0.6, seed=0):
    indices = np.arange(row_count) % class_count
    centers = np.random.default_rng(0).normal(size=(class_count, 5))
    features = np.random.default_rng(seed + 1).normal(centers[indices], deviation)
    return features, np.array([f"class-{index:03d}" for index in indices])


def fit_state(features, labels, held_out_count=0):
    is_held_out = np.arange(len(labels)) < held_out_count
    return fit_svm(features, labels, is_held_out, SvmParameters(), np.random.default_rng(0))


@pytest.mark.parametrize("class_count", [2, 3, 7])
def test_decision_values_equal_those_of_scikit_learn(class_count):
    features, labels = sample_rows(class_count, 140)
    queries, _ = sample_rows(class_count, 30, seed=1)
    machine = SVC(C=10, gamma=1 / features.var(axis=0).sum(), decision_function_shape="ovo")
    expected = machine.fit(features, labels).decision_function(queries).reshape(30, -1)
    actual = compute_decision_values(fit_state(features, labels), queries)
    np.testing.assert_allclose(actual, -expected if class_count == 2 else expected, atol=5e-3)


@pytest.mark.parametrize("class_count", [2, 4, 30])
def test_coupling_solves_the_linear_system_of_its_objective(class_count):
    first, second = np.triu_indices(class_count, 1)
    decisions = np.random.default_rng(0).normal(size=(1, len(first)))
    wins = np.zeros((class_count, class_count))
    wins[first, second] = 1 / (1 + np.exp(-2 * decisions[0]))
    wins[second, first] = 1 - wins[first, second]
    expected = np.linalg.solve(np.diag((wins**2).sum(axis=0)) - wins * wins.T + 1, np.ones(class_count))
    actual = couple_probabilities(decisions, 2.0, class_count)[0]
    np.testing.assert_allclose(actual, expected / expected.sum(), atol=1e-3)


def test_held_out_rows_calibrate_the_probabilities():
    state = fit_state(*sample_rows(4, 800, deviation=1.2), held_out_count=300)
    features, labels = sample_rows(4, 2000, deviation=1.2, seed=1)
    probabilities = compute_probabilities(state, features)
    accuracy = np.mean(state["classes"][probabilities.argmax(axis=1)] == labels)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("class_count", [1, 2, 40])
def test_one_row_per_class_is_recognized(class_count):
    features, labels = sample_rows(class_count, class_count)
    probabilities = compute_probabilities(fit_state(features, labels, class_count // 2), features)
    assert probabilities.argmax(axis=1).tolist() == list(range(class_count))


def test_constant_features_give_equal_probabilities():
    state = fit_state(np.ones((4, 3)), np.array(["a", "b", "a", "b"]))
    np.testing.assert_allclose(compute_probabilities(state, np.ones((1, 3))), 0.5)


def test_probabilities_do_not_depend_on_the_batch():
    features, labels = sample_rows(5, 500, deviation=2)
    state = fit_state(features, labels)
    expected = compute_probabilities(state, features)
    np.testing.assert_array_equal(compute_probabilities(state, features[411:414]), expected[411:414])
    assert compute_probabilities(state, features[:0]).shape == (0, 5)


def test_row_limit_takes_rows_from_the_largest_classes():
    labels = np.repeat(["a", "b", "c"], [50, 2, 30])
    rows = limit_rows(labels, 22, np.random.default_rng(0))
    assert np.unique(labels[rows], return_counts=True)[1].tolist() == [10, 2, 10]
