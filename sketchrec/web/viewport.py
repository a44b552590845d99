"""The part of the plane in which a sketch is drawn."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

# The extreme 2% of the coordinates are outliers if they enlarge the sketch by more than this factor.
OUTLIER_RATIO = 1000
OUTLIER_FRACTION = 0.02


class Viewport(NamedTuple):
    """A rectangle in source units: its minimum corner `origin` and its `size`, both of shape (2,)."""

    origin: np.ndarray
    size: np.ndarray

    @classmethod
    def from_points(cls, points: np.ndarray) -> Self:
        """Return the bounding box of `points` without far outliers."""
        if not len(points):
            return cls(np.zeros(2), np.zeros(2))
        coordinates = np.sort(points.T)
        rank = min(int(len(points) * OUTLIER_FRACTION) + 1, (len(points) - 1) // 2)
        core_minimum, core_maximum = coordinates[:, rank], coordinates[:, -1 - rank]
        radius = OUTLIER_RATIO * (core_maximum - core_minimum).max()
        minimum, maximum = coordinates[:, 0], coordinates[:, -1]
        if 0 < radius < (maximum - minimum).max():
            inliers = points[(np.abs(points - core_minimum) <= radius).all(axis=1)]
            minimum, maximum = inliers.min(axis=0), inliers.max(axis=0)
        return cls(minimum, maximum - minimum)

    @property
    def extent(self) -> float:
        """The longer side, or 1 for a dot."""
        return max(self.size.tolist()) or 1.0

    def normalize_points(self, points: ArrayLike) -> np.ndarray:
        """Map the viewport into the unit square. Outliers are clipped to one `extent` outside of it."""
        return ((points - self.origin) / self.extent).clip(-1, 2)
