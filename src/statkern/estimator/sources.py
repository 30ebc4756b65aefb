"""Where a fit's rows come from. A pass over any source summarises its parts and merges the summaries."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from statkern.input import Array, as_matrix, as_weights, check_finite, column_names

Summary = TypeVar("Summary")
Reader: TypeAlias = Callable[[object], Any]


class Part(NamedTuple):
    """Some of a source's rows, checked. Every pass gives the same parts, with the same numbers."""

    number: int
    rows: Any  # what the source's reader returned
    targets: object  # as the user gave them
    weights: Array | None
    # Kept from pass to pass for rows that live in memory: room for bounds or a packed copy.
    memo: dict[str, Any] | None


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


def finite_matrix(X: object) -> Array:
    rows = as_matrix(X, "X")
    check_finite(rows, "X")
    return rows


def _check_not_empty(rows: Array) -> Array:
    if rows.shape[0] == 0:
        raise ValueError(f"X has 0 rows (shape={rows.shape}), and a fit needs at least 1")
    return rows


def rows_in_memory(X: object) -> Array:
    """The finite rows of a fit that needs them all at once."""
    return _check_not_empty(finite_matrix(X))


def read_part(number: int, X: object, y: object, sample_weight: object, read: Reader) -> Part:
    rows = read(X)
    weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", rows.shape[0])
    return Part(number, rows, y, weights, None)


class ArraySource:
    """Rows in memory, or in a memory map, as one part."""

    def __init__(self, X: object, y: object, sample_weight: object, read: Reader) -> None:
        self.names = column_names(X)
        part = read_part(0, X, y, sample_weight, read)
        self.columns = _check_not_empty(part.rows).shape[1]
        if part.weights is not None and not np.any(part.weights):
            raise ValueError("sample_weight is zero for every row")
        self.whole = part if isinstance(X, np.memmap) else part._replace(memo={})

    def reduce(
        self, summarise: Callable[[Part], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return summarise(self.whole)


def as_source(
    X: object, y: object = None, sample_weight: object = None, *, read: Reader = finite_matrix
) -> Source:
    """The source of a fit. `read` converts and checks one part's X, and returns something with a shape."""
    return ArraySource(X, y, sample_weight, read)
