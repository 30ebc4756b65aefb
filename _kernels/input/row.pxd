# One row as float64, for the methods that take a single row. Header only; the module imports NumPy's C API.

cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_Check
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from statkern._kernels.input.loader cimport View, block_of, load_block


cdef inline bint read_plain_row(object row, int64_t columns, double* out) noexcept:
    """Reads a 1-D real array, or a list or tuple of floats and ints, of this length. Else false."""
    cdef PyObject** cells
    cdef int64_t j
    cdef int overflow = 0
    cdef View view
    if cnp.PyArray_CheckExact(row):
        if cnp.PyArray_NDIM(<cnp.ndarray>row) != 1 or cnp.PyArray_DIM(<cnp.ndarray>row, 0) != columns:
            return False
        if cnp.PyArray_TYPE(<cnp.ndarray>row) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>row):
            memcpy(out, cnp.PyArray_DATA(<cnp.ndarray>row), columns * sizeof(double))
            return True
        if not cnp.PyArray_ISNUMBER(<cnp.ndarray>row) or cnp.PyArray_ISCOMPLEX(<cnp.ndarray>row):
            return False
        view = View(row)
        load_block(&view.matrix, block_of(0, columns, 0, 1), NULL, out, 1, 1)
        return True
    if (type(row) is not list and type(row) is not tuple) or len(row) != columns:
        return False
    cells = PySequence_Fast_ITEMS(row)
    for j in range(columns):
        if PyFloat_Check(<object>cells[j]):
            out[j] = PyFloat_AS_DOUBLE(<object>cells[j])
        elif PyLong_Check(<object>cells[j]) and not overflow:
            out[j] = PyLong_AsLongLongAndOverflow(<object>cells[j], &overflow)
        else:
            return False
    return not overflow
