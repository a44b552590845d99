"""A one-against-one RBF support vector machine: fitted by scikit-learn, stored and evaluated as arrays."""

import warnings
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, Field
lazy from sklearn.svm import SVC

from sketchrec.columns import decode_matrix
from sketchrec.geometry.ragged import compute_offsets
from sketchrec.learning.calibration import select_calibration_value
from sketchrec.learning.pairwise_coupling import couple_probabilities
from sketchrec.step import Batch, ClassifierStep, State, StateLayout
from sketchrec.utils.chunks import iterate_chunks
from sketchrec.utils.linear_algebra import multiply_rows
from sketchrec.utils.ranks import rank_in_groups

# The inverse temperature where no held-out row can estimate it, and the center of its prior.
DEFAULT_INVERSE_TEMPERATURE = 4.0
INVERSE_TEMPERATURE_OCTAVES = np.arange(-6, 7) / 4
# Bounds the class pairs times held-out rows that each candidate inverse temperature is scored on.
INVERSE_TEMPERATURE_DECISION_LIMIT = 2_000_000
PRELIMINARY_ROW_LIMIT = 4000
CHUNK_ROW_COUNT = 384
# Bounds the rows times squared class count of a chunk.
CHUNK_VALUE_LIMIT = 10_000_000
SVM_LAYOUT: StateLayout = {
    "classes": (np.str_, ("class",)),
    "feature_means": (np.float64, ("feature",)),
    "feature_scales": (np.float64, ("feature",)),
    "exponent_weights": (np.float32, ("term", "support vector")),
    "support_offsets": (np.int64, ("class offset",)),
    "coefficients": (np.float32, ("support vector", "other class")),
    "intercepts": (np.float32, ("class pair",)),
    "slope": (np.float64, ()),
}


class SvmParameters(BaseModel):
    """The parameters of the steps that fit a support vector machine."""

    penalty: float = Field(10.0, gt=0, description="The penalty C of margin violations.")
    kernel_scale: float = Field(1.0, gt=0, description="RBF gamma times the total feature variance.")
    standardize: bool = Field(False, description="Whether each feature is scaled to unit variance.")
    row_limit: int = Field(
        20_000, ge=1, description="Largest number of training rows. The largest classes are sampled down."
    )


class SvmClassifier(SvmParameters, ClassifierStep):
    """A classifier of the matrix column `features`, with one row per symbol, of the table `inputs[0]`."""

    state_layout = SVM_LAYOUT

    def fit(self, batch: Batch) -> State:
        is_held_out = batch.is_calibration[batch.get_symbol_columns()["sketch_index"]]
        generator = batch.create_generator(self.name)
        return fit_svm(self.get_features(batch), batch.get_labels(), is_held_out, self, generator)

    def predict_proba(self, batch: Batch) -> np.ndarray:
        return compute_probabilities(batch.states[self.name], self.get_features(batch))

    def get_features(self, batch: Batch) -> np.ndarray:
        return decode_matrix(batch.tables[self.inputs[0]]["features"])


def fit_svm(
    features: np.ndarray,
    labels: np.ndarray,
    is_held_out: np.ndarray,
    parameters: SvmParameters,
    generator: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Fit on all rows, and return the state for `compute_probabilities`, with the sorted labels as `classes`.

    A preliminary fit without the rows `is_held_out` gives the inverse temperature of the sigmoid that
    turns decision values into probabilities. One value serves all class pairs, so a class may have one row.
    """
    rows = limit_rows(labels, parameters.row_limit, generator)
    features, labels, is_held_out = features[rows], labels[rows], is_held_out[rows]
    inverse_temperature = DEFAULT_INVERSE_TEMPERATURE
    is_scored = is_held_out & np.isin(labels, labels[~is_held_out])
    if is_scored.any():
        rows = np.flatnonzero(~is_held_out)
        rows = rows[limit_rows(labels[rows], PRELIMINARY_ROW_LIMIT, generator)]
        preliminary = fit_decision_functions(features[rows], labels[rows], parameters)
        scored = generator.permutation(np.flatnonzero(is_scored))
        scored = scored[: INVERSE_TEMPERATURE_DECISION_LIMIT // len(preliminary["classes"]) ** 2 + 1]
        inverse_temperature = select_inverse_temperature(preliminary, features[scored], labels[scored])
    return {**fit_decision_functions(features, labels, parameters), "slope": np.array(inverse_temperature)}


def limit_rows(labels: np.ndarray, row_limit: int, generator: np.random.Generator) -> np.ndarray:
    """Return up to `row_limit` sorted row indices, but one of every class; the largest classes lose rows."""
    ranks = rank_in_groups(labels, generator.random(len(labels)))
    return np.sort(np.lexsort([labels, ranks])[: max(row_limit, np.count_nonzero(ranks == 0))])


def fit_decision_functions(
    features: np.ndarray, labels: np.ndarray, parameters: SvmParameters
) -> dict[str, np.ndarray]:
    """Fit one machine per class pair. Features are centered and scaled such that gamma is 1."""
    classes, class_indices = np.unique(labels, return_inverse=True)
    means, variances = features.mean(axis=0, dtype=np.float64), features.var(axis=0, dtype=np.float64)
    is_variable = variances > 1e-12 * np.mean(variances + means**2)
    divisors = variances * is_variable.sum() if parameters.standardize else variances.sum()
    scales = np.sqrt(is_variable * parameters.kernel_scale / np.where(is_variable, divisors, 1))
    scaled = (features - means) * scales
    vectors, coefficients, intercepts = scaled[:0], np.zeros((0, 0)), np.zeros(0)
    support_counts = np.zeros(1, np.int64)
    if len(classes) > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%")
            machine = SVC(C=parameters.penalty, gamma=1.0, cache_size=100).fit(scaled, class_indices)
        # scikit-learn negates a binary problem; elsewhere a positive value favors the pair's first class.
        sign = -1 if len(classes) == 2 else 1
        vectors, support_counts = machine.support_vectors_, machine.n_support_
        coefficients, intercepts = sign * machine.dual_coef_.T, sign * machine.intercept_
    # A row (x, 1, |x|²) times these columns is -|x - v|² for each support vector v.
    exponents = np.vstack([2 * vectors.T, -np.square(vectors).sum(axis=1), np.full(len(vectors), -1)])
    return {
        "classes": classes,
        "feature_means": means,
        "feature_scales": scales,
        "exponent_weights": exponents.astype(np.float32, order="C"),
        "support_offsets": compute_offsets(support_counts),
        "coefficients": coefficients.astype(np.float32, order="C"),
        "intercepts": intercepts.astype(np.float32),
    }


def select_inverse_temperature(state: State, features: np.ndarray, labels: np.ndarray) -> float:
    """Return the candidate inverse temperature of greatest posterior probability under a log-normal prior."""
    decisions = compute_decision_values(state, features)
    return select_calibration_value(
        lambda inverse_temperature: couple_probabilities(
            decisions, inverse_temperature, len(state["classes"])
        ),
        np.searchsorted(state["classes"], labels),
        DEFAULT_INVERSE_TEMPERATURE,
        INVERSE_TEMPERATURE_OCTAVES,
    )


def compute_decision_values(state: State, features: np.ndarray) -> np.ndarray:
    """Return one column per class pair (i, j) with i < j. A positive value favors class i."""
    scaled = (features - state["feature_means"]) * state["feature_scales"]
    rows = np.column_stack([scaled, np.ones(len(scaled)), np.square(scaled).sum(axis=1)]).astype(np.float32)
    class_count = len(state["classes"])
    # Entry (i, k) is the sum over the support vectors of class i in its machine against its k-th other class.
    sums = np.zeros((len(rows), class_count, class_count - 1), np.float32)
    if class_count > 1:
        for index, (start, stop) in enumerate(pairwise(state["support_offsets"].tolist())):
            exponents = multiply_rows(rows, state["exponent_weights"][:, start:stop])
            sums[:, index] = multiply_rows(
                np.exp(exponents, out=exponents), state["coefficients"][start:stop]
            )
    first, second = np.triu_indices(class_count, 1)
    return sums[:, first, second - 1] + sums[:, second, first] + state["intercepts"]


def compute_probabilities(state: State, features: np.ndarray) -> np.ndarray:
    """Return class probabilities of shape (row_count, class_count), in the order of `state["classes"]`."""
    class_count, inverse_temperature = len(state["classes"]), float(state["slope"])
    chunks = iterate_chunks(len(features), min(CHUNK_ROW_COUNT, CHUNK_VALUE_LIMIT // class_count**2 + 1))
    decisions = (compute_decision_values(state, features[chunk]) for chunk in chunks)
    return np.concatenate(
        [couple_probabilities(values, inverse_temperature, class_count) for values in decisions]
    )
