"""Which of several beta-distributed rates is the largest, and what a wrong choice costs."""

from collections.abc import Sequence

import numpy as np

from statkern._kernels.bayes import contest
from statkern.distributions import Beta
from statkern.distributions.elementwise import plain
from statkern.input import Floats
from statkern.input.parameters import Rule, Values, as_values, common_shape

# Wide enough for any count that a float holds exactly, on top of any prior fitted to such counts.
ARM_SHAPE = Rule("be from 1e-20 to 1e18", 1e-20, 1e18)


def shapes_of(arm: object, name: str) -> tuple[Values, Values]:
    """The shapes of a Beta, if they lie in the range that the kernels cover."""
    if not isinstance(arm, Beta):
        raise TypeError(f"{name} must be a Beta, not {type(arm).__name__}")
    return as_values(arm.a, f"{name}.a", ARM_SHAPE), as_values(arm.b, f"{name}.b", ARM_SHAPE)


def as_arms(arms: object) -> tuple[Floats, Floats]:
    """Both shapes as packed arrays, with the arms along the last axis."""
    if isinstance(arms, Sequence) and not isinstance(arms, str | bytes):
        pairs = [shapes_of(arm, f"arms[{i}]") for i, arm in enumerate(arms)]
        shape = common_shape(**{f"arms[{i}]": arm.shape for i, arm in enumerate(arms) if arm.shape})
        a, b = np.empty((2, *shape, len(pairs)))
        for i, pair in enumerate(pairs):
            a[..., i], b[..., i] = pair
    elif isinstance(arms, Beta):
        if not arms.shape:
            raise ValueError("arms must be an array of distributions, such as Beta([3, 5], [9, 7]), not one")
        a, b = np.empty((2, *arms.shape))
        a[...], b[...] = shapes_of(arms, "arms")
    else:
        raise TypeError(f"arms must be a Beta or a list of them, not {type(arms).__name__}")
    if not a.shape[-1]:
        raise ValueError("arms must hold at least one arm")
    return a, b


def best_and_loss(arms: object) -> tuple[Floats, Floats]:
    """`prob_best` and `expected_loss`, which come from one integration."""
    a, b = as_arms(arms)
    best, loss = np.empty(a.shape), np.empty(a.shape)
    contest.compare_arms(a.reshape(-1, a.shape[-1]), b.reshape(-1, a.shape[-1]), best, loss)
    return best, loss


def prob_greater(x: Beta, y: Beta) -> Values:
    """P(X > Y) for independent beta variables. A small result keeps its relative accuracy.

    Parameters
    ----------
    x, y : Beta
        Arrays of distributions broadcast against each other.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> print(f"{stk.prob_greater(stk.Beta(2, 1), stk.Beta(1, 2)):.4f}")
    0.8333
    """
    shapes = *shapes_of(x, "x"), *shapes_of(y, "y")
    common_shape(x=x.shape, y=y.shape)
    return plain(contest.prob_greater(*shapes))


def prob_best(arms: Beta | Sequence[Beta]) -> Floats:
    """For each of some independent beta variables, the probability that it is the largest.

    Parameters
    ----------
    arms : Beta or list of Beta
        The arms lie along the last axis, as they do in the result. Other axes hold separate experiments.

    Returns
    -------
    ndarray
        A probability for each arm. Those of one experiment sum to 1.

    Examples
    --------
    >>> stk.prob_best(stk.Beta(1, 1).posterior([10, 15, 12], 100)).round(3)
    array([0.097, 0.665, 0.238])
    """
    return best_and_loss(arms)[0]


def expected_loss(arms: Beta | Sequence[Beta]) -> Floats:
    """For each arm, E[largest rate - its rate]: what choosing it is expected to lose on each trial.

    Parameters
    ----------
    arms : Beta or list of Beta
        The arms lie along the last axis, as they do in the result. Other axes hold separate experiments.

    Returns
    -------
    ndarray
        A loss for each arm, in the units of the rate.

    Examples
    --------
    >>> stk.expected_loss(stk.Beta(1, 1).posterior([10, 15, 12], 100)).round(3)
    array([0.059, 0.01 , 0.04 ])
    """
    return best_and_loss(arms)[1]
