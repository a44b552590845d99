"""Distances between bullseyes and codewords, and their summaries (Oltmans 2007, 2.4 and 3.2)."""

import numpy as np

from sketchrec.features.bullseyes import BIN_COUNT, REVERSAL_MASK, SparseHistograms
from sketchrec.utils.compilation import compile_kernel

MAXIMUM_DISTANCE = 2.0
# Stands for the reciprocal of an empty bin. Its fourth power is within the float32 range.
EMPTY_RECIPROCAL = 1e9
VECTOR_WIDTH = 16


def compute_weighted_histograms(histograms: SparseHistograms) -> np.ndarray:
    """Return dense histograms, divided by the radial width of each bin and normalized to unit sum."""
    dense = np.zeros((len(histograms.offsets) - 1, BIN_COUNT))
    rows = np.repeat(np.arange(len(dense)), np.diff(histograms.offsets))
    dense[rows, histograms.bins] = histograms.counts / histograms.rings.compute_bin_widths()[histograms.bins]
    return (dense / dense.sum(axis=1, keepdims=True)).astype(np.float32)


def compute_match_vectors(
    histograms: SparseHistograms, symbol_offsets: np.ndarray, codewords: np.ndarray
) -> np.ndarray:
    """Return the least Δ distance from each codeword to the bullseyes of each symbol, in either direction.

    `codewords` are weighted histograms. The result has the shape (symbol_count, codeword_count). A symbol
    without bullseyes is at `MAXIMUM_DISTANCE` from every codeword.
    """
    count = len(codewords)
    directed = np.concatenate([codewords, codewords[:, np.arange(BIN_COUNT) ^ REVERSAL_MASK]])
    width = -(-len(directed) // VECTOR_WIDTH) * VECTOR_WIDTH
    reciprocals = np.full((BIN_COUNT, width), EMPTY_RECIPROCAL, np.float32)
    reciprocals[:, : len(directed)] = 1 / np.maximum(directed.T, 1 / EMPTY_RECIPROCAL)
    similarities = np.zeros((len(symbol_offsets) - 1, width), np.float32)
    _maximize_similarities(
        np.require(histograms.bins, requirements="W"),
        np.require(histograms.counts, requirements="W"),
        histograms.offsets,
        symbol_offsets,
        histograms.rings.compute_bin_widths().astype(np.float32),
        reciprocals,
        np.zeros(BIN_COUNT + 4, np.uint32),
        np.zeros(BIN_COUNT + 4, np.float32),
        np.zeros(width, np.float32),
        similarities,
    )
    best = np.maximum(similarities[:, :count], similarities[:, count : 2 * count])
    return np.maximum(MAXIMUM_DISTANCE - 4 * best, 0)


def compute_distances(histograms: SparseHistograms, codewords: np.ndarray) -> np.ndarray:
    """Return the Δ distance of every bullseye to every codeword, in the nearer direction."""
    return compute_match_vectors(histograms, np.arange(len(histograms.offsets)), codewords)


def count_codewords(
    histograms: SparseHistograms, symbol_offsets: np.ndarray, codewords: np.ndarray
) -> np.ndarray:
    """Return, for each symbol and codeword, the number of bullseyes whose nearest codeword it is."""
    counts = np.zeros((len(symbol_offsets) - 1, len(codewords)), np.float32)
    symbols = np.repeat(np.arange(len(counts)), np.diff(symbol_offsets))
    np.add.at(counts, (symbols, compute_distances(histograms, codewords).argmin(axis=1)), 1)
    return counts


@compile_kernel(fastmath={"contract", "nnan", "nsz"})
def _maximize_similarities(
    bins: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
    symbol_offsets: np.ndarray,
    bin_widths: np.ndarray,
    codeword_reciprocals: np.ndarray,
    rows: np.ndarray,
    reciprocals: np.ndarray,
    sums: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Maximize S = Σ 1 / (1/p + 1/q) over each symbol's bullseyes; for unit-sum histograms Δ = 2 - 4 S.

    Only the non-empty bins of p contribute. Four terms are put over one denominator, to share a division.
    """
    for symbol in range(len(symbol_offsets) - 1):
        for bullseye in range(symbol_offsets[symbol], symbol_offsets[symbol + 1]):
            start = offsets[bullseye]
            entry_count = offsets[bullseye + 1] - start
            total = np.float32(0)
            for entry in range(entry_count):
                rows[entry] = bins[np.uint64(start + entry)]
                weight = np.float32(counts[np.uint64(start + entry)]) / bin_widths[rows[entry]]
                reciprocals[entry] = np.float32(1) / weight
                total += weight
            for entry in range(4):
                rows[entry_count + entry] = 0
                reciprocals[entry_count + entry] = np.float32(EMPTY_RECIPROCAL) / total
            for group in range((entry_count + 3) // 4):
                entry = 4 * group
                row_a, row_b, row_c, row_d = rows[entry], rows[entry + 1], rows[entry + 2], rows[entry + 3]
                own_a, own_b = total * reciprocals[entry], total * reciprocals[entry + 1]
                own_c, own_d = total * reciprocals[entry + 2], total * reciprocals[entry + 3]
                for column in range(len(sums)):
                    a = own_a + codeword_reciprocals[row_a, column]
                    b = own_b + codeword_reciprocals[row_b, column]
                    c = own_c + codeword_reciprocals[row_c, column]
                    d = own_d + codeword_reciprocals[row_d, column]
                    sums[column] += ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))
            for column in range(len(sums)):
                similarities[symbol, column] = max(similarities[symbol, column], sums[column])
                sums[column] = 0
