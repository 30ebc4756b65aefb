"""Dense and sparse rows as the kernels take them, and the reason when a kernel refuses them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from statkern.estimator.sources import as_rows
from statkern.input import Array, View, as_array, as_matrix, view_of
from statkern.input.arrays import is_sparse
from statkern.input.checks import refuse_value
from statkern.input.parameters import FINITE, Rule, check_rule

_MOST_SPARSE_COLUMNS = 2**31 - 1


class SparseRows:
    """A SciPy matrix as compressed rows. Its values and column numbers are left for the kernels to check."""

    def __init__(self, matrix: Any) -> None:
        # Empty stand-ins get the errors of dense data of this shape.
        as_matrix(np.broadcast_to(0, matrix.shape), "X")
        if matrix.shape[1] > _MOST_SPARSE_COLUMNS:
            raise ValueError(f"X may have at most {_MOST_SPARSE_COLUMNS} columns, not {matrix.shape[1]}")
        self.matrix = matrix = matrix.tocsr()
        self.shape: tuple[int, int] = matrix.shape
        self.view = view_of(as_array(matrix.data, "X"))
        self.indices = np.ascontiguousarray(matrix.indices, None if matrix.indices.dtype == "i4" else "i8")
        self.starts = starts = matrix.indptr.astype(np.int64)
        if (
            starts.shape != (self.shape[0] + 1,)
            or starts[0] != 0
            or starts[-1] > min(self.view.rows, self.indices.size)
            or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError("X is not a valid sparse matrix: its indptr does not match its entries")

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseRows, (self.matrix,)

    def summed(self) -> "SparseRows":
        """A copy with one entry for a cell at most."""
        indices = self.indices[: self.starts[-1]]
        if ((indices < 0) | (indices >= self.shape[1])).any():
            raise ValueError("X is not a valid sparse matrix: a column number is out of range")
        matrix = self.matrix.copy()
        matrix.sum_duplicates()
        return SparseRows(matrix)


Rows: TypeAlias = Array | SparseRows


def dense_rows(X: object) -> Array:
    try:
        return as_matrix(as_rows(X), "X")
    except TypeError as error:
        if "holds text" not in str(error):
            raise
        raise TypeError(f"{error}. NaiveBayes takes text as it is") from None


def dense_or_sparse_rows(X: object) -> Rows:
    return SparseRows(X) if is_sparse(X) else dense_rows(X)


def kernel_rows(rows: Rows) -> View | SparseRows:
    return rows if isinstance(rows, SparseRows) else view_of(rows)


def _check_entries(rows: SparseRows, name: str, rule: Rule) -> None:
    values = rows.matrix.data[: rows.starts[-1]]
    if (broken := ~((rule.lowest <= values.astype(float)) & (values.astype(float) <= rule.highest))).any():
        at = int(broken.argmax())
        row = int(np.searchsorted(rows.starts, at, "right")) - 1
        held = "a missing value (NaN)" if np.isnan(values[at]) else float(values[at])
        refuse_value(name, rule.text, held, row * rows.shape[1] + int(rows.indices[at]), rows.shape)


def check_cells(rows: Rows, name: str, rule: Rule, table: object = None) -> None:
    """Refuse cells that break the rule, naming the first."""
    check: Any = _check_entries if isinstance(rows, SparseRows) else partial(check_rule, table=table)
    check(rows, name, FINITE._replace(allow_missing=rule.allow_missing))
    if rule.lowest == 0:
        try:
            check(rows, name, rule._replace(highest=np.inf))
        except ValueError as error:
            # scikit-learn's estimator checks look for the opening words.
            raise ValueError(f"Negative values in data: {error}") from None
    check(rows, name, rule)


def attempt(
    kernel: Callable[[View | SparseRows], Array | None], rows: Rows, rule: Rule, table: object = None
) -> Array | None:
    """What a kernel makes of the rows. If it refuses them, the cell at fault is named; None if none is."""
    if (result := kernel(kernel_rows(rows))) is not None:
        return result
    if not isinstance(rows, SparseRows):
        check_cells(rows, "X", rule, table)
        return None
    # A cell of several entries is their sum, which may keep the rule where they do not.
    check_cells(rows := rows.summed(), "X", rule)
    return kernel(rows)
