"""The saddle-point pieces that other kernels call."""

import mpmath as mp
import numpy as np
import pytest

from statkern._kernels.special import probes
from tests.special.exact import log_beta
from tests.special.regions import log_uniform

COUNT = 120


def assert_close(values, function, *arguments, floor=1, bound=2e-14):
    with mp.workdps(60):
        for value, *row in zip(values, *arguments, strict=True):
            exact = function(*map(mp.mpf, row))
            assert abs(value - exact) <= bound * max(abs(exact), floor), row


def test_stirling_remainder():
    x = log_uniform(np.random.default_rng(0), 1e-3, 1e15, COUNT)

    def remainder(x):
        return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2

    assert_close(probes.stirling_remainder(x), remainder, x, bound=1e-14)
    assert_close(probes.stirling_remainder(x + 8), remainder, x + 8, floor=0, bound=5e-16)


def test_deviance_is_accurate_however_close_its_arguments():
    rng = np.random.default_rng(1)
    x = log_uniform(rng, 1e-3, 1e15, 3 * COUNT)
    m = x * np.exp(log_uniform(rng, 1e-14, 30, x.size) * rng.choice([-1, 1], x.size))
    x, m = np.r_[x, 1e300, 1e-300], np.r_[m, 1e-300, 1e300]
    assert_close(probes.deviance(x, m), lambda x, m: x * mp.log(x / m) + m - x, x, m, floor=0, bound=1e-15)
    assert probes.deviance([0, 0, 2, 2], [0, 3, 0, np.inf]).tolist() == [0, 3, np.inf, np.inf]


def test_log_densities_near_their_modes():
    rng = np.random.default_rng(2)
    a, b = log_uniform(rng, 0.5, 1e13, (2, COUNT)).round(1)
    x, m = rng.beta(a + 1, b + 1), rng.gamma(a)
    k, n = a.round(), a.round() + b.round()

    def beta(a, b, x):
        return (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b)

    def binomial(k, n, p):
        return beta(k + 1, n - k + 1, p) - mp.log(n + 1)

    # A small shape beside a huge one sums terms of up to 8 log(1e13).
    assert_close(probes.beta_log_density(a, b, x), beta, a, b, x, bound=5e-14)
    assert_close(probes.binomial_log_mass(k, n, x), binomial, k, n, x, bound=5e-14)
    assert_close(probes.poisson_log_mass(a, m), lambda k, m: k * mp.log(m) - m - mp.loggamma(k + 1), a, m)


def test_hard_cases_and_ends():
    assert probes.binomial_log_mass(5e14, 1e15, 0.5) == pytest.approx(-17.49517955010007, rel=1e-15)
    assert probes.beta_log_density(1e15, 1e15, 0.5) == pytest.approx(17.390170435090588, rel=1e-15)
    assert probes.binomial_log_mass([0, 20, 40], 40, 0).tolist() == [0, -np.inf, -np.inf]
    assert probes.beta_log_density([0.5, 1, 20], [1, 1, 20], 0).tolist() == [np.inf, 0, -np.inf]
    assert probes.poisson_log_mass([0, 1, 20], 0).tolist() == [0, -np.inf, -np.inf]
