"""Targets and scores of classifiers and regressors."""

from typing import Any

import numpy as np

from statkern.estimator.base import Estimator
from statkern.estimator.errors import DataConversionWarning, warn
from statkern.input import Floats, as_floats, as_weights, check_finite
from statkern.input.label_columns import as_columns
from statkern.input.labels import Codes, encode_labels, find_labels
from statkern.input.levels import Levels


def _check_given(y: object) -> None:
    if y is None:
        # scikit-learn's estimator checks look for the wording of this module's messages.
        raise ValueError("this model requires y to be passed, but the target y is None")


def _check_length(found: int, rows: int) -> None:
    if found != rows:
        raise ValueError(f"y must have one value for each of {rows} rows, but has {found}")


def check_class_column(y: object, rows: int) -> None:
    """Refuse a y that is not one label for each row."""
    _check_given(y)
    table = as_columns(y, "y")
    if len(table.columns) != 1:
        raise ValueError(f"y must be one column of labels, not {len(table.columns)}")
    _check_length(table.rows, rows)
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
    _check_length(len(targets), rows)
    check_finite(targets, "y")
    return targets


def _score_weights(sample_weight: object, rows: int) -> Floats | None:
    if rows == 0:
        raise ValueError("X has 0 rows, and a score needs at least 1")
    if sample_weight is None:
        return None
    weights = as_floats(as_weights(sample_weight, "sample_weight", rows), "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights


class Classifier(Estimator):
    """A model whose `predict` returns members of `classes_`."""

    classes_: Levels
    predict: Any

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """The share of rows whose class is predicted rightly."""
        predicted = self.predict(X)
        check_class_column(y, len(predicted))
        right = find_labels(y, "y", self.classes_) == find_labels(predicted, "y", self.classes_)
        return float(np.average(right, weights=_score_weights(sample_weight, len(right))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


class Regressor(Estimator):
    """A model whose `predict` returns one number for each row, or several."""

    predict: Any

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """R squared, averaged over the targets. A constant target scores 1 if it is matched, else 0."""
        predicted = self.predict(X)
        rows = len(predicted)
        weights = _score_weights(sample_weight, rows)
        predicted, targets = predicted.reshape(rows, -1), numeric_targets(y, rows).reshape(rows, -1)
        if targets.shape != predicted.shape:
            raise ValueError(f"y has {targets.shape[1]} columns, but the model predicts {predicted.shape[1]}")
        shifted = targets - targets[0]
        spread = np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights)
        error = np.average((targets - predicted) ** 2, 0, weights)
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(1 - unexplained.mean()) if rows > 1 else np.nan

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
