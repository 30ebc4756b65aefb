"""What mixtures of beta and of beta-binomial distributions share."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from statkern.distributions.base import SHAPE
from statkern.distributions.elementwise import any_true, clip, exp, log, log1p, plain, where
from statkern.distributions.univariate import Univariate
from statkern.input import Floats
from statkern.input.parameters import (
    Rule,
    Shape,
    Values,
    as_simplex,
    as_values,
    as_vectors,
    common_shape,
    read_only,
    shape_of,
)

_LOG_WEIGHT = Rule("not be above 0", -math.inf, 0.0)


class Part(NamedTuple):
    """One component of each mixture of an array."""

    log_weight: Values
    a: Values
    b: Values


def parts_from(values: Sequence[Values]) -> list[Part]:
    """The parts whose fields were laid end to end."""
    return [Part(*values[i : i + 3]) for i in range(0, len(values), 3)]


def log_sum(logs: Sequence[Values]) -> Values:
    """log(sum(exp(logs))), with no overflow or underflow."""
    largest = clip(functools.reduce(np.maximum, logs), -1e308, 1e308)
    return largest + log(sum(exp(plain(x - largest)) for x in logs))


def log_mixed(parts: Sequence[Part], log_term: Callable[[Values, Values], Values]) -> Values:
    """The logarithm of the weighted sum of exp(log_term(a, b)). A part of no weight adds nothing."""
    terms = []
    for log_weight, a, b in parts:
        term = plain(log_term(a, b))
        if any_true(absent := log_weight == -math.inf):
            term = where(absent & (term == term), 0.0, term)
        terms.append(log_weight + term)
    return log_sum(terms)


def mixed_log_tail(
    parts: Sequence[Part], log_tail: Callable[[bool, Values, Values], Values], upper: bool
) -> Values:
    """A tail's logarithm. Near 0 it comes from the other tail, which has the digits."""
    found = log_mixed(parts, functools.partial(log_tail, upper))
    if any_true(large := found > -1e-3):
        return where(
            large, log1p(-exp(log_mixed(parts, functools.partial(log_tail, not upper)))) + 0.0, found
        )
    return found


class Mixture(Univariate):
    """Weights and beta shapes, with the components along the last axis."""

    # A subclass has the slots _a, _b, _weights, _log_weights and _parts.
    __slots__ = ()

    _OWN_AXES: ClassVar[dict[str, int]] = {"weights": 1, "log_weights": 1, "a": 1, "b": 1}
    _a: Floats
    _b: Floats
    _weights: Floats
    _log_weights: Floats
    _parts: list[Part]

    @property
    def weights(self) -> Floats:
        return self._weights

    @property
    def log_weights(self) -> Floats:
        """Their logarithms. A posterior keeps these where the weights underflow."""
        return self._log_weights

    @property
    def a(self) -> Floats:
        return self._a

    @property
    def b(self) -> Floats:
        return self._b

    def _set_components(self: Any, weights: object, a: object, b: object) -> None:
        shares = as_simplex(weights, "weights")
        first, second = as_values(a, "a", SHAPE, frozen=True), as_values(b, "b", SHAPE, frozen=True)
        shape = common_shape(weights=shares.shape, a=shape_of(first), b=shape_of(second))
        if shape[-1] != shares.shape[-1]:
            raise ValueError(f"weights must have one value for each of {shape[-1]} components, but has 1")
        self._weights, self._a, self._b = (np.broadcast_to(x, shape) for x in (shares, first, second))
        self._shape = shape[:-1]
        self._set_log_weights(np.broadcast_to(log(shares), shape))

    def _set_log_weights(self: Any, logs: Floats) -> None:
        self._log_weights = read_only(logs)
        self._parts = [
            Part(*(plain(x[..., i]) for x in (logs, self._a, self._b))) for i in range(logs.shape[-1])
        ]

    def _average(self, values: Floats) -> Values:
        return plain(np.einsum("...i,...i->...", self._weights, values))

    def _rate_mean(self) -> Values:
        return self._average(self._a / (self._a + self._b))

    def _spread_of_means(self) -> Values:
        """The variance of the components' mean rates, measured from 0 or 1, whichever is nearer."""
        mirrored = np.expand_dims(self._rate_mean() > 0.5, -1)
        means = np.where(mirrored, self._b, self._a) / (self._a + self._b)
        return self._average((means - np.expand_dims(self._average(means), -1)) ** 2)

    def _draw_rates(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        chance, below = rng.random(size), 0.0
        a, b = self._parts[0][1:]
        for log_weight, other_a, other_b in self._parts:
            chosen = (chance >= below) & (log_weight > -math.inf)
            a, b, below = where(chosen, other_a, a), where(chosen, other_b, b), below + exp(log_weight)
        return rng.beta(a, b, size)

    def _parameters(self) -> dict[str, Any]:
        return {"weights": self._weights, "a": self._a, "b": self._b}

    def __getstate__(self) -> dict[str, Any]:
        return self._parameters() | {"log_weights": self._log_weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = dict(state)
        logs = as_vectors(parameters.pop("log_weights", None), "log_weights", _LOG_WEIGHT)
        super().__setstate__(parameters)
        if logs.shape != self._weights.shape or not np.allclose(np.exp(logs), self._weights):
            raise ValueError("the state's 'log_weights' must be the logarithms of its 'weights'")
        self._set_log_weights(logs)


def fields_of(parts: Iterable[Part]) -> list[Values]:
    """The inverse of `parts_from`."""
    return [field for part in parts for field in part]
