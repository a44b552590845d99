"""The Arrow form of bullseyes: one row per symbol, with lists over its bullseyes."""

import numpy as np
import pyarrow as pa

from sketchrec.columns import decode_ragged, encode_ragged
from sketchrec.features.bullseyes import (
    BullseyeParameters,
    RingConstants,
    SparseHistograms,
    extract_bullseyes,
)
from sketchrec.geometry.ragged import SymbolInk


def build_bullseye_table(ink: SymbolInk, parameters: BullseyeParameters) -> pa.Table:
    """Extract bullseyes. The outer `radius`, `center_x` and `center_y` are in the units of `ink`."""
    bullseyes = extract_bullseyes(ink, parameters)
    histograms, offsets = bullseyes.histograms, bullseyes.symbol_offsets
    center_x, center_y, scales = np.repeat(bullseyes.transforms.T, np.diff(offsets), axis=1)
    x, y = bullseyes.ink.points.take(bullseyes.point_indices, axis=0).T
    angles = np.arctan2(bullseyes.tangents[:, 1], bullseyes.tangents[:, 0])
    return pa.table(
        {
            "radius": parameters.radius / bullseyes.transforms[:, 2],
            "center_x": encode_ragged(x / scales + center_x, offsets),
            "center_y": encode_ragged(y / scales + center_y, offsets),
            "tangent_angles": encode_ragged(angles, offsets),
            "bins": encode_ragged(encode_ragged(histograms.bins, histograms.offsets), offsets),
            "counts": encode_ragged(encode_ragged(histograms.counts, histograms.offsets), offsets),
        }
    )


def decode_histograms(table: pa.Table, rings: RingConstants) -> tuple[SparseHistograms, np.ndarray]:
    """Return the histograms of a bullseye table and their offsets by symbol."""
    bin_lists, symbol_offsets = decode_ragged(table["bins"])
    bins, offsets = decode_ragged(bin_lists)
    counts = decode_ragged(table["counts"])[0].flatten()
    return SparseHistograms(bins.to_numpy(), counts.to_numpy(), offsets, rings), symbol_offsets
