"""The columns of X, of which some may hold labels that are not numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from statkern.estimator.supervised import check_class_column
from statkern.input import Array, as_array, as_matrix, check_finite, column_names, is_stream
from statkern.input.arrays import as_numbers
from statkern.input.columns import Columns
from statkern.input.containers import shared_block
from statkern.input.families import family_of_column
from statkern.input.label_columns import as_columns
from statkern.input.labels import Codes, encode_labels
from statkern.input.numeric import Numbers
from statkern.input.tables import Column, Table, is_categorical, take_apart


class Features(NamedTuple):
    numbers: Array  # with zeros in place of the labels
    labels: dict[int, Column]  # text, dates and categories, by position
    names: list[str] | None

    def title(self, column: int) -> str:
        return f"column {column if self.names is None else self.names[column]!r} of X"


def read_features(X: object, *, finite: bool = True) -> Features:
    table = _as_table(X)
    labels = {}
    if table is None or not table.columns:
        numbers = as_matrix(X if table is None else table, "X")
    else:
        labels = {place: column for place, column in enumerate(table.columns) if _holds_labels(column)}
        zeros = Numbers(np.broadcast_to(False, table.rows))
        parts = [
            zeros if place in labels else as_numbers(column, f"column {table.names[place]!r} of X")
            for place, column in enumerate(table.columns)
        ]
        numbers = cast(Array, Columns(parts, 2))
    if finite:
        check_finite(numbers, "X", X if table is None else table)
    return Features(numbers, labels, column_names(X if table is None else table))


def _as_table(X: Any) -> Table | None:
    """None for what is read as one array of numbers."""
    if isinstance(X, list | tuple):
        holds_text = X and isinstance(X[0], list | tuple) and any(isinstance(cell, str) for cell in X[0])
        return as_columns(list(X), "X") if holds_text else None
    if isinstance(X, np.ndarray):
        return as_columns(X, "X") if X.ndim == 2 and X.dtype.kind in "OUST" else None
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        return as_columns(X, "X")
    parts = None if shared_block(X) is not None else take_apart(X, "X")
    return parts if isinstance(parts, Table) else None


def _holds_labels(column: Column) -> bool:
    return is_categorical(column) or family_of_column(column) not in ("numbers", "other")


def read_target(y: object, rows: int) -> Features:
    """As one column of features."""
    # A stream can be read only once.
    y = as_columns(y, "y") if is_stream(y) else y
    check_class_column(y, rows)
    column = as_columns(y, "y").columns[0]
    if _holds_labels(column):
        return Features(np.broadcast_to(False, (rows, 1)), {0: column}, None)
    numbers = as_array(Table(["y"], [column], rows), "y")
    check_finite(numbers.ravel(), "y")
    return Features(numbers, {}, None)


def coded_labels(column: Column, name: str) -> tuple[Array, Codes]:
    """The distinct labels, and each row's place among them."""
    return encode_labels(Table([0], [column], len(column)), name)
