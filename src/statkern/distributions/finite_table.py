"""The masses and tails of a finite distribution, in order of value."""

import math
from collections.abc import Callable

import numpy as np

from statkern.distributions.elementwise import clip, log
from statkern.distributions.steps import Lattice, Steps, quantile_steps
from statkern.input import Floats
from statkern.input.parameters import Values


class FiniteTable:
    """Makes each step function on first use. Equal values are merged.

    Masses with leading axes are an array of distributions on the same values.
    """

    __slots__ = ("_functions", "_mode", "_order", "_starts", "masses", "values")

    def __init__(self, values: Floats, masses: Floats) -> None:
        self._order = self._starts = None
        if np.count_nonzero(values[1:] <= values[:-1]):
            self._order = values.argsort(kind="stable")
            values, self._starts = np.unique(values[self._order], return_index=True)
        self.values, self.masses = values, self.merged(masses, np.add)
        self._functions: dict[tuple[str, bool, bool], Steps | Lattice] = {}
        self._mode: Values = None

    def _is_lattice(self) -> bool:
        return (
            self.masses.ndim == 1
            and self.values.item(-1) - self.values.item(0) == len(self.values) - 1
            and not np.count_nonzero(np.rint(self.values) - self.values)
        )

    def mode(self, logs: Callable[[], Floats]) -> Values:
        """The lowest of the most probable values."""
        if self._mode is None:
            self._mode = (self.masses if self._starts is None else self.merged(logs(), np.logaddexp)).argmax(
                -1
            )
        return self.values[self._mode]

    def merged(self, masses: Floats, add: np.ufunc) -> Floats:
        return masses if self._starts is None else add.reduceat(masses[..., self._order], self._starts, -1)

    def mass(self, logs: Floats | None) -> Steps | Lattice:
        """The probability of a point; with the log masses, its logarithm."""
        if (key := ("mass", False, logs is None)) not in self._functions:
            masses, elsewhere = (
                (self.masses, 0.0) if logs is None else (self.merged(logs, np.logaddexp), -math.inf)
            )
            if self._is_lattice():
                self._functions[key] = Lattice.of_masses(self.values[0], masses, elsewhere)
            else:
                edges = self.values.repeat(2)
                with np.errstate(over="ignore"):
                    edges[1::2] = np.nextafter(self.values, math.inf)
                heights = np.full((*masses.shape[:-1], len(edges) + 1), elsewhere)
                heights[..., 1::2] = masses
                self._functions[key] = Steps(edges, heights)
        return self._functions[key]

    def tail(self, upper: bool, logs: Floats | None) -> Steps | Lattice:
        """A tail; with the log masses, its logarithm."""
        if (key := ("tail", upper, logs is None)) not in self._functions:
            heights = self._tails(upper)
            if logs is not None:
                other = self._tails(not upper)
                # Only the tail beyond the last value may be 0 without having underflowed.
                if np.count_nonzero(heights < 1e-280) * heights.shape[-1] > heights.size:
                    direct = _running(np.logaddexp, self.merged(logs, np.logaddexp), upper)
                else:
                    direct = log(heights)
                heights = np.where(other < 0.5, np.log1p(-np.minimum(other, 0.5)) + 0.0, direct)
            self._functions[key] = (
                Lattice(self.values[0], heights) if self._is_lattice() else Steps(self.values, heights)
            )
        return self._functions[key]

    def quantile(self, upper: bool, logs: Floats) -> Steps | Lattice:
        if (key := ("quantile", upper, False)) not in self._functions:
            # The log masses tell an impossible value from one whose probability has underflowed.
            possible = self.merged(logs, np.logaddexp) > -math.inf
            tails = clip(self._tails(upper)[..., 1:-1], math.ulp(0.0), math.inf if upper else 1 - 2**-53)
            if np.count_nonzero(possible) < possible.size:
                seen = possible.cumsum(-1)
                before, after = seen[..., :-1] == 0, seen[..., :-1] == seen[..., -1:]
                tails[before], tails[after] = (2, 0) if upper else (-1, 1)
            self._functions[key] = quantile_steps(self.values, tails, upper)
        return self._functions[key]

    def _tails(self, upper: bool) -> Floats:
        sums = _running(np.add, self.masses, upper)
        return sums / (sums[..., :1] if upper else sums[..., -1:])


def _running(add: np.ufunc, masses: Floats, upper: bool) -> Floats:
    """Entry i is the total of the first i masses, or of all the others if `upper`."""
    totals = np.empty((*masses.shape[:-1], masses.shape[-1] + 1))
    way, masses = (totals[..., ::-1], masses[..., ::-1]) if upper else (totals, masses)
    way[..., 0] = add.identity
    add.accumulate(masses, -1, out=way[..., 1:])
    return totals
