"""Where a fit's rows come from. A pass over any source summarises its parts and merges the summaries."""

from collections.abc import Callable
from functools import partial
from inspect import isroutine
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from statkern.errors import NoRowsError
from statkern.input import Array, as_matrix, as_weights, check_finite, column_names, is_stream, match_columns
from statkern.input.arrays import as_rows as as_rows
from statkern.parts.dispatch import comes_in_parts, parts_of
from statkern.parts.progress import Reporter
from statkern.parts.rows import Arguments

Summary = TypeVar("Summary")
Reader: TypeAlias = Callable[[object], Any]
_SILENT = Reporter("", None)


class Part(NamedTuple):
    """Some of a source's rows, checked. Every pass gives the same parts, with the same numbers."""

    number: int
    rows: Any  # what the source's reader returned
    targets: object  # as the user gave them
    weights: Array | None
    # Kept from pass to pass for rows that live in memory: room for bounds or a packed copy.
    memo: dict[str, Any] | None
    table: object = None  # what the rows were read from, to name a column in an error


class Source(Protocol):
    @property
    def columns(self) -> int: ...

    @property
    def names(self) -> list[str] | None: ...

    @property
    def whole(self) -> Part | None:
        """The only part, if all rows can be indexed at once."""

    def reduce(
        self, summarise: Callable[[Part], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """Merge the parts' summaries, in the parts' order. No part is empty.

        Both functions and the summaries must pickle, since they may run in other processes. `merge` may
        change and return its first argument.
        """


def finite_matrix(X: object, name: str = "X") -> Array:
    rows = as_matrix(X, name)
    check_finite(rows, name, X)
    return rows


def _check_not_empty(rows: Array, name: str = "X") -> Array:
    if rows.shape[0] == 0:
        raise NoRowsError(f"{name} has 0 rows (shape={rows.shape}), and at least one row is needed")
    return rows


def rows_in_memory(X: object) -> Array:
    """The finite rows of a fit that needs them all at once."""
    return _check_not_empty(finite_matrix(X))


def read_part(number: int, X: object, y: object, sample_weight: object, read: Reader) -> Part:
    rows = read(X)
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", rows.shape[0])
    return Part(number, rows, y, weights, None, X)


class ArraySource:
    """Rows in memory, or in a memory map, as one part."""

    def __init__(
        self,
        X: object,
        y: object,
        sample_weight: object,
        read: Reader,
        reporter: Reporter = _SILENT,
        name: str = "X",
    ) -> None:
        self.names, self._reporter = column_names(X), reporter
        part = read_part(0, X, y, sample_weight, read)
        self.columns = _check_not_empty(part.rows, name).shape[1]
        if part.weights is not None and not np.any(part.weights):
            raise NoRowsError("sample_weight is zero for every row")
        self.whole = part if isinstance(X, np.memmap) else part._replace(memo={})

    def reduce(
        self, summarise: Callable[[Part], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        self._reporter.start_pass(1)
        summary = summarise(self.whole)
        self._reporter.finish_part()
        return summary


def _summarise_part(
    summarise: Callable[[Part], Summary],
    read: Reader,
    columns: int,
    names: list[str] | None,
    number: int,
    given: Arguments,
) -> tuple[Summary] | None:
    name = next(iter(given))
    X = as_rows(given[name], name)
    if column_names(X) != names:
        X = match_columns(X, name, names)
    part = read_part(number, X, given["y"], given["sample_weight"], read)
    if part.rows.shape[1] != columns:
        raise ValueError(f"{name} has {part.rows.shape[1]} columns, but the earlier data had {columns}")
    # The tuple tells a summary that is None from no summary.
    return (summarise(part),) if part.weights is None or np.any(part.weights) else None


def _merge_parts(
    merge: Callable[[Summary, Summary], Summary], first: tuple[Summary], second: tuple[Summary]
) -> tuple[Summary]:
    return (merge(*first, *second),)


class PartedSource:
    """Batches, or the chunks of a Dask collection. Each pass reads and checks them anew."""

    whole = None

    def __init__(self, given: Arguments, read: Reader, reporter: Reporter) -> None:
        self._parts, self._read, self._reporter = parts_of(given), read, reporter
        self._name = next(iter(given))
        if (example := as_rows(self._parts.example(), self._name)) is None:
            raise NoRowsError(f"{self._name} has 0 rows, and at least one row is needed")
        self.names, self.columns = column_names(example), read(example).shape[1]

    def reduce(
        self, summarise: Callable[[Part], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        checked = partial(_summarise_part, summarise, self._read, self.columns, self.names)
        total: tuple[Summary] | None = self._parts.reduce(
            checked, partial(_merge_parts, merge), self._reporter
        )
        if total is None:
            raise NoRowsError(f"{self._name} has 0 rows, or sample_weight is zero for every row")
        return total[0]


def check_repeatable(value: object, name: str) -> None:
    if hasattr(type(value), "__next__"):
        raise TypeError(
            f"{name} is a {type(value).__name__}, which can be read only once, and this call takes several "
            "passes: give it statkern.Batches(function_returning_an_iterator)"
        )


def as_source(
    X: object,
    y: object = None,
    sample_weight: object = None,
    *,
    read: Reader = finite_matrix,
    reporter: Reporter = _SILENT,
    once: bool = False,
    name: str = "X",
) -> Source:
    """The source of a fit. `read` converts and checks one part's X, and returns something with a shape.

    A fit that makes a single pass says so with `once`, and then also takes iterators and Arrow streams.
    Messages call the rows `name`.
    """
    if callable(X) and isroutine(X):
        raise TypeError(
            f"{name} is a function: if it returns an iterator of batches, pass statkern.Batches({name})"
        )
    given = {name: X, "y": y, "sample_weight": sample_weight}
    if not once:
        for argument, value in given.items():
            check_repeatable(value, argument)
    if comes_in_parts(X) and (once or not is_stream(X)):
        return PartedSource(given, read, reporter)
    return ArraySource(as_rows(X, name), y, sample_weight, read, reporter, name)
