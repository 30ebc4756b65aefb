"""Each column's information about a target."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern.input import Floats, nats_per_unit
from statkern.labels.bins import bin_count
from statkern.selection.coded import Coded
from statkern.selection.features import Features, read_features, read_target

DiscreteTarget: TypeAlias = Literal["auto"] | bool
_MOST_ROWS = 2**31 - 1


def mutual_information_scores(
    X: object,
    y: object,
    *,
    discrete_features: object = "auto",
    discrete_target: DiscreteTarget = "auto",
    base: float | None = None,
) -> Floats:
    """Each column's mutual information with the target, less what chance alone would give it.

    Numbers with many distinct values are put in bins of equal count, so no shift, scale or other monotone
    change moves a score. A constant column and an identifier score 0. Nothing is random.

    Parameters
    ----------
    X : array_like or table
        A row for each observation, with nothing missing. Columns may hold numbers, text or dates.
    y : array_like
        A class or a number for each row.
    discrete_features : "auto", bool, mask, positions or names
        The columns of numbers or dates whose values are labels without order, however many they are.
        Text, categories and columns with few distinct values always are.
    discrete_target : "auto" or bool
        The same for `y`.
    base : float, optional
        The base of the logarithm: 2 for bits. The default is e.

    Returns
    -------
    ndarray
        A score for each column, never negative.

    Examples
    --------
    >>> X, y = [[0, 5], [1, 5], [0, 7], [1, 7]] * 100, ["a", "a", "b", "b"] * 100
    >>> stk.mutual_information_scores(X, y, base=2).round(2)
    array([0., 1.])
    """
    unit = nats_per_unit(base)
    return relevance(read_features(X), y, discrete_features, discrete_target)[1] / unit


def relevance(
    features: Features, y: object, discrete_features: object, discrete_target: DiscreteTarget
) -> tuple[Coded, Floats]:
    """The coded columns, and their scores in nats."""
    rows = len(features.numbers)
    if not 1 <= rows <= _MOST_ROWS:
        raise ValueError(f"X has {rows} rows, and scores need from 1 to {_MOST_ROWS:,}")
    discrete, is_class = _as_mask(discrete_features, features), _as_switch(discrete_target)
    if is_class is None:
        raise ValueError(f"discrete_target must be 'auto', True or False, not {discrete_target!r:.60}")
    target = Coded(read_target(y, rows), np.array([is_class]), bin_count(rows), lambda _: "y")
    codes, levels = target.column(0)
    coded = Coded(features, discrete, bin_count(rows, None if target.binned[0] else levels), features.title)
    return coded, coded.information_about(codes, levels)


def _as_switch(value: object) -> bool | None:
    if isinstance(value, str):
        return False if value == "auto" else None
    return bool(value) if isinstance(value, bool | np.bool) else None


def _as_mask(chosen: Any, features: Features) -> NDArray[np.bool]:
    columns, switch = features.numbers.shape[1], _as_switch(chosen)
    mask = np.full(columns, bool(switch))
    if switch is not None:
        return mask
    if (entries := np.asarray(chosen)).ndim != 1:
        rule = "'auto', True, False, a mask, or a list of positions or names"
        raise ValueError(f"discrete_features must be {rule}, not {chosen!r:.60}")
    if entries.dtype.kind == "b":
        if len(entries) != columns:
            raise ValueError(f"discrete_features is a mask of {len(entries)} columns, but X has {columns}")
        return entries
    places: dict[Any, int] = {place: place for place in range(-columns, columns)}
    places |= {name: place for place, name in enumerate(features.names or [])}
    for entry in chosen:
        if entry not in places:
            raise ValueError(f"discrete_features names column {entry!r}, which X lacks")
        mask[places[entry]] = True
    return mask
