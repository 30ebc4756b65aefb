import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

import statkern as stk
from statkern.reference import labels, selection
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts

pytestmark = pytest.mark.any_tier
scores = stk.mutual_information_scores


def sample(rows=1000):
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal((rows, 2)), rng.integers(0, 5, rows), rng.integers(0, 100, rows)]
    return X, X[:, 0] + X[:, 2] / 2 + X[:, 3] / 30 + rng.standard_normal(rows) / 2


def test_the_oracle_averages_over_every_shuffle():
    x, y = "aabbbc", "uuuvvw"
    shuffled = [labels.mutual_information(x, order) for order in set(itertools.permutations(y))]
    assert selection.chance_information(x, y) == pytest.approx(np.mean(shuffled), rel=1e-14)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 4)), min_size=1, max_size=80))
def test_labels_agree_with_the_oracle(pairs):
    x, y = [a + 31 * (b > 2) for a, b in pairs], [b for _, b in pairs]
    (score,) = scores(np.c_[x], y, discrete_features=True, discrete_target=True)
    assert score == pytest.approx(selection.information_beyond_chance(x, y), abs=1e-13)


@pytest.mark.parametrize(("rows", "bins", "bins_for_classes"), [(30, 3, 5), (216, 7, 13), (301, 7, 13)])
def test_numbers_agree_with_the_oracle(rows, bins, bins_for_classes):
    X, y = sample(rows)
    X = np.c_[X[:, [0, 1, 3]], np.maximum(X[:, 0], 0)]
    for target, coded, count in [(y, selection.equal_bins(y, bins), bins), (y > 3, y > 3, bins_for_classes)]:
        expected = [selection.information_beyond_chance(selection.equal_bins(x, count), coded) for x in X.T]
        assert_allclose(scores(X, target), expected, atol=1e-13)


@pytest.mark.parametrize(("levels", "classes"), [(2, 2), (700, 3), (5, 400), (300, 300)])
def test_large_tables_agree_with_scikit_learns_expected_information(levels, classes):
    rng = np.random.default_rng(0)
    x = rng.integers(levels, size=40_000)
    y = np.where(rng.random(len(x)) < 0.5, x, rng.integers(classes, size=len(x))) % classes
    expected = mutual_info_score(x, y) - expected_mutual_information(contingency_matrix(x, y), len(x))
    assert_allclose(scores(np.c_[x], y, discrete_features=True, discrete_target=True), expected, atol=1e-9)


def test_known_information_is_found():
    x, noise, other = np.random.default_rng(0).standard_normal((3, 50_000))
    found = scores(np.c_[x, other], 0.8 * x + 0.6 * noise)
    assert found[0] == pytest.approx(-math.log(0.6), rel=0.04)
    assert found[1] < 0.002
    assert scores(np.c_[x], abs(x) > 0.6745, base=2)[0] == pytest.approx(1, abs=0.04)


def test_constants_and_identifiers_score_nothing():
    y = sample()[1]
    table = {"constant": np.full(1000, 1.7e12), "id": [f"row {index}" for index in range(1000)]}
    assert scores(table, y).tolist() == scores(table, y > 3).tolist() == [0, 0]
    assert scores(sample()[0], np.ones(1000)).tolist() == [0] * 4
    assert scores([[1, 2]], [1]).tolist() == [0, 0]


def test_no_shift_or_scale_moves_a_score():
    X, y = sample()
    expected = scores(X, y)
    for moved in (X * 1e-300, X * 1e300, np.exp(X)):
        assert_array_equal(scores(moved, y * 1e9), expected)
    assert_allclose(scores(-X, -y), expected, atol=1e-14)
    assert_array_equal(scores(X[:, 2:] + 1.7e12, y), expected[2:])
    long_integers = X[:, 2:].astype(np.int64) + 1_700_000_000_000_000_000
    assert_array_equal(scores(long_integers, y), expected[2:])
    assert_array_equal(scores({"a": X[:, 0], "b": long_integers[:, 1]}, y), expected[[0, 3]])
    assert_array_equal(scores(X, long_integers[:, 1]), scores(X, X[:, 3]))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_any_dtype_and_layout(dtype):
    X, y = sample(200)
    X = abs(X).astype(dtype)
    for array in layouts(X).values():
        assert_array_equal(scores(array, y), scores(X.astype(float), y))


def test_tables_with_text_and_categories():
    X, y = sample()
    expected = scores(X, y > 3, discrete_features=[-1])
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert_array_equal(scores(frame, y > 3, discrete_features=["d"]), expected)
    assert_array_equal(scores(X, y > 3, discrete_features=np.arange(4) == 3), expected)
    text, classes = frame.astype({"d": str}), np.where(y > 3, "yes", "no")
    tables = [text, pl.DataFrame(text), pa.table(text), text.to_numpy(), text.to_numpy().tolist()]
    for table in [*tables, frame.astype({"d": "category"})]:
        assert_allclose(scores(table, classes), expected, atol=1e-14)


def test_dates_have_an_order():
    X, y = sample()
    days = {"day": np.datetime64("2020-01-01") + X[:, 3].astype(int)}
    assert_allclose(scores(days, y), scores(X, y)[3], atol=1e-14)
    assert_allclose(scores(X, days["day"]), scores(X, X[:, 3]), atol=1e-14)
    profiled = stk.Profile("y").update(days | {"y": y}).mutual_information()["information"]
    assert_allclose(profiled, scores(days, y), atol=1e-14)


def test_streams_are_read_once():
    X, y = sample()
    streams = [pa.table({"values": values}).to_reader() for values in (X[:, 0], y)]
    assert scores(*streams) == scores(X, y)[0]


def test_many_columns_on_any_thread_count():
    X, y = sample(30_000)
    wide = np.tile(X, 10)
    assert_array_equal(scores(wide, y), np.tile(scores(X, y), 10))
    assert_same_bits_on_any_thread_count(lambda: scores(wide, y))


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], [0, 1], {}, "X must be finite.*row 1, column 1"),
        ({"a": ["u", None]}, [0, 1], {}, "column 'a' of X has a missing label"),
        ([[1], [2]], [0, np.inf], {}, "y must be finite.*index 1"),
        ([[1], [2]], ["u", None], {}, "y has a missing label"),
        ([[1], [2]], [0], {}, "one value for each of 2 rows"),
        ([1, 2], [0, 1], {}, "X must be 2-D"),
        (np.empty((0, 2)), [], {}, "X has 0 rows"),
        ([[1]], [0], {"discrete_features": [1]}, "names column 1, which X lacks"),
        ([[1]], [0], {"discrete_features": [True, False]}, "a mask of 2 columns"),
        ([[1]], [0], {"discrete_features": "all"}, "discrete_features must be"),
        ([[1]], [0], {"discrete_target": 1}, "discrete_target must be"),
    ],
)
def test_bad_input_is_refused(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        scores(X, y, **options)
