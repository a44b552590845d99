"""Magnitudes of Zernike moments, which are invariant under rotation and reflection."""

import numpy as np

from sketchrec.utils.compilation import compile_kernel


def list_moments(order: int) -> np.ndarray:
    """Return the rows (n, m) with 2 <= n <= `order`, 0 <= m <= n and n - m even.

    Orders 0 and 1 are constant for centered ink of unit weight.
    """
    return np.array([(n, m) for n in range(2, order + 1) for m in range(n % 2, n + 1, 2)])


def compute_magnitudes(points: np.ndarray, offsets: np.ndarray, order: int) -> np.ndarray:
    """Return |A_nm| = (n + 1) / π · |mean of V_nm over the points| per symbol, in `list_moments` order.

    Symbol `i` has the points `offsets[i]` to `offsets[i + 1]`, at least one, within the unit disk.
    """
    orders = list_moments(order)[:, 0]
    counts = np.diff(offsets)
    sums = np.zeros((len(counts), len(orders)), complex)
    workspace = np.empty((2, order + 2, counts.max(initial=0)))
    _sum_polynomials(points[:, 0].copy(), points[:, 1].copy(), offsets, workspace[0], workspace[1], sums)
    return np.abs(sums) * ((orders + 1) / np.pi) / counts[:, None]


@compile_kernel(fastmath={"reassoc", "contract"})
def _sum_polynomials(
    all_x: np.ndarray,
    all_y: np.ndarray,
    offsets: np.ndarray,
    real: np.ndarray,
    imaginary: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum V_nm by the recurrence V[n, m] = z V[n - 1, m - 1] + conj(z) V[n - 1, m + 1] - V[n - 2, m].

    Unlike the factorial series, it is stable at high orders. Row `m` of `real` and `imaginary` holds the
    latest V[n, m] at each point; V[n, -1] is the conjugate of V[n, 1].
    """
    for symbol in range(len(sums)):
        x, y = all_x[offsets[symbol] : offsets[symbol + 1]], all_y[offsets[symbol] : offsets[symbol + 1]]
        for m in range(len(real)):
            for index in range(len(x)):
                real[m, index], imaginary[m, index] = m == 0, 0.0
        column = 0
        for n in range(1, len(real) - 1):
            for m in range(n % 2, n + 1, 2):
                lower_real, lower_imaginary, sign = (
                    real[abs(m - 1)],
                    imaginary[abs(m - 1)],
                    1.0 if m else -1.0,
                )
                upper_real, upper_imaginary = real[m + 1], imaginary[m + 1]
                own_real, own_imaginary = real[m], imaginary[m]
                real_sum = imaginary_sum = 0.0
                for index in range(len(x)):
                    a, b = lower_real[index], sign * lower_imaginary[index]
                    c, d = upper_real[index], upper_imaginary[index]
                    real_value = x[index] * (a + c) + y[index] * (d - b) - own_real[index]
                    imaginary_value = x[index] * (b + d) + y[index] * (a - c) - own_imaginary[index]
                    own_real[index], own_imaginary[index] = real_value, imaginary_value
                    real_sum += real_value
                    imaginary_sum += imaginary_value
                if n >= 2:
                    sums[symbol, column] = complex(real_sum, imaginary_sum)
                    column += 1
