"""Targets and scores of classifiers and regressors."""

from functools import partial
from typing import Any

import numpy as np

from statkern.errors import DataConversionWarning, warn
from statkern.estimator.base import Estimator
from statkern.estimator.scoring import summed_scores
from statkern.input import Array, Floats, as_floats, check_finite
from statkern.input.label_columns import as_columns
from statkern.input.labels import Codes, encode_labels, find_labels
from statkern.input.levels import Levels
from statkern.moments import Moments
from statkern.parts.rows import check_row_count


def _check_given(y: object) -> None:
    if y is None:
        # scikit-learn's estimator checks look for the wording of this module's messages.
        raise ValueError("this model requires y to be passed, but the target y is None")


def check_class_column(y: object, rows: int) -> None:
    """Refuse a y that is not one label for each row."""
    _check_given(y)
    table = as_columns(y, "y")
    if len(table.columns) != 1:
        raise ValueError(f"y must be one column of labels, not {len(table.columns)}")
    check_row_count(table.columns[0], "y", rows)
    if len(y.shape if hasattr(y, "shape") else np.asarray(y, object).shape) == 2:
        warn(DataConversionWarning, "A column-vector y was passed when a 1d array was expected")


def encode_classes(y: object, rows: int) -> tuple[Levels, Codes]:
    """The sorted classes, and each row's position among them."""
    check_class_column(y, rows)
    classes, codes = encode_labels(y, "y")
    if classes.dtype.kind == "f" and len(odd := classes[np.isinf(classes) | (classes != np.trunc(classes))]):
        raise ValueError(
            f"Unknown label type: y must hold classes, but holds continuous values such as {odd[0]}"
        )
    return classes, codes


def numeric_targets(y: object, rows: int) -> Floats:
    """A finite float64 target, or several, for each row."""
    _check_given(y)
    targets = as_floats(y, "y")
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"y must be one column of numbers or several, but has shape {targets.shape}")
    check_row_count(targets, "y", rows)
    check_finite(targets, "y")
    return targets


def _hits(classes: Levels, predicted: Array, y: object, weights: Floats | None) -> Floats:
    """The weight of the rows that are predicted rightly, and that of all."""
    check_class_column(y, len(predicted))
    right = find_labels(y, "y", classes) == find_labels(predicted, "y", classes)
    return np.array(
        [right.sum(), len(right)] if weights is None else [(weights * right).sum(), weights.sum()], float
    )


def _targets_and_errors(predicted: Array, y: object, weights: Floats | None) -> Moments:
    rows = len(predicted)
    predicted, targets = predicted.reshape(rows, -1), numeric_targets(y, rows).reshape(rows, -1)
    if targets.shape != predicted.shape:
        raise ValueError(f"y has {targets.shape[1]} columns, but the model predicts {predicted.shape[1]}")
    return Moments().update(np.hstack([targets, targets - predicted]), weights)


class Classifier(Estimator):
    """A model whose `predict` returns members of `classes_`."""

    classes_: Levels
    predict: Any

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """The share of rows whose class is predicted rightly.

        Parameters
        ----------
        X : array or table of shape (rows, columns), Batches, or Dask collection
        y : array of shape (rows,)
            The true classes. Leave it out if each batch is a tuple that holds its own.
        sample_weight : array of shape (rows,), optional
            A row of weight w counts w times.
        """
        self._check_fitted()
        with np.errstate(over="ignore"):
            right, total = summed_scores(self.predict, partial(_hits, self.classes_), X, y, sample_weight)
        if total == np.inf:
            raise ValueError("sample_weight must have a finite sum")
        return float(right / total)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


class Regressor(Estimator):
    """A model whose `predict` returns one number for each row, or several."""

    predict: Any

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """R squared, averaged over the targets. A constant target scores 1 if it is matched, else 0.

        Parameters
        ----------
        X : array or table of shape (rows, columns), Batches, or Dask collection
        y : array of shape (rows,) or (rows, targets)
            The true targets. Leave it out if each batch is a tuple that holds its own.
        sample_weight : array of shape (rows,), optional
            A row of weight w counts w times.

        Returns
        -------
        float
            NaN with fewer than two rows.
        """
        moments = summed_scores(self.predict, _targets_and_errors, X, y, sample_weight)
        # Roots of mean squares, unlike the squares, neither overflow nor underflow.
        spread, scatter = np.reshape(moments.std(), (2, -1))
        error = np.hypot(scatter, np.reshape(moments.mean(), (2, -1))[1])
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0) ** 2
        return float(1 - unexplained.mean()) if moments.count > 1 else np.nan

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
