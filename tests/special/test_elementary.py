import mpmath
import numpy as np
import pytest

from statkern._kernels.special import probes

NAMES = ["log", "log1p", "exp", "expm1"]


def arguments(name):
    rng = np.random.default_rng(0)
    wide = np.exp(rng.uniform(-745, 709.7, 600))
    small = np.exp(rng.uniform(-45, 0, 600)) * rng.choice([-1, 1], 600)
    if name == "log":
        return np.concatenate([wide, 1 + small, rng.uniform(0.3, 4, 900), [5e-324, 1e-310, 1.79e308]])
    if name == "log1p":
        return np.concatenate([wide, small, rng.uniform(-1, 3, 900)])
    return np.concatenate([rng.uniform(-746, 709.7, 600), small, rng.uniform(-3, 3, 900), [-740, 709.78]])


@pytest.mark.parametrize("name", NAMES)
def test_within_the_stated_bound_of_mpmath(name):
    x = arguments(name)
    with mpmath.workdps(30):
        for argument, value in zip(x, getattr(probes, name)(x), strict=True):
            exact = getattr(mpmath, name)(mpmath.mpf(argument))
            assert abs(value - exact) / np.spacing(abs(float(exact))) <= 1.5, argument


@pytest.mark.parametrize("name", NAMES)
def test_special_values_are_those_of_c(name):
    x = np.array([0, -0.0, np.inf, -np.inf, np.nan, -1, -2, 1, 5e-324, -5e-324, 709.79, -745.2, -1e300])
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    result = getattr(probes, name)(x)
    np.testing.assert_allclose(result, expected, rtol=4e-16)
    np.testing.assert_array_equal(np.signbit(result[expected == 0]), np.signbit(expected[expected == 0]))
