# Columns of plain numbers, taken through Arrow's C stream interface: no Python object is made for a chunk.

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data

cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept
    const char* (*get_last_error)(ArrowArrayStream*) noexcept
    void (*release)(ArrowArrayStream*) noexcept
    void* private_data

cdef const char* FORMATS = b"gfebcsilCSIL"
cdef tuple DTYPES = tuple([np.dtype(code) for code in "f8 f4 f2 ? i1 i2 i4 i8 u1 u2 u4 u8".split()])
cdef tuple SAMPLES = tuple([View(np.zeros(2, dtype)) for dtype in DTYPES])

cdef enum:
    LAST_FLOAT_FORMAT = 2
    BOOLEAN_FORMAT = 3


cdef bint is_extension(const char* metadata) noexcept:
    """Metadata is a count of pairs, and then each key and value after its length."""
    cdef int32_t pairs = 0, length, i
    if metadata:
        memcpy(&pairs, metadata, 4)
        metadata += 4
    for i in range(2 * pairs):
        memcpy(&length, metadata, 4)
        if i % 2 == 0 and length == 20 and memcmp(metadata + 4, b"ARROW:extension:name", 20) == 0:
            return True
        metadata += 4 + length
    return False


cdef int number_format(const ArrowSchema* field) noexcept:
    """The field's place in FORMATS, or -1."""
    cdef const char* found = strchr(FORMATS, field.format[0])
    if found == NULL or strlen(field.format) != 1 or field.dictionary or is_extension(field.metadata):
        return -1
    return found - FORMATS


cdef bint is_text(const ArrowSchema* field) noexcept:
    cdef const char* last = field.format + (field.format[0] == b"v")
    return strlen(last) == 1 and strchr(b"uUzZ", last[0]) != NULL and not is_extension(field.metadata)


cdef inline bint has_nulls(const ArrowArray* array) noexcept:
    return array.null_count != 0 and array.buffers[0] != NULL


@cython.final
@cython.internal
cdef class Chunks:
    """What a capsule held. The producer keeps the memory until this is freed."""

    cdef ArrowSchema schema
    cdef ArrowArray* arrays
    cdef int64_t count
    cdef bint takes_text

    def __dealloc__(self):
        cdef int64_t i
        for i in range(self.count):
            self.arrays[i].release(&self.arrays[i])
        if self.schema.release:
            self.schema.release(&self.schema)
        free(self.arrays)

    cdef ArrowArray* room(self) except NULL:
        if self.count & (self.count - 1) == 0:
            self.arrays = <ArrowArray*>checked(
                realloc(self.arrays, (2 * self.count + 1) * sizeof(ArrowArray)))
        return &self.arrays[self.count]

    cdef bint is_table(self) noexcept:
        return strcmp(self.schema.format, b"+s") == 0 and not is_extension(self.schema.metadata)

    cdef bint holds_numbers(self) noexcept:
        cdef int64_t j
        if not self.is_table():
            return number_format(&self.schema) >= 0 or (self.takes_text and is_text(&self.schema))
        for j in range(self.schema.n_children):
            if number_format(self.schema.children[j]) < 0:
                return False
        return self.schema.n_children > 0

    cdef int take(self, object exported) except -1:
        """Takes over a stream, or a schema and an array. False unless they hold plain numbers."""
        cdef ArrowSchema* schema
        cdef ArrowArray* array
        cdef ArrowArrayStream* stream
        if type(exported) is tuple:
            schema = <ArrowSchema*>PyCapsule_GetPointer(exported[0], b"arrow_schema")
            array = <ArrowArray*>PyCapsule_GetPointer(exported[1], b"arrow_array")
            self.room()[0] = array[0]
            self.schema, self.count = schema[0], 1
            schema.release = NULL
            array.release = NULL
            return self.holds_numbers()
        stream = <ArrowArrayStream*>PyCapsule_GetPointer(exported, b"arrow_array_stream")
        if stream.get_schema(stream, &self.schema) or not self.holds_numbers():
            return False
        while stream.get_next(stream, self.room()) == 0:
            if self.arrays[self.count].release == NULL:
                return True
            self.count += 1
        return False

    cdef object shared_array(self):
        """The only chunk as a read-only array, if it is a column that NumPy can read. Else None."""
        cdef int format = number_format(&self.schema)
        if self.count != 1 or format < 0 or format == BOOLEAN_FORMAT or has_nulls(self.arrays):
            return None
        cdef cnp.dtype dtype = DTYPES[format]
        cdef cnp.npy_intp length = self.arrays.length
        cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(
            1, &length, dtype.type_num, <char*>self.arrays.buffers[1] + self.arrays.offset * dtype.itemsize)
        cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
        cnp.set_array_base(array, self)
        return array

    cdef View column(self, int64_t j, set dtypes):
        """A view of a table's column j, or of the only one. Notes a dtype that holds it and its nulls."""
        cdef bint nested = self.is_table(), complete = True
        cdef int format = number_format(self.schema.children[j] if nested else &self.schema)
        cdef bytes memory = PyBytes_FromStringAndSize(NULL, (self.count + 1) * sizeof(Piece))
        cdef Piece* pieces = <Piece*><char*>memory
        cdef const ArrowArray* array
        cdef int64_t rows = 0, count = 0, i
        for i in range(self.count):
            array = self.arrays[i].children[j] if nested else &self.arrays[i]
            if self.arrays[i].length:
                pieces[count] = Piece(rows, NULL, array.offset + nested * self.arrays[i].offset,
                                      <char*>array.buffers[1], NULL, 0)
                if has_nulls(array):
                    pieces[count].valid, complete = <uint8_t*>array.buffers[0], False
                rows, count = rows + self.arrays[i].length, count + 1
        pieces[count] = Piece(rows, NULL, 0, NULL, NULL, 0)
        dtypes.add(DTYPES[format if complete or format <= LAST_FLOAT_FORMAT else 0])
        cdef PiecesView view = PiecesView.__new__(PiecesView)
        view.owners = (self, memory)
        view.describe(pieces, count, BITS if format == BOOLEAN_FORMAT else NUMBERS, SAMPLES[format])
        return view


def import_numbers(list exports not None, bint side_by_side):
    """Reads what `__arrow_c_stream__` or `__arrow_c_array__` gave: of a column, a table, or its columns.

    Gives an array that shares the memory, if there is one; else a view, the dtype of a copy, the number of
    axes and the most chunks in a column. None unless all are plain numbers.
    """
    cdef list views = []
    cdef set dtypes = set()
    cdef Chunks chunks
    cdef int64_t most = 0, i, j
    cdef int axes = 1 + side_by_side
    for exported in exports:
        chunks = Chunks.__new__(Chunks)
        if not chunks.take(exported) or (side_by_side and chunks.is_table()):
            return None
        if not side_by_side and (array := chunks.shared_array()) is not None:
            return array
        for i in range(chunks.count if chunks.is_table() else 0):
            if has_nulls(&chunks.arrays[i]):
                return None
        for j in range(max(chunks.schema.n_children, 1)):
            views.append(chunks.column(j, dtypes))
        most, axes = max(most, chunks.count), axes + chunks.is_table()
    if not views:
        return None
    return (views[0] if len(views) == 1 else View.of_columns(views),
            dtypes.pop() if len(dtypes) == 1 else np.result_type(*dtypes), axes, most)


def import_labels(exported):
    """Of a column of plain numbers or text: its Arrow format, its pieces and their owner. Else None."""
    cdef Chunks chunks = Chunks.__new__(Chunks)
    chunks.takes_text = True
    if not chunks.take(exported) or chunks.is_table():
        return None
    cdef cnp.npy_intp[2] shape = [1, sizeof(Piece) // 8]
    cdef const ArrowArray* array
    cdef char letter = chunks.schema.format[0]
    cdef int64_t rows = 0, end, i
    for i in range(chunks.count):
        shape[0] += chunks.arrays[i].length > 0
    pieces = cnp.PyArray_ZEROS(2, shape, cnp.NPY_INT64, False)
    cdef Piece* piece = <Piece*>address(pieces)
    for i in range(chunks.count):
        array = &chunks.arrays[i]
        if array.length == 0:
            continue
        piece[0] = Piece(rows, NULL, array.offset, <char*>array.buffers[1], NULL, 0)
        if has_nulls(array):
            piece.valid = <uint8_t*>array.buffers[0]
        if letter == b"v":
            piece.extra = array.buffers + 2
        elif letter in b"uUzZ":
            piece.extra, end = array.buffers[2], array.offset + array.length
            piece.extra_size = (<int32_t*>piece.data)[end] if letter in b"uz" else (<int64_t*>piece.data)[end]
        rows += array.length
        piece += 1
    piece.first_row = rows
    return chunks.schema.format.decode(), pieces, chunks


def exact_copy(View view not None, int axes):
    """The view as float64 in Fortran order, with 1 or 2 axes. None if an integer may have been rounded."""
    cdef cnp.npy_intp[2] shape = [view.matrix.rows, view.matrix.columns]
    cdef cnp.ndarray copy = cnp.PyArray_EMPTY(axes, shape, cnp.NPY_DOUBLE, True)
    cdef double* cells = <double*>cnp.PyArray_DATA(copy)
    load_block(&view.matrix, block_of(0, shape[0], 0, shape[1]), NULL, cells, 1, shape[0])
    if view.matrix.wide_integers and first_outside(View(copy), 1 - EXACT_INTEGERS, EXACT_INTEGERS - 1, True):
        return None
    return copy
