"""Errors and warnings that are also scikit-learn's, when it is loaded."""

import sys
import warnings
from functools import cache
from typing import Any, TypeVar

__all__ = ["ConvergenceWarning", "NotFittedError"]

_Raised = TypeVar("_Raised", bound=Exception)


class NotFittedError(ValueError, AttributeError):
    """A model was used before it was fitted.

    If scikit-learn is loaded, what is raised is also its error of this name.

    Examples
    --------
    >>> stk.KMeans().predict([[1.0]])  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    NotFittedError: this KMeans is not fitted yet: call fit first
    """


class NoRowsError(ValueError):
    """The data has no rows, or none of any weight."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it converged, or found fewer clusters than were asked for.

    If scikit-learn is loaded, filters for its warning of this name also catch it.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=stk.ConvergenceWarning):
    ...     stk.KMeans(2).fit([[1], [1], [1]]).inertia_
    0.0
    """


class DataConversionWarning(UserWarning):
    """Input was reshaped."""


@cache
def _joined(ours: Any, theirs: Any) -> Any:
    # It has no importable name, so it pickles as our class.
    return type(ours.__name__, (ours, theirs), {"__reduce__": lambda self: (ours, self.args)})


def shared(kind: type[_Raised]) -> type[_Raised]:
    """`kind`, joined to scikit-learn's class of that name if any, so that filters for either catch it."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    return kind if theirs is None else _joined(kind, theirs)  # type: ignore[arg-type]


def warn(kind: type[Warning], message: str) -> None:
    """Warn, pointing at the nearest caller outside statkern."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("statkern."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, shared(kind), stacklevel=level)
