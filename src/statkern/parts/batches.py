"""Batches from a reader, in this process."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from statkern.input import batches_of, is_stream
from statkern.parts.progress import Reporter
from statkern.parts.rows import Arguments, check_row_count, naming_the_part, row_count, row_slice

Summary = TypeVar("Summary")
_ENDED = object()
_SLICE_VALUES = 1 << 25


class Batches:
    """Rows that can be read again and again, a batch at a time.

    Parameters
    ----------
    function : callable of no arguments
        Returns a new iterator of batches, or a new Arrow stream, with the same rows each time. A batch is an
        array or a table. A tuple holds all arguments for its rows: `(X, y)` or `(X, y, sample_weight)` for
        `fit`, and `(batch, weights)` or `(keys, values)` for `update`.

    Attributes
    ----------
    function : callable
        As given. Iterating over the batches calls it.

    Examples
    --------
    >>> batches = stk.Batches(lambda: (np.full((2, 1), value) for value in (1.0, 5.0)))
    >>> stk.KMeans(1).fit(batches).cluster_centers_
    array([[3.]])
    """

    def __init__(self, function: Callable[[], Any]) -> None:
        if not callable(function):
            raise TypeError(
                f"Batches takes a function that returns a new iterator for each pass, not a "
                f"{type(function).__name__}: write Batches(lambda: ...)"
            )
        self.function = function

    def __iter__(self) -> Iterator[Any]:
        batches = self.function()
        if is_stream(batches):
            return batches_of(batches)
        if not isinstance(batches, Iterable) or hasattr(batches, "shape"):
            raise TypeError(
                f"the function given to Batches must return an iterator of batches, not a "
                f"{type(batches).__name__}"
            )
        return iter(batches)

    def __repr__(self) -> str:
        return f"Batches({getattr(self.function, '__qualname__', type(self.function).__name__)})"


def is_batched(value: object) -> bool:
    return isinstance(value, Batches) or is_stream(value)


def slices_of(arguments: Arguments) -> Arguments:
    """The same, with data that is at hand as batches: several if it is a large array, and otherwise one."""
    lead, data = next(iter(arguments.items()))
    if is_batched(data):
        return arguments
    if not isinstance(data, np.ndarray) or data.size <= _SLICE_VALUES:
        return dict.fromkeys(arguments) | {lead: iter([tuple(arguments.values())])}
    step = max(_SLICE_VALUES * len(data) // data.size, 1)
    return arguments | {lead: (data[first : first + step] for first in range(0, len(data), step))}


def _read(value: Any) -> Iterator[Any]:
    return iter(value) if isinstance(value, Batches) else batches_of(value)


def _lists_arguments(item: object) -> bool:
    """Whether this is a list such as [X, y], which cannot be the rows of one array."""
    if not (isinstance(item, list) and 1 < len(item) <= 3):
        return False
    first = getattr(item[0], "shape", ())
    return len(first) > 1 and any(getattr(other, "shape", None) != first for other in item[1:])


class BatchParts:
    """The batches of the first argument, each with its share of the others."""

    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments
        self._begun: Iterator[tuple[int, Arguments]] | None = None
        self._batches: int | None = None
        self._rows: int | None = None

    def example(self) -> Any:
        """The first batch that has rows, or None. The next pass goes on from it."""
        batches, seen = self._read_pass(), []
        for number, batch in batches:
            seen.append((number, batch))
            if row_count(data := next(iter(batch.values()))):
                self._begun = chain(iter(seen), batches)
                return data
        return None

    def each(self, visit: Callable[[int, Arguments], object], reporter: Reporter) -> None:
        batches, self._begun = self._begun or self._read_pass(), None
        reporter.start_pass(self._batches)
        for number, batch in batches:
            with naming_the_part("batch", number):
                visit(number, batch)
            reporter.finish_part()

    def reduce(
        self,
        summarise: Callable[[int, Arguments], Summary | None],
        merge: Callable[[Summary, Summary], Summary],
        reporter: Reporter,
    ) -> Summary | None:
        total = None

        def visit(number: int, batch: Arguments) -> None:
            nonlocal total
            if row_count(next(iter(batch.values()))) and (summary := summarise(number, batch)) is not None:
                total = summary if total is None else merge(total, summary)

        self.each(visit, reporter)
        return total

    def _read_pass(self) -> Iterator[tuple[int, Arguments]]:
        (lead, data), *others = self._arguments.items()
        streams = {name: _read(value) for name, value in others if is_batched(value)}
        wholes = {name: value for name, value in others if value is not None and name not in streams}
        rows, number = 0, -1
        for number, item in enumerate(_read(data)):
            with naming_the_part("batch", number):
                batch = self._unpacked(item)
                first, rows = rows, rows + row_count(batch[lead])
                for name, stream in streams.items():
                    batch[name] = next(stream, _ENDED)
                    if batch[name] is _ENDED:
                        raise ValueError(f"{name} has fewer batches than {lead}")
            yield number, batch | {name: row_slice(whole, first, rows) for name, whole in wholes.items()}
        if self._rows not in (None, rows):
            raise ValueError(
                f"{lead} gave {self._rows} rows on one pass and {rows} on the next: the function given to "
                "Batches must return a new iterator over the same rows each time"
            )
        for name, whole in wholes.items():
            check_row_count(whole, name, rows)
        for name, stream in streams.items():
            if next(stream, _ENDED) is not _ENDED:
                raise ValueError(f"{name} has more batches than {lead}")
        self._batches, self._rows = number + 1, rows

    def _unpacked(self, item: object) -> Arguments:
        names, values = list(self._arguments), item if isinstance(item, tuple) else (item,)
        if _lists_arguments(item) and len(names) > 1:
            raise TypeError(
                f"a list is read as the rows of {names[0]}, but this one holds arrays of different shapes: "
                f"to give ({', '.join(names[:2])}), yield a tuple"
            )
        if not 0 < len(values) <= len(names):
            raise ValueError(f"a tuple must hold ({', '.join(names)}), but holds {len(values)} items")
        batch = dict.fromkeys(names) | dict(zip(names, values, strict=False))
        for name in names[1:]:
            if batch[name] is not None and self._arguments[name] is not None:
                raise ValueError(f"{name} was given twice: as an argument, and in the batch's tuple")
        return batch
