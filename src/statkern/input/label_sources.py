"""A column of labels as an encoder, and the way back from its codes to the labels."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View
from statkern._kernels.input.readers import import_labels
from statkern._kernels.labels.numbering import Encoder, number_objects
from statkern._kernels.labels.ordering import check_utf8
from statkern.input.levels import Positions, object_array
from statkern.input.numeric import mask_of
from statkern.input.pieces import Extra, Pieces, address_of, array_pieces, arrow_pieces, per_dictionary
from statkern.input.tables import Column, import_pyarrow, is_arrow, is_categorical, take_apart
from statkern.input.texts import Texts

_NUMBER_FORMATS = dict(zip("gfebcsilCSIL", map(np.dtype, "dfe?bhilBHIL"), strict=True))
_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
_TEXT_FORMATS: dict[str, tuple[Any, int, str]] = {
    "u": ("offset text", 4, "text"),
    "U": ("offset text", 8, "text"),
    "vu": ("view text", 16, "text"),
    "z": ("offset text", 4, "bytes"),
    "Z": ("offset text", 8, "bytes"),
    "vz": ("view text", 16, "bytes"),
}


class Source(NamedTuple):
    encoder: Encoder
    values: Callable[[], Any]  # the label of each code from 1 on, as Texts, a NumPy or an Arrow array
    is_exact: bool  # each code but 0 is a label, and no two are the same label
    dtype: np.dtype[Any] | None = None  # if the encoder's keys are the labels themselves


class Bins(NamedTuple):
    """A column of numbers whose labels are their float64 bits, as int64, less the last `dropped_bits`."""

    view: View
    dropped_bits: int


class Imported(NamedTuple):
    """A column of plain numbers or text, as Arrow's C interface gave it."""

    format: str
    pieces: Pieces
    owner: object


def source_of(column: Column, name: str, most_reserved: int) -> Source:
    if type(column) is np.ndarray:
        mask, array = None, column
    elif type(column) is Imported:
        return _imported_source(column, name, most_reserved)
    elif isinstance(column, Texts):
        return _texts_source(column, name)
    elif isinstance(column, Bins):
        encoder = Encoder.of_bins(*column, most_reserved)
        return Source(encoder, partial(_cells_of, encoder, np.dtype(np.int64)), True)
    elif is_arrow(column):
        return _arrow_source(column, name, most_reserved)
    elif is_categorical(column):
        return _categorical_source(column, name, most_reserved)
    else:
        mask, array = mask_of(column), np.asarray(column)
    dtype = array.dtype
    if dtype.kind in "OT":
        codes = np.empty(len(array), np.int32)
        try:
            distinct = number_objects(np.ascontiguousarray(array.astype(object, copy=False)), codes)
        except TypeError as error:
            raise TypeError(f"{name} must hold numbers, text or dates as labels: {error}") from None
        if texts := Texts.of_strings(distinct):
            return _indexed_source(codes, texts, mask)._replace(is_exact=True)
        return _indexed_source(codes, object_array(distinct), mask)
    if dtype.kind not in "biufUSMm":
        raise TypeError(f"{name} must hold numbers, text or dates as labels, not {dtype}")
    encoder = _array_encoder(array, mask, most_reserved if dtype.kind in "iu" and dtype.isnative else 0)
    return Source(encoder, partial(_cells_of, encoder, dtype), dtype.kind in "iuUS", dtype)


def _cells_of(encoder: Encoder, dtype: np.dtype[Any]) -> NDArray[Any]:
    """What each code from 1 on stands for, in a column whose values all have one size."""
    if dtype.itemsize in _WORDS:
        words = encoder.numbers(np.empty(encoder.size - 1, np.uint64))
        return words.astype(_WORDS[dtype.itemsize], copy=False).view(dtype)
    characters = encoder.texts(np.empty(encoder.size, np.int64), np.empty)
    return np.ndarray(encoder.size - 1, dtype, characters)


def _texts_of(encoder: Encoder, family: str, name: str) -> Texts:
    offsets = np.empty(encoder.size, np.int64)
    characters = encoder.texts(offsets, np.empty)
    if family == "text":
        try:
            check_utf8(offsets, characters)
        except UnicodeDecodeError as error:
            raise ValueError(f"{name} has text that is not UTF-8: {error.reason}") from None
    return Texts(offsets, characters, family)


def _texts_source(texts: Texts, name: str) -> Source:
    offsets, characters = buffers = texts.buffers()
    pieces = array_pieces(offsets[:-1], (address_of(characters), len(characters)))
    encoder = Encoder.of_column(pieces, buffers, "offset text", 8, 8)
    return Source(encoder, partial(_texts_of, encoder, texts.family, name), True)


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

    def values_of_codes() -> Any:
        places = _cells_of(encoder, np.dtype(np.int64))
        if encoder.reserved[1]:
            # The range may reach past the values, with codes that no row has.
            places = places.clip(0, len(values) - 1)
        return _take_arrow(values.chunks, places) if is_arrow(values) else values[places]

    return Source(encoder, values_of_codes, False)


def _imported_source(column: Imported, name: str, most_reserved: int) -> Source:
    form: Any
    if column.format in _TEXT_FORMATS:
        form, width, family = _TEXT_FORMATS[column.format]
        encoder = Encoder.of_column(column.pieces, column.owner, form, width, width)
        return Source(encoder, partial(_texts_of, encoder, family, name), True)
    dtype = _NUMBER_FORMATS[column.format]
    kind, width = dtype.kind, dtype.itemsize
    form = _form_of(width, kind == "u") if kind != "b" else "bits"
    encoder = Encoder.of_column(
        column.pieces, column.owner, form, width, width, most_reserved * (kind in "iu")
    )
    return Source(encoder, partial(_cells_of, encoder, dtype), kind != "f", dtype)


def _arrow_source(column: Any, name: str, most_reserved: int) -> Source:
    if found := import_labels(column.__arrow_c_stream__()):
        return _imported_source(Imported(*found), name, most_reserved)
    pyarrow, kind = import_pyarrow(), column.type
    types = pyarrow.types
    stored = kind.value_type if types.is_dictionary(kind) else kind
    if stored.num_fields or types.is_interval(stored) or hasattr(stored, "storage_type"):
        raise TypeError(f"{name} must hold numbers, text or dates as labels, not {stored}")
    if types.is_dictionary(kind):
        return _dictionary_source(column)
    width = 1 if types.is_null(kind) else kind.byte_width
    encoder = Encoder.of_column(arrow_pieces(column.chunks), column, _form_of(width, False), width, width)

    def values() -> Any:
        cells = _cells_of(encoder, np.dtype((np.void, width))).tobytes()
        buffers = [None, pyarrow.py_buffer(cells)][: kind.num_buffers]
        return pyarrow.Array.from_buffers(kind, encoder.size - 1, buffers)

    return Source(encoder, values, True)


def _dictionary_source(column: Any) -> Source:
    """A key is an index into all the dictionaries, end to end."""
    indices, dictionaries, ends = column.type.index_type, [], [0]

    def after_the_others(dictionary: Any) -> Extra:
        dictionaries.append(dictionary)
        ends.append(ends[-1] + len(dictionary))
        return 0, ends[-2]

    width, pieces = indices.byte_width, arrow_pieces(column.chunks, per_dictionary(after_the_others))
    form = _form_of(width, import_pyarrow().types.is_unsigned_integer(indices))
    encoder = Encoder.of_column(pieces, column, form, width, width)
    return Source(encoder, lambda: _take_arrow(dictionaries, _cells_of(encoder, np.dtype(np.int64))), False)


def _is_view(kind: Any) -> bool:
    return str(kind) in ("string_view", "binary_view")


def take_rows(column: Column, rows: Positions) -> Column:
    """Some rows of any column."""
    return (
        import_pyarrow().chunked_array([_take_arrow(column.chunks, rows)])
        if is_arrow(column)
        else column[rows]
    )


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
