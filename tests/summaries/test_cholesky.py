import numpy as np
import pytest
from numpy.testing import assert_allclose

from slicewise.summaries.cholesky import cholesky_in_order


def test_later_repeats_and_constants_are_left_out_and_the_rest_is_whitened(rng):
    a, b, c = rng.normal(size=(3, 50))
    correlations = np.pad(np.corrcoef([a, b, a - b, c, a]), (1, 0))
    root, inverse, kept = cholesky_in_order(correlations)
    assert kept.tolist() == [1, 2, 4]
    assert_allclose(root.T @ root, correlations[np.ix_(kept, kept)], atol=1e-12)
    assert_allclose(inverse @ root, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("margin", [1e-2, 1e-3, 1e-4])
def test_a_thin_margin_is_seen_to_be_revenue_less_cost(rng, margin):
    for _ in range(20):
        revenue, noise, other = rng.normal(size=(3, 500))
        cost = revenue + margin * noise
        correlations = np.corrcoef([revenue, cost, revenue - cost, other])
        assert cholesky_in_order(correlations).kept.tolist() == [0, 1, 3]
