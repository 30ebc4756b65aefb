"""Identities over wide ranges, exact values, and the edges of each domain."""

import math

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from statkern import special
from tests.special.regions import log_uniform, probabilities

shapes = st.floats(1e-3, 1e6)


@pytest.mark.parametrize(("low", "high"), [(1e-3, 10), (1e-3, 1e6), (1, 1e25), (1e-20, 1e280)])
@pytest.mark.parametrize("name", ["betainc", "betaincc", "gammainc", "gammaincc"])
def test_an_inverse_is_within_1e_12_of_the_crossing(name, low, high):
    rng = np.random.default_rng(3)
    is_beta, function = "beta" in name, getattr(special, name)
    parameters, p = log_uniform(rng, low, high, (1 + is_beta, 20_000)), probabilities(rng, 20_000)
    x = getattr(special, f"{name}inv")(*parameters, p)
    before = function(*parameters, np.maximum(x * (1 - 1e-12) - 1e-323, 0))
    after = function(*parameters, np.minimum(x * (1 + 1e-12) + 1e-323, 1 if is_beta else np.inf))
    assert np.all(np.minimum(before, after) <= p * (1 + 1e-15))
    assert np.all(np.maximum(before, after) >= p * (1 - 1e-15))


def test_tails_are_probabilities_that_sum_to_one_for_any_shapes():
    rng = np.random.default_rng(4)
    a, b = log_uniform(rng, 1e-300, 1e300, (2, 20_000))
    for x, z in [(probabilities(rng, 20_000), b), (a / (a + b), a * (1 + 1e-15))]:
        for lower, upper in [
            (special.betainc(a, b, x), special.betaincc(a, b, x)),
            (special.gammainc(a, z), special.gammaincc(a, z)),
        ]:
            assert min(lower.min(), upper.min()) >= 0
            np.testing.assert_allclose(lower + upper, 1, rtol=1e-15)


@given(shapes, shapes, st.floats(1e-6, 1 - 1e-6))
def test_betainc_is_a_mixture_of_its_neighbours(a, b, x):
    a, b = (a + 1) - 1, (b + 1) - 1
    mixture = (a * special.betainc(a + 1, b, x) + b * special.betainc(a, b + 1, x)) / (a + b)
    assert special.betainc(a, b, x) == pytest.approx(mixture, rel=1e-12, abs=1e-300)


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_log_binom_counts_subsets(k, rest):
    assert special.log_binom(k + rest, k) == pytest.approx(math.log(math.comb(k + rest, k)), rel=2e-15, abs=0)


@given(st.floats(-37, 0))
def test_ndtri_undoes_ndtr(x):
    assert special.ndtri(special.ndtr(x)) == pytest.approx(x, rel=2e-15, abs=5e-16)


def test_values_that_are_exact():
    assert special.gammaln([1, 2]).tolist() == [0, 0]
    assert special.betaln(1, 1) == special.log_binom(7, 0) == special.log_binom(7, 7) == 0
    assert (special.ndtr(0), special.ndtri(0.5)) == (0.5, 0)
    assert special.betainc(1, 1, 0.3) == special.betaincinv(1, 1, 0.3) == 0.3
    a = np.array([1e-3, 2.5, 1e15])
    assert special.betainc(a, a, 0.5).tolist() == special.betaincinv(a, a, 0.5).tolist() == [0.5] * 3


EDGES = [-np.inf, -3, -2.5, -1, -0.0, 0.0, 0.5, 1, 2, 3, np.inf, np.nan]


@pytest.mark.parametrize("name", [name for name in special.__all__ if hasattr(scipy.special, name)])
def test_poles_negatives_infinities_and_nan_are_as_in_scipy(name):
    function = getattr(special, name)
    grid = np.reshape(np.meshgrid(*[EDGES] * function.nin), (function.nin, -1))
    with np.errstate(all="raise"):
        result = function(*grid)
    expected = getattr(scipy.special, name)(*grid)
    if name.endswith("inv"):
        # SciPy gives a number at a few of these points, and NaN at the rest.
        p, degenerate = grid[-1], np.isinf(grid[:-1]).any(axis=0) | (grid[:-1] == 0).any(axis=0)
        expected[(p < 0) | (p > 1) | (grid[:-1] < 0).any(axis=0) | (degenerate & (p == 0.5))] = np.nan
    # The tolerance is SciPy's own error at the ordinary points of the grid.
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("name", ["betainc", "betaincc", "gammainc", "gammaincc"])
def test_log_forms_have_the_same_edges(name):
    function = getattr(special, name)
    grid = np.meshgrid(*[EDGES] * function.nin)
    with np.errstate(divide="ignore"):
        expected = np.log(function(*grid))
    np.testing.assert_allclose(getattr(special, f"log_{name}")(*grid), expected, rtol=1e-13)


def test_log_binom_outside_its_domain():
    assert np.isnan(special.log_binom([5, 5, -1, np.nan, 5, np.inf], [-1, 6, -2, 1, np.nan, np.inf])).all()
    assert special.log_binom(np.inf, [0, 2]).tolist() == [0, np.inf]
