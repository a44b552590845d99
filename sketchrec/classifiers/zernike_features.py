"""The `zernike` step: the Zernike moment magnitudes of every symbol, independent of any fold."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import encode_matrix
from sketchrec.features.zernike_moments import compute_magnitudes
from sketchrec.geometry.normalization import MomentConstants, normalize_moments
from sketchrec.geometry.ragged import SymbolInk, gather_symbol_ink
from sketchrec.geometry.resampling import resample_strokes
from sketchrec.step import Batch, Step
from sketchrec.utils.chunks import iterate_chunks

CHUNK_SYMBOL_COUNT = 512


class ZernikeFeatures(Step):
    """Map each symbol into the unit disk and compute the magnitudes of its Zernike moments."""

    name = "zernike"
    task_family = "ComputeZernikeMoments"

    order: int = Field(14, ge=2, le=64, description="Highest order of the moments.")
    spacing: float = Field(
        0.06, gt=0, description="Distance between resampled points, in root mean square radii of the ink."
    )
    moment_constants: MomentConstants = MomentConstants()

    def transform(self, batch: Batch) -> pa.Table:
        ink = gather_symbol_ink(batch.sketches)
        indices = np.arange(ink.symbol_count)
        chunks = iterate_chunks(ink.symbol_count, CHUNK_SYMBOL_COUNT)
        features = np.concatenate(
            [self.compute_features(ink.select_symbols(indices[rows])) for rows in chunks]
        )
        return pa.table({**batch.get_symbol_columns(), "features": encode_matrix(features)})

    def compute_features(self, ink: SymbolInk) -> np.ndarray:
        """The disk is centered on the centroid and passes through the farthest resampled point."""
        normalized, _, _ = normalize_moments(ink, self.moment_constants)
        points, stroke_offsets, symbol_offsets = resample_strokes(normalized, self.spacing)
        offsets = stroke_offsets[symbol_offsets]
        radii = np.sqrt(np.maximum.reduceat(points[:, 0] ** 2 + points[:, 1] ** 2, offsets[:-1]))
        points /= np.repeat(np.maximum(radii, 1), np.diff(offsets))[:, None]
        return compute_magnitudes(points, offsets, self.order).astype(np.float32)
