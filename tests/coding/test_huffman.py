import copy
import pickle
import struct
import zlib
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import coding as reference
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts

pytestmark = pytest.mark.any_tier

HEADER = stk.HuffmanCode.HEADER_BYTES
CHUNK = 1 << 15
SKEWED = 0.9 ** np.arange(256)


def cost(weights, lengths):
    return sum(Fraction(weight) * length for weight, length in zip(weights, lengths, strict=True))


def assert_matches_oracle(weights, symbols):
    code = stk.HuffmanCode(weights)
    codes = list(code.codes.values())
    lengths = [len(digits) for digits in codes]
    assert cost(weights, lengths) == cost(weights, reference.code_lengths(weights))
    assert codes == reference.canonical_codes(lengths)
    data = code.encode(symbols)
    assert data[HEADER:] == reference.encode(codes, symbols)
    assert code.decode(data).tolist() == reference.decode(codes, data[HEADER:], len(symbols)) == symbols


def test_oracle_is_the_best_of_all_prefix_codes():
    weights = [5, 1, 1, 9, 3]
    possible = [t for t in product(range(1, 5), repeat=5) if sum(Fraction(1, 2**n) for n in t) <= 1]
    assert cost(weights, reference.code_lengths(weights)) == min(cost(weights, t) for t in possible)
    assert reference.canonical_codes([2, 1, 3, 3]) == ["10", "0", "110", "111"]
    assert reference.encode(["10", "0", "11"], [0, 1, 2]) == bytes([0b10011000])


def test_known_values():
    lengths = [stk.HuffmanCode([2 / 3, 1 / 3], block).expected_length for block in (1, 2, 3)]
    assert_allclose(lengths, [1, 17 / 18, 76 / 81], rtol=1e-15)
    text = "acgt" * 1000
    code = stk.HuffmanCode.fit(text)
    assert code.codes == {"a": "00", "c": "01", "g": "10", "t": "11"}
    assert len(code.encode(text)) == HEADER + 1000
    assert code.decode(code.encode(text)) == text


def test_the_format_is_stable():
    code = stk.HuffmanCode({"a": 2, "b": 1, "c": 1})
    assert code.encode("abcab").hex() == "0500000000000000" + "d80d666a" + "0be92027" + "5a"


@given(st.lists(st.integers(1, 50) | st.integers(1, 2**45), min_size=1, max_size=40), st.data())
def test_any_weights_and_message(weights, data):
    assert_matches_oracle(weights, data.draw(st.lists(st.integers(0, len(weights) - 1), max_size=60)))


@pytest.mark.parametrize("longest", [11, 12, 13, 14, 15, 55, 56, 57, 63, 64, 65, 112, 113, 1000])
def test_long_codes(longest):
    weights = [2.0**-k for k in range(longest + 1)]
    assert_matches_oracle(weights, [*range(longest + 1), *range(longest, -1, -1), 0, longest])


def test_a_large_alphabet():
    rng = np.random.default_rng(0)
    assert_matches_oracle(rng.zipf(1.5, 20_000).tolist(), rng.integers(20_000, size=3000).tolist())


@pytest.mark.parametrize("block", [1, 2, 3, 5])
@pytest.mark.parametrize("words", [0, 1, 5, 1024, CHUNK, CHUNK + 1, 4 * CHUNK, 5 * CHUNK + 1027])
def test_round_trip_around_boundaries(block, words):
    weights = SKEWED if block < 3 else [0, 100, 1, 3]
    code = stk.HuffmanCode(weights, block)
    symbols = np.random.default_rng(words).integers(1, len(weights), words * block, np.uint8)
    for message in (symbols, symbols[:-1]):
        decoded = code.decode(code.encode(message))
        assert decoded.dtype == np.uint8
        assert_array_equal(decoded, message)


def test_blocks_use_their_codes_and_approach_the_entropy():
    code = stk.HuffmanCode({"h": 0.9, "t": 0.1}, block=8)
    assert 0 <= code.expected_length - stk.entropy([0.9, 0.1], base=2) < 1 / 8
    blocks = [tuple("hhhthhhh"), tuple("thhhhhtt")]
    expected = reference.encode([code.codes[block] for block in blocks], [0, 1])
    assert code.encode("hhhthhhhthhhhhtt")[HEADER:] == expected


def test_same_bytes_on_any_thread_count():
    symbols = np.random.default_rng(0).choice(256, 700_001, p=SKEWED / SKEWED.sum())
    code = stk.HuffmanCode(SKEWED)
    assert_same_bits_on_any_thread_count(lambda: (data := code.encode(symbols), code.decode(data)))


def test_dtypes_and_layouts():
    code, symbols = stk.HuffmanCode([3, 1]), np.arange(50) % 3 % 2
    expected = code.encode(bytes(symbols.tolist()))
    for dtype in REAL_DTYPES:
        assert {code.encode(array) for array in layouts(symbols.astype(dtype)).values()} == {expected}
    for holder in (list, pd.Series, pl.Series):
        assert code.encode(holder(symbols)) == expected


@pytest.mark.parametrize("block", [1, 2])
@pytest.mark.parametrize(
    "message",
    [
        "café",
        "zzz",
        "\0a€𝄞\ud800€",
        b"\0\xff\xff",
        ["to", "be", "to", ""],
        [7, "7", 7],
        [-5, 2**62, -5],
        [70_000, 3],
    ],
    ids=ascii,
)
def test_any_symbols(message, block):
    code = stk.HuffmanCode.fit(message, block)
    for twin in (code, copy.deepcopy(code), pickle.loads(pickle.dumps(code))):
        assert list(twin.decode(code.encode(message))) == list(message)
        assert twin.encode(list(message)) == code.encode(message)


def test_a_series_of_counts_keeps_its_labels():
    assert stk.HuffmanCode(pd.Series([5, 9, 5]).value_counts()).codes == {5: "0", 9: "1"}


def test_extreme_weights_all_get_codes():
    code = stk.HuffmanCode([1.7e308, 1.7e308, 5e-324, 0], block=3)
    assert len(code.codes) == 27
    assert code.decode(code.encode([2, 2, 2, 0])).tolist() == [2, 2, 2, 0]


@pytest.mark.parametrize("bad", [1, 3, 256, -1, 0.5, np.nan, np.inf, 2**40, None])
def test_a_symbol_without_a_code_is_named(bad):
    with pytest.raises(ValueError, match="at index 40000, which has no code"):
        stk.HuffmanCode([1, 0, 1], block=3).encode([0] * 40_000 + [bad, bad])


def test_cut_damaged_and_foreign_data_are_refused():
    code = stk.HuffmanCode.fit("abracadabra")
    data = code.encode("abracadabra" * 3)
    flipped = [
        data[:i] + bytes([data[i] ^ 1 << k]) + data[i + 1 :] for i in range(len(data)) for k in range(8)
    ]
    for bad in [*(data[:size] for size in range(len(data))), data + b"\0", *flipped]:
        with pytest.raises(ValueError, match=r"^data "):
            code.decode(bad)
    with pytest.raises(ValueError, match="not encoded by this code"):
        stk.HuffmanCode.fit("ABRACADABRA").decode(data)


@pytest.mark.parametrize("weights", [[1], SKEWED], ids=["one symbol", "bytes"])
@pytest.mark.parametrize("count", [0, 1, 7000, CHUNK + 1, 3 * CHUNK, 2**64 - 1])
def test_a_right_checksum_does_not_excuse_a_wrong_count(weights, count):
    code = stk.HuffmanCode(weights)
    fingerprint = code.encode([])[8:12]
    for body in (b"\xff" * 13_000, bytes(13_000)):
        length = struct.pack("<Q", count)
        with pytest.raises(ValueError, match="cut short or damaged"):
            code.decode(length + fingerprint + struct.pack("<I", zlib.crc32(length + body)) + body)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.HuffmanCode([]), "probabilities must have a value above 0"),
        (lambda: stk.HuffmanCode([0, 0]), "probabilities must have a value above 0"),
        (lambda: stk.HuffmanCode([1, -1]), "probabilities must be finite and not negative"),
        (lambda: stk.HuffmanCode([1, np.nan]), "probabilities must be finite"),
        (lambda: stk.HuffmanCode([[1, 2]]), "probabilities must be 1-D"),
        (lambda: stk.HuffmanCode({0.5: 1}), "probabilities must have strings or 64-bit integers"),
        (lambda: stk.HuffmanCode(pd.Series([1, 2], ["a", "a"])), "each symbol once"),
        (lambda: stk.HuffmanCode([1, 1], 0), "block"),
        (lambda: stk.HuffmanCode(np.ones(256), 3), "block=3 need over"),
        (lambda: stk.HuffmanCode.fit(""), "symbols must not be empty"),
        (lambda: stk.HuffmanCode([1, 1]).encode("ab"), "symbols must hold real numbers"),
        (lambda: stk.HuffmanCode([1, 1]).encode([[0]]), "symbols must be 1-D"),
        (lambda: stk.HuffmanCode.fit("ab").encode("a€"), "'€' at index 1"),
        (lambda: stk.HuffmanCode.fit("ab").encode([["a"]]), "symbols must be a flat sequence"),
        (lambda: stk.HuffmanCode([1, 1]).decode("01"), "data must be the bytes"),
        (lambda: stk.HuffmanCode([1]).__setstate__({"symbols": [0], "weights": np.ones(2)}), "'weights'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("hold", [pa.array, pl.Series, pd.Series, pd.Categorical])
@pytest.mark.parametrize("symbols", [[5, -1, 5, 7], ["é", "ab", "ab", "z"]])
def test_a_column_is_fitted_as_its_list(hold, symbols):
    assert stk.HuffmanCode.fit(hold(symbols)).__getstate__()["symbols"] == sorted(set(symbols))
    assert stk.HuffmanCode.fit(hold(symbols)).codes == stk.HuffmanCode.fit(symbols).codes
    with pytest.raises(TypeError, match="symbols must have strings or 64-bit integers"):
        stk.HuffmanCode.fit(hold([*symbols, None]))
