import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.utils.linear_algebra import multiply_rows


@given(
    st.integers(1, 600), st.integers(1, 300), st.integers(0, 99), st.sampled_from([np.float32, np.float64])
)
def test_a_row_is_the_same_at_any_index_of_any_batch(input_count, output_count, start, dtype):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(100, input_count)).astype(dtype)
    weights = generator.normal(size=(input_count, output_count)).astype(dtype)
    product = multiply_rows(rows, weights)
    np.testing.assert_allclose(product, rows @ weights, atol=1e-3)
    np.testing.assert_array_equal(multiply_rows(rows[start:], weights), product[start:])
