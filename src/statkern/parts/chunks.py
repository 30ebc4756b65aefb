"""The chunks of a Dask array or frame. Functions go to the chunks, and only summaries come back."""

import copy
import functools
import itertools
import math
import operator
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any, TypeGuard, TypeVar

import numpy as np

from statkern._kernels.runtime import pool
from statkern.input.numeric import is_masked_array
from statkern.input.tables import is_instance
from statkern.parts.batches import is_batched
from statkern.parts.progress import Reporter
from statkern.parts.rows import Arguments, check_row_count, naming_the_part, row_count, row_slice

Summary = TypeVar("Summary")
_FAN_IN = 8


def is_dask(value: object) -> TypeGuard[Any]:
    return hasattr(type(value), "__dask_graph__") and hasattr(type(value), "to_delayed")


def _is_array(collection: object) -> bool:
    return hasattr(type(collection), "map_blocks")


def on_one_thread(function: Callable[..., Summary], *arguments: object) -> Summary:
    """Dask gives each task one core, and runs as many tasks as a worker has cores."""
    before = pool.set_working_alone(True)
    try:
        return function(*arguments)
    finally:
        pool.set_working_alone(before)


class _Task(functools.partial[Any]):
    """Travels as one pickle. Dask would send its arrays apart, to land unaligned, which no kernel expects."""

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _unpickled_task, (cloudpickle.dumps((self.func, *self.args)),)


def _unpickled_task(message: bytes) -> _Task:
    """A task again, since the scheduler and the workers hand it on."""
    import pickle

    return _Task(*pickle.loads(message))


def _with_whole_rows(collection: Any, name: str) -> Any:
    if not _is_array(collection):
        return collection
    if collection.ndim == 0:
        raise ValueError(f"{name} must have a row for each observation, but has shape ()")
    if any(map(math.isnan, collection.shape[1:])):
        raise ValueError(f"{name} has an unknown number of columns: call {name}.compute_chunk_sizes() first")
    return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))


def _no_rows(collection: Any) -> Any:
    if not hasattr(collection, "_meta"):
        raise TypeError(f"the rows must be a Dask array or frame, not a {type(collection).__name__}")
    return (
        np.empty((0, *collection.shape[1:]), collection.dtype) if _is_array(collection) else collection._meta
    )


def _chunks_of(collection: Any) -> list[Any]:
    return list(collection.to_delayed().flat if _is_array(collection) else collection.to_delayed())


def _summarise_chunk(summarise: Callable[..., Any], names: list[str], number: int, *chunks: object) -> Any:
    if row_count(chunks[0]) == 0:
        return None
    with naming_the_part("chunk", number):
        return on_one_thread(summarise, number, dict(zip(names, chunks, strict=True)))


def _merge_chunks(merge: Callable[[Any, Any], Any], *summaries: object) -> Any:
    present = [summary for summary in summaries if summary is not None]
    if not present:
        return None
    # A merge may change its first argument, which Dask may hand out again. Copies are aligned, too.
    return on_one_thread(functools.reduce, merge, copy.deepcopy(present))


class DaskParts:
    """The row chunks of the first argument, each with its share of the others."""

    def __init__(self, arguments: Arguments) -> None:
        (self._lead, data), *others = arguments.items()
        self._names, self._data = list(arguments), _with_whole_rows(data, self._lead)
        self._chunks = _chunks_of(self._data)
        self._shares = [self._share_out(value, name) for name, value in others]

    def example(self) -> Any:
        return _no_rows(self._data)

    def reduce(
        self,
        summarise: Callable[[int, Arguments], Summary | None],
        merge: Callable[[Summary, Summary], Summary],
        reporter: Reporter,
    ) -> Summary | None:
        from dask import compute, delayed

        # As nodes of the graph, the functions and what they hold are sent once, not once for each chunk.
        summariser = delayed(_Task(_summarise_chunk, summarise, self._names), traverse=False)
        merger = delayed(_Task(_merge_chunks, merge), traverse=False)
        parts = enumerate(zip(self._chunks, *self._shares, strict=True))
        level = leaves = [_call("summarise", summariser, number, *chunks) for number, chunks in parts]
        while len(level) > _FAN_IN:
            level = [
                _call("merge", merger, *level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)
            ]
        reporter.start_pass(len(leaves))
        # The last merge is done here, which spares each pass a round through the scheduler.
        tops = _compute(level, leaves, reporter) if reporter.is_heard else compute(*level)
        total: Summary | None = _merge_chunks(merge, *tops)
        return total

    @functools.cached_property
    def _lengths(self) -> tuple[int, ...]:
        return _chunk_lengths(self._data)

    def _share_out(self, value: Any, name: str) -> list[Any]:
        from dask import delayed

        if value is None:
            return [None] * len(self._chunks)
        if is_batched(value):
            raise TypeError(f"{name} must be a Dask collection or an array, since {self._lead} is Dask's")
        if not is_dask(value):
            check_row_count(value, name, sum(self._lengths))
            spans = itertools.pairwise([0, *itertools.accumulate(self._lengths)])
            return [delayed(row_slice(value, *span), traverse=False) for span in spans]
        value = _with_whole_rows(value, name)
        # Columns of one frame have the same chunks, which each task checks: no pass need count them.
        if len(chunks := _chunks_of(value)) == len(self._chunks) and not (
            _is_sized(value) or _is_sized(self._data)
        ):
            return chunks
        lengths = _chunk_lengths(value)
        check_row_count(range(sum(lengths)), name, sum(self._lengths))
        return chunks if lengths == self._lengths else _cut_again(chunks, lengths, self._lengths)


def _cut_again(chunks: list[Any], lengths: tuple[int, ...], wanted: tuple[int, ...]) -> list[Any]:
    from dask import delayed

    starts, pieces = [0, *itertools.accumulate(lengths[:-1])], []
    for first, stop in itertools.pairwise([0, *itertools.accumulate(wanted)]):
        low = bisect_right(starts, first) - 1
        covering = chunks[low : max(bisect_left(starts, stop), low + 1)]
        pieces.append(delayed(_rows_across)(first - starts[low], stop - starts[low], *covering))
    return pieces


def _rows_across(first: int, stop: int, *chunks: Any) -> Any:
    if len(chunks) == 1:
        return row_slice(chunks[0], first, stop)
    if hasattr(chunks[0], "iloc"):
        return row_slice(sys.modules["pandas"].concat(chunks), first, stop)
    join: Any = np.ma.concatenate if any(map(is_masked_array, chunks)) else np.concatenate
    return row_slice(join(chunks), first, stop)


def _is_sized(collection: Any) -> bool:
    return _is_array(collection) and not math.isnan(collection.shape[0])


def _chunk_lengths(collection: Any) -> tuple[int, ...]:
    from dask import compute, delayed

    if _is_sized(collection):
        return tuple(collection.chunks[0])
    return tuple(compute(*map(delayed(row_count), _chunks_of(collection))))


def _call(step: str, function: Any, *arguments: object) -> Any:
    from uuid import uuid4

    from dask import delayed

    return delayed(operator.call)(function, *arguments, dask_key_name=f"statkern-{step}-{uuid4().hex}")


def _compute(tops: list[Any], leaves: list[Any], reporter: Reporter) -> Any:
    """Computes the tops of the tree, and reports each leaf as it is done."""
    from dask import compute, delayed
    from dask.base import get_scheduler
    from dask.callbacks import Callback

    # Waiting for these, and not the leaves, lets the workers free each summary once it is merged.
    marks = [delayed(callable)(leaf) for leaf in leaves]
    client = getattr(get_scheduler(collections=tops), "__self__", None)
    if client is None:
        keys = {mark.key for mark in marks}
        with Callback(posttask=lambda key, *rest: reporter.finish_part() if key in keys else None):
            return compute(*tops, *marks)[: len(tops)]
    from distributed import as_completed

    futures = client.compute([*tops, *marks])
    for future in as_completed(futures[len(tops) :]):
        if future.status != "finished":
            break
        reporter.finish_part()
    return client.gather(futures[: len(tops)])


def map_chunks(function: Callable[[Any], Any], collection: Any, name: str) -> Any:
    """A lazy collection of what `function` makes of each chunk, row for row."""
    data = _with_whole_rows(collection, name)
    meta = function(_no_rows(data))
    if not _is_array(data):
        if is_instance(meta, "pandas", "DataFrame"):
            return data.map_partitions(_Task(on_one_thread, function), meta=meta)
        chunks, lengths = _chunks_of(data), (math.nan,) * data.npartitions
    else:
        chunks, lengths = _chunks_of(data), data.chunks[0]
    from dask import array, delayed

    meta = np.asarray(meta)
    mapper = delayed(_Task(_map_chunk, function), traverse=False)
    pieces = [
        array.from_delayed(_call("map", mapper, number, chunk), (length, *meta.shape[1:]), meta.dtype)
        for number, (chunk, length) in enumerate(zip(chunks, lengths, strict=True))
    ]
    return array.concatenate(pieces, allow_unknown_chunksizes=True)


def _map_chunk(function: Callable[[Any], Any], number: int, chunk: object) -> Any:
    with naming_the_part("chunk", number):
        return np.asarray(on_one_thread(function, chunk))
