"""Bayes' rule for a hypothesis against its denial: posterior odds are prior odds times likelihood ratios."""

import math

import numpy as np

from statkern._kernels.distributions import formulas
from statkern.distributions.checked_passes import product_of_ratios
from statkern.distributions.elementwise import any_true, plain
from statkern.input.checks import refuse_value
from statkern.input.parameters import PROBABILITY, Rule, Values, as_values, common_shape, shape_of

_CHANCE = PROBABILITY._replace(allow_missing=True)
_RATIO = Rule("not be negative", 0.0, math.inf, allow_missing=True)


def odds(p: object) -> Values:
    """The odds p / (1 - p) in favour of an event of probability `p`. Certainty gives infinity.

    Parameters
    ----------
    p : float or array_like
        From 0 to 1.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> stk.odds([0.5, 0.75, 1])
    array([ 1.,  3., inf])
    """
    return plain(formulas.odds_of(as_values(p, "p", _CHANCE)))


def probability(odds: object) -> Values:
    """The probability odds / (1 + odds) of an event. Infinite odds give 1.

    Parameters
    ----------
    odds : float or array_like
        In favour of the event, not negative.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> stk.probability([1, 3, np.inf])
    array([0.5 , 0.75, 1.  ])
    """
    return plain(formulas.chance_of(as_values(odds, "odds", _RATIO)))


def posterior_odds(prior_odds: object, *likelihood_ratios: object) -> Values:
    """The odds of a hypothesis after pieces of evidence that are independent under it and under its denial.

    Parameters
    ----------
    prior_odds : float or array_like
        The odds before the evidence, as `odds` gives them.
    *likelihood_ratios : float or array_like
        For each piece, its probability if the hypothesis is true over its probability if it is false.
        All broadcast together. Partial products neither overflow nor underflow.

    Returns
    -------
    float or ndarray
        The product of the arguments.

    Examples
    --------
    >>> print(f"{stk.probability(stk.posterior_odds(stk.odds(0.01), 0.9 / 0.05)):.3f}")
    0.154
    """
    if (checked := product_of_ratios(prior_odds, *likelihood_ratios)) is not None:
        return checked
    factors = {"prior_odds": as_values(prior_odds, "prior_odds", _RATIO)}
    for i, ratio in enumerate(likelihood_ratios):
        name = f"likelihood_ratios[{i}]"
        factors[name] = as_values(ratio, name, _RATIO)
    if likelihood_ratios:
        try:
            with np.errstate(all="raise"):
                first, second, *others = factors.values()
                product = np.multiply(first, second)
                for factor in others:
                    fits = type(factor) is float or factor.shape == product.shape
                    product = np.multiply(product, factor, out=product if fits and product.ndim else None)
                return plain(product)
        except (FloatingPointError, ValueError):
            pass
    return _product_by_exponents(factors)


def _product_by_exponents(factors: dict[str, Values]) -> Values:
    """The product where partial ones leave the floats, or the error that says why there is none."""
    shape = common_shape(**{name: shape_of(value) for name, value in factors.items()})
    fraction: Values = 1.0
    power: Values = 0
    with np.errstate(all="ignore"):
        for name, factor in factors.items():
            part, exponent = np.frexp(factor)
            product = fraction * part
            if any_true(lost := product != product) and any_true(lost := lost & ~np.isnan(fraction + part)):
                at = int(np.broadcast_to(lost, shape).argmax())
                held = float(np.broadcast_to(factor, shape).flat[at])
                refuse_value(name, "not contradict what is already certain", held, at, shape)
            fraction, carried = np.frexp(product)
            power = power + exponent + carried
        return plain(np.ldexp(fraction, power))
