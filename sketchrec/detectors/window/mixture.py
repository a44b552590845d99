"""Weighted expectation maximization for mixtures of diagonal Gaussians over box coordinates.

scikit-learn's `GaussianMixture` takes no weights, and relates every row to every component.
"""

from typing import NamedTuple

import numpy as np


class MixtureConstants(NamedTuple):
    iteration_count: int = 10
    # Added in quadrature to a component's standard deviation, as a fraction of its box's mean side length.
    deviation_floor: float = 0.3


class Links(NamedTuple):
    """The pairs of a box and a component that may explain it, with the responsibility of each pair."""

    rows: np.ndarray
    components: np.ndarray
    responsibilities: np.ndarray


class Mixture(NamedTuple):
    """Per component: the mean and standard deviation of the four coordinates, and the total weight."""

    means: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray


def fit_mixture(
    boxes: np.ndarray, weights: np.ndarray, links: Links, component_count: int, constants: MixtureConstants
) -> tuple[Mixture, Links]:
    """Start from the responsibilities in `links`, and return the fitted components and responsibilities."""
    coordinates = boxes[links.rows].T.copy()
    for _ in range(constants.iteration_count):
        mixture, residuals = estimate_components(coordinates, weights, links, component_count)
        sides = (mixture.means[:, 2:] - mixture.means[:, :2]).mean(axis=1)
        variances = np.square(mixture.deviations.T) + np.square(constants.deviation_floor * sides) + 1e-12
        log_factors = np.log(mixture.weights) - np.log(variances).sum(axis=0) / 2
        logits = log_factors[links.components] - (residuals / variances[:, links.components]).sum(axis=0) / 2
        maxima = np.full(len(boxes), -np.inf)
        np.maximum.at(maxima, links.rows, logits)
        densities = np.exp(logits - maxima[links.rows])
        links = links._replace(responsibilities=densities / np.bincount(links.rows, densities)[links.rows])
    return estimate_components(coordinates, weights, links, component_count)[0], links


def estimate_components(
    coordinates: np.ndarray, weights: np.ndarray, links: Links, component_count: int
) -> tuple[Mixture, np.ndarray]:
    """Return the result of a maximization step and the squared residuals, of shape (4, link_count)."""
    # The constant keeps a component without responsibility at the mean of its linked boxes.
    masses = weights[links.rows] * links.responsibilities + 1e-30
    totals = np.bincount(links.components, masses, component_count)
    means = np.array([np.bincount(links.components, row, component_count) for row in coordinates * masses])
    means = means / totals
    residuals = np.square(coordinates - means[:, links.components])
    sums = np.array([np.bincount(links.components, row, component_count) for row in residuals * masses])
    return Mixture(means.T, np.sqrt(sums / totals).T, totals), residuals
