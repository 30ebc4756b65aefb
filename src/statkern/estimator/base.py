"""The base of every model: parameters, fitted state and the checks of new rows."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from statkern.display import Section, as_html, brief, contents
from statkern.errors import NoRowsError, NotFittedError, shared
from statkern.estimator.lazy import ROW_METHODS, lazy_on_parts
from statkern.estimator.routing import Routable
from statkern.estimator.sources import as_rows
from statkern.input import Array, as_array, as_matrix, check_finite, column_names
from statkern.input.tables import check_distinct_names, is_instance


def _read_defaults(model: type) -> dict[str, object]:
    return {name: parameter.default for name, parameter in inspect.signature(model).parameters.items()}


_defaults: Callable[[type], dict[str, object]] = cache(_read_defaults)


class Estimator(Routable):
    """A model that follows scikit-learn's conventions.

    `__init__` only stores its arguments. A fit checks them, works on local variables, and ends with
    `_commit`, so that a fit that raises leaves the model as it was. Fitted attributes hold plain data.
    What is derived from them, such as a kernel's packed form, comes from `_compile` and is never saved.
    """

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    _compiled: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in ROW_METHODS:
            if name in vars(cls):
                setattr(cls, name, lazy_on_parts(vars(cls)[name]))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **params: object) -> Self:
        """Change the constructor's arguments, by name, and return the model."""
        known = _defaults(type(self))
        for name in params:
            if name not in known:
                raise ValueError(
                    f"{type(self).__name__} has no parameter {name!r}: it has {', '.join(known)}"
                )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        changed = [
            f"{name}={text}"
            for name, value in self.get_params().items()
            if (text := brief(value)) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str:
        """The call that made the model, over its fitted attributes."""
        if not self.__sklearn_is_fitted__():
            return as_html(Section(f"{self!r}, not fitted", {}))
        names = [name for name in dir(self) if name[0] != "_" and name[-1] == "_" and hasattr(self, name)]
        values = [contents(getattr(self, name)) for name in names]
        return as_html(Section(repr(self), {"attribute": names, "value": values}))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.__sklearn_is_fitted__():
            self._compiled = self._compile()

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _compile(self) -> object:
        """Check the fitted attributes, which may come from a file, and build what predictions need."""
        return None

    def _commit(self, columns: int, names: Sequence[str] | None, **fitted: object) -> Self:
        """Replace the fitted state in one step. `_compiled` is built here unless it is given."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state.update(fitted, n_features_in_=columns)
        if names is not None:
            state["feature_names_in_"] = np.array(names, object)
        if "_compiled" not in fitted:
            draft = object.__new__(type(self))
            draft.__dict__ = state
            state["_compiled"] = draft._compile()
        self.__dict__ = state
        return self

    @contextmanager
    def _adding_rows(self) -> Iterator[None]:
        """Around a `partial_fit`: a batch with no rows of any weight leaves a fitted model as it is."""
        try:
            yield
        except NoRowsError:
            if not self.__sklearn_is_fitted__():
                raise

    def _check_fitted(self) -> None:
        if "n_features_in_" not in vars(self):
            raise shared(NotFittedError)(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _check_columns(self, columns: int, names: Sequence[str] | None) -> None:
        """Refuse columns that differ from those of the fit, in number or, if both have them, in name."""
        self._check_fitted()
        if names is not None and list(names) != (fitted := list(getattr(self, "feature_names_in_", names))):
            missing = [name for name in fitted if name not in names]
            unseen = [name for name in names if name not in fitted]
            causes = [f"lacks {missing!r:.200}"] * bool(missing) + [f"adds {unseen!r:.200}"] * bool(unseen)
            cause = " and ".join(causes) or f"has another order than {fitted!r:.200}"
            raise ValueError(f"X must have the columns that the model was fitted on, but {cause}")
        if columns != self.n_features_in_:
            # scikit-learn's estimator checks look for these words.
            raise ValueError(
                f"X has {columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )

    def _unchecked_rows(self, X: object) -> Array:
        self._check_fitted()
        rows = as_matrix(X := as_rows(X), "X")
        self._check_columns(rows.shape[1], None if X is rows else column_names(X))
        return rows

    def _rows(self, X: object) -> Array:
        """New rows for a fitted model."""
        check_finite(rows := self._unchecked_rows(X), "X", X)
        return rows

    def _computed(self, compute: Callable[..., Array], X: object, *arguments: object) -> Array:
        """`compute(rows, *arguments)`, for a kernel that finds non-finite values itself."""
        rows = self._unchecked_rows(X)
        try:
            return compute(rows, *arguments)
        except ValueError as error:
            failure = error
        # Only the table knows the name of the column at fault.
        check_finite(rows, "X", X)
        raise failure

    def _names(self) -> list[str] | None:
        return list(self.feature_names_in_) if "feature_names_in_" in vars(self) else None

    def _in_order(self, row: Any, *, gaps: bool = False) -> Any:
        """A row that names its values, as a list in the fit's order. With `gaps`, None for the absent."""
        if type(row) is np.ndarray or type(row) is list:
            return row
        names = self._names()
        if is_instance(row, "pandas", "Series"):
            if (
                names is None
                or list(row.index) == names
                or not all(isinstance(key, str) for key in row.index)
            ):
                return row
            check_distinct_names(row.index, "row")
            row = row.to_dict()
        elif isinstance(row, tuple) and names and sorted(getattr(row, "_fields", ())) == sorted(names):
            return [getattr(row, name) for name in names]
        if not isinstance(row, Mapping):
            return row
        keys = names or range(self.n_features_in_)
        for key in row.keys() - keys:
            raise ValueError(f"row has the column {key!r}, which the model was not fitted on")
        for key in () if gaps else keys - row.keys():
            raise ValueError(f"row lacks the column {key!r}")
        return [row.get(key) for key in keys]

    def _check_row_shape(self, shape: tuple[int, ...]) -> None:
        if shape != (self.n_features_in_,):
            hint = ": pass one row of the table, such as X[0] or X.iloc[0]" * (len(shape) == 2)
            raise ValueError(f"row must have {self.n_features_in_} values, but has shape {shape}{hint}")

    def _row(self, row: object) -> Array:
        """One new row, 1-D and finite: the careful path of the `*_one` methods."""
        self._check_fitted()
        values = as_array(self._in_order(row), "row")
        self._check_row_shape(values.shape)
        check_finite(values, "row")
        return values
