"""Data that arrives in batches."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from statkern.input.tables import Table, column_order, import_pyarrow, is_instance, take_apart

# A file's reader may give a thousand rows at a time, on which Python's overhead would dominate.
_JOINED_ROWS = 1 << 17
_JOINED_BYTES = 1 << 23


def is_stream(value: object) -> bool:
    """Whether `value` gives its rows a batch at a time: an Arrow stream or data set, or an iterator."""
    if hasattr(type(value), "__arrow_c_stream__"):
        return not (
            is_instance(value, "pyarrow", "Table", "RecordBatch", "ChunkedArray")
            or is_instance(value, "pandas", "DataFrame", "Series")
            or is_instance(value, "polars", "DataFrame", "Series", "LazyFrame")
        )
    return hasattr(type(value), "__next__") or is_instance(value, "pyarrow.dataset", "Dataset", "Scanner")


def batches_of(value: Any) -> Iterator[Any]:
    """The batches of a stream, read as they are asked for. Anything else is its own only batch."""
    if not is_stream(value):
        yield value
    elif hasattr(type(value), "__arrow_c_stream__"):
        pyarrow = import_pyarrow()
        try:
            is_reader = isinstance(value, pyarrow.RecordBatchReader)
            reader = value if is_reader else pyarrow.RecordBatchReader.from_stream(value)
        except pyarrow.ArrowInvalid as error:
            if "non-struct" not in str(error):
                raise
            yield pyarrow.chunked_array(value)
        else:
            yield from _joined(reader)
    elif is_instance(value, "pyarrow.dataset", "Dataset"):
        yield from _joined(value.scanner().to_reader())
    elif is_instance(value, "pyarrow.dataset", "Scanner"):
        yield from _joined(value.to_reader())
    else:
        for is_row, items in groupby(value, _is_row):
            while is_row and (rows := list(islice(items, _JOINED_ROWS))):
                yield rows
            yield from items


def _is_row(item: object) -> bool:
    """Whether an iterator gave one value, or a tuple of them, and not a batch."""
    if isinstance(item, tuple):
        return all(map(_is_row, item))
    return isinstance(item, str | bytes) or not (hasattr(item, "__len__") or is_stream(item))


def _joined(reader: Any) -> Iterator[Any]:
    """Tables of one or more batches each. An empty stream gives one empty table, which has its schema."""
    join = import_pyarrow().Table.from_batches
    held, rows, size, started = [], 0, 0, False
    for batch in reader:
        held.append(batch)
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
        if rows >= _JOINED_ROWS or size >= _JOINED_BYTES:
            yield join(held)
            held, rows, size, started = [], 0, 0, True
    if held or not started:
        yield join(held, reader.schema)


def match_columns(value: object, name: str, names: Sequence[str] | None) -> object:
    """A table with its columns in the order of `names`. An array has no names, and goes by position."""
    if names is not None and type(value) is dict:
        items = list(value.items())
        return dict(items[index] for index in column_order(list(value), names, name))
    table = None if names is None else take_apart(value, name)
    if names is None or table is None:
        return value
    return table.select(column_order(table.names, names, name)) if isinstance(table, Table) else table
