"""Pearson's p-value where the correlation itself has few digits left to give."""

import mpmath as mp
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import statkern as stk

pytestmark = pytest.mark.any_tier


def exact_log_pvalue(x, y):
    with mp.workdps(80):
        u, v = ([value - mp.fsum(series) / len(series) for value in series] for series in (x, y))
        unexplained = 1 - mp.fdot(u, v) ** 2 / mp.fdot(u, u) / mp.fdot(v, v)
        return float(mp.log(mp.betainc((len(u) - 2) / 2, 0.5, 0, unexplained, regularized=True)))


@pytest.mark.parametrize("noise", [1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize(("slope", "offset"), [(1, 0), (-3e200, 0), (1e-170, 0), (2, 1000)])
def test_against_exact_arithmetic(noise, slope, offset):
    rng = np.random.default_rng(0)
    x = rng.normal(size=12)
    y = offset + slope * (x + noise * rng.normal(size=12))
    weights = rng.integers(0, 3, 12)
    right = exact_log_pvalue(x.repeat(weights).tolist(), y.repeat(weights).tolist())
    found = stk.corr_test([*x, 5], [*y, None], weights=[*weights, 1], nan_policy="omit")
    assert_allclose(found.log_pvalue, right, rtol=1e-16 / noise)


def test_a_perfect_line_has_a_pvalue_of_zero():
    x = np.array([1, 2, 4, 7, 1000])
    for y in (3 * x, 1e15 - x, 17 * 10**17 + x):
        assert stk.corr_test(x, y).pvalue == 0
    assert stk.corr_test(pl.Series([*x.tolist(), None]), [*x, 1], nan_policy="omit").pvalue == 0
