"""Puts labels in order.

Value i has raw code i + 1. Where `counts` is not None, it has a float64 for each raw code, and values whose
count is 0 are left out. Positions are by raw code too, and -1 for what is missing or left out.
Texts are int64 offsets into bytes, of which 16 more can be read.
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, nested_for, parallel_for
from statkern._kernels.runtime.scalars cimport leading_zeros, prefetch, swap_bytes

cnp.import_array()


cdef extern from *:
    # It takes over a reference to the dtype.
    object empty_of "PyArray_Empty"(int axes, cnp.npy_intp* shape, cnp.dtype dtype, int fortran)

include "radix.pxi"

cdef uint64_t TOP = <uint64_t>1 << 63


cdef object new_array(cnp.npy_intp length, int kind):
    return cnp.PyArray_EMPTY(1, &length, kind, 0)


cdef inline uint64_t number_key(const char* cell, int width, char kind, bint* is_present) noexcept nogil:
    """A word that sorts as the number does, with the number's bits highest."""
    cdef uint64_t bits = 0, infinity = 0x7FF0 if width == 8 else 0x7F80 if width == 4 else 0x7C00
    if width == 8:
        memcpy(&bits, cell, 8)
    else:
        memcpy(&bits, cell, width)
        bits <<= 64 - 8 * width
    is_present[0] = (bits & ~TOP) <= infinity << 48 if kind == b"f" else bits != TOP or kind not in b"Mm"
    if kind == b"f":
        return ~bits if bits > TOP else bits | TOP
    return bits != 0 if kind == b"b" else bits if kind == b"u" else bits ^ TOP


cdef inline void put_number(char* cell, int width, char kind, uint64_t key) noexcept nogil:
    if kind == b"f":
        key = key ^ TOP if key & TOP else ~key
    elif kind not in b"bu":
        key ^= TOP
    if width == 8:
        memcpy(cell, &key, 8)
    else:
        key >>= 0 if kind == b"b" else 64 - 8 * width
        memcpy(cell, &key, width)


cdef struct Numbers:
    const char* cells
    const double* rows
    int64_t given
    int width
    char kind


cdef inline bint read_number(Numbers numbers, int64_t i, uint64_t* key) noexcept nogil:
    cdef bint is_present
    key[0] = number_key(numbers.cells + i * numbers.width, numbers.width, numbers.kind, &is_present)
    return is_present & (numbers.rows == NULL or numbers.rows[i + 1] > 0)


cdef inline int64_t place_if_rising(Numbers numbers, int64_t* places, uint64_t* keys) noexcept nogil:
    """The number of keys, if the values are in order and distinct already. Else -1."""
    cdef int64_t distinct = 0, i
    cdef uint64_t key, last = 0
    cdef bint is_kept
    for i in range(numbers.given):
        is_kept = read_number(numbers, i, &key)
        if is_kept & (key <= last) & (distinct > 0):
            return -1
        places[i + 1], keys[distinct], last = distinct if is_kept else -1, key, key if is_kept else last
        distinct += is_kept
    return distinct


cdef inline int heed_signals(int64_t step) except -1 nogil:
    """Lets Ctrl-C into a long loop that runs on the caller's thread."""
    if step & 0xFFFFF == 0xFFFFF:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef int64_t place_any(Numbers numbers, int64_t* places, uint64_t* keys) except -1 nogil:
    cdef Job job = Job(NULL, NULL, <Entry*>checked(allocate_aligned(2 * numbers.given * sizeof(Entry))), 0)
    cdef int64_t distinct = 0, i
    try:
        for i in range(numbers.given):
            heed_signals(i)
            job.entries[job.count].index, places[i + 1] = i, -1
            job.count += read_number(numbers, i, &job.entries[job.count].key)
        parallel_for(sort_all, &job, 1, 0)
        for i in range(job.count):
            heed_signals(i)
            prefetch(places + job.entries[min(i + 2 * AHEAD, job.count - 1)].index)
            distinct += i == 0 or job.entries[i].key != job.entries[i - 1].key
            places[job.entries[i].index + 1], keys[distinct - 1] = distinct - 1, job.entries[i].key
        return distinct
    finally:
        free(job.entries)


def sort_numbers(cnp.ndarray values not None, counts):
    """The distinct ones of some packed native numbers or times of up to 8 bytes, in order, and positions."""
    cdef Numbers numbers = Numbers(<char*>address(values), <double*>address(counts), len(values),
                                   cnp.PyArray_ITEMSIZE(values), values.descr.kind)
    positions, words = new_array(numbers.given + 1, cnp.NPY_INT64), new_array(numbers.given, cnp.NPY_UINT64)
    cdef int64_t* places = <int64_t*>address(positions)
    cdef uint64_t* keys = <uint64_t*>address(words)
    cdef cnp.npy_intp distinct, i
    places[0] = -1
    with nogil:
        distinct = place_if_rising(numbers, places, keys)
        if distinct < 0:
            distinct = place_any(numbers, places, keys)
    Py_INCREF(values.descr)
    levels = empty_of(1, &distinct, values.descr, 0)
    cdef char* cells = <char*>address(levels)
    for i in range(distinct):
        heed_signals(i)
        put_number(cells + i * numbers.width, numbers.width, numbers.kind, keys[i])
    return levels, positions


def sort_pairs(sides, left, right, int64_t width, counts):
    """The positions of both halves of each distinct pair, in order; and positions.

    `sides` holds both halves' raw codes in two rows, and `left` and `right` their positions. All are int64.
    """
    cdef int64_t given = sides.shape[1] - 1, i, row, column
    cdef const int64_t* codes = <int64_t*>address(sides) + 1
    cdef const int64_t* row_of = <int64_t*>address(left)
    cdef const int64_t* column_of = <int64_t*>address(right)
    cdef int shift = 64 - leading_zeros(width | 1)
    # As times, since those have a missing value.
    keys = new_array(given, cnp.NPY_INT64).view("m8[s]")
    cdef int64_t* cells = <int64_t*>address(keys)
    for i in range(given):
        row, column = row_of[codes[i]], column_of[codes[given + 1 + i]]
        cells[i] = <int64_t>TOP if (row | column) < 0 else row << shift | column
    keys, positions = sort_numbers(keys, counts)
    rows, columns = new_array(len(keys), cnp.NPY_INT64), new_array(len(keys), cnp.NPY_INT64)
    cells = <int64_t*>address(keys)
    cdef int64_t* out_rows = <int64_t*>address(rows)
    cdef int64_t* out_columns = <int64_t*>address(columns)
    for i in range(len(keys)):
        out_rows[i], out_columns[i] = cells[i] >> shift, cells[i] & ((<int64_t>1 << shift) - 1)
    return rows, columns, positions


def sort_texts(offsets, characters, counts):
    """The order of some texts, and each one's place in it."""
    cdef const double* rows = <double*>address(counts)
    cdef int64_t given = len(offsets) - 1, i
    positions = new_array(given + 1, cnp.NPY_INT64)
    cdef int64_t* places = <int64_t*>address(positions)
    memset(places, 0xFF, (given + 1) * sizeof(int64_t))
    cdef int64_t* indices
    cdef Job job = Job(<int64_t*>address(offsets), <uint8_t*>address(characters),
                       <Entry*>checked(allocate_aligned(2 * given * sizeof(Entry))), 0)
    try:
        for i in range(given):
            job.entries[job.count].index = i
            job.count += rows == NULL or rows[i + 1] > 0
        order = new_array(job.count, cnp.NPY_INT64)
        indices = <int64_t*>address(order)
        with nogil:
            parallel_for(sort_all, &job, 1, 0)
            for i in range(job.count):
                prefetch(places + job.entries[min(i + 2 * AHEAD, job.count - 1)].index)
                indices[i], places[job.entries[i].index + 1] = job.entries[i].index, i
        return order, positions
    finally:
        free(job.entries)


def take_texts(offsets, characters, indices):
    """The offsets and bytes of the texts at some int64 indices."""
    cdef const int64_t* starts = <int64_t*>address(offsets)
    cdef const int64_t* chosen = <int64_t*>address(indices)
    cdef const char* source = <char*>address(characters)
    cdef int64_t count = len(indices), i, length
    new_offsets = new_array(count + 1, cnp.NPY_INT64)
    cdef int64_t* ends = <int64_t*>address(new_offsets)
    ends[0] = 0
    for i in range(count):
        ends[i + 1] = ends[i] + (starts[chosen[i] + 1] - starts[chosen[i]])
    taken = new_array(ends[count] + 16, cnp.NPY_UINT8)
    cdef char* out = <char*>address(taken)
    with nogil:
        for i in range(count):
            prefetch(starts + chosen[min(i + 4 * AHEAD, count - 1)])
            prefetch(source + starts[chosen[min(i + 2 * AHEAD, count - 1)]])
            length = ends[i + 1] - ends[i]
            if length <= 16:
                memcpy(out + ends[i], source + starts[chosen[i]], 16)
            else:
                memcpy(out + ends[i], source + starts[chosen[i]], length)
    return new_offsets, taken


def check_utf8(offsets, characters):
    """Raises UnicodeDecodeError unless every text can be decoded."""
    cdef const int64_t* starts = <int64_t*>address(offsets)
    cdef const char* source = <char*>address(characters)
    cdef int64_t count = len(offsets) - 1, i
    cdef uint8_t all_bits = 0
    for i in range(starts[count]):
        all_bits |= source[i]
    if all_bits < 0x80:
        return
    PyUnicode_DecodeUTF8(source, starts[count], NULL)
    for i in range(count):
        if source[starts[i]] & 0xC0 == 0x80:
            PyUnicode_DecodeUTF8(source + starts[i], starts[i + 1] - starts[i], NULL)


def utf8_of(list cells not None):
    """The offsets and bytes of some strings. None if one is something else, or has a lone surrogate."""
    cdef Py_ssize_t count = len(cells), length, i
    cdef const char* start
    offsets = new_array(count + 1, cnp.NPY_INT64)
    cdef int64_t* ends = <int64_t*>address(offsets)
    ends[0] = 0
    for i in range(count):
        if type(cells[i]) is not str:
            return None
        try:
            PyUnicode_AsUTF8AndSize(cells[i], &length)
        except UnicodeEncodeError:
            return None
        ends[i + 1] = ends[i] + length
    characters = new_array(ends[count] + 16, cnp.NPY_UINT8)
    for i in range(count):
        start = PyUnicode_AsUTF8AndSize(cells[i], &length)
        memcpy(<char*>address(characters) + ends[i], start, length)
    return offsets, characters


def text_objects(offsets, characters, bint are_bytes):
    """An array of Python strings or bytes."""
    cdef const int64_t* starts = <int64_t*>address(offsets)
    cdef const char* source = <char*>address(characters)
    cdef int64_t i
    objects = new_array(len(offsets) - 1, cnp.NPY_OBJECT)
    cdef PyObject** cells = <PyObject**>address(objects)
    for i in range(len(objects)):
        if are_bytes:
            text = PyBytes_FromStringAndSize(source + starts[i], starts[i + 1] - starts[i])
        else:
            text = PyUnicode_DecodeUTF8(source + starts[i], starts[i + 1] - starts[i], NULL)
        Py_INCREF(text)
        Py_XDECREF(cells[i])
        cells[i] = <PyObject*>text
    return objects
