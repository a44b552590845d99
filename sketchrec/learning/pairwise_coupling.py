"""Class probabilities from one-against-one decision values: method 2 of Wu, Lin and Weng (2004)."""

import numpy as np

from sketchrec.utils.compilation import compile_kernel

LOGIT_LIMIT = 16.0
ITERATION_LIMIT = 100
TOLERANCE = 1e-4


def couple_probabilities(decisions: np.ndarray, inverse_temperature: float, class_count: int) -> np.ndarray:
    """Return the class probabilities p that best agree with the pairwise probabilities r.

    r[i, j] = sigmoid(inverse_temperature * decision). `decisions` has one column per class pair (i, j) with
    i < j. Each result row minimizes Σ (r[j, i] p[i] - r[i, j] p[j])² subject to Σ p = 1.
    """
    probabilities = np.ones((len(decisions), class_count))
    if class_count > 1:
        logits = np.clip(
            decisions * np.float32(inverse_temperature),
            -LOGIT_LIMIT,
            LOGIT_LIMIT,
            dtype=np.float32,
            order="C",
        )
        _minimize_disagreement(np.exp(logits), np.empty((class_count + 1, class_count)), probabilities)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


@compile_kernel()
def _minimize_disagreement(odds: np.ndarray, scratch: np.ndarray, probabilities: np.ndarray) -> None:
    """Minimize p'Qp / (Σ p)² by coordinate descent. The rows of `probabilities` are left unnormalized."""
    class_count = probabilities.shape[1]
    quadratic, gradient = scratch[:class_count], scratch[class_count]
    for row in range(len(odds)):
        estimate = probabilities[row]
        for first in range(class_count):
            quadratic[first, first] = gradient[first] = 0.0
        pair = 0
        for first in range(class_count):
            for second in range(first + 1, class_count):
                loss = 1 / (1.0 + odds[row, pair])
                win = 1 - loss
                pair += 1
                quadratic[first, second] = quadratic[second, first] = -win * loss
                quadratic[first, first] += loss * loss
                quadratic[second, second] += win * win
                gradient[first] += loss / win
                gradient[second] += win / loss
        # The start, from the sums of the odds against each class, is exact for consistent pairwise odds.
        for first in range(class_count):
            estimate[first] = 1 / (1 + gradient[first])
            gradient[first] = 0.0
        total = objective = 0.0
        for first in range(class_count):
            value = estimate[first]
            for second in range(class_count):
                gradient[second] += quadratic[first, second] * value
        for first in range(class_count):
            total += estimate[first]
            objective += estimate[first] * gradient[first]
        for _ in range(ITERATION_LIMIT):
            largest_change = 0.0
            for first in range(class_count):
                change = (objective / total - gradient[first]) / quadratic[first, first]
                objective += change * (change * quadratic[first, first] + 2 * gradient[first])
                estimate[first] = max(estimate[first] + change, 0.0)
                total += change
                largest_change = max(largest_change, abs(change))
                for second in range(class_count):
                    gradient[second] += quadratic[first, second] * change
            if largest_change < TOLERANCE * total:
                break
