"""The table from which to choose among variants, given their successes and trials."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np

from statkern import special
from statkern._kernels.bayes.contest import log_ratio_quantile
from statkern.bayes.arms import best_and_loss, shapes_of
from statkern.display import Printable, ResultTable, Section
from statkern.distributions import Beta
from statkern.distributions.by_name import has_labels
from statkern.input import Array, Floats, as_floats, check_choice, check_integer, check_real
from statkern.input.levels import object_array
from statkern.input.outcomes import labels_in
from statkern.input.parameters import COUNT, as_counts, check_aligned, read_only

_UNIFORM = Beta(1, 1)
# The tails of the lift's interval must lie well within the mass that its integrals cover.
_HIGHEST_LEVEL = 0.999999
_LIFTS = ("lift", "lift_low", "lift_high")


class _Lift(float):
    """Prints as a percentage. Over an arm with no successes it can have hundreds of digits."""

    def __format__(self, style: str) -> str:
        return format(float(self), style) if self < 1e4 else f"{100 * self:+.2e}%"


class _Lifts:
    """A column of lifts, of which only those that are printed are converted."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def __getitem__(self, row: int) -> _Lift:
        return _Lift(self.values[row])


def _formats(columns: dict[str, Any]) -> dict[str, str]:
    """Enough digits to tell the ends of the narrowest interval apart."""
    widths = (columns["high"] - columns["low"]) / columns["estimate"]
    digits = -math.log10(max(widths[widths > 0].min(initial=1), 1e-9))
    return {
        **dict.fromkeys(("rate", "estimate", "low", "high"), f"#.{max(int(digits + 3), 3)}g"),
        **dict.fromkeys(_LIFTS, f"+.{max(int(digits), 1)}%"),
        "prob_best": ".4f",
        "expected_loss": ".3g",
    }


def _shown(columns: dict[str, Any]) -> dict[str, Any]:
    return columns | {name: _Lifts(columns[name]) for name in _LIFTS}


class _Rows(ResultTable):
    """Some rows of a comparison, which print as they do there."""

    def _sections(self) -> list[Section]:
        if not {*_LIFTS, "estimate", "low", "high"} <= self.keys():
            return super()._sections()
        return [Section("", _shown(self), _formats(self))]


class RateComparison(Printable):
    """What `compare_rates` finds. Each column is a read-only array with a value for each arm.

    Attributes
    ----------
    labels, successes, trials : ndarray
    rate : ndarray
        successes / trials; NaN for an arm with no trials.
    estimate, low, high : ndarray
        The posterior mean, which is the rate shrunk towards the prior, and the equal-tailed interval.
    prob_best, expected_loss : ndarray
        As the functions of these names give them.
    lift, lift_low, lift_high : ndarray
        The estimate over the first arm's, less 1; and the equal-tailed interval of the true rates' ratio,
        less 1. They are 0 for the first arm.
    prior, posterior : Beta
    level : float

    Examples
    --------
    >>> comparison = stk.compare_rates([10, 15], 100, labels=["old", "new"])
    >>> comparison.estimate.round(3), comparison.lift.round(3)
    (array([0.108, 0.157]), array([0.   , 0.455]))
    """

    __slots__ = ("_columns", "level", "posterior", "prior")

    def __init__(
        self, successes: object, trials: object, labels: object, prior: object, level: object
    ) -> None:
        self.level = check_real(level, "level", 0, _HIGHEST_LEVEL)
        names, k, n = _arms(successes, trials, labels)
        if isinstance(prior, str):
            check_choice(prior, "prior, if it is not a Beta,", ["fit"])
            prior = Beta.fit_counts(k, n)
        shapes_of(prior, "prior")
        assert isinstance(prior, Beta)
        if prior.shape not in ((), k.shape):
            raise ValueError(f"prior must be one Beta or one for each of {len(k)} arms, not {prior.shape}")
        self.prior, self.posterior = prior, prior.posterior(k, n)
        estimate = self.posterior.mean()
        best, loss = best_and_loss(self.posterior)
        low, high, lift_low, lift_high = _intervals(self.posterior, self.level)
        columns = {
            "label": names,
            "successes": k.astype(np.int64),
            "trials": n.astype(np.int64),
            "rate": np.divide(k, n, out=np.full(len(k), np.nan), where=n > 0),
            "estimate": estimate,
            "low": low,
            "high": high,
            "prob_best": best,
            "expected_loss": loss,
            "lift": estimate / estimate[0] - 1,
            "lift_low": lift_low,
            "lift_high": lift_high,
        }
        self._columns = {name: read_only(column) for name, column in columns.items()}

    def __getattr__(self, name: str) -> Array:
        key = "label" if name == "labels" else name
        if name.startswith("_") or key not in self._columns:
            raise AttributeError(f"a RateComparison has no attribute {name!r}")
        return self._columns[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), "labels", *list(self._columns)[1:]]

    def __len__(self) -> int:
        return len(self.posterior)

    def to_dict(self) -> ResultTable:
        """A copy of the columns, which pandas, polars and pyarrow accept."""
        return ResultTable({name: column.copy() for name, column in self._columns.items()})

    def ranked(self, by: str = "estimate", top: int | None = None) -> ResultTable:
        """The rows from best to worst, or the `top` ones: by least `expected_loss`, or most of a column."""
        key = self._columns[check_choice(by, "by", list(self._columns)[1:])]
        order = np.argsort(key if by == "expected_loss" else -key, kind="stable")
        order = order if top is None else order[: check_integer(top, "top", 0)]
        return _Rows({name: column[order] for name, column in self._columns.items()})

    def _sections(self) -> list[Section]:
        prior = "of each arm" if self.prior.shape else f"Beta({self.prior.a:.4g}, {self.prior.b:.4g})"
        names, formats = list(self._columns), _formats(self._columns)
        columns = _shown(self._columns)
        titles = {
            f"Rates, with {100 * self.level:g}% credible intervals under the prior {prior}": names[:7],
            "Choosing an arm, and its lift over the first": names[:1] + names[7:],
        }
        return [
            Section(title, {name: columns[name] for name in shown}, formats)
            for title, shown in titles.items()
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "successes": self.successes,
            "trials": self.trials,
            "labels": self.labels.tolist() if self.labels.dtype == object else None,
            "prior": self.prior,
            "level": self.level,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            RateComparison.__init__(self, **state)
        except TypeError as error:
            raise ValueError(f"the state is not that of a RateComparison: {error}") from None


def compare_rates(
    successes: object,
    trials: object,
    *,
    labels: Iterable[Hashable] | None = None,
    prior: Beta | Literal["fit"] = _UNIFORM,
    level: float = 0.95,
) -> RateComparison:
    """Compare the success rates of independent arms, such as the variants of a page.

    Parameters
    ----------
    successes, trials : array_like
        A count for each arm. One number of trials may serve all. Lifts are measured from the first arm.
    labels : sequence, optional
        The arms' names. By default they are the labels of a pandas Series, or else numbers from 0.
    prior : Beta or "fit"
        One belief for all arms, or one for each. "fit" takes it from the arms themselves, by
        `Beta.fit_counts`, which is meant for dozens of arms or more.
    level : float
        The probability that each interval holds, up to 0.999999.

    Returns
    -------
    RateComparison
        It prints as a table, and has its columns as attributes and in `to_dict()`.

    Examples
    --------
    >>> stk.compare_rates([10, 15], [100, 100], labels=["old", "new"]).prob_best.round(3)
    array([0.147, 0.853])
    """
    return RateComparison(successes, trials, labels, prior, level)


def _arms(successes: Any, trials: object, labels: object) -> tuple[Array, Floats, Floats]:
    """The labels and the checked counts."""
    check_aligned(successes, trials, ("successes", "trials"))
    k, n = as_floats(successes, "successes"), as_floats(trials, "trials")
    if k.ndim != 1 or not k.size or n.shape not in ((), k.shape):
        raise ValueError(
            f"successes and trials must have one count for each arm, but have shapes {k.shape} and {n.shape}"
        )
    n = n if n.ndim else np.full(len(k), n)
    names: Array = np.arange(len(k))
    # Whole numbers with no name are what filtering a table leaves, and name nothing.
    if (
        labels is None
        and has_labels(successes)
        and (successes.index.name or successes.index.dtype.kind != "i")
    ):
        labels = successes.index
    if labels is not None:
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise TypeError(f"labels must be a sequence with a name for each arm, not {labels!r:.60}")
        names = object_array(labels_in(labels, "labels"))
        if len(names) != len(k):
            raise ValueError(f"labels must have one name for each of {len(k)} arms, but has {len(names)}")
    valid = (k >= 0) & (k <= n) & (n <= COUNT.highest) & (np.floor(k) == k) & (np.floor(n) == n)
    if not valid[at := int(valid.argmin())]:
        arm = f"of arm {names.item(at)!r:.60}"
        as_counts(k[at], n[at], (f"successes {arm}", f"trials {arm}"))
    return names, k, n


def _intervals(arms: Beta, level: float) -> Floats:
    """The ends of each rate's interval and of its lift's. Among many arms most counts repeat."""
    a, b = arms.a, arms.b
    inverse: Array | slice = slice(None)
    if len(a) > 64:
        distinct, inverse = np.unique(a + 1j * b, return_inverse=True)
        a, b = distinct.real, distinct.imag
    ends, tail = np.empty((4, len(a))), (1 - level) / 2
    special.betaincinv(a, b, tail, out=ends[0])
    special.betainccinv(a, b, tail, out=ends[1])
    z = float(special.ndtri(tail))
    with np.errstate(over="ignore"):
        np.expm1(log_ratio_quantile(a, b, arms.a[0], arms.b[0], [[z], [-z]]), out=ends[2:])
    ends = ends[:, inverse]
    ends[2:, 0] = 0
    return ends
