import zlib
from functools import partial

import numpy as np

import statkern as stk
from benchmarks.sweep import case
from benchmarks.test_coding import deflate


def bytes_of(symbols):
    return np.asarray(symbols).astype(np.uint8, copy=False).tobytes()


def message(data):
    return data.hold(np.rint(data.numbers()), dtype="uint8" if data.form.dtype == "uint8" else "int64")


@case("HuffmanCode.fit, and encode", largest=1e7)
def fit(data):
    symbols = message(data)
    return lambda: stk.HuffmanCode.fit(symbols).encode(symbols), {"zlib": lambda: deflate(bytes_of(symbols))}


@case("HuffmanCode.encode", largest=1e7)
def encode(data):
    symbols = message(data)
    return partial(stk.HuffmanCode.fit(symbols).encode, symbols), {"zlib": lambda: deflate(bytes_of(symbols))}


@case("HuffmanCode.decode", largest=1e7)
def decode(data):
    symbols = bytes_of(message(data))
    code = stk.HuffmanCode.fit(symbols)
    peers = {"zlib": partial(zlib.decompress, deflate(symbols), bufsize=len(symbols))}
    return partial(code.decode, code.encode(symbols)), peers
