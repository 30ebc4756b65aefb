"""Version 1 of the table, written out apart from the header: code that is already built relies on it."""

from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_int, c_int64, c_void_p

import numpy as np

OK, BAD_ARGUMENT, BAD_VALUE, NO_MEMORY = range(4)


class Array(c_void_p):
    @classmethod
    def from_param(cls, array):
        return c_void_p(None if array is None else array.ctypes.data)


class Matrix(Structure):
    _fields_ = (("data", c_void_p), ("rows", c_int64), ("columns", c_int64), ("type", c_int))


def matrix(array):
    described = Matrix(array.ctypes.data, *array.shape, array.dtype == np.float32)
    described.owner = array
    return described


class Api(Structure):
    _fields_ = (
        ("version", c_int),
        ("error_message", CFUNCTYPE(c_char_p, c_int)),
        ("moments_push", CFUNCTYPE(c_int, Array, c_double, c_double)),
        ("moments_update", CFUNCTYPE(c_int, Array, Array, Array, c_int64)),
        ("moments_merge", CFUNCTYPE(c_int, Array, Array)),
        ("moments_read", CFUNCTYPE(c_int, Array, c_double, Array)),
        ("entropy", CFUNCTYPE(c_int, Array, c_int64, Array)),
        ("knn_open", CFUNCTYPE(c_int, POINTER(Matrix), c_int, c_int64, c_int64, POINTER(c_void_p))),
        ("knn_search", CFUNCTYPE(c_int, c_void_p, POINTER(Matrix), c_int64, Array, Array)),
        ("knn_close", CFUNCTYPE(None, c_void_p)),
        ("kmeans_step", CFUNCTYPE(c_int, POINTER(Matrix), Array, Array, c_int64, Array, Array, Array)),
        ("gammaln", CFUNCTYPE(c_int, Array, c_int64, Array)),
        ("betaln", CFUNCTYPE(c_int, Array, Array, c_int64, Array)),
        ("betainc", CFUNCTYPE(c_int, Array, Array, Array, c_int64, Array)),
    )
