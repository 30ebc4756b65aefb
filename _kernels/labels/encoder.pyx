"""Numbers the distinct values of a column, or the distinct pairs of two encoders, in order of arrival.

Rows go in waves. All threads look a wave up in a table that nobody changes; then one thread goes through
the blocks that held something new, and adds it. So codes do not depend on the number of threads.
"""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.input.pieces cimport WORD_ROWS, Piece, bit_at, null_bits, piece_at
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for
from statkern._kernels.simd.vector cimport lowest_bit, prefetch

include "lookup.pxi"
include "keys.pxi"

cdef enum:
    BLOCK = 512
    TASK_BLOCKS = 32
    WAVE_BLOCKS = 1024

cdef struct Coder:
    Lookup table
    Storage storage
    const Piece* pieces
    int64_t piece_count
    Coder* left      # of a pair, whose key is left << shift | right
    Coder* right
    int shift

cdef struct Scratch:
    uint64_t keys[BLOCK]
    Text texts[BLOCK]

cdef struct Wave:
    Coder* coder
    int64_t first_row, rows
    int32_t* codes
    uint8_t* unfinished  # for each block


cdef bint any_unknown(const Piece* piece, int64_t first, int64_t count, bint suspected,
                      int32_t* codes) noexcept nogil:
    """Gives nulls the code 0. If `suspected`, says whether another row has it."""
    cdef int64_t done = 0, i
    cdef int32_t zeros = 0
    cdef uint64_t nulls
    while done < count:
        nulls = null_bits(piece.valid, first + done, count - done)
        while nulls:
            codes[done + lowest_bit(nulls)] = 0
            zeros -= 1
            nulls &= nulls - 1
        done += WORD_ROWS
    if suspected:
        for i in range(count):
            zeros += codes[i] == 0
    return zeros > 0


cdef int add_unknown(Lookup* table, const uint64_t* keys, const Text* texts, const uint8_t* valid,
                     int64_t first, int64_t row, int64_t count, int32_t* codes) noexcept nogil:
    cdef int64_t i
    if table.slots and table.span > CACHED_SLOTS:
        for i in range(count):
            if codes[i] == 0:
                prefetch(home_slot(table, keys[i]))
    for i in range(count):
        if codes[i] == 0 and (valid == NULL or bit_at(valid, first + i)):
            if i and texts == NULL and keys[i] == keys[i - 1] and codes[i - 1]:
                codes[i] = codes[i - 1]
                continue
            codes[i] = find_or_add(table, keys[i], texts + i if texts else NULL, row + i)
            if codes[i] < 0:
                return -1
    return 0


cdef int code_column(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                     Scratch* scratch) noexcept nogil:
    cdef const Piece* piece = piece_at(coder.pieces, coder.piece_count, row)
    cdef int64_t stop = row + rows, count, first
    cdef const uint64_t* keys = scratch.keys
    cdef Text* texts = &scratch.texts[0] if coder.table.holds_text else NULL
    cdef bint unknown, unfinished = False
    while row < stop:
        count, first = min(stop, piece[1].first_row) - row, piece.offset + row - piece.first_row
        if piece.data == NULL:
            memset(codes, 0, count * sizeof(int32_t))
        else:
            if texts:
                text_keys(coder.storage, piece, first, count, scratch.keys, texts)
            else:
                keys = number_keys(coder.storage, piece, first, count, scratch.keys)
            if not adding:
                unknown = find_codes(&coder.table, keys, texts, count, codes)
                unfinished |= any_unknown(piece, first, count, unknown, codes) if piece.valid else unknown
            elif add_unknown(&coder.table, keys, texts, piece.valid, first, row, count, codes):
                return -1
        row += count
        codes += count
        piece += 1
    return unfinished


cdef int widen_pairs(Coder* coder) noexcept nogil:
    """Makes room in the keys for every code of the right side."""
    cdef int old = coder.shift
    cdef int64_t code, key
    cdef Lookup* table = &coder.table
    while (<int64_t>1 << coder.shift) < coder.right.table.size:
        coder.shift += 1
    if coder.shift == old:
        return 0
    table.lowest, table.highest = 0, 0
    for code in range(1, table.size):
        key = table.levels[code].key
        key = key >> old << coder.shift | key & ((<int64_t>1 << old) - 1)
        table.levels[code].key, table.highest = key, max(table.highest, key)
    return rebuild(table)


cdef int code_pairs(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                    Scratch* scratch) noexcept nogil:
    cdef int32_t left[BLOCK]
    cdef int32_t right[BLOCK]
    cdef uint64_t* keys = scratch.keys
    cdef int32_t unknown = 0
    cdef int64_t i
    cdef int left_unfinished = code_block(coder.left, row, rows, False, left, scratch)
    cdef int right_unfinished = code_block(coder.right, row, rows, False, right, scratch)
    if adding and ((left_unfinished and code_block(coder.left, row, rows, True, left, scratch))
                   or (right_unfinished and code_block(coder.right, row, rows, True, right, scratch))
                   or widen_pairs(coder)):
        return -1
    cdef int shift = coder.shift
    for i in range(rows):
        keys[i] = <uint64_t><uint32_t>left[i] << shift | <uint32_t>right[i]
    if adding:
        for i in range(rows):
            if codes[i] == 0 and left[i] and right[i]:
                codes[i] = find_or_add(&coder.table, keys[i], NULL, row + i)
                if codes[i] < 0:
                    return -1
        return 0
    if find_codes(&coder.table, keys, NULL, rows, codes):
        for i in range(rows):
            unknown |= (codes[i] == 0) & (left[i] != 0) & (right[i] != 0)
    return left_unfinished | right_unfinished | unknown


cdef int code_block(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                    Scratch* scratch) noexcept nogil:
    """Looks rows up, and returns 1 if some are new. `adding` then codes those, and returns -1 if it fails."""
    if coder.storage.form == PAIR:
        return code_pairs(coder, row, rows, adding, codes, scratch)
    return code_column(coder, row, rows, adding, codes, scratch)


cdef inline int code_wave_block(const Wave* wave, int64_t block, bint adding,
                                Scratch* scratch) noexcept nogil:
    cdef int64_t first = block * BLOCK
    return code_block(wave.coder, wave.first_row + first, min(<int64_t>BLOCK, wave.rows - first), adding,
                      wave.codes + first, scratch)


cdef void look_up(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Wave* wave = <Wave*>context
    cdef int64_t block
    for block in range(task * TASK_BLOCKS, min((task + 1) * TASK_BLOCKS, ceil_div(wave.rows, BLOCK))):
        wave.unfinished[block] = code_wave_block(wave, block, False, <Scratch*>scratch)


cdef int code_wave(Wave wave) except -1 nogil:
    cdef uint8_t unfinished[WAVE_BLOCKS]
    cdef Scratch scratch
    cdef int64_t block, blocks = ceil_div(wave.rows, BLOCK)
    wave.unfinished = unfinished
    parallel_for(look_up, &wave, ceil_div(blocks, TASK_BLOCKS), sizeof(Scratch))
    for block in range(blocks):
        if unfinished[block] and code_wave_block(&wave, block, True, &scratch):
            with gil:
                raise MemoryError("there is no room for so many distinct labels")
    return 0


cdef class Encoder:
    """Codes count up from 1, and a null has code 0. One thread at a time may use an encoder."""

    cdef Coder coder
    cdef object owners
    cdef readonly int64_t rows

    cdef int start(self, Form form, int64_t rows, owners) except -1:
        self.owners, self.rows, self.coder.storage.form = owners, rows, form
        self.coder.table.size = 1
        self.coder.table.holds_text = form == FIXED_TEXT or form == OFFSET_TEXT or form == VIEW_TEXT
        self.coder.table.range_limit = min(4 * rows + 256, <int64_t>WIDEST_SPARSE_RANGE)
        if rebuild(&self.coder.table):
            raise MemoryError
        return 0

    @staticmethod
    def of_column(pieces, owners, str form, int64_t width, int64_t stride):
        cdef Encoder self = Encoder.__new__(Encoder)
        cdef int number = ("signed", "unsigned", "bits", "fixed text", "offset text", "view text").index(form)
        self.coder.pieces, self.coder.piece_count = <const Piece*>address(pieces), len(pieces) - 1
        self.coder.storage.width, self.coder.storage.stride = width, stride
        self.start(<Form>number, self.coder.pieces[self.coder.piece_count].first_row, (pieces, owners))
        return self

    @staticmethod
    def of_pair(Encoder left not None, Encoder right not None):
        """Two encoders of one length, neither of which has been used. A pair with a null in it is null."""
        cdef Encoder self = Encoder.__new__(Encoder)
        self.coder.left, self.coder.right = &left.coder, &right.coder
        self.start(PAIR, left.rows, (left, right))
        return self

    def __dealloc__(self):
        free(self.coder.table.levels)
        free(self.coder.table.texts)
        free(self.coder.table.direct)
        free(self.coder.table.slots)

    @property
    def size(self):
        """The number of codes so far, 0 included."""
        return self.coder.table.size

    def encode(self, int64_t first_row, codes):
        """Fills the packed int32 array with the codes of the rows from `first_row` on."""
        cdef Wave wave = Wave(&self.coder, first_row, 0, <int32_t*>address(codes), NULL)
        cdef int64_t stop = first_row + len(codes)
        while wave.first_row < stop:
            # Early waves are short, because most of their labels are new.
            wave.rows = min(stop - wave.first_row, max(3 * wave.first_row, BLOCK), BLOCK * WAVE_BLOCKS)
            with nogil:
                code_wave(wave)
            PyErr_CheckSignals()
            wave.first_row += wave.rows
            wave.codes += wave.rows

    def first_rows(self, rows):
        """Fills an int64 array with the row where each code from 1 on first came."""
        cdef int64_t* out = <int64_t*>address(rows)
        cdef int64_t code
        for code in range(1, self.coder.table.size):
            out[code - 1] = self.coder.table.levels[code].first_row

    def sides(self, left, right):
        """Fills two int64 arrays with the halves of each pair, from code 1 on."""
        cdef int64_t* left_codes = <int64_t*>address(left)
        cdef int64_t* right_codes = <int64_t*>address(right)
        cdef int64_t code
        cdef uint64_t key
        for code in range(1, self.coder.table.size):
            key = self.coder.table.levels[code].key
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
