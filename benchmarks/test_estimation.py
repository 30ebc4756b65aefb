import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint, proportions_ztest

import statkern as stk
from statkern import reference


def agree(ours, theirs):
    np.testing.assert_allclose([*ours], [*theirs], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "theirs", "size"), [("wilson", "wilson", "2e6"), ("exact", "beta", "5e4")]
)
def test_proportion_intervals(race, method, theirs, size):
    rng = np.random.default_rng(0)
    n = rng.integers(1, 10_000, int(float(size)))
    k = rng.binomial(n, 0.05)
    peers = {"statsmodels": lambda: proportion_confint(k, n, method=theirs)}
    slow = (lambda: reference.estimation.wilson_end(int(k[0]), int(n[0]), 1.96), 2 * len(n))
    race(
        f"{method} intervals, {size} rates",
        lambda: stk.proportion_interval(k, n, method=method),
        peers,
        agree,
        **({"reference": slow, "cost": ("bytes", 4 * n.nbytes)} if method == "wilson" else {}),
    )


@pytest.mark.parametrize("size", ["100", "5e6"])
def test_t_test(race, size):
    x, y = np.random.default_rng(0).standard_normal((2, int(float(size))))
    peers = {"SciPy": lambda: stats.ttest_ind(x, y, equal_var=False)}
    race(
        f"Welch's t test, 2 x {size} values",
        lambda: stk.t_test(x, y),
        peers,
        agree,
        cost=("bytes", 2 * x.nbytes) if len(x) > 100 else None,
    )


def test_binomial_test(race):
    def theirs():
        result = stats.binomtest(2900, 10_000, 0.3)
        return result.statistic, result.pvalue

    race(
        "binomial test, 10,000 trials", lambda: stk.binomial_test(2900, 10_000, 0.3), {"SciPy": theirs}, agree
    )


def test_proportions_test(race):
    k, n = [310, 365], [10_000, 10_200]
    peers = {"statsmodels": lambda: proportions_ztest(k, n)}
    race("test of two proportions", lambda: stk.proportions_test(k, n), peers, agree)
