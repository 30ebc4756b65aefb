import ctypes

import pytest

from statkern._kernels.embedding.interface import table
from tests.embedding.binding import Api


@pytest.fixture(scope="session")
def api():
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return Api.from_address(open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(table, b"statkern.api"))
