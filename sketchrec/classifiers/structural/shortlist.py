"""A cheap, rotation-invariant preselection of references, which bounds the matches per symbol."""

from typing import NamedTuple

import numpy as np

from sketchrec.classifiers.structural.descriptors import TANGENT_X, TANGENT_Y, WEIGHT, Descriptors, X, Y
from sketchrec.utils.linear_algebra import multiply_rows
from sketchrec.utils.ranks import rank_in_groups


class SignatureConstants(NamedTuple):
    # In root mean square radii of the symbol.
    ring_radii: tuple[float, ...] = (0.2, 0.6, 1.0, 1.4, 1.8)
    ring_width: float = 0.25
    harmonic_count: int = 7


def compute_signatures(descriptors: Descriptors, constants: SignatureConstants) -> np.ndarray:
    """Return, per ring around the centroid, the angular Fourier magnitudes of the ink and its orientation."""
    samples = descriptors.samples
    weights = samples[:, WEIGHT]
    points = np.where(weights > 0, samples[:, X] + 1j * samples[:, Y], 0)
    radii = np.abs(points)
    bearings = points / np.maximum(radii, 1e-6)
    radii /= np.maximum(np.sqrt((weights * radii**2).sum(axis=1, keepdims=True)), 1e-6)
    ring_radii, harmonic_count = np.array(constants.ring_radii, np.float32), constants.harmonic_count
    exponents = np.minimum(((radii[:, None] - ring_radii[:, None]) / constants.ring_width) ** 2 / 2, 40)
    rings = weights[:, None] * np.exp(-exponents)
    # 1 for radial ink and -1 for tangential ink.
    orientations = (((samples[:, TANGENT_X] + 1j * samples[:, TANGENT_Y]) * bearings.conj()) ** 2).real
    harmonics = np.vander(bearings.ravel(), harmonic_count).reshape(*bearings.shape, harmonic_count)
    channels = np.concatenate([rings, rings * orientations[:, None]], axis=1)
    return np.abs(channels @ harmonics).reshape(len(samples), channels.shape[1] * harmonic_count)


def select_candidates(
    signatures: np.ndarray, reference_signatures: np.ndarray, reference_classes: np.ndarray, count: int
) -> np.ndarray:
    """Return, per row of `signatures`, the indices of the `count` nearest references.

    One class gets at most a third of `count` while other references remain, so that the second and third
    alternatives are matched too. `reference_classes` is sorted.
    """
    products = multiply_rows(signatures, reference_signatures.T)
    order = np.argsort(np.square(reference_signatures).sum(axis=1) - 2 * products, axis=1, kind="stable")
    ranks_in_class = rank_in_groups(reference_classes)
    is_surplus = np.empty(order.shape, bool)
    order_by_class = np.argsort(reference_classes[order], axis=1, kind="stable")
    np.put_along_axis(is_surplus, order_by_class, ranks_in_class >= max(count // 3, 1), axis=1)
    return np.take_along_axis(order, np.argsort(is_surplus, axis=1, kind="stable")[:, :count], axis=1)
