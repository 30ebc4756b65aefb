import math

import numpy as np
import pytest

import statkern as stk

pytestmark = pytest.mark.any_tier


def test_odds_and_probability_are_inverses():
    assert stk.odds(0.2) == 0.25
    assert stk.probability(0.25) == 0.2
    assert (stk.odds(1), stk.probability(math.inf), stk.odds(0)) == (math.inf, 1, 0)
    p = np.array([0, 1e-300, 0.3, 1 - 2**-53, 1, np.nan])
    np.testing.assert_allclose(stk.probability(stk.odds(p)), p, rtol=3e-16)


def test_the_odds_form_is_bayes_rule():
    table = stk.Discrete(["ill", "well"], [0.01, 0.99]).posterior([0.9, 0.05]).posterior([0.8, 0.1])
    found = stk.probability(stk.posterior_odds(stk.odds(0.01), 0.9 / 0.05, 0.8 / 0.1))
    assert found == pytest.approx(table.pmf("ill"), rel=1e-14)
    assert stk.posterior_odds(3) == 3
    assert stk.posterior_odds([1, 2], [[3], [4]]).tolist() == [[3, 6], [4, 8]]


def test_partial_products_stay_in_range():
    assert stk.posterior_odds(3, *[2.0**-1000] * 5, *[2.0**1000] * 5) == 3
    assert stk.posterior_odds(1, 1e300, 1e300, 0) == 0
    assert stk.posterior_odds(1e300, 1e300) == math.inf
    assert math.isnan(stk.posterior_odds(0, math.nan))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.odds(20), "p must be between 0 and 1"),
        (lambda: stk.probability([1, -1]), "odds must not be negative, but has -1.0 at index 1"),
        (lambda: stk.posterior_odds(1, 2, -3), r"likelihood_ratios\[1\] must not be negative"),
        (lambda: stk.posterior_odds([1, 0], math.inf), r"ratios\[0\] must not contradict .* at index 1"),
        (lambda: stk.posterior_odds(math.inf, 2, 0), r"ratios\[1\] must not contradict"),
        (lambda: stk.posterior_odds([1, 2], [1, 2, 3]), "must broadcast together"),
    ],
)
def test_bad_values_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
