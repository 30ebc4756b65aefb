"""Hoeffding's inequality for the mean of independent values in [0, 1], solved three ways."""

from typing import Any

from statkern._kernels.distributions import formulas
from statkern.distributions.base import pair_shape
from statkern.distributions.elementwise import plain
from statkern.estimation.results import as_size
from statkern.input.parameters import COUNT, FRACTION, NON_NEGATIVE, POSITIVE, Values, as_values


def hoeffding_bound(n: object, epsilon: object) -> Values:
    """A bound on the probability that the mean of `n` values misses its expectation by `epsilon` or more.

    It is 2 exp(-2 n epsilon^2), or 1 if that is less. The values are independent and lie in [0, 1]; for
    another range, divide `epsilon` by its width.

    Parameters
    ----------
    n : int or array_like
        The number of values.
    epsilon : float or array_like
        The error, not negative. It broadcasts against `n`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> print(f"{stk.hoeffding_bound(1000, 0.05):.4f}")
    0.0135
    """
    count, error = as_values(n, "n", COUNT), as_values(epsilon, "epsilon", NON_NEGATIVE)
    pair_shape("n", count, "epsilon", error)
    return plain(formulas.hoeffding_bound(count, error))


def hoeffding_sample_size(epsilon: object, delta: object) -> Any:
    """The least n for which `hoeffding_bound(n, epsilon)` is at most `delta`.

    Parameters
    ----------
    epsilon : float or array_like
        The error in a mean of values in [0, 1], above 0.
    delta : float or array_like
        The accepted probability of so large an error, between 0 and 1. It broadcasts against `epsilon`.

    Returns
    -------
    int or ndarray of int64

    Examples
    --------
    >>> stk.hoeffding_sample_size(0.05, 0.01)
    1060
    """
    error, risk = as_values(epsilon, "epsilon", POSITIVE), as_values(delta, "delta", FRACTION)
    pair_shape("epsilon", error, "delta", risk)
    return as_size(formulas.hoeffding_size(error, risk), "epsilon")


def hoeffding_epsilon(n: object, delta: object) -> Values:
    """The error that the mean of `n` values in [0, 1] reaches with probability at most `delta`.

    Parameters
    ----------
    n : int or array_like
        The number of independent values.
    delta : float or array_like
        Between 0 and 1. It broadcasts against `n`.

    Returns
    -------
    float or ndarray
        sqrt(log(2 / delta) / (2 n)).

    Examples
    --------
    >>> print(f"{stk.hoeffding_epsilon(1000, 0.05):.4f}")
    0.0429
    """
    count, risk = as_values(n, "n", COUNT), as_values(delta, "delta", FRACTION)
    pair_shape("n", count, "delta", risk)
    return plain(formulas.hoeffding_epsilon(count, risk))
