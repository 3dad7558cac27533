from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from scipy import optimize

from slicewise import InputError, LimitError, smooth_counts
from slicewise.density.poisson import fit_poisson

METHODS = ["auto", "penalised", "aitchison-aitken", "ordered", "boundary", "local", "gaussian"]
METHODS.append("simonoff")
COUNTS = np.array([4, 7, 11, 31, 13])


def test_aitchison_aitken_takes_the_cross_validated_weight():
    fit = smooth_counts(COUNTS, "aitchison-aitken")
    assert_allclose(fit.smoothing, [0.084117], atol=1e-6)
    assert_allclose(
        fit.probabilities, [0.075263, 0.115938, 0.170172, 0.441339, 0.197288], atol=1e-6
    )


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (1, [0.072787, 0.108798, 0.177996, 0.423233, 0.217187]),
        (2, [0.059356, 0.107657, 0.203486, 0.396272, 0.233230]),
    ],
)
def test_penalised_likelihood_gives_the_reference_values(order, expected):
    fit = smooth_counts(COUNTS, "penalised", smoothing=1, order=order)
    assert_allclose(fit.probabilities, expected, atol=1e-6)


def test_the_banded_two_way_fit_is_the_maximum_that_a_general_optimiser_finds(rng):
    counts = rng.poisson(3, (5, 4))

    def loss(flat):
        eta = flat.reshape(counts.shape)
        rough = 2 * (np.diff(eta, 2, 0) ** 2).sum() + 0.5 * (np.diff(eta, 2, 1) ** 2).sum()
        return (np.exp(eta) - counts * eta).sum() + rough

    best = np.exp(optimize.minimize(loss, np.zeros(20)).x).reshape(counts.shape)
    fit = smooth_counts(counts, "penalised", smoothing=[2, 0.5])
    assert_allclose(fit.expected, best, rtol=1e-4)


def test_the_ordered_kernel_is_its_formula():
    weights = np.exp(-np.abs(np.subtract.outer(range(5), range(5))) / 1.5)
    expected = weights / weights.sum(axis=0) @ COUNTS / COUNTS.sum()
    assert_allclose(smooth_counts(COUNTS, "ordered", smoothing=1.5).probabilities, expected)


@pytest.mark.parametrize(
    ("method", "counts"),
    [("boundary", 10.0 + 3 * np.arange(12)), ("local", 1000 * 1.3 ** np.arange(12))],
)
def test_boundary_corrections_keep_a_trend_up_to_the_ends(method, counts):
    assert_allclose(smooth_counts(counts, method, smoothing=2).expected, counts, rtol=1e-3)


@pytest.mark.parametrize("smoother", METHODS[1:-1])
def test_simonoff_combines_the_smoothed_rows_and_columns(rng, smoother):
    counts = rng.poisson(np.outer([4, 6, 9, 5], [1, 2, 3, 2, 1]))

    def smooth(line):
        return smooth_counts(line, smoother).probabilities

    rows = np.apply_along_axis(smooth, 1, counts) * smooth(counts.sum(axis=1))[:, None]
    columns = np.apply_along_axis(smooth, 0, counts) * smooth(counts.sum(axis=0))
    expected = np.sqrt(rows * columns)
    fit = smooth_counts(counts, "simonoff", smoother=smoother)
    assert_allclose(fit.probabilities, expected / expected.sum(), rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@given(
    arrays(np.int32, array_shapes(max_dims=3, max_side=4), elements=st.integers(0, 9)), st.data()
)
def test_any_table_gives_probabilities_and_keeps_its_structural_zeros(method, counts, data):
    counts.flat[0] += 1
    impossible = data.draw(arrays(bool, counts.shape)) & (counts == 0)
    probabilities = smooth_counts(counts, method, structural_zeros=impossible).probabilities
    assert probabilities.shape == counts.shape
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1)
    assert not probabilities[impossible].any()


@pytest.mark.parametrize(("shape", "rows"), [((50,), 50), ((10, 10), 200), ((8, 8, 8), 400)])
def test_sparse_counts_lose_three_quarters_of_their_error(rng, shape, rows):
    places = np.meshgrid(*(np.linspace(-2.2, 2.2, size) for size in shape))
    truth = np.exp(-sum(place**2 for place in places) / 2)
    truth /= truth.sum()
    tables = rng.multinomial(rows, truth.ravel(), 8).reshape(8, *shape)
    error = np.mean([((smooth_counts(own).probabilities - truth) ** 2).sum() for own in tables])
    assert error < 0.25 * (1 - (truth**2).sum()) / rows


def test_large_int32_counts_are_left_nearly_alone():
    counts = np.array([[48000, 9000], [31000, 12000]], dtype=np.int32)
    assert_allclose(smooth_counts(counts).probabilities, counts / 1e5, atol=0.003)


def test_labels_give_the_neighbours_and_the_result_keeps_the_given_order():
    by_frequency = pd.Series(COUNTS, name="count").sort_values()
    fit = smooth_counts(by_frequency)
    assert fit.to_series().index.tolist() == by_frequency.index.tolist()
    assert_allclose(fit.probabilities, smooth_counts(COUNTS).probabilities[by_frequency.index])


def test_text_labels_are_unordered_so_their_order_does_not_matter(rng):
    table = pd.DataFrame(rng.poisson(2, (4, 9)), index=list("abcd"))
    fit, shuffled = smooth_counts(table), smooth_counts(table.iloc[[2, 0, 3, 1]])
    assert fit.ordered == (False, True)
    assert_allclose(shuffled.probabilities, fit.probabilities[[2, 0, 3, 1]])
    assert "axis 0 as unordered" in str(fit.summary())


@pytest.mark.parametrize("form", ["frame", "series", "file", "nested rows", "one axis"])
@pytest.mark.parametrize("word", ["All", "Total"])
def test_a_table_with_its_margins_gives_the_result_of_its_body(rng, form, word):
    a, b, c = rng.binomial([[12], [5], [1]], 0.5, (3, 200))
    rows, fits = [c, a] if form == "nested rows" else a, []
    for margins in (False, True):
        table = pd.crosstab(rows, b, margins=margins, margins_name=word)
        if form == "file":
            table = pd.read_csv(StringIO(table.to_csv()), index_col=0)
        fits.append(
            smooth_counts({"series": table.stack(), "one axis": table.iloc[:, 2]}.get(form, table))
        )
    body, whole = fits
    assert (whole.labels, whole.ordered, whole.n_rows) == (body.labels, body.ordered, body.n_rows)
    assert_allclose(whole.probabilities, body.probabilities)
    assert f"{word!r}, which holds totals" in " ".join(whole.summary().notes)


def test_structural_zeros_may_have_the_margins_too(rng):
    table = pd.crosstab(*np.sort(rng.integers(5, size=(2, 200)), axis=0), margins=True)
    for marked in (table == 0, (table == 0).to_numpy(), (table == 0).iloc[:-1, :-1]):
        fit = smooth_counts(table, structural_zeros=marked)
        assert ((fit.probabilities == 0) == np.tri(5, k=-1)).all()


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([1, -2, 3], {}, r"count at \(1\) is -2"),
        ([1, np.nan], {}, "finite"),
        ([0, 0], {}, "no counts"),
        ([0.2, 0.8], {}, "shares"),
        ([1, 2], {"structural_zeros": [True, False]}, "structural zero"),
        ([1, 2], {"method": "spline"}, "method must be"),
        ([1, 2, 3], {"smoothing": -1}, "positive"),
    ],
)
def test_bad_tables_and_options_are_named(counts, options, message):
    with pytest.raises(InputError, match=message):
        smooth_counts(counts, **options)


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="at most"):
        smooth_counts(np.ones(10_000), "local")


def test_the_smoothing_of_a_very_long_table_settles(rng):
    truth = 1.1 + np.sin(np.linspace(0, 6, 400_000))
    fit = fit_poisson(rng.poisson(truth).astype(float), [len(truth)], order=2)
    assert fit.converged
    assert np.abs(fit.expected - truth).mean() < 0.03


def test_a_category_called_total_stays_if_it_is_too_small_for_one():
    counts = pd.DataFrame([[30, 20], [12, 15], [3, 9]], index=["none", "partial", "total"])
    assert smooth_counts(counts).probabilities.shape == (3, 2)
