import numpy as np
import pytest
from scipy import stats

from sketchrec.metrics.bootstrap import Bootstrap


def test_interval_equals_that_of_scipy_over_writers():
    generator = np.random.default_rng(0)
    writer_index = np.repeat(np.arange(25), 40)
    flags = generator.random(1000) < generator.uniform(0.4, 1, 25)[writer_index]
    bootstrap = Bootstrap.from_writers(writer_index, seed=0)
    expected = stats.bootstrap([flags.reshape(25, 40).mean(axis=1)], np.mean, method="percentile", rng=0)
    interval = bootstrap.compute_interval(bootstrap.resample_mean(np.arange(1000), flags))
    assert (bootstrap.unit, bootstrap.unit_count) == ("writer", 25)
    assert interval == pytest.approx(list(expected.confidence_interval), abs=0.006)


@pytest.mark.parametrize("writer", [-1, 0])
def test_pooled_sketches_give_the_binomial_interval(writer):
    flags = np.arange(20_000) < 16_000
    bootstrap = Bootstrap.from_writers(np.full(len(flags), writer), seed=0)
    low, high = bootstrap.compute_interval(bootstrap.resample_mean(np.arange(len(flags)), flags))
    assert (bootstrap.unit, bootstrap.unit_count) == ("sketch", 20_000)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / len(flags)), rel=0.1)


def test_one_sketch_has_no_interval():
    bootstrap = Bootstrap.from_writers(np.array([0]), seed=0)
    assert bootstrap.compute_interval(bootstrap.resample_sum(np.array([3]))) is None
