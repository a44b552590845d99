"""A network that reads the ink around a box, and predicts the box and class of the symbol there.

Its outputs are one distribution over `edge_offsets` for each of the four edges, then one over the background
and the classes. A box is read in a view: the box with context, mirrored and transposed by an orthogonal
matrix, and stretched onto a square grid.
"""

from typing import NamedTuple, Self

import numpy as np

from sketchrec.detectors.window.cropping import IndexedInk
from sketchrec.features.orientation_maps import ORIENTATION_COUNT, add_point, add_stroke
from sketchrec.neural.activations import compute_softmax
from sketchrec.utils.compilation import compile_kernel

MIRRORS = [np.diag([x, y]) for x in (1.0, -1.0) for y in (1.0, -1.0)]
# The identity comes first.
DIHEDRAL_MATRICES = np.array([*MIRRORS, *(mirror[::-1] for mirror in MIRRORS)])


class BoxConstants(NamedTuple):
    grid_size: int = 10
    # The size of a view relative to the padded box.
    view_scale: float = 1.4
    # The largest displacement of an edge, in half sizes of the view, and the number of displacements.
    offset_limit: float = 0.75
    offset_count: int = 13
    hidden_sizes: tuple[int, ...] = (192, 128)

    @property
    def map_shape(self) -> tuple[int, int, int]:
        return ORIENTATION_COUNT + 1, self.grid_size, self.grid_size

    @property
    def edge_offsets(self) -> np.ndarray:
        return np.linspace(-self.offset_limit, self.offset_limit, self.offset_count)

    @property
    def edge_output_count(self) -> int:
        return 4 * self.offset_count


class Views(NamedTuple):
    """One view per box. View coordinates, from -1 to 1, are `matrix @ ((point - center) / half_size)`."""

    boxes: np.ndarray
    centers: np.ndarray
    half_sizes: np.ndarray
    matrices: np.ndarray
    constants: BoxConstants

    @classmethod
    def from_boxes(
        cls, boxes: np.ndarray, padding: float, symmetry_indices: np.ndarray, constants: BoxConstants
    ) -> Self:
        half_sizes = ((boxes[:, 2:] - boxes[:, :2]) / 2 + padding) * constants.view_scale
        return cls(
            boxes,
            (boxes[:, :2] + boxes[:, 2:]) / 2,
            half_sizes,
            DIHEDRAL_MATRICES[symmetry_indices],
            constants,
        )

    def select_rows(self, rows: np.ndarray | slice) -> Views:
        return Views(
            self.boxes[rows], self.centers[rows], self.half_sizes[rows], self.matrices[rows], self.constants
        )

    def project_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Convert one box per view to view coordinates."""
        corners = (boxes.reshape(-1, 2, 2) - self.centers[:, None]) / self.half_sizes[:, None]
        return np.sort(corners @ self.matrices.mT, axis=1).reshape(-1, 4)

    def compute_features(self, ink: IndexedInk, symbol_size: float) -> np.ndarray:
        """Return orientation and endpoint maps, and the logarithms of the view's width and height."""
        grid_size, map_shape = self.constants.grid_size, self.constants.map_shape
        # The ink is cut beyond the reach of the maps' smoothing, so that a cut is not seen as an endpoint.
        reach = self.half_sizes * (1 + 2 / grid_size)
        runs = ink.find_runs(np.hstack([self.centers - reach, self.centers + reach]))
        linear = self.matrices * (grid_size / 2 / self.half_sizes[:, None])
        transforms = np.concatenate([linear, grid_size / 2 - linear @ self.centers[:, :, None]], axis=2)
        maps = np.zeros((len(linear), *map_shape), np.float32)
        _rasterize_runs(ink.points, ink.continues, *runs, transforms, 0, ORIENTATION_COUNT, maps)
        sizes = np.log((np.abs(self.matrices) @ self.half_sizes[:, :, None])[:, :, 0] / symbol_size)
        return np.hstack([np.sqrt(maps).reshape(-1, np.prod(map_shape)), sizes], dtype=np.float32)

    def encode_edges(self, target_boxes: np.ndarray) -> np.ndarray:
        """Return the edge distributions whose means move each box onto its target."""
        edge_offsets = self.constants.edge_offsets
        offsets = self.project_boxes(target_boxes) - self.project_boxes(self.boxes)
        distances = np.clip(offsets, edge_offsets[0], edge_offsets[-1])[:, :, None] - edge_offsets
        weights = np.maximum(1 - np.abs(distances) / (edge_offsets[1] - edge_offsets[0]), 0)
        return weights.reshape(-1, self.constants.edge_output_count)

    def decode_boxes(self, logits: np.ndarray) -> np.ndarray:
        """Move the edges of each box by the means of their predicted distributions."""
        edge_offsets, edge_logits = self.constants.edge_offsets, logits[:, : self.constants.edge_output_count]
        distributions = compute_softmax(edge_logits.reshape(-1, 4, len(edge_offsets)))
        moved = self.project_boxes(self.boxes) + (distributions * edge_offsets).sum(axis=2)
        corners = np.sort(moved.reshape(-1, 2, 2) @ self.matrices, axis=1)
        return (corners * self.half_sizes[:, None] + self.centers[:, None]).reshape(-1, 4)


def decode_probabilities(logits: np.ndarray, constants: BoxConstants) -> np.ndarray:
    """Return, for each class, the probability that the box is that of one of its symbols."""
    return compute_softmax(logits[:, constants.edge_output_count :])[:, 1:]


@compile_kernel()
def _rasterize_runs(
    points: np.ndarray,
    continues: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    run_offsets: np.ndarray,
    transforms: np.ndarray,
    first_channel: int,
    bin_count: int,
    maps: np.ndarray,
) -> None:
    """The channels are arguments because numba would compile the callees again for constants."""
    for view in range(len(maps)):
        transform, view_maps = transforms[view], maps[view]
        for run in range(run_offsets[view], run_offsets[view + 1]):
            start, stop = starts[run], starts[run] + lengths[run]
            add_stroke(points, start, stop, transform, view_maps, first_channel, bin_count)
            if not continues[start]:
                add_point(points, start, transform, view_maps, bin_count, 1.0)
            if not continues[stop]:
                add_point(points, stop - 1, transform, view_maps, bin_count, 1.0)
