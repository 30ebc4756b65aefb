# One row against the components as they lie, for calls on which Python's overhead would dominate.

cdef enum:
    MOST_QUICK_INPUTS = 4096


cdef bint is_packed(object array, int ndim, int kind) noexcept:
    return (cnp.PyArray_CheckExact(array) and cnp.PyArray_NDIM(array) == ndim
            and cnp.PyArray_TYPE(array) == kind and cnp.PyArray_ISCARRAY_RO(array))


cdef bint has_length(object array, int64_t length, int kind) noexcept:
    return is_packed(array, 1, kind) and cnp.PyArray_DIM(array, 0) == length


def project_one(row, centre, components, scales):
    """scales * (components @ (row - centre)). None unless all is plain and finite. `scales` may be None."""
    if not is_packed(components, 2, cnp.NPY_DOUBLE):
        return None
    cdef cnp.npy_intp outputs = cnp.PyArray_DIM(components, 0), inputs = cnp.PyArray_DIM(components, 1), i, j
    cdef double centred[MOST_QUICK_INPUTS]
    if not (inputs <= MOST_QUICK_INPUTS and has_length(centre, inputs, cnp.NPY_DOUBLE)
            and (scales is None or has_length(scales, outputs, cnp.NPY_DOUBLE))
            and read_plain_row(row, inputs, centred)):
        return None
    for j in range(inputs):
        # A 64-bit integer this large may have been rounded, and needs the centre taken off first.
        if not fabs(centred[j]) < 2.0 ** 53:
            return None
        centred[j] -= (<double*>cnp.PyArray_DATA(centre))[j]
    cdef bint narrow = cnp.PyArray_CheckExact(row) and cnp.PyArray_TYPE(row) == cnp.NPY_FLOAT
    out = cnp.PyArray_EMPTY(1, &outputs, cnp.NPY_FLOAT if narrow else cnp.NPY_DOUBLE, 0)
    cdef const double* axis = <double*>cnp.PyArray_DATA(components)
    cdef const double* factors = <double*>address(scales)
    cdef void* cells = cnp.PyArray_DATA(out)
    cdef f64v sums
    cdef double total
    for i in range(outputs):
        sums, j = splat(0), 0
        while j + LANES < inputs:
            sums = mul_add(load(centred + j), load(axis + j), sums)
            j += LANES
        sums = mul_add(load_first(centred + j, inputs - j), load_first(axis + j, inputs - j), sums)
        total = sum_lanes(sums) * (factors[i] if factors else 1)
        if not isfinite(total):
            return None
        if narrow:
            (<float*>cells)[i] = <float>total
        else:
            (<double*>cells)[i] = total
        axis += inputs
    return out
