"""Counting and slicing rows, in whatever holds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

# The data first, then what goes with it row for row, such as targets and weights. By parameter name.
Arguments: TypeAlias = dict[str, Any]


def row_count(value: Any) -> int:
    if isinstance(value, dict):
        return max(map(row_count, value.values()), default=0)
    shape = getattr(value, "shape", None) or ((len(value),) if hasattr(value, "__len__") else (1,))
    return int(shape[0])


def row_slice(value: Any, first: int, stop: int) -> Any:
    if isinstance(value, dict):
        return {name: row_slice(column, first, stop) for name, column in value.items()}
    return getattr(value, "iloc", value)[first:stop]


def check_row_count(value: object, name: str, rows: int) -> None:
    if (held := row_count(value)) != rows:
        raise ValueError(f"{name} must have one value for each of {rows} rows, but has {held}")


@contextmanager
def naming_the_part(kind: str, number: int) -> Iterator[None]:
    """A message counts rows from the start of a part, so it must say which."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = (f"in {kind} {number}: {error}",)
        raise
