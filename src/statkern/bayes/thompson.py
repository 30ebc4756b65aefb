"""Thompson sampling for arms that succeed or fail."""

import copy
import copyreg
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from statkern._kernels.bayes.thompson import Bandit
from statkern.bayes.arms import as_arms
from statkern.distributions import Beta
from statkern.input import Array, as_array, as_rng, broadcast_pair, check_integer, view_of
from statkern.input.parameters import Rule, as_counts, check_rule, shape_of

_OUTCOME = Rule("be True or False, or 1 or 0", 0.0, 1.0, whole=True)


class ThompsonSampler(Bandit):
    """Chooses each arm with the probability that it is the best, and learns from the outcomes.

    A copy, or one that was pickled or saved, goes on with the choices that the original would make.

    Parameters
    ----------
    arms : int, Beta or list of Beta
        The belief about each arm's rate; or a number of arms, each with the uniform prior.
    rng : int, Generator or None
        A seed, or a generator that the sampler goes on drawing from.

    Attributes
    ----------
    prior, arms : Beta
        The first and the present beliefs.
    successes, trials : ndarray of int64
        What each arm has had.

    Examples
    --------
    >>> sampler = stk.ThompsonSampler(stk.Beta([1, 500], [500, 1]), rng=0)
    >>> sampler.observe(sampler.choose(), True)
    >>> sampler.successes
    array([0, 1])
    """

    __slots__ = ()

    def __init__(self, arms: int | Beta | Sequence[Beta], rng: object = None) -> None:
        if isinstance(arms, Integral):
            arms = Beta(np.ones(check_integer(arms, "arms", 1, 10**8)), 1.0)
        prior = _one_row(arms)
        self._attach(prior, np.zeros(prior.shape), as_rng(rng, "rng"))

    @property
    def prior(self) -> Beta:
        """The beliefs that the sampler began with."""
        return Beta(*self._prior.T)

    @property
    def arms(self) -> Beta:
        """The present beliefs, as `prob_best` and `expected_loss` take them."""
        return Beta(*(self._prior + self._counts).T)

    @property
    def successes(self) -> Array:
        """The observed successes of each arm."""
        return self._counts[:, 0].astype(np.int64)

    @property
    def trials(self) -> Array:
        """The observed trials of each arm."""
        trials: Array = self._counts.sum(1).astype(np.int64)
        return trials

    def _choose_many(self, size: object) -> Array:
        choices = np.empty(check_integer(size, "size", 0), np.int64)
        self._fill_choices(choices)
        return choices

    def _observe_many(self, arm: object, success: object) -> None:
        if isinstance(arm, bool | np.bool_):
            raise TypeError(f"arm must be an index, not {arm}: the order is observe(arm, success)")
        last = len(self._prior) - 1
        index, outcome = as_array(arm, "arm"), as_array(success, "success")
        check_rule(index, "arm", Rule(f"be a whole number from 0 to {last}", 0.0, last, whole=True))
        check_rule(outcome, "success", _OUTCOME)
        if index.shape != outcome.shape:
            index, outcome = broadcast_pair(index, outcome, "arm", "success")
        self._add_outcomes(view_of(index, index.ndim), view_of(outcome, outcome.ndim))

    def __repr__(self) -> str:
        return f"ThompsonSampler({self.arms!r})"

    def __getstate__(self) -> dict[str, Any]:
        successes, failures = self._counts.astype(np.int64).T
        return {
            "prior": self.prior,
            "successes": successes.copy(),
            "trials": successes + failures,
            "rng": copy.deepcopy(self._generator),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict) or state.keys() != {"prior", "successes", "trials", "rng"}:
            raise ValueError("the state of a ThompsonSampler must hold prior, successes, trials and rng")
        prior, (k, n) = _one_row(state["prior"]), as_counts(state["successes"], state["trials"])
        if not shape_of(k) == shape_of(n) == (len(prior),):
            raise ValueError(f"the state must have successes and trials for each of {len(prior)} arms")
        if not isinstance(state["rng"], np.random.Generator):
            raise ValueError(f"the state's rng must be a Generator, not {type(state['rng']).__name__}")
        self._attach(prior, np.column_stack([k, n - k]), state["rng"])

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle then makes the object without calling its constructor.
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]


def _one_row(arms: object) -> Array:
    a, b = as_arms(arms)
    if a.ndim != 1:
        raise ValueError(f"arms must be one row of distributions, but has shape {a.shape}")
    return np.column_stack([a, b])
