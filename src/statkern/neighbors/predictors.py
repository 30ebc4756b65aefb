"""Prediction from the targets of the nearest rows."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.neighbors.votes import count_votes
from statkern.accumulator import state_array
from statkern.estimator.sources import rows_in_memory
from statkern.estimator.supervised import Classifier, Regressor, encode_classes, numeric_targets
from statkern.input import Array, Floats, as_floats, check_choice, check_non_negative
from statkern.neighbors.functions import check_neighbor_count
from statkern.neighbors.models import NeighborModel
from statkern.neighbors.searcher import Rows, Searcher

Weights: TypeAlias = str | Callable[[Floats], object] | None

# Neighbours held at once while predicting.
_BLOCK_NEIGHBORS = 1 << 21


def _checked_weights(weights: Weights) -> Weights:
    if weights is None:
        return "uniform"
    return weights if callable(weights) else check_choice(weights, "weights", ("uniform", "distance"))


class NeighborPredictor(NeighborModel):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights, self.metric, self.p = n_neighbors, weights, metric, p
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.metric_params, self.n_jobs = metric_params, n_jobs

    def _fit(self, X: object, rows: Array, **targets: object) -> Self:
        _checked_weights(self.weights)
        return super()._fit(X, rows, **targets)

    def _weigh(self, distances: Floats) -> Floats | None:
        rule = _checked_weights(self.weights)
        if callable(rule):
            weights = np.ascontiguousarray(as_floats(rule(distances), "the result of weights"))
            if weights.shape != distances.shape:
                raise ValueError(f"weights must return shape {distances.shape}, not {weights.shape}")
            check_non_negative(weights, "the result of weights")
            if not (largest := weights.max(axis=1, keepdims=True)).all():
                raise ValueError("weights gave zero to all the neighbours of a query")
            # Scaled by a power of two, their sums cannot overflow, and ties stay ties.
            return np.ldexp(weights, -np.frexp(largest)[1])  # type: ignore[no-any-return]
        if rule == "uniform":
            return None
        # Relative to the nearest, inverse distances cannot overflow; and rows at 0 share all the weight.
        nearest = distances[:, :1]
        return np.divide(nearest, distances, out=np.ones_like(distances), where=distances != nearest)

    def _combined(self, X: object, combine: Callable[[Floats, Rows], Array]) -> Array:
        if X is None:
            return combine(*self.kneighbors())
        queries = self._rows(X)
        k = check_neighbor_count(self.n_neighbors, "n_neighbors", self.n_samples_fit_)
        step = max(_BLOCK_NEIGHBORS // k, 256)
        if len(queries) <= step:
            return combine(*self._compiled.nearest(queries, k))
        blocks = (queries[start : start + step] for start in range(0, len(queries), step))
        return np.concatenate([combine(*self._compiled.nearest(block, k)) for block in blocks])


class KNeighborsClassifier(Classifier, NeighborPredictor):
    """The class that most of the nearest rows have. A tie goes to the class of the nearest tied row.

    Parameters
    ----------
    n_neighbors : int
        How many rows vote.
    weights : "uniform", "distance" or a function of the distances
        "distance" weighs by inverse distance; rows at distance 0 then share all the weight.
    metric, p, algorithm, leaf_size, metric_params, n_jobs
        As in `NearestNeighbors`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        Sorted.
    outputs_2d_ : False
    effective_metric_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> model = stk.KNeighborsClassifier(3).fit([[0], [1], [2], [8], [9]], ["a", "a", "a", "b", "b"])
    >>> model.predict([[1.5], [7]]).tolist()
    ['a', 'b']
    """

    _codes: NDArray[np.int32]

    @property
    def outputs_2d_(self) -> bool:
        """False, since y is one column of classes."""
        self._check_fitted()
        return False

    def fit(self, X: object, y: object) -> Self:
        """Keep a copy of the rows and their labels, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns)
            Finite numbers, in memory.
        y : array of shape (rows,)
            Each row's class, such as text or a whole number.
        """
        rows = rows_in_memory(X)
        classes, codes = encode_classes(y, len(rows))
        return self._fit(X, rows, classes_=classes, _codes=codes)

    def _compile(self) -> Searcher:
        self._codes = state_array(vars(self), "_codes", np.int32, (self.n_samples_fit_,))
        if self._codes.min() < 0 or self._codes.max() >= len(self.classes_):
            raise ValueError("the state's '_codes' must be positions in 'classes_'")
        return super()._compile()

    def _winners(self, distances: Floats, rows: Rows) -> Array:
        return count_votes(self._codes, len(self.classes_), rows, self._weigh(distances), False)

    def _shares(self, distances: Floats, rows: Rows) -> Array:
        return count_votes(self._codes, len(self.classes_), rows, self._weigh(distances), True)

    def predict(self, X: object) -> Array:
        """Each row's class. With X=None, that of each fitted row, from the other rows."""
        winners = self._combined(X, self._winners)
        return self.classes_[winners]

    def predict_proba(self, X: object) -> Floats:
        """Each class's share of the vote. The winner of a tie is raised by one ulp, to be the argmax."""
        return self._combined(X, self._shares)

    def predict_one(self, row: object) -> Any:
        """`predict` of one row."""
        winner = self._winners(*self._neighbors_of_one(row))[0]
        return self.classes_[winner]

    def predict_proba_one(self, row: object) -> Floats:
        """`predict_proba` of one row."""
        return self._shares(*self._neighbors_of_one(row))[0]  # type: ignore[no-any-return]


class KNeighborsRegressor(Regressor, NeighborPredictor):
    """The mean target of the nearest rows.

    Parameters
    ----------
    n_neighbors, weights, metric, p, algorithm, leaf_size, metric_params, n_jobs
        As in `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> model = stk.KNeighborsRegressor(2).fit([[0], [1], [8], [9]], [10, 20, 50, 70])
    >>> model.predict([[0.2], [8.4]])
    array([15., 60.])
    """

    _targets: Floats

    def fit(self, X: object, y: object) -> Self:
        """Keep a copy of the rows and their targets, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns)
            Finite numbers, in memory.
        y : array of shape (rows,) or (rows, targets)
            Finite numbers.
        """
        rows = rows_in_memory(X)
        return self._fit(X, rows, _targets=numeric_targets(y, len(rows)))

    def _compile(self) -> Searcher:
        shape = (self.n_samples_fit_, None)[: max(np.ndim(vars(self).get("_targets", 0)), 1)]
        self._targets = state_array(vars(self), "_targets", np.float64, shape)
        return super()._compile()

    def _means(self, distances: Floats, rows: Rows) -> Array:
        targets, weights = self._targets[rows], self._weigh(distances)
        shares: Any = 1 / rows.shape[1]
        if weights is not None:
            shares = (weights / weights.sum(axis=1, keepdims=True)).reshape(
                rows.shape + (1,) * (targets.ndim - 2)
            )
        # About the nearest target, equal targets give exactly that target; halved, nothing overflows.
        first = targets[:, :1] / 2
        return 2 * (first[:, 0] + ((targets / 2 - first) * shares).sum(axis=1))  # type: ignore[no-any-return]

    def predict(self, X: object) -> Floats:
        """Each row's target. With X=None, that of each fitted row, from the other rows."""
        return self._combined(X, self._means)

    def predict_one(self, row: object) -> Any:
        """`predict` of one row."""
        return self._means(*self._neighbors_of_one(row))[0]
