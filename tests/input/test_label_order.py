"""The encoder's tables and the radix sort, at the sizes and lengths where they change their ways."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import statkern as stk
from statkern.input.levels import sort_levels

HOLDERS = {
    "string": lambda words: pa.array(words, pa.string()),
    "large, sliced": lambda words: pa.array(["x", *words, "y"], pa.large_string())[1:-1],
    "views": lambda words: pa.array(words, pa.string_view()),
    "chunks": lambda words: pa.chunked_array([words[:700], [], words[700:]], pa.string()),
    "dictionaries": lambda words: pa.chunked_array(
        [pa.array(part, pa.string()).dictionary_encode() for part in (words[:700], words[700:])]
    ),
}


def words_of(count, rng):
    """Every length up to 50, with NULs and shared starts: many differ in one byte or in length alone."""
    stems = ["", "a" * 7, "é" * 4, "customer-0000", "\0" * 15, "https://example.org/a/long/way/"]
    ends = ["".join(letters) for letters in rng.choice(["0", "1", "7", "", "z", "😀"], (count, 7))]
    return [stems[i % 6] + end + "\0" * (i % 3) for i, end in enumerate(ends)] + ["a" * n for n in range(51)]


def assert_counts(counts, labels):
    expected = sorted(Counter(label for label in labels if label is not None).items())
    assert list(counts.to_dict().items()) == expected
    assert counts.missing == labels.count(None)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("distinct", [10, 900, 25_000])
def test_texts_of_any_length(holder, distinct):
    rng = np.random.default_rng(distinct)
    words = [*words_of(distinct, rng), None]
    labels = [words[index] for index in rng.integers(len(words), size=2 * distinct + 1000)]
    assert_counts(stk.Counts().update(HOLDERS[holder](labels)), labels)


@pytest.mark.parametrize("dtype", ["S3", "S9", "S15", "S16", "S33", "U3", ">U5"])
def test_texts_of_one_width(dtype):
    rng = np.random.default_rng(0)
    labels = np.char.multiply(rng.integers(300, size=3000).astype("U3"), rng.integers(12, size=3000))
    for column in (labels.astype(dtype), labels.astype(dtype)[::-2]):
        assert_counts(stk.Counts().update(column), column.tolist())


def test_texts_merge_with_each_other_and_with_objects():
    words = words_of(3000, np.random.default_rng(0))
    counts = stk.Counts().update(pa.array(words[:2000])).update(pa.array(words[1000:], pa.string_view()))
    assert_counts(counts, words[:2000] + words[1000:])
    assert_counts(counts.update(words[:9]), words[:2000] + words[1000:] + words[:9])


@pytest.mark.parametrize("cells", [[b"\xff"], [b"\xc3", b"\xa9"]])
def test_text_that_is_not_utf8_is_refused_at_once(cells):
    counts = stk.Counts().update(pa.array(["a"]))
    with pytest.raises(ValueError, match="labels has text that is not UTF-8"):
        counts.update(pa.array(cells).view(pa.string()))
    assert counts.to_dict() == {"a": 1}


def test_nested_prefixes_sort_without_deep_calls():
    words = ["a" * length for length in range(4000, 0, -1)]
    assert stk.Counts().update(pa.array(words)).labels.tolist() == words[::-1]


@pytest.mark.parametrize("size", [0, 1, 23, 24, 1000, 40_000])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8", "M8[s]", "m8[D]"]
)
def test_numbers_of_any_bits_are_put_in_order(dtype, size):
    rng = np.random.default_rng(size)
    bits = rng.integers(256, size=size * np.dtype(dtype).itemsize, dtype=np.uint8)
    for mask in (0xFF, 0x95, 0x81):
        values = (bits & (1 if dtype == "?" else mask)).view(dtype)
        values = values[values == values]
        levels, positions = sort_levels(values)
        assert levels.dtype == values.dtype
        assert (levels[1:] > levels[:-1]).all()
        assert set(positions.tolist()) == set(range(len(levels)))
        np.testing.assert_array_equal(levels[positions], values)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_zeros_are_one_label_and_every_nan_is_missing(dtype):
    counts = stk.Counts().update(np.array([-0.0, np.inf, np.nan, -np.nan, 0.0, -np.inf], dtype))
    assert (counts.to_dict(), counts.missing) == ({-np.inf: 1, 0.0: 2, np.inf: 1}, 2)
    assert not np.signbit(counts.labels[1])


@pytest.mark.parametrize("odd", [[], [None], ["\ud800", "\uffff"], [np.str_("b")]])
def test_python_strings(odd):
    labels = words_of(500, np.random.default_rng(0)) * 2 + odd
    assert_counts(stk.Counts().update(labels), labels)
