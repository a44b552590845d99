"""The `primitives` step: the lines, arcs and ellipses of every symbol, independent of any fold."""

import math

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.classifiers.structural.descriptors import SAMPLE_COUNT
from sketchrec.columns import decode_matrix, encode_matrix
from sketchrec.geometry.normalization import MomentConstants, normalize_moments
from sketchrec.geometry.primitive_fitting import PrimitiveConstants, Thresholds
from sketchrec.geometry.primitives import (
    KIND_NAMES,
    SymbolPrimitives,
    concatenate_primitives,
    find_primitives,
)
from sketchrec.geometry.ragged import gather_symbol_ink
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.step import Batch, Step
from sketchrec.utils.chunks import iterate_chunks

CHUNK_SYMBOL_COUNT = 512


class Primitives(Step):
    """Normalize and resample each symbol, and segment its strokes into lines, arcs and ellipses."""

    name = "primitives"
    task_family = "ExtractPrimitives"

    second_moment: float = Field(
        5000.0,
        ge=1,
        description="The second moment ρ² of a normalized symbol, which defines normalized units.",
    )
    spacing: float = Field(4.0, gt=0, description="Distance between resampled points, in normalized units.")
    corner_angle: float = Field(40.0, gt=0, le=180, description="Smallest turn at a corner, in degrees.")
    max_line_error: float = Field(
        0.035, ge=0, description="Line test: RMS distance from the least squares line, over the chord length."
    )
    max_line_area: float = Field(
        0.05, ge=0, description="Line test: area between ink and chord, over the squared chord length."
    )
    max_line_length_ratio: float = Field(1.08, ge=1, description="Line test: ink length over chord length.")
    max_ellipse_error: float = Field(
        0.1, ge=0, description="Ellipse test: mean distance from the ellipse, over its radius."
    )
    max_arc_error: float = Field(
        0.025, ge=0, description="Arc test: mean distance from the circle, over the ink length."
    )
    min_ndde: float = Field(
        0.65, ge=0, le=1, description="Curve tests: normalized distance between direction extremes."
    )
    max_dcr: float = Field(6.0, ge=1, description="Curve tests: largest over mean change of direction.")
    max_count: int = Field(
        24, ge=1, le=SAMPLE_COUNT, description="Primitives kept per symbol, the longest first."
    )
    moment_constants: MomentConstants = MomentConstants()
    constants: PrimitiveConstants = PrimitiveConstants()

    def transform(self, batch: Batch) -> pa.Table:
        ink, centroids, scales = normalize_moments(
            gather_symbol_ink(batch.sketches), self.moment_constants, math.sqrt(self.second_moment)
        )
        thresholds = Thresholds(*(getattr(self, name) for name in Thresholds._fields))
        indices = np.arange(ink.symbol_count)
        resampled = (
            resample_strokes(ink.select_symbols(indices[rows]), self.spacing)
            for rows in iterate_chunks(ink.symbol_count, CHUNK_SYMBOL_COUNT)
        )
        primitives = concatenate_primitives(
            [find_primitives(chunk, thresholds).select_longest(self.max_count) for chunk in resampled]
        )
        symbols = primitives.get_symbol_indices()
        centroids, scales = centroids[symbols], scales[symbols]
        return pa.table(
            {
                **{name: column[symbols] for name, column in batch.get_symbol_columns().items()},
                "primitive_index": (np.arange(len(symbols)) - primitives.offsets[symbols]).astype(np.int32),
                "label": pa.array(KIND_NAMES).take(primitives.kinds),
                "x": encode_matrix(primitives.outlines.real * scales[:, None] + centroids[:, :1]),
                "y": encode_matrix(primitives.outlines.imag * scales[:, None] + centroids[:, 1:]),
                "centroid_x": centroids[:, 0].copy(),
                "centroid_y": centroids[:, 1].copy(),
                "scale": scales,
            }
        )


def decode_primitives(table: pa.Table) -> SymbolPrimitives:
    """Return the primitives of a `primitives` table in normalized units."""
    scales = table["scale"].to_numpy()[:, None]
    x, y = (
        (decode_matrix(table[axis]) - table[f"centroid_{axis}"].to_numpy()[:, None])
        / np.where(scales > 0, scales, 1)
        for axis in "xy"
    )
    kinds = (table["label"].to_numpy()[:, None] == np.array(KIND_NAMES, object)).argmax(axis=1)
    offsets = np.append(np.flatnonzero(table["primitive_index"].to_numpy() == 0), len(table))
    return SymbolPrimitives(kinds.astype(np.int8), x + 1j * y, offsets)
