import zlib

import numpy as np
import pytest

import statkern as stk
from statkern import reference

HEAD = 10_000


@pytest.fixture(scope="module")
def message():
    return np.random.default_rng(0).geometric(0.08, 10_000_000).astype(np.uint8).tobytes()


def deflate(message):
    """zlib's Huffman coder, without its search for repeats."""
    coder = zlib.compressobj(memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    return coder.compress(message) + coder.flush()


def oracle_codes(message):
    return reference.coding.canonical_codes(
        reference.coding.code_lengths([1 + message[:HEAD].count(byte) for byte in range(256)])
    )


def test_encode(race, message):
    codes = oracle_codes(message)

    def agree(ours, theirs):
        assert len(ours) == pytest.approx(len(theirs), rel=0.01)

    race(
        "Huffman fit and encode, 1e7 bytes",
        lambda: stk.HuffmanCode.fit(message).encode(message),
        {"zlib": lambda: deflate(message)},
        agree,
        cost=("bytes", len(message)),
        reference=(lambda: reference.coding.encode(codes, message[:HEAD]), len(message) / HEAD),
    )


def test_decode(race, message):
    code = stk.HuffmanCode.fit(message)
    coded, deflated = code.encode(message), deflate(message)

    def agree(ours, theirs):
        assert ours.tobytes() == theirs == message

    codes = oracle_codes(message)
    head = reference.coding.encode(codes, message[:HEAD])
    peers = {"zlib": lambda: zlib.decompress(deflated, bufsize=len(message))}
    race(
        "Huffman decode, 1e7 bytes",
        lambda: code.decode(coded),
        peers,
        agree,
        cost=("bytes", len(message)),
        reference=(lambda: reference.coding.decode(codes, head, HEAD), len(message) / HEAD),
    )
