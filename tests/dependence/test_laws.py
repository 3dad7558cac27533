import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from slicewise import CanonicalCorrelation, InputError, MarchenkoPastur, TracyWidom, Wachter

LAWS = [Wachter(0.05, 0.05), Wachter(0.3, 0.4), Wachter(0.75, 0.6), *map(MarchenkoPastur, (0.3, 3))]


def test_edges_atoms_and_moments_match_the_closed_forms(expected):
    for case in expected["wachter"]:
        law = Wachter(case["c1"], case["c2"])
        assert_allclose(law.edges, [case["lower"], case["upper"]], atol=1e-10)
        assert law.atoms.get(1, 0) == pytest.approx(case["atom_at_one"], abs=1e-10)
        in_band = quad(lambda r, law=law: r * r * law.pdf(r), *law.edges)[0]
        assert in_band + case["atom_at_one"] == pytest.approx(case["mean_square"], abs=1e-7)
    for case in expected["marchenko_pastur"]:
        law = MarchenkoPastur(case["c"])
        assert_allclose(law.edges, [case["lower"], case["upper"]], atol=1e-10)
        assert law.atoms.get(0, 0) == pytest.approx(case["atom_at_zero"], abs=1e-10)


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_the_distribution_function_integrates_the_density_and_inverts(law):
    low, high = law.edges
    inside = low + 0.4 * (high - low)
    assert law.cdf(inside) - law.cdf(low) == pytest.approx(quad(law.pdf, low, inside)[0], abs=1e-7)
    assert quad(law.pdf, low, high)[0] + sum(law.atoms.values()) == pytest.approx(1, abs=1e-7)
    assert law.ppf(law.cdf(inside)) == pytest.approx(inside)
    assert_allclose(law.cdf([-1, 100]), [0, 1], atol=1e-12)


def test_tracy_widom_matches_rmtstat(expected):
    table = expected["tw1_rmtstat"]
    assert_allclose(TracyWidom().ppf(table["probability"]), table["quantile"], atol=2e-4)


def test_tracy_widom_has_a_matching_density_and_an_accurate_far_tail():
    law = TracyWidom()
    assert law.pdf(-1) == pytest.approx((law.cdf(-0.9999) - law.cdf(-1.0001)) / 2e-4, rel=1e-6)
    assert law.sf(10) == pytest.approx(1.70821587e-11, rel=1e-7, abs=0)
    assert law.sf(10 + 1e-9) == pytest.approx(law.sf(10), rel=1e-7, abs=0)


def test_the_spectra_of_noise_follow_the_laws(blocks):
    model = CanonicalCorrelation(rows="independent").fit(*blocks(600, 120, 180, ()))
    eigenvalues, ratio = model.tested_.spectra()[0]
    for values, law in (
        (model.correlations_, Wachter(0.2, 0.3)),
        (eigenvalues, MarchenkoPastur(ratio)),
    ):
        assert_allclose(law.cdf(values[::-1]), np.linspace(0, 1, 120), atol=0.04)


@pytest.mark.parametrize(
    "make", [lambda: Wachter(0, 0.5), lambda: Wachter(0.5, 2), lambda: MarchenkoPastur(-1)]
)
def test_impossible_ratios_are_refused(make):
    with pytest.raises(InputError, match="must"):
        make()
