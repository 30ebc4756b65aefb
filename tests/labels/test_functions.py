import math
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statkern as stk
from statkern.reference import labels as reference
from tests.support import assert_same_bits_on_any_thread_count, in_chunks

pytestmark = pytest.mark.any_tier


def close(value):
    return pytest.approx(value, rel=1e-12, abs=0, nan_ok=True)


def test_the_oracle_agrees_with_mpmath():
    x, y, weights = "aabbc", [0, 1, 0, 1, 1], [3, 1, 2, 5, 4]
    with mpmath.workdps(40):
        h_xy, h_x, h_y = (
            -sum(mpmath.mpf(n) / 15 * mpmath.log(mpmath.mpf(n) / 15) for n in counts)
            for counts in (weights, [4, 7, 4], [5, 10])
        )
        assert reference.label_entropy(x, weights) == float(h_x)
        assert reference.conditional_entropy(x, y, weights) == float(h_xy - h_y)
        assert reference.mutual_information(x, y, weights) == float(h_x + h_y - h_xy)


def assert_agrees_with_the_oracle(x, y, weights=None):
    assert stk.label_entropy(x, weights=weights) == close(reference.label_entropy(x, weights))
    joint = reference.label_entropy(zip(x, y, strict=True), weights)
    assert stk.label_entropy(x, y, weights=weights) == close(joint)
    assert stk.conditional_entropy(x, y, weights=weights) == close(
        reference.conditional_entropy(x, y, weights)
    )
    expected = pytest.approx(reference.mutual_information(x, y, weights), rel=1e-12, abs=1e-30, nan_ok=True)
    assert stk.mutual_information(x, y, weights=weights) == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.sampled_from([0, 1, 7, 0.375]))))
def test_any_small_sample(rows):
    x, y, weights = ([row[index] for row in rows] for index in range(3))
    assert_agrees_with_the_oracle(x, y)
    assert_agrees_with_the_oracle(x, y, weights)


@pytest.mark.parametrize(("rows", "levels"), [(511, 3), (513, 40), (2049, 2000), (9000, 7)])
def test_sizes_around_blocks(rows, levels):
    x, y = np.random.default_rng(rows).integers(0, levels, (2, rows)).tolist()
    assert_agrees_with_the_oracle(x, y)


@pytest.mark.parametrize(
    "weights",
    [[1e17, 0, 0, 1], [1e17, 1, 0, 1], [1, 1e-170, 0, 1e-200], [1e300, 1e299, 0, 3e299], [5e-324] * 4],
)
def test_very_uneven_weights(weights):
    assert_agrees_with_the_oracle([0, 0, 1, 1], [0, 1, 0, 1], weights)


def test_near_independence_keeps_its_digits():
    x, y, weights = [0, 0, 1, 1], [0, 1, 0, 1], [10**7 + 1, 10**7, 10**7, 10**7]
    assert stk.mutual_information(x, y, weights=weights) == close(reference.mutual_information(x, y, weights))
    assert stk.mutual_information(x, y, weights=[3, 6, 7, 14]) == 0


def test_the_textbook_example():
    x = np.arange(4)
    assert stk.conditional_entropy(x % 2, given=x) == 0
    assert stk.conditional_entropy(x, given=x % 2, base=2) == close(1)
    assert stk.mutual_information(x, x % 2, base=2) == close(1)
    assert stk.label_entropy(list("aab"), base=2) == pytest.approx(0.918296, abs=5e-7)


def test_miller_and_madow_correct_each_entropy():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, 200)
    y = (x + rng.integers(0, 3, 200)) % 6
    h_x, h_y, h_xy = (stk.label_entropy(*labels, correction="miller-madow") for labels in ([x], [y], [x, y]))
    assert h_x == close(stk.label_entropy(x) + 4 / 400)
    assert stk.mutual_information(x, y, "miller-madow") == close(h_x + h_y - h_xy)
    assert stk.mutual_information([0, 0, 1, 1], [0, 1, 0, 1], "miller-madow") == 0


def test_the_form_of_the_labels_does_not_matter():
    x, y = np.random.default_rng(0).integers(0, 6, (2, 1000))
    expected = stk.mutual_information(x, y)
    text = pa.array(x.astype(str))
    own_dictionaries = pa.chunked_array([part.dictionary_encode() for part in in_chunks(text).chunks])
    for form in (
        x / 7,
        x + 1.7e12,
        x * 2**50,
        pl.Series(text),
        own_dictionaries,
        pd.Categorical(x),
        (x // 2, x % 2),
    ):
        assert stk.mutual_information(form, y) == close(expected)


@pytest.mark.parametrize("x", [[1, 2, None, 2], np.array([1, 2, np.nan, 2]), pa.array(["a", "b", None, "b"])])
def test_missing_labels(x):
    y = [0, 1, 5, 0]
    for function in (stk.label_entropy, stk.conditional_entropy, stk.mutual_information):
        complete = close(function([1, 2, 2], [0, 1, 0]))
        assert math.isnan(function(x, y))
        assert function(x, y, nan_policy="omit") == complete
        assert function(x, y, weights=[1, 1, 0, 1]) == complete
        with pytest.raises(ValueError, match=r"x must be complete .* at index 2"):
            function(x, y, nan_policy="raise")
    assert math.isnan(stk.label_entropy([None], nan_policy="omit"))


def test_many_rows_need_little_memory_and_any_thread_count():
    rng = np.random.default_rng(0)
    x, weights = rng.integers(0, 30, 3_000_000, np.int8), rng.random(3_000_000)
    y = x // 2
    tracemalloc.start()
    assert stk.mutual_information(x, y) == close(stk.entropy(np.array([(y == n).sum() for n in range(15)])))
    assert tracemalloc.get_traced_memory()[1] < 8_000_000
    tracemalloc.stop()
    assert_same_bits_on_any_thread_count(lambda: stk.mutual_information(x, y, weights=weights))


def test_only_the_pairs_that_occur_cost_anything():
    x = np.random.default_rng(0).permutation(200_000)
    assert stk.mutual_information(x, x[::-1]) == close(math.log(200_000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [1]}, "y has 1 rows, but x has 2"),
        ({"weights": [1, -1]}, "weights must be finite and not negative"),
        ({"weights": [1e308, 1e308]}, "weights must have a finite sum"),
        ({"correction": "jackknife"}, "correction must be one of 'miller-madow'"),
        ({"base": 1}, "base must be"),
        ({"nan_policy": "drop"}, "nan_policy must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        stk.mutual_information(**{"x": [1, 2], "y": [1, 2]} | options)


@pytest.mark.parametrize("dtype", [np.int64, np.int16])
def test_pairs_outside_a_sampled_range(dtype):
    rng = np.random.default_rng(0)
    x, y = rng.integers(-5, 15, (2, 200_000)).astype(dtype)
    x[[70_001, 150_000]], y[[90_001, 150_000, 199_000]] = (-6, 15), (15, -900, -6)
    expected = np.zeros((22, 23), np.int64)
    np.add.at(expected, tuple(np.unique(side, return_inverse=True)[1] for side in (x, y)), 1)
    np.testing.assert_array_equal(stk.Contingency().update(x, y).table, expected)
