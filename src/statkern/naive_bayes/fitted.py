"""A fitted naive Bayes model's state, and the attributes that follow from it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from statkern._kernels.naive_bayes.evidence import Evidence
from statkern.input import Floats
from statkern.input.parameters import read_only
from statkern.naive_bayes.laws import Terms, log_shares
from statkern.naive_bayes.scorer import Scorer
from statkern.naive_bayes.tally import (
    ClassTally,
    check_totals,
)

Options: TypeAlias = dict[str, Any]
_Value = TypeVar("_Value")


class Fit:
    """A tally and the checked parameters that it was fitted with.

    What follows from them is worked out on first use, so that a stream of `partial_fit` does not pay for it.
    """

    def __init__(
        self,
        tally: ClassTally,
        options: Options,
        closed: bool,
        prior_name: str,
        terms: Callable[["Fit"], list[Terms]],
    ) -> None:
        check_totals(tally)
        self.tally, self.options, self.closed, self._terms = tally, options, closed, terms
        self.attributes: dict[str, Any] = {}
        self.given_prior: Floats | None = options.get(prior_name)
        if self.given_prior is not None and len(self.given_prior) != len(tally.classes):
            raise ValueError(
                f"{prior_name} must have a value for each of {len(tally.classes)} classes, but has "
                f"{len(self.given_prior)}. With partial_fit, pass classes"
            )

    @property
    def prior_weights(self) -> Floats:
        if self.given_prior is not None:
            return self.given_prior
        return self.tally.weights if self.options.get("fit_prior", True) else np.ones(len(self.tally.classes))

    @property
    def log_prior(self) -> Floats:
        return log_shares(self.prior_weights, 0.0)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.log_prior, self._terms(self))

    @cached_property
    def evidence(self) -> Evidence:
        return self.scorer.evidence


class HoldsFit(Protocol):
    @property
    def _fit(self) -> Fit: ...


class Derived(Generic[_Value]):
    """A fitted attribute that follows from the fit. It is read-only: predictions would not see edits."""

    def __init__(self, derive: Callable[[Fit], _Value]) -> None:
        self._derive = derive

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: HoldsFit | None, owner: type | None = None) -> _Value:
        if model is None:
            return self  # type: ignore[return-value]
        fit = model._fit
        if self._name not in fit.attributes:
            value = self._derive(fit)
            for array in value if isinstance(value, list) else [value]:
                if isinstance(array, np.ndarray):
                    read_only(array)
            fit.attributes[self._name] = value
        return fit.attributes[self._name]  # type: ignore[no-any-return]

    def __set__(self, model: object, value: object) -> None:
        raise AttributeError(f"{self._name} follows from the fit: change a parameter, and fit again")
