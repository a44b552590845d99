"""Features of a group's own ink and of the neighboring ink. They do not depend on the drawing order."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
lazy from scipy.sparse import csr_array

from sketchrec.detectors.grouping.graph_features import compress_lengths, stack_features
from sketchrec.detectors.grouping.membership import build_adjacency
from sketchrec.detectors.grouping.neighbors import Graph
from sketchrec.features.orientation_maps import ORIENTATION_COUNT, add_point, add_stroke
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.utils.compilation import compile_kernel


class ShapeConstants(NamedTuple):
    # The cells per side of the maps of a group and of its neighbors.
    group_size: int = 8
    context_size: int = 4
    # The width of each map, in standard deviations of the group's ink.
    group_extent: float = 4.4
    context_extent: float = 8.0
    # 0 keeps the aspect ratio of a group, and 1 stretches the group to a square.
    aspect_normalization: float = 0.6
    # Lengths below this value, in the sketch's unit, are not resolved.
    resolution: float = 0.03

    @property
    def map_shapes(self) -> tuple[tuple[int, int, int], ...]:
        """(channel_count, height, width). After the orientations come stroke ends and a group's cut ends."""
        return (ORIENTATION_COUNT + 2, self.group_size, self.group_size), (
            ORIENTATION_COUNT + 1,
            self.context_size,
            self.context_size,
        )


@dataclass(frozen=True)
class GroupInk:
    """The groups of one or several sketches, in the form that `compute_features` reads.

    Attributes:
        vertex_counts, is_cut: One row per segment.
        listed_segments: For each group in turn, its members and then their neighbors.
        list_sizes: The member count and the neighbor count of each group.
        centers, covariances: The moments of each group's ink.
        scalars: Features of each group that linear maps do not change, after the ink length in column 0.
    """

    vertices: np.ndarray
    vertex_counts: np.ndarray
    is_cut: np.ndarray
    listed_segments: np.ndarray
    list_sizes: np.ndarray
    centers: np.ndarray
    covariances: np.ndarray
    scalars: np.ndarray
    constants: ShapeConstants

    @classmethod
    def from_groups(cls, graph: Graph, membership: csr_array, constants: ShapeConstants) -> Self:
        """Describe at least one group of one sketch."""
        segments = graph.segments
        neighborhood = membership @ build_adjacency(graph, np.ones(len(graph.sources)))
        entries = (neighborhood - len(segments) * membership).tocoo()
        lists = 2 * entries.row + (entries.data > 0)
        samples = segments.samples.astype(np.complex128)
        x, y = samples.real, samples.imag
        moments = np.stack([np.ones_like(x), x, y, x * x, x * y, x * y, y * y]).mean(axis=2).T
        moments = membership @ (moments * (segments.lengths[:, None] + constants.resolution))
        moments = moments[:, 1:] / moments[:, :1]
        centers = moments[:, :2]
        start_counts = ~segments.is_cut[:, 0]
        totals = [
            segments.lengths,
            np.ones(len(segments)),
            start_counts,
            np.diff(segments.vertex_offsets) - 1,
        ]
        return cls(
            segments.vertices,
            np.diff(segments.vertex_offsets),
            segments.is_cut,
            entries.col[np.lexsort((entries.col, lists))].astype(np.int64),
            np.bincount(lists, minlength=2 * len(centers)).reshape(-1, 2),
            centers,
            moments[:, 2:].reshape(-1, 2, 2) - centers[:, :, None] * centers[:, None],
            membership @ np.column_stack(totals),
            constants,
        )

    @classmethod
    def concatenate_parts(cls, parts: Sequence[Self]) -> Self:
        arrays = {
            field.name: np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(cls)
            if field.name != "constants"
        }
        first_segments = compute_offsets([len(part.is_cut) for part in parts])[:-1]
        arrays["listed_segments"] += np.repeat(first_segments, [len(part.listed_segments) for part in parts])
        return cls(**arrays, constants=parts[0].constants)

    def compute_features(self, rows: np.ndarray, linear_maps: np.ndarray) -> np.ndarray:
        """Return one float32 row for each of the groups `rows`, after its (2, 2) matrix in `linear_maps`."""
        constants = self.constants
        covariances = linear_maps @ self.covariances[rows] @ linear_maps.mT
        variances = np.maximum(covariances[:, [0, 1], [0, 1]], 0)
        deviations = np.sqrt(variances + (constants.resolution / 3) ** 2)
        largest = deviations.max(axis=1, keepdims=True)
        scales = largest * np.maximum(deviations / largest, 0.1) ** constants.aspect_normalization
        transforms = np.empty((len(rows), 2, 2, 3))
        grids = (
            (constants.group_size, constants.group_extent),
            (constants.context_size, constants.context_extent),
        )
        for grid, (size, extent) in enumerate(grids):
            linear_part = linear_maps * (size / extent / scales[:, :, None])
            transforms[:, grid, :, :2] = linear_part
            transforms[:, grid, :, 2] = size / 2 - (linear_part * self.centers[rows, None]).sum(axis=2)
        maps = [np.zeros((len(rows), *shape), np.float32) for shape in constants.map_shapes]
        _rasterize_groups(
            self.vertices,
            compute_offsets(self.vertex_counts),
            self.is_cut,
            self.listed_segments,
            compute_offsets(self.list_sizes.ravel()),
            rows,
            transforms,
            *maps,
        )
        lengths = self.scalars[rows, 0] * np.sqrt(np.abs(np.linalg.det(linear_maps)))
        scalars = stack_features(
            compress_lengths(3.5 * deviations.T, constants.resolution),
            compress_lengths(lengths, constants.resolution),
            np.log(1 + lengths / largest[:, 0]),
            np.log(deviations[:, 0] / deviations[:, 1]),
            np.log(deviations.min(axis=1) / largest[:, 0]),
            (covariances[:, 0, 1] / deviations.prod(axis=1)).clip(-1, 1),
            np.log(1 + self.scalars[rows, 1:].T),
        )
        return np.hstack([*(np.sqrt(grid, out=grid).reshape(len(rows), -1) for grid in maps), scalars])


@compile_kernel()
def _rasterize_groups(
    vertices: np.ndarray,
    vertex_offsets: np.ndarray,
    is_cut: np.ndarray,
    listed_segments: np.ndarray,
    list_offsets: np.ndarray,
    rows: np.ndarray,
    transforms: np.ndarray,
    group_maps: np.ndarray,
    context_maps: np.ndarray,
) -> None:
    # Passing constants as int64 keeps numba from compiling the callees again for literal types.
    first_channel: Any = np.int64(0)
    bin_count: Any = np.int64(ORIENTATION_COUNT)
    for index in range(len(rows)):
        for grid in range(2):
            maps, transform = context_maps[index] if grid else group_maps[index], transforms[index, grid]
            first, last = list_offsets[2 * rows[index] + grid], list_offsets[2 * rows[index] + grid + 1] - 1
            for position in range(first, last + 1):
                segment = listed_segments[position]
                start, stop = vertex_offsets[segment], vertex_offsets[segment + 1]
                add_stroke(vertices, start, stop, transform, maps, first_channel, bin_count)
                for end in range(2):
                    channel = bin_count
                    if is_cut[segment, end]:
                        step = 2 * end - 1
                        is_inside = first <= position + step <= last
                        if grid or (is_inside and listed_segments[position + step] == segment + step):
                            continue
                        channel += 1
                    add_point(vertices, stop - 1 if end else start, transform, maps, channel, 1.0)
