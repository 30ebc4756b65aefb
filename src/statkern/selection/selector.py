"""The transformer that keeps the most informative columns."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.selection.dependence import is_finite_row, keep_columns
from statkern.accumulator import state_array
from statkern.errors import warn
from statkern.estimator.roles import Transformer
from statkern.input import Array, Floats, check_choice, check_integer
from statkern.input.levels import object_array
from statkern.input.tables import as_cell, is_instance
from statkern.selection.coded import Coded
from statkern.selection.features import Features, coded_labels, read_features
from statkern.selection.scores import DiscreteTarget, relevance

# Scores this close are equal but for rounding.
_DECIMALS = 12


class SelectByInformation(Transformer):
    """Keeps the `k` columns that say most about the target.

    Parameters
    ----------
    k : int or "all"
        How many columns to keep.
    method : {"relevance", "mrmr"}
        "relevance" takes the highest scores. "mrmr" takes one column at a time: that with the highest score
        less its mean information about those already taken (Peng, Long and Ding 2005).
    discrete_features, discrete_target
        As in `mutual_information_scores`.

    Attributes
    ----------
    scores_ : ndarray
        Each column's `mutual_information_scores`.
    selected_ : ndarray
        The positions of the kept columns, best first. `transform` gives them in their order in X.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> X, y = [[0, 5], [1, 5], [0, 7], [1, 7]] * 10, ["a", "a", "b", "b"] * 10
    >>> stk.SelectByInformation(k=1).fit(X, y).transform([[0, 7], [1, 5]])
    array([[7],
           [5]])
    """

    scores_: Floats
    selected_: NDArray[np.int64]
    _compiled: NDArray[np.int64]

    def __init__(
        self,
        k: int | Literal["all"] = 10,
        method: Literal["relevance", "mrmr"] = "relevance",
        *,
        discrete_features: object = "auto",
        discrete_target: DiscreteTarget = "auto",
    ) -> None:
        self.k, self.method = k, method
        self.discrete_features, self.discrete_target = discrete_features, discrete_target

    def fit(self, X: object, y: object) -> Self:
        """Score the columns, choose among them, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns)
            In memory, with nothing missing. Columns may hold numbers, text or dates.
        y : array of shape (rows,)
            A class or a number for each row.
        """
        method = check_choice(self.method, "method", ("relevance", "mrmr"))
        features = read_features(X)
        columns = features.numbers.shape[1]
        k = columns if isinstance(self.k, str) and self.k == "all" else check_integer(self.k, "k", 0)
        coded, scores = relevance(features, y, self.discrete_features, self.discrete_target)
        if k > columns:
            warn(UserWarning, f"k={k} is more than the {columns} columns of X, so all are kept")
        if method == "mrmr":
            selected = _least_redundant(coded, scores, min(k, columns))
        else:
            selected = np.argsort(-scores.round(_DECIMALS), kind="stable")[:k]
        return self._commit(columns, features.names, scores_=scores, selected_=selected.astype(np.int64))

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the kept columns, or their positions in rising order."""
        self._check_fitted()
        return self._compiled.copy() if indices else np.isin(np.arange(self.n_features_in_), self._compiled)

    def transform(self, X: object) -> Any:
        """The kept columns, in their own dtype: as objects if one of them does not hold numbers."""
        self._check_fitted()
        features = read_features(X)
        self._check_columns(features.numbers.shape[1], features.names)
        container = self._container()
        if is_instance(X, container, "DataFrame"):
            # Each column keeps its type.
            frame: Any = X
            kept = frame.iloc[:, self._compiled] if container == "pandas" else frame[:, self._compiled]
            kept.columns = list(self.get_feature_names_out())
            return kept
        kept = _columns_at(features, self._compiled)
        # From lists, a frame finds each column's type.
        return self._output(kept.tolist() if kept.dtype == object and container != "default" else kept, X)

    def transform_one(self, row: Any) -> Array:
        """`transform` for one row, given as a 1-D array or a list."""
        self._check_fitted()
        if type(row) is np.ndarray and is_finite_row(row, self.n_features_in_):
            return row.take(self._compiled)
        cells = np.asarray(row := self._in_order(row))
        if cells.dtype.kind in "fiub" or cells.shape != (self.n_features_in_,):
            return np.asarray(self._row(row)).take(self._compiled)
        features = read_features(np.array([list(map(as_cell, row))], object))
        kept: Array = _columns_at(features, self._compiled)[0]
        return kept

    def inverse_transform(self, X: object) -> Array:
        """Rows of the original width, with zeros in the columns that were dropped."""
        self._check_fitted()
        features = read_features(X, finite=False)
        if (width := features.numbers.shape[1]) != len(self._compiled):
            raise ValueError(f"X has {width} columns, but {len(self._compiled)} were kept")
        if features.labels:
            rows = np.zeros((len(features.numbers), self.n_features_in_), object)
            rows[:, self._compiled] = _columns_at(features, np.arange(width))
            return rows
        places = np.full(self.n_features_in_, -1)
        places[self._compiled] = np.arange(width)
        return keep_columns(np.asarray(features.numbers), places)

    def _compile(self) -> NDArray[np.int64]:
        columns = check_integer(self.n_features_in_, "n_features_in_", 1)
        state_array(vars(self), "scores_", np.float64, (columns,))
        places = np.unique(selected := state_array(vars(self), "selected_", np.int64, (None,)))
        if len(places) != len(selected) or not ((places >= 0) & (places < columns)).all():
            raise ValueError(f"the state's 'selected_' must be distinct positions below {columns}")
        return places

    def _names_out(self, names_in: list[str]) -> list[str]:
        return [names_in[place] for place in self._compiled]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _columns_at(features: Features, positions: NDArray[np.int64]) -> Array:
    numbers, places = features.numbers, positions.tolist()
    if not any(place in features.labels for place in places):
        if type(numbers) is np.ndarray:
            return keep_columns(numbers, positions)
        return np.asarray(numbers[:, places])
    kept = np.empty((len(numbers), len(places)), object)
    for index, place in enumerate(places):
        if place in features.labels:
            levels, codes = coded_labels(features.labels[place], features.title(place))
            kept[:, index] = object_array(list(levels))[codes]
        else:
            kept[:, index] = np.asarray(numbers[:, place])
    return kept


def _least_redundant(coded: Coded, scores: Floats, k: int) -> Array:
    selected: list[int] = []
    redundancy = np.zeros(len(scores))
    while len(selected) < k:
        if selected:
            redundancy += coded.information_about(*coded.column(selected[-1]))
        merits = scores - redundancy / max(len(selected), 1)
        merits[selected] = -np.inf
        selected.append(int(merits.round(_DECIMALS).argmax()))
    return np.array(selected, np.int64)
