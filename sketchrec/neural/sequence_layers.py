"""Layers on tensors of the shape (sequence_count, length, channel_count)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sketchrec.neural.tape import Tensor


def extract_windows(sequences: Tensor, window_length: int, stride: int) -> Tensor:
    """Concatenate the channels of each window's steps. A linear layer on the result is a convolution."""
    sequence_count, length, channel_count = sequences.value.shape
    flat = sequences.value.reshape(sequence_count, length * channel_count)
    windows = sliding_window_view(flat, window_length * channel_count, axis=1)[:, :: stride * channel_count]
    if not sequences.requires_gradient:
        return Tensor(sequences.tape, windows)

    def propagate(gradient: np.ndarray) -> None:
        window_count = gradient.shape[1]
        steps = gradient.reshape(sequence_count, window_count, window_length, channel_count)
        sums = np.zeros(sequences.value.shape, gradient.dtype)
        for offset in range(window_length):
            sums[:, offset : offset + stride * window_count : stride] += steps[:, :, offset]
        sequences.add_gradient(sums)

    return sequences.tape.record(windows, propagate)


def pool_sequences(sequences: Tensor, mean_gain: float) -> Tensor:
    """Return one row per sequence: `mean_gain` times each channel's mean, then each channel's maximum."""
    values = sequences.value
    _, length, channel_count = values.shape
    maxima = values.max(axis=1)

    def propagate(gradient: np.ndarray) -> None:
        result = (values == maxima[:, None]) * gradient[:, None, channel_count:]
        result += gradient[:, None, :channel_count] * (mean_gain / length)
        sequences.add_gradient(result)

    return sequences.tape.record(np.hstack([mean_gain * values.mean(axis=1), maxima]), propagate)
