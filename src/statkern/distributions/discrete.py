"""A distribution on finitely many values."""

import datetime
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from statkern._kernels.input.scan import first_outside
from statkern.distributions import expectations
from statkern.distributions.base import HasMass
from statkern.distributions.by_name import has_labels
from statkern.distributions.checked_passes import total_probability
from statkern.distributions.elementwise import log, plain
from statkern.distributions.finite_table import FiniteTable
from statkern.distributions.hypotheses import (
    log_joint,
    log_total,
    one_each,
    saved_logs,
    values_and_probabilities,
)
from statkern.distributions.steps import Lattice, Steps
from statkern.distributions.summary import Summary, refuse_weights
from statkern.distributions.univariate import Univariate
from statkern.information import entropy
from statkern.input import Array, Floats, View, as_array
from statkern.input.outcomes import as_outcomes, labels_in
from statkern.input.parameters import (
    Shape,
    Values,
    as_simplex,
    read_only,
)
from statkern.labels import Counts


class Discrete(Univariate, HasMass):
    """A distribution on given values.

    Parameters
    ----------
    values : sequence or mapping
        Numbers, or hashable labels such as the names of hypotheses. They keep their order, and the
        probabilities of equal values add. Moments, tails and quantiles need numbers. A mapping gives each
        value's probability, and so does a pandas Series with labels that sums to 1.
    probabilities : array_like, optional
        One for each value, along the last axis, with a sum of 1. Equal by default. A mapping, or a Series
        indexed by the values, may have them in any order.

    Attributes
    ----------
    values, probabilities, log_probabilities : ndarray
        Read-only, in the order given.
    shape : tuple of int
        That of `probabilities` without its last axis: () for one distribution.

    Examples
    --------
    >>> coin = stk.Discrete({"fair": 0.5, "two-headed": 0.5})
    >>> coin.posterior({"fair": 0.25, "two-headed": 1}).probabilities.round(3)
    array([0.2, 0.8])
    """

    __slots__ = ("_codes", "_is_ample", "_logs", "_mean", "_moments", "_probabilities", "_sorted", "_values")

    _OWN_AXES: ClassVar[dict[str, int]] = {"values": -1, "probabilities": 1, "log_probabilities": 1}

    def __init__(self, values: object, probabilities: object = None) -> None:
        self._values, probabilities = values_and_probabilities(values, probabilities)
        if not (count := len(self._values)):
            raise ValueError("values must not be empty")
        given = np.full(count, 1 / count) if probabilities is None else probabilities
        self._probabilities = one_each(as_simplex(given, "probabilities"), "probabilities", self._values)
        self._shape = self._probabilities.shape[:-1]
        self._logs: Floats | None = None
        self._sorted: FiniteTable | None = None
        self._is_ample: bool | None = None
        self._mean: float | None = None
        self._moments: Summary | None = None
        self._codes: dict[Hashable, int] | None = None
        if self._values.dtype.kind == "O":
            self._codes = {label: code for code, label in reversed(list(enumerate(self._values)))}

    @property
    def values(self) -> Array:
        return self._values

    @property
    def probabilities(self) -> Floats:
        return self._probabilities

    @property
    def log_probabilities(self) -> Floats:
        """Their logarithms. A posterior keeps these where the probabilities underflow."""
        if self._logs is None:
            self._logs = read_only(log(self._probabilities))
        return self._logs

    @classmethod
    def fit(cls, data: object, *, weights: object = None, values: object = None) -> Self:
        """The distribution with the observed frequencies.

        Parameters
        ----------
        data : array_like or Counts
            A column of numbers or labels, with nothing missing.
        weights : array_like, optional
            How many times each row counts.
        values : sequence, optional
            The outcomes, in order. By default they are those observed, sorted.
        """
        if isinstance(data, Counts):
            refuse_weights(weights, data)
        tally = data.copy() if isinstance(data, Counts) else Counts().update(data, weights)
        if tally.missing and tally.nan_policy != "omit":
            raise ValueError(f"data must be complete, but has {tally.missing} missing")
        counts = tally.counts
        if not (total := np.add.reduce(counts)):
            raise ValueError("data must have at least one observation of positive weight")
        shares = counts / total
        if values is None:
            return cls(tally.labels, shares)
        outcomes = as_outcomes(values, "values")
        seen = dict(zip(labels_in(tally.labels, "data"), shares, strict=True))
        probabilities = [seen.pop(outcome, 0.0) for outcome in outcomes.tolist()]
        if seen:
            raise ValueError(f"data holds {next(iter(seen))!r:.60}, which is not among values")
        return cls(outcomes, probabilities)

    def posterior(self, likelihood: object = None, *, log_likelihood: object = None) -> Self:
        """This belief about the hypotheses, updated by Bayes' rule.

        Parameters
        ----------
        likelihood, log_likelihood : array_like or mapping
            Exactly one of the two: for each hypothesis, the probability of the data under it or its
            logarithm. A mapping, or a pandas Series indexed by the hypotheses, may have them in any order.

        Returns
        -------
        Discrete
            A new one, on the same values.
        """
        joint = np.empty(len(self._values))
        total = self._plain_evidence(likelihood, joint) if log_likelihood is None else None
        # The logarithm of a share near 1 needs more than that share's digits.
        if total is not None and joint[joint.argmax()] < 0.9 * total:
            return self._with(np.divide(joint, total, out=joint), None)
        relative, _ = log_joint(self._values, self.log_probabilities, likelihood, log_likelihood)
        if np.isneginf(relative).all(-1).any():
            raise ValueError("likelihood is 0 under every hypothesis that the prior allows")
        shares = np.exp(relative)
        shares /= shares.sum(-1, keepdims=True)
        return self._with(shares, read_only(relative - log_total(relative)[..., None]))

    def _plain_evidence(self, likelihood: object, joint: Floats | None) -> float | None:
        """The sum of prior times likelihood for one belief, if no product is near the ends of the floats."""
        if likelihood is None or self._shape or not self._has_no_slight_share():
            return None
        if type(likelihood) is not np.ndarray:
            if isinstance(likelihood, Mapping) or has_labels(likelihood):
                return None
            likelihood = as_array(likelihood, "likelihood")
        return total_probability(self._probabilities, likelihood, joint)

    def _has_no_slight_share(self) -> bool:
        if self._is_ample is None:
            self._is_ample = first_outside(View(self._probabilities), 1e-140, 1.0) is None
        return self._is_ample

    def _with(self, probabilities: Floats, logs: Floats | None) -> Self:
        """These values with new probabilities, which need no checks."""
        other = object.__new__(type(self))
        other._values, other._codes, other._shape = self._values, self._codes, probabilities.shape[:-1]
        other._probabilities, other._logs, other._sorted = read_only(probabilities), logs, None
        other._is_ample = other._mean = other._moments = None
        return other

    def log_evidence(self, likelihood: object = None, *, log_likelihood: object = None) -> Values:
        """The log of the data's total probability: the sum of prior times likelihood."""
        total = self._plain_evidence(likelihood, None) if log_likelihood is None else None
        if total is not None and abs(found := math.log(total)) > 0.1:
            return found
        relative, largest = log_joint(self._values, self.log_probabilities, likelihood, log_likelihood)
        return plain(largest + log_total(relative))

    def expect(self, f: Callable[[Any], Any]) -> Values:
        """The expected value of f(X).

        `f` is first offered all the numbers as one float64 array. If it cannot take that, or the values are
        labels, it is called on each. Values that are impossible are left out.
        """
        values, p = self._values, self._probabilities
        if not self._has_no_slight_share() and not p.min(initial=1.0) > 0:
            # The logarithms tell an impossible value from one whose probability has underflowed.
            possible = (self.log_probabilities > -math.inf).reshape(-1, len(values)).any(0)
            values, p = values[possible], p[..., possible]
        return expectations.expect(f, values, p)

    def mean(self) -> Values:
        if self._mean is not None:
            return self._mean
        found = expectations.mean(self._numbers(), self._probabilities)
        self._mean = None if self._shape else found
        return found

    def var(self) -> Values:
        return (
            expectations.var(self._numbers(), self._probabilities) if self._shape else self._summary().var()
        )

    def std(self) -> Values:
        return (
            expectations.std(self._numbers(), self._probabilities) if self._shape else self._summary().std()
        )

    def _summary(self) -> Summary:
        if self._moments is None:
            self._moments = expectations.weighted(self._numbers(), self._probabilities)
        return self._moments

    def mode(self) -> Any:
        """The most probable value. In a tie: the lowest number, or the first label."""
        table = self._table()
        best = table.mode(lambda: self.log_probabilities)
        return plain(best) if self._codes is None else self._values[best.astype(np.intp)]

    def entropy(self) -> Values:
        """The entropy, in nats."""
        return plain(entropy(self._table().masses, axis=-1))

    def pmf(self, x: object) -> Values:
        return super().pmf(self._encoded(x, "x"))

    def logpmf(self, x: object) -> Values:
        return super().logpmf(self._encoded(x, "x"))

    def log_likelihood(self, data: object, *, weights: object = None) -> Values:
        return super().log_likelihood(self._encoded(data, "data"), weights=weights)

    def _encoded(self, x: Any, name: str) -> object:
        """Labels as numbers that the table knows: -1 for another label."""
        if self._codes is None:
            return x
        is_one = isinstance(x, str | bytes | tuple) or not isinstance(x, Iterable)
        if not is_one and isinstance(x, Hashable) and type(x) in map(type, self._codes):
            is_one = True
        if isinstance(x, np.ndarray) and x.ndim != 1 and tuple not in map(type, self._codes):
            return np.reshape(np.asarray(self._encoded(x.ravel(), name)), x.shape)
        codes = [_code_of(label, self._codes) for label in labels_in([x] if is_one else x, name)]
        return codes[0] if is_one else codes

    def _check_is_numeric(self) -> None:
        if self._codes is not None:
            raise TypeError(
                f"values must be numbers for this, but are labels such as {self._values[0]!r:.60}"
            )

    def _numbers(self) -> Array:
        self._check_is_numeric()
        return self._values

    def _table(self, ordered: bool = False) -> FiniteTable:
        if ordered:
            self._check_is_numeric()
        if self._sorted is None:
            keys = (
                self._numbers().astype(np.float64, copy=False)
                if self._codes is None
                else np.array([self._codes[label] for label in self._values], float)
            )
            self._sorted = FiniteTable(keys, self._probabilities)
        return self._sorted

    def _parameters(self) -> dict[str, Any]:
        return {"values": self._values, "probabilities": self._probabilities}

    def __getstate__(self) -> dict[str, Any]:
        values = self._values if self._codes is None else self._values.tolist()
        return {
            "values": values,
            "probabilities": self._probabilities,
            "log_probabilities": self.log_probabilities,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = dict(state)
        logs = parameters.pop("log_probabilities", None)
        super().__setstate__(parameters)
        self._logs = saved_logs(logs, "probabilities", self._probabilities)

    def _is_tabled(self) -> bool:
        return True

    def _mass(self, x: Values) -> Values:
        return self._table().mass(None)(x)

    def _log_density(self, x: Values) -> Values:
        return self._table().mass(self.log_probabilities)(x)

    def _overwriter(self) -> Callable[[Values], Values] | None:
        masses = self._table().mass(self.log_probabilities)
        return masses.overwrite if isinstance(masses, Lattice) else None

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        return self._table(ordered=True).tail(upper, self.log_probabilities if log else None)(x)

    def _quantile(self, q: Values, upper: bool) -> Values:
        return self._table(ordered=True).quantile(upper, self.log_probabilities)(q)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        steps = self._probabilities.cumsum(-1)
        positions = np.arange(len(self._values), dtype=np.float64)
        index = np.asarray(Steps(steps[..., :-1] / steps[..., -1:], positions)(rng.random(size)), np.intp)
        return self._values.item(int(index)) if size is None else self._values[index]


def _code_of(label: Any, codes: dict[Hashable, int]) -> float:
    if label is None or label != label:
        return math.nan
    if isinstance(label, datetime.datetime) and label.tzinfo and label not in codes:
        # A fit keeps zoned times as UTC.
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    return codes.get(label, -1)
