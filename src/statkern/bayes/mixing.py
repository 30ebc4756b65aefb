"""What mixtures of beta and of beta-binomial distributions share."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from statkern._kernels.distributions import formulas
from statkern.distributions.base import SHAPE
from statkern.distributions.elementwise import any_true, exp, log, log1p, plain, where
from statkern.distributions.hypotheses import saved_logs
from statkern.distributions.univariate import Univariate
from statkern.input import Floats
from statkern.input.parameters import (
    Shape,
    Values,
    as_simplex,
    as_values,
    common_shape,
    read_only,
    shape_of,
)


class Part(NamedTuple):
    """One component of each mixture of an array."""

    log_weight: Values
    a: Values
    b: Values


def parts_from(values: Sequence[Values]) -> list[Part]:
    """The parts whose fields were laid end to end."""
    return [Part(*values[i : i + 3]) for i in range(0, len(values), 3)]


def _components(x: Floats) -> list[Floats]:
    return [x[..., i] for i in range(x.shape[-1])]


def log_mixed(parts: Sequence[Part], log_term: Callable[[Values, Values], Values]) -> Values:
    """The logarithm of the weighted sum of exp(log_term(a, b)). A part of no weight adds nothing."""
    total = -math.inf
    for log_weight, a, b in parts:
        total = formulas.add_logs(total, log_weight, log_term(a, b))
    return plain(total)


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
        given = shares, log(shares), first, second
        self._adopt(*(x if shape_of(x) == shape else np.broadcast_to(x, shape) for x in given))

    def _set_log_weights(self: Any, logs: Floats) -> None:
        self._log_weights = read_only(logs)
        fields = (x.tolist() if x.ndim == 1 else _components(x) for x in (logs, self._a, self._b))
        self._parts = list(map(Part, *fields))

    def _adopt(self: Any, weights: Floats, logs: Floats, a: Floats, b: Floats) -> None:
        """Takes arrays of one shape, which need no checks."""
        self._weights, self._a, self._b, self._shape = (
            read_only(weights),
            read_only(a),
            read_only(b),
            a.shape[:-1],
        )
        self._set_log_weights(logs)

    def _average(self, values: Iterable[Values]) -> Values:
        """The weighted mean of a value for each component."""
        shares = self._weights.tolist() if self._weights.ndim == 1 else _components(self._weights)
        return plain(functools.reduce(operator.iadd, map(operator.mul, shares, values)))

    def _rate_mean(self) -> Values:
        return self._average(formulas.beta_mean(part.a, part.b) for part in self._parts)

    def _variance(self, within: Callable[[Values, Values], Values], scale: Values) -> Values:
        """The mean of the components' variances, and the variance of `scale` times their mean rates."""
        # Means are measured from the heaviest component's, so that a far one of no weight costs no digits.
        _, a, b = self._parts[0]
        if len(self._parts) > 2:
            heaviest = self._weights.argmax(-1)[..., None]
            a, b = (np.take_along_axis(x, heaviest, -1)[..., 0] for x in (self._a, self._b))
        gaps = [formulas.mean_gap(part.a, part.b, a, b) * scale for part in self._parts]
        centre = self._average(gaps)
        return self._average(
            (gap - centre) ** 2 + within(part.a, part.b) for gap, part in zip(gaps, self._parts, strict=True)
        )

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
        logs = parameters.pop("log_weights", None)
        super().__setstate__(parameters)
        self._set_log_weights(saved_logs(logs, "weights", self._weights))


def fields_of(parts: Iterable[Part]) -> list[Values]:
    """The inverse of `parts_from`."""
    return [field for part in parts for field in part]
