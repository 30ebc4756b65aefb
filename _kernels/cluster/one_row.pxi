# Calls on a single row hold the GIL and take their space from the stack, so they are for small models.

cdef enum:
    MOST_ROW_COLUMNS = 2048
    MOST_ROW_TERMS = 1 << 20


cdef bint read_one(row, centres, double* point) noexcept:
    """Copies a plain, finite row. False for anything less plain."""
    if not (cnp.PyArray_CheckExact(centres) and cnp.PyArray_NDIM(<cnp.ndarray>centres) == 2
            and cnp.PyArray_TYPE(<cnp.ndarray>centres) == cnp.NPY_DOUBLE
            and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>centres)
            and 0 < cnp.PyArray_SIZE(<cnp.ndarray>centres) <= MOST_ROW_TERMS):
        return False
    cdef int64_t columns = cnp.PyArray_DIM(<cnp.ndarray>centres, 1), j
    cdef bint finite = True
    if columns > MOST_ROW_COLUMNS or not read_plain_row(row, columns, point):
        return False
    for j in range(columns):
        finite &= isfinite(point[j])
    return finite


def label_one(row, centres):
    """The nearest centre to a plain row, or -1 if the call needs the careful path."""
    cdef double point[3 * MOST_ROW_COLUMNS]
    if not read_one(row, centres, point):
        return -1
    cdef const cnp.npy_intp* shape = cnp.PyArray_DIMS(<cnp.ndarray>centres)
    return nearest_centre(point, <double*>address(centres), shape[0], shape[1], point + shape[1])


def distances_one(row, centres):
    """A plain row's distance to each centre, or None if the call needs the careful path."""
    cdef double point[3 * MOST_ROW_COLUMNS]
    if not read_one(row, centres, point):
        return None
    cdef bint narrow = cnp.PyArray_CheckExact(row) and cnp.PyArray_TYPE(<cnp.ndarray>row) == cnp.NPY_FLOAT
    cdef cnp.npy_intp* shape = cnp.PyArray_DIMS(<cnp.ndarray>centres)
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, shape, cnp.NPY_FLOAT if narrow else cnp.NPY_DOUBLE, 0)
    cdef const double* centre = <double*>address(centres)
    cdef double length
    cdef int64_t i
    for i in range(shape[0]):
        length = length_of(&UNFRAMED, measure_pair(point, centre + i * shape[1], shape[1], point + shape[1]))
        if narrow:
            (<float*>cnp.PyArray_DATA(out))[i] = length
        else:
            (<double*>cnp.PyArray_DATA(out))[i] = length
    return out
