"""Kernels against the oracles, and the oracles against mpmath."""

import mpmath
import numpy as np
import pytest

from statkern import special
from statkern.reference import special as reference
from tests.special.exact import exact
from tests.special.regions import REGIONS, log_uniform


def is_inverse(region):
    return region.function.endswith(("inv", "ndtri"))


@pytest.mark.parametrize("region", REGIONS, ids=str)
def test_kernel_is_within_its_bound_of_the_oracle(region):
    # The oracle of an inverse bisects, and those of huge arguments carry hundreds of digits.
    count = 3 if is_inverse(region) else 25 if "1e300" in region.words or "to 1e15" in region.words else 150
    arguments = region.arguments(count)
    expected = [getattr(reference, region.function)(*row) for row in arguments.T]
    assert len(expected) == count
    assert region.errors(getattr(special, region.function)(*arguments), expected).max() <= region.bound


@pytest.mark.any_tier
@pytest.mark.parametrize("region", REGIONS, ids=str)
def test_oracle_agrees_with_mpmath(region):
    rows = region.arguments(1 if is_inverse(region) else 4, seed=1).T
    values = [getattr(reference, region.function)(*row) for row in rows]
    assert region.errors(values, [exact(region.function, *row) for row in rows]).max() <= 2.3e-16


@pytest.mark.any_tier
@pytest.mark.parametrize(("a", "b", "x"), [(0.01, 3, 0.2), (7.5, 0.3, 0.99), (40, 60, 0.1), (40, 60, 0.45)])
def test_continued_fractions_agree_with_mpmaths_own_functions(a, b, x):
    with mpmath.workdps(30):
        assert abs(exact("betainc", a, b, x) / mpmath.betainc(a, b, 0, x, regularized=True) - 1) < 1e-25
        assert abs(exact("gammaincc", a, b) / mpmath.gammainc(a, b, regularized=True) - 1) < 1e-25


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("betaln", (5, 4e6), -72.83097326507194),
        ("log_betainc", (200, 3, 0.01), -911.1356119368869),
        # The binomial distribution function at k of n is betaincc(k + 1, n - k, p).
        ("log_betaincc", (11, 1990, 0.5), -1325.4072521068735),
        ("log_betaincc", (91, 10, 0.5), -1.6610244897268264e-18),
        ("betainccinv", (1, 50, 0.025), 0.07112173646419766),
        ("betaincinv", (1, 1e10, 0.025), 2.5317807984257849e-12),
        ("ndtri", (0.975,), 1.959963984540054),
    ],
)
def test_hard_cases(name, arguments, expected):
    assert getattr(special, name)(*arguments) == pytest.approx(expected, rel=1e-14, abs=0)


def test_normal_mass_within_one_two_and_three_sigma():
    sigmas = np.array([1, 2, 3])
    mass = special.ndtr(sigmas) - special.ndtr(-sigmas)
    np.testing.assert_allclose(mass, [0.682689, 0.954500, 0.997300], atol=5e-7)


@pytest.mark.parametrize("name", ["gammaln", "digamma"])
def test_each_side_of_every_seam_and_root(name):
    seams = np.r_[np.arange(0.5, 9, 0.5), 1.4616321449683622]
    x = np.r_[seams, np.nextafter(seams, 0), np.nextafter(seams, 10), 1e-308]
    expected = [getattr(reference, name)(value) for value in x]
    np.testing.assert_allclose(getattr(special, name)(x), expected, rtol=1.5e-15)


def test_betaln_with_subnormal_huge_and_negative_arguments():
    positive = [(5e-324, 5e-324), (1e-310, 3.5), (1e-20, 2e-20), (0.007, 1e300), (1e308, 1e308), (8, 1.7e308)]
    negative = [(-2.5, 4.25), (-7.25, 2.5), (-1.25, -3.5), (-0.5, 1e15), (-1e-300, 2)]
    for a, b in positive + negative:
        assert special.betaln(a, b) == pytest.approx(float(exact("betaln", a, b)), rel=1e-14, abs=1e-14)


@pytest.mark.parametrize("a", [0.124, 0.125, 7.999, 8, 199.9, 200, 1e4])
@pytest.mark.parametrize("b", [1e-3, 200, 1e15])
def test_incomplete_functions_on_each_side_of_a_change_of_method(a, b):
    mean, deviation = a / (a + b), np.sqrt(a * b / (a + b) ** 3)
    x = np.r_[mean + deviation * np.array([-4.01, -3.99, 0, 3.99, 4.01]), (a + 1) / (a + b + 2)]
    x = x[(x > 0) & (x < 1)]
    for name, arguments in [("betaincc", (a, b, x)), ("gammaincc", (a, x * (a + b)))]:
        expected = np.vectorize(getattr(reference, name), otypes="d")(*arguments)
        np.testing.assert_allclose(getattr(special, name)(*arguments), expected, rtol=2e-13, atol=1e-307)


def test_the_middle_of_huge_shapes():
    # Ramanujan: gammaincc(n, n) = 1/2 - (1/3 + O(1 / n)) / sqrt(2 pi n).
    n = np.array([1e12, 1e15, 1e30, 1e300])
    np.testing.assert_allclose(special.gammaincc(n, n), 0.5 - 1 / 3 / np.sqrt(2 * np.pi * n), rtol=4e-16)
    # A symmetric beta is normal to within O(1 / a), with variance 1 / (8 a + 4).
    z = np.array([-3.5, -0.25, 2**-10, 1])
    np.testing.assert_allclose(
        special.betainc(2.0**49, 2.0**49, 0.5 + z / 2**26), special.ndtr(z), rtol=1e-13
    )


def test_log_tails_far_beyond_underflow():
    rng = np.random.default_rng(2)
    a, b, x = *log_uniform(rng, 1e-25, 1e40, (2, 30)), log_uniform(rng, 1e-200, 1, 30)
    for name in ("log_betainc", "log_betaincc", "log_gammainc", "log_gammaincc"):
        arguments = (a, b, x) if "beta" in name else (a, b)
        expected = [getattr(reference, name)(*row) for row in zip(*arguments, strict=True)]
        np.testing.assert_allclose(getattr(special, name)(*arguments), expected, rtol=1e-12, atol=1e-307)


def test_a_point_given_with_its_complement_keeps_the_digits_of_the_smaller():
    a, b, y = 1e18, 2.5, 3e-18
    upper = reference.betaincc(b, a, y)
    assert special.betainc_xy(a, b, 1 - y, y) == pytest.approx(upper, rel=1e-13)
    assert special.log_betainc_xy(a, b, 1 - y, y) == pytest.approx(np.log(upper), rel=1e-13)
