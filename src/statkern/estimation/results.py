"""The result of a hypothesis test, and the p-values of the usual null distributions."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias

import numpy as np

from statkern import special
from statkern.distributions.elementwise import any_true, clip, divide, log, log1p, plain, sqrt, where
from statkern.input import check_choice
from statkern.input.parameters import Values

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]


def check_alternative(alternative: Alternative) -> Alternative:
    return check_choice(alternative, "alternative", ("two-sided", "less", "greater"))


class TestResult:
    """The result of a test, or of an array of tests. It unpacks as `statistic, pvalue`, like SciPy's.

    Attributes
    ----------
    statistic : float or ndarray
    pvalue : float or ndarray
    log_pvalue : float or ndarray
        The natural logarithm of the p-value, which stays finite where that underflows to 0.
    df : float, ndarray or None
        The degrees of freedom, if the null distribution has any.

    Examples
    --------
    >>> result = stk.z_test([50], sigma=1)
    >>> print(f"{result.statistic:.1f} {result.pvalue} {result.log_pvalue:.1f}")
    50.0 0.0 -1254.1
    """

    __slots__ = ("df", "log_pvalue", "pvalue", "statistic")
    # Tells pytest that this is no test class.
    __test__ = False

    def __init__(self, statistic: Values, pvalue: Values, log_pvalue: Values, df: Values = None) -> None:
        self.statistic, self.pvalue, self.log_pvalue = plain(statistic), plain(pvalue), plain(log_pvalue)
        self.df = None if df is None else plain(df)

    def __iter__(self) -> Iterator[Values]:
        return iter((self.statistic, self.pvalue))

    def __getitem__(self, index: int) -> Values:
        return (self.statistic, self.pvalue)[index]

    def __reduce__(self) -> tuple[type, tuple[Values, ...]]:
        return type(self), (self.statistic, self.pvalue, self.log_pvalue, self.df)

    def __repr__(self) -> str:
        values = ((name, getattr(self, name)) for name in ("statistic", "pvalue", "log_pvalue", "df"))
        shown = (
            f"{name}={x:.6g}" if type(x) is float else f"{name}={x!r}" for name, x in values if x is not None
        )
        return f"TestResult({', '.join(shown)})"


def as_size(size: Values, cause: str) -> Any:
    """A whole sample size as an int, or an array of them."""
    if any_true(size >= 2.0**63):
        raise ValueError(f"{cause} is too small: the sample size exceeds 2**63")
    return size.astype(np.int64) if type(size) is np.ndarray else int(size)


def log_of_tail(tail: Values, direct: Callable[..., Values], *arguments: Values) -> Values:
    """The logarithm of a probability. `direct(*arguments)` computes it, and is asked only near 0 and 1."""
    lost = (tail < 1e-300) | (tail > 0.999)
    if type(tail) is not np.ndarray:
        return direct(*arguments) if lost else log(tail)
    logs = log(tail)
    if any_true(lost):
        at = lost.nonzero()
        logs[at] = direct(*(_part(x, at, tail.shape) for x in arguments))
    return logs


def _part(x: Values, at: tuple[Any, ...], shape: tuple[int, ...]) -> Values:
    return x if type(x) is not np.ndarray else (x if x.shape == shape else np.broadcast_to(x, shape))[at]


def sided(
    statistic: Values, both: Values, log_both: Values, alternative: Alternative
) -> tuple[Values, Values]:
    """The p-value and its logarithm under a null distribution symmetric about 0, from the two-sided ones."""
    if alternative == "two-sided":
        return both, log_both
    beyond = statistic > 0 if alternative == "greater" else statistic < 0
    return where(beyond, both / 2, 1 - both / 2), where(beyond, log_both - math.log(2), log1p(-both / 2))


def normal_test(z: Values, alternative: Alternative) -> TestResult:
    """The test of a statistic that is standard normal under the null hypothesis."""
    both = 2 * special.ndtr(-abs(z))
    log_both = log_of_tail(both, _log_normal_outside, z)
    return TestResult(z, *sided(z, both, log_both, alternative))


def _log_normal_outside(z: Values) -> Values:
    near = clip(z := abs(z), 0.0, 0.01)
    inside = math.sqrt(2 / math.pi) * near * (1 - near * near / 6 * (1 - near * near * 0.15))
    return where(z < 0.01, log1p(-inside) + 0.0, special.log_ndtr(-z) + math.log(2))


def student_test(t: Values, df: Values, alternative: Alternative) -> TestResult:
    """The test of a statistic that has Student's distribution under the null hypothesis."""
    # P(|T| > t) = I_x(df / 2, 1 / 2) at x = df / (df + t^2). Both x and 1 - x are formed directly.
    size = divide(abs(t), sqrt(df))
    bounded = clip(size, 0.0, 1e100)
    x = 1 / (1 + bounded * bounded)
    arguments = df / 2, 0.5, x, bounded * bounded * x
    both = special.betainc_xy(*arguments)
    log_both = log_of_tail(both, special.log_betainc_xy, *arguments)
    if any_true(far := size > bounded):
        # Out here the tail is a power of t.
        both = both * where(far, divide(bounded, size), 1.0) ** df
        log_both = log_both + where(far, df * log(divide(bounded, size)), 0.0)
    return TestResult(t, *sided(t, both, log_both, alternative), df)


def student_quantile(outside: Values, df: Values) -> Values:
    """The t with P(|T| > t) = `outside`."""
    return sqrt(
        df * divide(special.betainccinv(0.5, df / 2, outside), special.betaincinv(df / 2, 0.5, outside))
    )
