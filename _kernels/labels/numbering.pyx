"""Numbers the distinct values of a column, or the distinct pairs of two encoders, in order of arrival.

Rows go in waves. All threads look a wave up in a table that nobody changes; then one thread goes through
the blocks that held something new, and adds it. So codes do not depend on the number of threads.

An encoder may first reserve codes for a whole range of integers, or for all pairs of two such ranges. Those
take vector arithmetic in place of a look-up, and only what falls outside goes through the table.
"""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport (
    INT32_MAX, INT64_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport Matrix, View, address, load_series
from statkern._kernels.input.pieces cimport WORD_ROWS, Piece, bit_at, null_bits, piece_at
from statkern._kernels.labels.finder cimport Finder
from statkern._kernels.runtime.memory cimport allocate_aligned
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for
from statkern._kernels.runtime.scalars cimport lowest_bit, prefetch

cdef enum:
    BLOCK = 512

cdef struct Scratch:
    uint64_t keys[BLOCK]
    uint64_t tails[BLOCK]
    const char* starts[BLOCK]
    int32_t rows[BLOCK]
    const void* fetched  # the column that the caller prefetches, or NULL

include "words.pxi"
include "lookup.pxi"
include "keys.pxi"
include "blocks.pxi"

cdef enum:
    TASK_BLOCKS = 32
    WAVE_BLOCKS = 1024

cdef tuple FORMS = ("signed", "unsigned", "bits", "fixed text", "offset text", "view text", "pair", "bins")

cdef struct Wave:
    Coder* coder
    int64_t first_row, rows
    int32_t* codes
    uint8_t* unfinished  # for each block
    bint failed


cdef inline int code_wave_block(const Wave* wave, int64_t block, bint adding,
                                Scratch* scratch) noexcept nogil:
    cdef int64_t first = block * BLOCK
    return code_block(wave.coder, wave.first_row + first, min(<int64_t>BLOCK, wave.rows - first), adding,
                      wave.codes + first, scratch)


cdef void look_up(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Wave* wave = <Wave*>context
    cdef int64_t block
    (<Scratch*>scratch).fetched = NULL
    for block in range(task * TASK_BLOCKS, min((task + 1) * TASK_BLOCKS, ceil_div(wave.rows, BLOCK))):
        wave.unfinished[block] = code_wave_block(wave, block, False, <Scratch*>scratch)


cdef void add_new_labels(void* context, int64_t task, void* scratch) noexcept nogil:
    """One task, so that labels are numbered in order, and a large table can be stopped as it grows."""
    cdef Wave* wave = <Wave*>context
    cdef int64_t block
    (<Scratch*>scratch).fetched = NULL
    for block in range(ceil_div(wave.rows, BLOCK)):
        if wave.unfinished[block] and (cancelled() or code_wave_block(wave, block, True, <Scratch*>scratch)):
            wave.failed = True
            return


cdef int code_wave(Wave wave) except -1 nogil:
    cdef uint8_t unfinished[WAVE_BLOCKS]
    wave.unfinished = unfinished
    parallel_for(look_up, &wave, ceil_div(ceil_div(wave.rows, BLOCK), TASK_BLOCKS), sizeof(Scratch))
    parallel_for(add_new_labels, &wave, 1, sizeof(Scratch))
    if wave.failed:
        with gil:
            raise MemoryError("there is no room for so many distinct labels")
    return 0


cdef inline const int64_t* source_at(const Coder* coder, int64_t row, int32_t* otherwise) noexcept nogil:
    if coder.storage.stride != 8:
        return <int64_t*>otherwise
    cdef const Piece* piece = piece_at(coder.pieces, coder.piece_count, row)
    return <const int64_t*>piece.data + (piece.offset + row - piece.first_row)


cdef bint find_rows(void* context, int64_t first_row, int64_t rows, int32_t* codes,
                    const int64_t** source) noexcept nogil:
    cdef Coder* coder = <Coder*>context
    cdef Scratch scratch
    cdef int64_t done = 0
    scratch.fetched = coder.left if coder.left else coder
    source[0] = source_at(<const Coder*>scratch.fetched, first_row, codes)
    while done < rows:
        if code_block(coder, first_row + done, min(<int64_t>BLOCK, rows - done), False, codes + done,
                      &scratch):
            return False
        done += BLOCK
    return True


cdef class Encoder:
    """Codes count up from 1, and a null has code 0. One thread at a time may use an encoder."""

    cdef Coder coder
    cdef Finder known
    cdef Piece whole[2]  # of an array
    cdef object owners
    cdef readonly int64_t rows

    cdef int start(self, Form form, int64_t rows, owners) except -1:
        self.owners, self.rows, self.coder.storage.form = owners, rows, form
        self.known.coder, self.known.find = &self.coder, find_rows
        self.coder.table.size = 1
        self.coder.table.holds_text = form == FIXED_TEXT or form == OFFSET_TEXT or form == VIEW_TEXT
        self.coder.table.range_limit = min(4 * rows + 256, <int64_t>WIDEST_SPARSE_RANGE)
        if rebuild(&self.coder.table):
            raise MemoryError
        return 0

    cdef int start_column(self, str form, int64_t width, int64_t stride, int64_t most_reserved,
                          owners) except -1:
        cdef int number = FORMS.index(form)
        self.coder.storage.width, self.coder.storage.stride = width, stride
        self.start(<Form>number, self.coder.pieces[self.coder.piece_count].first_row, owners)
        if most_reserved and self.rows:
            reserve_range(&self.coder, self.rows, most_reserved)
        return 0

    @staticmethod
    def of_column(pieces, owners, str form, int64_t width, int64_t stride, int64_t most_reserved=0):
        cdef Encoder self = Encoder.__new__(Encoder)
        self.coder.pieces, self.coder.piece_count = <const Piece*>address(pieces), len(pieces) - 1
        self.start_column(form, width, stride, most_reserved, (pieces, owners))
        return self

    @staticmethod
    def of_array(array, valid, str form, int64_t most_reserved=0):
        """A 1-D array, and None or a bit for each value that is not null."""
        cdef Encoder self = Encoder.__new__(Encoder)
        self.whole[0].data, self.whole[0].valid = <char*>address(array), <uint8_t*>address(valid)
        self.whole[1].first_row = len(array)
        self.coder.pieces, self.coder.piece_count = self.whole, 1
        self.start_column(form, array.itemsize, array.strides[0], most_reserved, (array, valid))
        return self

    @staticmethod
    def of_bins(View view not None, int dropped_bits, int64_t most_reserved=0):
        """A column of numbers. Each label is the int64 that is left of a float64 without its last bits."""
        cdef Encoder self = Encoder.__new__(Encoder)
        self.whole[0].data, self.whole[1].first_row = <char*>&view.matrix, view.matrix.rows
        self.coder.pieces, self.coder.piece_count, self.coder.storage.numbers = self.whole, 1, &view.matrix
        self.start_column("bins", dropped_bits, 0, most_reserved, view)
        return self

    @staticmethod
    def of_pair(Encoder left not None, Encoder right not None, int64_t most_reserved=0):
        """Two encoders of one length, neither of which has been used. A pair with a null in it is null."""
        cdef Encoder self = Encoder.__new__(Encoder)
        self.coder.left, self.coder.right = &left.coder, &right.coder
        self.start(PAIR, left.rows, (left, right))
        if left.coder.reserved * right.coder.reserved <= most_reserved:
            self.coder.reserved = left.coder.reserved * right.coder.reserved
        if widen_pairs(&self.coder):
            raise MemoryError
        return self

    def __dealloc__(self):
        free(self.coder.table.words)
        free(self.coder.table.long_texts)
        free(self.coder.table.direct)
        free(self.coder.table.slots)

    @property
    def size(self):
        """The number of codes so far, 0 included."""
        return code_count(&self.coder)

    @property
    def reserved(self):
        """The first key that has a reserved code, as an unsigned number, and how many have one."""
        return self.coder.lowest, self.coder.reserved

    @property
    def newest_row(self):
        """The row that last added a code, or 0."""
        return self.coder.table.newest_row

    @property
    def finder(self):
        """A capsule for `finder_of`, which is valid as long as this encoder lives."""
        return PyCapsule_New(&self.known, "Finder", NULL)

    def encode(self, int64_t first_row, codes):
        """Fills the packed int32 array with the codes of the rows from `first_row` on."""
        cdef Wave wave = Wave(&self.coder, first_row, 0, <int32_t*>address(codes), NULL, False)
        cdef int64_t stop = first_row + len(codes), added = 0, last_rows = 0
        while wave.first_row < stop:
            wave.rows = min(stop - wave.first_row, BLOCK * WAVE_BLOCKS)
            if not self.coder.reserved:
                # Waves are short while many labels are new, since one thread codes their repeats too.
                wave.rows = min(wave.rows, max(3 * wave.first_row, BLOCK))
                if 16 * added > last_rows:
                    wave.rows = min(wave.rows, max(self.coder.table.size // 4, TASK_BLOCKS * BLOCK * 4))
            added, last_rows = -self.coder.table.size, wave.rows
            with nogil:
                code_wave(wave)
            added += self.coder.table.size
            PyErr_CheckSignals()
            wave.first_row += wave.rows
            wave.codes += wave.rows

    def numbers(self, words):
        """Fills a packed uint64 array with the key of each code from 1 on."""
        cdef uint64_t* out = <uint64_t*>address(words)
        cdef uint64_t lowest = self.coder.lowest
        cdef int64_t reserved = self.coder.reserved, i
        for i in range(reserved):
            out[i] = lowest + i
        if self.coder.table.size > 1:
            memcpy(out + reserved, self.coder.table.words + 1, 8 * (self.coder.table.size - 1))
        return words

    def texts(self, offsets, allocate):
        """Fills the int64 offsets of the texts from code 1 on, and returns their bytes and 16 more."""
        cdef const Lookup* table = &self.coder.table
        cdef int64_t* ends = <int64_t*>address(offsets)
        cdef int64_t code
        cdef uint64_t tail
        ends[0] = 0
        for code in range(1, table.size):
            tail = table.words[2 * code + 1]
            ends[code] = ends[code - 1] + (
                tail >> 56 if tail < LONG_TEXT else word_at(table.long_texts + (tail - LONG_TEXT)))
        characters = allocate(ends[table.size - 1] + 16, "u1")
        cdef char* out = <char*>address(characters)
        for code in range(1, table.size):
            tail = table.words[2 * code + 1]
            if tail < LONG_TEXT:
                memcpy(out + ends[code - 1], table.words + 2 * code, 16)
            else:
                memcpy(out + ends[code - 1], table.long_texts + (tail - LONG_TEXT) + 8,
                       ends[code] - ends[code - 1])
        return characters

    def sides(self, left, right):
        """Fills two int64 arrays with the halves of each pair, from code 1 on."""
        cdef int64_t* left_codes = <int64_t*>address(left)
        cdef int64_t* right_codes = <int64_t*>address(right)
        cdef int64_t code
        cdef int64_t row, column
        cdef uint64_t key
        if self.coder.reserved:
            for row in range(self.coder.left.reserved):
                for column in range(self.coder.right.reserved):
                    left_codes[column], right_codes[column] = row + 1, column + 1
                left_codes += self.coder.right.reserved
                right_codes += self.coder.right.reserved
        for code in range(1, self.coder.table.size):
            key = self.coder.table.words[code]
            left_codes[code - 1] = key >> self.coder.shift
            right_codes[code - 1] = key & ((<uint64_t>1 << self.coder.shift) - 1)


def number_objects(objects, codes):
    """Fills an int32 array with each object's place in the list of distinct objects, which it returns."""
    cdef PyObject** cells = <PyObject**>address(objects)
    cdef int32_t* out = <int32_t*>address(codes)
    cdef dict places = {}
    cdef PyObject* found
    cdef int64_t i
    for i in range(len(codes)):
        cell = <object>cells[i]
        found = PyDict_GetItemWithError(places, cell)
        if found:
            out[i] = <object>found
        else:
            out[i] = len(places)
            places[cell] = out[i]
        if i & 0xFFFF == 0:
            PyErr_CheckSignals()
    return list(places)
