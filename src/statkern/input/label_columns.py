"""Whatever users hold as labels, as columns, and each column as the encoder's source."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.labels.numbering import Encoder, number_objects
from statkern.input.levels import Positions, object_array
from statkern.input.numeric import arrow_dtype, is_masked_array, mask_of
from statkern.input.pieces import Extra, address_of, arrow_pieces, per_dictionary
from statkern.input.tables import Column, Table, import_pyarrow, is_arrow, is_categorical, take_apart


class Source(NamedTuple):
    encoder: Encoder
    values_at: Callable[[Positions], Any]  # the labels of some rows, as a NumPy or an Arrow array
    is_exact: bool  # each code but 0 is a label, and no two are the same label
    # Of integers. Without one, `values_at` first gives the labels of any reserved codes.
    dtype: np.dtype[Any] | None = None


def as_columns(value: Any, name: str) -> Table:
    """One or several columns of one length. Those that have no name are named by their position."""
    if type(value) is np.ndarray and value.ndim == 1:
        return Table([0], [value], len(value))
    if isinstance(value, Mapping):
        return _side_by_side(list(value), list(value.values()), name)
    if isinstance(value, list | tuple) and value and all(_is_column(part, value) for part in value):
        return _side_by_side(list(range(len(value))), list(value), name)
    parts = None if isinstance(value, list | tuple | np.ndarray) else take_apart(value, name)
    if isinstance(parts, Table):
        return parts
    if parts is not None:
        return Table([0], [parts], len(parts))
    array = _as_any_array(value, name)
    if array.ndim not in (1, 2):
        held = f"has shape {array.shape}" if array.ndim else f"is a {type(value).__name__}"
        raise ValueError(f"{name} must be a column or several columns, but {held}")
    columns = [array] if array.ndim == 1 else list(array.T)
    return Table(list(range(len(columns))), columns, len(array))


def both_sides(first: object, second: object, first_name: str, second_name: str) -> tuple[object, object]:
    """Two arguments; or, if the second is left out, the two columns of the first."""
    if second is not None:
        return first, second
    columns = as_columns(first, first_name).columns
    if len(columns) != 2:
        raise TypeError(
            f"{second_name} is needed, unless {first_name} is a table of two columns: it has {len(columns)}"
        )
    return columns[0], columns[1]


def _is_column(part: object, whole: object) -> bool:
    if isinstance(part, list | tuple):
        return isinstance(part, list) and isinstance(whole, tuple)
    return hasattr(part, "__len__") and not isinstance(part, str | bytes | Mapping | set | frozenset)


def _side_by_side(names: list[Any], values: list[Any], name: str) -> Table:
    columns: list[Column] = []
    for label, value in zip(names, values, strict=True):
        table = as_columns(value, f"column {label!r} of {name}")
        if len(table.columns) != 1:
            raise ValueError(f"column {label!r} of {name} must be one column, not {len(table.columns)}")
        if columns and table.rows != len(columns[0]):
            raise ValueError(f"column {label!r} of {name} has {table.rows} rows, not {len(columns[0])}")
        columns += table.columns
    return Table(names, columns, len(columns[0]) if columns else 0)


def _as_any_array(value: Any, name: str) -> NDArray[Any]:
    if is_masked_array(value):
        return np.ma.asarray(value)
    if not isinstance(value, list | tuple):
        return np.asarray(value)
    # NumPy would turn the numbers among text into text, and round long integers beside floats.
    kinds = set(map(type, value))
    if len(kinds) == 1 and issubclass(kind := next(iter(kinds)), (int, float, np.number, np.bool)):
        array = np.asarray(value)
        if kind is not int or array.dtype.kind != "f":
            return array
    if not any(issubclass(kind, list | tuple) for kind in kinds):
        return object_array(list(value))
    rows = np.array(value, object)
    if rows.ndim == 1:
        raise ValueError(f"{name} has rows of different lengths")
    return rows


def source_of(column: Column, name: str, most_reserved: int) -> Source:
    if type(column) is np.ndarray:
        mask, array = None, column
    elif is_arrow(column):
        return _arrow_source(column, name, most_reserved)
    elif is_categorical(column):
        return _categorical_source(column, name, most_reserved)
    else:
        mask, array = mask_of(column), np.asarray(column)
    if array.dtype.kind in "iu" and array.dtype.isnative:
        return Source(_array_encoder(array, mask, most_reserved), array.__getitem__, True, array.dtype)
    if array.dtype.kind in "OT":
        codes = np.empty(len(array), np.int32)
        try:
            distinct = number_objects(np.ascontiguousarray(array.astype(object, copy=False)), codes)
        except TypeError as error:
            raise TypeError(f"{name} must hold numbers, text or dates as labels: {error}") from None
        return _indexed_source(codes, object_array(distinct), mask)
    if array.dtype.kind not in "biufUSMm":
        raise TypeError(f"{name} must hold numbers, text or dates as labels, not {array.dtype}")
    return Source(_array_encoder(array, mask), array.__getitem__, array.dtype.kind in "iuUS")


def _form_of(width: int, is_unsigned: bool) -> Any:
    return "fixed text" if width not in (1, 2, 4, 8) else "unsigned" if is_unsigned else "signed"


def _array_encoder(array: NDArray[Any], mask: NDArray[np.bool] | None, most_reserved: int = 0) -> Encoder:
    valid = None if mask is None or not mask.any() else ~np.packbits(mask, bitorder="little")
    return Encoder.of_array(array, valid, _form_of(array.itemsize, array.dtype.kind == "u"), most_reserved)


def _categorical_source(column: Any, name: str, most_reserved: int) -> Source:
    codes, categories = column.codes, take_apart(column.categories, name)
    mask = codes < 0 if codes.min(initial=0) < 0 else None
    # A category that does not occur may be no label at all, if it is a Python object.
    if not (is_arrow(categories) or (type(categories) is np.ndarray and categories.dtype.kind != "O")):
        most_reserved = 0
    return _indexed_source(codes, categories, mask, most_reserved)


def _indexed_source(
    indices: Positions, values: Column, mask: NDArray[np.bool] | None, most_reserved: int = 0
) -> Source:
    encoder = _array_encoder(indices, mask, most_reserved)

    def values_at(rows: Positions) -> Any:
        places = indices[rows]
        if encoder.reserved[1]:
            # The range may reach past the values, with codes that no row has.
            in_range = reserved_integers(encoder, np.dtype(np.int64)).clip(0, len(values) - 1)
            places = np.concatenate([in_range, places])
        return _take_arrow(values.chunks, places) if is_arrow(values) else values[places]

    return Source(encoder, values_at, False)


def reserved_integers(
    encoder: Encoder, dtype: np.dtype[Any], places: Positions | None = None
) -> NDArray[Any]:
    """The integers that have reserved codes, or those at some places in their range."""
    lowest, reserved = encoder.reserved
    offsets = np.arange(reserved, dtype=np.uint64) if places is None else places.view(np.uint64)
    return (offsets + lowest).astype(dtype)


def _arrow_source(column: Any, name: str, most_reserved: int) -> Source:
    types, kind, chunks = import_pyarrow().types, column.type, column.chunks
    owners: list[Any] = [column]
    stored = kind.value_type if types.is_dictionary(kind) else kind
    if stored.num_fields or types.is_interval(stored) or hasattr(stored, "storage_type"):
        raise TypeError(f"{name} must hold numbers, text or dates as labels, not {stored}")
    is_exact = not (types.is_floating(kind) or types.is_dictionary(kind))
    form: Any
    extra = None
    if types.is_dictionary(kind):
        ends = [0]

        def after_the_others(dictionary: Any) -> Extra:
            ends.append(ends[-1] + len(dictionary))
            return 0, ends[-2]

        width, extra = kind.index_type.byte_width, per_dictionary(after_the_others)
        form = _form_of(width, types.is_unsigned_integer(kind.index_type))
    elif types.is_boolean(kind) or types.is_null(kind):
        form, width = "bits", 0
    elif _is_view(kind):

        def buffer_list(_: Any, buffers: list[Any]) -> Extra:
            owners.append(np.array([0 if part is None else part.address for part in buffers[2:]], np.int64))
            return address_of(owners[-1]), 0

        form, width, extra = "view text", 16, buffer_list
    elif kind.num_buffers == 3:
        form, width, extra = "offset text", 8 if str(kind).startswith("large") else 4, _characters
    else:
        form, width = _form_of(kind.byte_width, types.is_unsigned_integer(kind)), kind.byte_width
    dtype = arrow_dtype(kind) if types.is_integer(kind) else None
    reserved = 0 if dtype is None else most_reserved
    encoder = Encoder.of_column(arrow_pieces(chunks, extra), owners, form, width, width, reserved)
    return Source(encoder, lambda rows: _take_arrow(chunks, rows), is_exact, dtype)


def _is_view(kind: Any) -> bool:
    return str(kind) in ("string_view", "binary_view")


def _characters(_: Any, buffers: list[Any]) -> Extra:
    return (0, 0) if buffers[2] is None else (buffers[2].address, buffers[2].size)


def _take_arrow(chunks: list[Any], rows: Positions) -> Any:
    """Some rows as one plain array. pyarrow's own `take` would first join all the chunks."""
    pyarrow = import_pyarrow()
    if len(chunks) == 1:
        return _take_chunk(chunks[0], rows)
    order = np.argsort(rows)
    starts = np.cumsum([0, *map(len, chunks)])
    cuts = np.searchsorted(rows[order], starts).tolist()
    parts = [
        _take_chunk(chunk, rows[order[first:stop]] - start)
        for chunk, start, first, stop in zip(chunks, starts, cuts, cuts[1:], strict=False)
        if first < stop
    ]
    if not parts:
        return pyarrow.nulls(0)
    joined = pyarrow.concat_arrays(parts)
    return joined if (order[1:] > order[:-1]).all() else joined.take(np.argsort(order))


def _take_chunk(chunk: Any, rows: Any) -> Any:
    pyarrow = import_pyarrow()
    if pyarrow.types.is_dictionary(chunk.type):
        return _take_chunk(chunk.dictionary, chunk.indices.take(rows).to_numpy())
    if _is_view(chunk.type):
        # pyarrow cannot take from views, but it can from their 16-byte cells.
        _, cells, *characters = chunk.buffers()
        taken = np.frombuffer(cells, "V16", len(chunk), 16 * chunk.offset)[rows]
        valid = chunk.is_valid().take(rows).buffers()[1] if chunk.null_count else None
        buffers = [valid, pyarrow.py_buffer(taken.view(np.uint8)), *characters]
        plain = pyarrow.large_string() if pyarrow.types.is_string_view(chunk.type) else pyarrow.large_binary()
        return pyarrow.Array.from_buffers(chunk.type, len(rows), buffers).cast(plain)
    return chunk.take(rows)
