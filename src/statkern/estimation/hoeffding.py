"""Hoeffding's inequality for the mean of independent values in [0, 1], solved three ways."""

import math
from typing import Any

import numpy as np

from statkern.distributions.base import pair_shape
from statkern.distributions.elementwise import any_true, clip, divide, exp, log, sqrt
from statkern.input.parameters import COUNT, FRACTION, NON_NEGATIVE, POSITIVE, Values, as_values


def rounded_up(size: Values, cause: str) -> Any:
    """A sample size as an int, or an array of them."""
    if any_true(size >= 2.0**63):
        raise ValueError(f"{cause} is too small: the sample size exceeds 2**63")
    return np.ceil(size).astype(np.int64) if type(size) is np.ndarray else math.ceil(size)


def hoeffding_bound(n: object, epsilon: object) -> Values:
    """A bound on the probability that the mean of `n` values misses its expectation by `epsilon` or more.

    It is 2 exp(-2 n epsilon^2), or 1 if that is less. The values are independent and lie in [0, 1]; for
    another range, divide `epsilon` by its width.
    """
    count, error = as_values(n, "n", COUNT), clip(as_values(epsilon, "epsilon", NON_NEGATIVE), 0.0, 1e100)
    pair_shape("n", count, "epsilon", error)
    return clip(2 * exp(-2 * count * error * error), 0.0, 1.0)


def hoeffding_sample_size(epsilon: object, delta: object) -> Any:
    """The least n for which `hoeffding_bound(n, epsilon)` is at most `delta`."""
    error, risk = as_values(epsilon, "epsilon", POSITIVE), as_values(delta, "delta", FRACTION)
    pair_shape("epsilon", error, "delta", risk)
    # The allowance for rounding makes this the inverse of hoeffding_epsilon.
    size = divide(divide((math.log(2) - log(risk)) * (0.5 - 4e-16), error), error)
    return rounded_up(clip(size, 1.0, math.inf), "epsilon")


def hoeffding_epsilon(n: object, delta: object) -> Values:
    """The error that the mean of `n` values in [0, 1] reaches with probability at most `delta`."""
    count, risk = as_values(n, "n", COUNT), as_values(delta, "delta", FRACTION)
    pair_shape("n", count, "delta", risk)
    return sqrt(divide(math.log(2) - log(risk), 2 * count))
