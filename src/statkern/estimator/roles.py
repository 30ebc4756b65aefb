"""The methods that follow from a model being a clusterer or a transformer."""

import sys
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from statkern.estimator.base import Estimator
from statkern.estimator.sources import check_repeatable
from statkern.input import Array, check_choice

_CONTAINERS = ("default", "pandas", "polars")


class Clusterer(Estimator):
    """A model whose `fit` sets `labels_`."""

    fit: Any
    predict: Any
    labels_: Array

    def fit_predict(self, X: object, y: object = None, *fit_arguments: object, **fit_options: object) -> Any:
        """Fit, and return each row's cluster. The arguments are those of `fit`."""
        self.fit(X, y, *fit_arguments, **fit_options)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags


class Transformer(Estimator):
    """A model whose `transform` returns `self._output(columns, X)`."""

    fit: Any
    transform: Any
    # scikit-learn's `clone` copies the attribute of this name.
    _sklearn_output_config: dict[str, str]

    def fit_transform(
        self, X: object, y: object = None, *fit_arguments: object, **fit_options: object
    ) -> Any:
        """Fit, and return the same rows transformed.

        The arguments are those of `fit`. X is read again, so it cannot be an iterator.
        """
        check_repeatable(X, "X")
        return self.fit(X, y, *fit_arguments, **fit_options).transform(X)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` returns."""
        self._check_fitted()
        if input_features is None:
            numbered = [f"x{column}" for column in range(self.n_features_in_)]
            input_features = list(getattr(self, "feature_names_in_", numbered))
        self._check_columns(len(input_features), input_features)
        return np.array(self._names_out(list(input_features)), object)

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Choose whether `transform` returns a NumPy array ("default") or a data frame."""
        if transform is not None:
            choice = check_choice(transform, "transform", _CONTAINERS)
            self._sklearn_output_config = {"transform": choice}
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags

    def _names_out(self, names_in: list[str]) -> list[str]:
        raise NotImplementedError

    def _numbered_names(self, count: int) -> list[str]:
        return [f"{type(self).__name__.lower()}{column}" for column in range(count)]

    def _container(self) -> str:
        """The choice of `set_output`, or else that of `sklearn.set_config`."""
        chosen: str | None = vars(self).get("_sklearn_output_config", {}).get("transform")
        if chosen is None:
            sklearn = sys.modules.get("sklearn")
            chosen = "default" if sklearn is None else str(sklearn.get_config()["transform_output"])
        return check_choice(chosen, "transform_output", _CONTAINERS)

    def _output(self, columns: Array, X: object) -> Any:
        container = self._container()
        if container == "default":
            return columns
        package, names = __import__(container), list(self.get_feature_names_out())
        if container == "polars":
            return package.DataFrame(columns, schema=names, orient="row")
        return package.DataFrame(columns, X.index if isinstance(X, package.DataFrame) else None, names)
