import math
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import moments as oracle
from tests.support import assert_same_bits_on_any_thread_count, layouts

NAN, INF = math.nan, math.inf
close = partial(assert_allclose, rtol=1e-12, atol=1e-14)


def correlated(rows, columns, missing=0.0):
    rng = np.random.default_rng([rows, columns])
    x = rng.normal(np.arange(columns), size=(rows, columns)) + rng.normal(size=(rows, 1))
    x[rng.random(x.shape) < missing] = NAN
    return x


def oracle_matrix(function, x, **options):
    columns = x.T.tolist()
    return np.reshape([function(a, b, **options) for a, b in product(columns, columns)], (len(columns), -1))


def every_way(function, x, y, **options):
    """Through the kernel for a pair, the one for a matrix, and an accumulator fed a row at a time."""
    matrix, weights = np.column_stack([x, y, x]), options.get("weights")
    streamed = stk.Covariance(options.get("nan_policy", "propagate"))
    for row in range(len(matrix)):
        streamed.update(matrix[row : row + 1], None if weights is None else weights[row : row + 1])
    read = getattr(streamed, function.__name__)
    return [function(x, y, **options), function(matrix, **options)[0, 1], read()[1, 2]]


@pytest.mark.parametrize("rows", [1, 2, 7, 8, 9, 17, 63, 65, 129, 257])
@pytest.mark.parametrize("missing", [0, 0.2, 0.7])
def test_against_the_oracle(rows, missing):
    x, policy = correlated(rows, 3, missing) + 1e6, "omit" if missing else "propagate"
    weights = np.random.default_rng(0).integers(4, size=rows) / 3
    for options in ({}, {"weights": weights.tolist(), "weight_kind": "reliability"}):
        expected = oracle_matrix(oracle.cov, x, **options)
        close(stk.cov(x, nan_policy=policy, **options), expected)
        close(stk.cov(x[:, 0], x[:, 1], nan_policy=policy, **options), expected[0, 1])


@pytest.mark.parametrize("columns", [1, 2, 3, 4, 5, 8, 9, 16, 23, 25, 32, 41, 96, 97, 200])
def test_widths_around_tiles_and_chunks(columns):
    x, weights = correlated(300, columns), np.arange(300) % 4
    for data in (x, np.asfortranarray(x)):
        close(stk.cov(data), np.cov(x.T).reshape(columns, -1), atol=1e-13)
        close(stk.cov(data, weights=weights), np.cov(x.T, fweights=weights).reshape(columns, -1), atol=1e-13)
    assert_array_equal(stk.corr(x), stk.corr(x).T)
    assert_array_equal(stk.corr(x).diagonal(), 1)
    x = correlated(300, columns, np.linspace(0, 0.8, columns))
    repeated = pd.DataFrame(np.repeat(x, weights, axis=0))
    close(stk.corr(x, nan_policy="omit"), pd.DataFrame(x).corr(), atol=1e-12)
    close(stk.corr(x, weights=weights, nan_policy="omit"), repeated.corr(), atol=1e-12)


@pytest.mark.parametrize("rows", [2047, 2049, 140_000])
def test_lengths_around_blocks_and_tasks(rows):
    x = np.sort(correlated(rows, 3), axis=0) + 1e9
    expected = np.cov((x - 1e9).T)
    close(stk.cov(x), expected)
    close(stk.cov(x, nan_policy="omit"), expected)
    close(stk.cov(x[:, 0], x[:, 2]), expected[0, 2])


def test_layouts_dtypes_and_tables():
    x = (correlated(300, 11) * 10).astype(np.int16)
    table = pa.table({str(j): column for j, column in enumerate(x.T)})
    for data in [*layouts(x).values(), *layouts(x.astype(float)).values(), table]:
        close(stk.cov(data), np.cov(x.T))


@given(
    st.lists(
        st.tuples(*[st.integers(-9, 9) | st.just(NAN)] * 2, st.sampled_from([0, 1e-6, 1, 3])), min_size=1
    ),
    st.sampled_from([0, 1e15]),
    st.sampled_from([1e-300, 1, 1e290]),
    st.sampled_from([1e-200, 1, 1e200]),
)
def test_any_offset_scale_and_unit_of_weight(rows, offset, scale, unit):
    x, y, weights = np.array(rows, float).T
    x, weights = (x + offset) * scale, weights * unit
    close(every_way(stk.corr, x, y, nan_policy="omit"), oracle.corr(x, y))
    close(every_way(stk.corr, x, y, weights=weights, nan_policy="omit"), oracle.corr(x, y, weights))
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    close(every_way(stk.corr, x, y, weights=weights), oracle.corr(x, y, weights))


@pytest.mark.parametrize(
    ("x", "y", "options", "expected"),
    [
        ([0.1] * 3, [0.7] * 3, {}, NAN),
        ([0, 1, 2], 1e15 + np.array([0, 0.125, 0.125]), {}, 0.8660254037844386),
        (1e100 * np.array([1, 2, 4]), 1e100 * np.array([1, 3, 2]), {}, 0.3273268353539885),
        (1700000000000000000 + np.array([1, 2, 4]), [1, 3, 2], {}, 0.3273268353539885),
        (1700000000000000000 + np.array([1, 2, 4]), [1, 3, 2], {"nan_policy": "omit"}, 0.3273268353539885),
        ([1, 2, 3, 100], [1, 2, 3, NAN], {"nan_policy": "omit"}, 1),
        ([1, 2, 3, 1e300], [1, 2, 3, NAN], {"nan_policy": "omit"}, 1),
        ([1, 2, 3, INF], [1, 2, 3, NAN], {"nan_policy": "omit"}, 1),
        ([1, 2, 3, 1e300, -1e300, 0, 0], [1, 2, 3, *[NAN] * 4], {"nan_policy": "omit"}, 1),
        ([0.1, 0.1, 0.1, 7], [1, 2, 3, NAN], {"nan_policy": "omit"}, NAN),
        ([1, 2, NAN, NAN], [NAN, NAN, 1, 2], {"nan_policy": "omit"}, NAN),
        ([1, 2, 3, 100], [1, 2, 3, NAN], {}, NAN),
        ([1, 2, INF], [1, 2, 3], {}, NAN),
        ([1, 2, 3, INF], [3, 2, 1, NAN], {"weights": [1, 2, 3, 0]}, -1),
    ],
)
def test_hard_cases(x, y, options, expected):
    close(every_way(stk.corr, x, y, **options), expected)


def test_covariance_of_columns_at_opposite_ends_of_the_range():
    close(every_way(stk.cov, 1e300 * np.array([1, 2, 4]), 1e-300 * np.array([1, 3, 2])), 0.5)


def test_a_missing_value_spoils_only_its_own_column():
    x = correlated(50, 4)
    x[7, 1] = NAN
    spoilt = np.arange(4) == 1
    assert_array_equal(np.isnan(stk.cov(x)), spoilt | spoilt[:, None])
    with pytest.raises(ValueError, match=r"x must be complete.*row 7, column 1"):
        stk.cov(x, nan_policy="raise")
    with pytest.raises(ValueError, match=r"y must be complete.*index 7"):
        stk.corr(x[:, 0], x[:, 1], nan_policy="raise")


@pytest.mark.parametrize("policy", ["propagate", "omit"])
def test_no_rows(policy):
    assert_array_equal(stk.cov(np.empty((0, 3)), nan_policy=policy), np.full((3, 3), NAN), strict=True)
    assert np.isnan(stk.corr([], [], nan_policy=policy))


def test_same_bits_on_any_thread_count():
    tall, gappy, wide = correlated(200_000, 5), correlated(50_000, 12, 0.1), correlated(600, 200)
    assert_same_bits_on_any_thread_count(
        lambda: (stk.cov(tall), stk.corr(*tall.T[:2]), stk.cov(gappy, nan_policy="omit"), stk.cov(wide))
    )


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[1, 2, 3]], {}, "x must be 2-D"),
        ([[1, 2, 3], [1, 2]], {}, "x and y must be 1-D and of one length"),
        ([[1, 2], [1, 2]], {"weights": [1]}, "weights must have one value for each of 2 rows"),
        ([[1, 2], [1, 2]], {"method": "kendall"}, "method must be one of"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        stk.corr(*arguments, **options)


ONE_PASS_TRAPS = {
    "none": lambda x: x,
    "constant": lambda x: x * 0 + 0.1,
    "sorted": lambda x: np.sort(x) + 1e15,
    "one outlier": lambda x: np.where(np.arange(len(x)) == 0, 1e12, x),
    "an unseen huge value": lambda x: np.where(np.arange(len(x)) == 1, 1e200, x),
    "unseen tiny values": lambda x: np.where(np.arange(len(x)) == 1, 1e-200, 0),
    "wide integers": lambda x: (9 * x).astype(np.int64) + 2**62,
}


@pytest.mark.parametrize("trap", ONE_PASS_TRAPS)
def test_guessed_centres_cost_no_digits(trap):
    x, y = correlated(4100, 2).T
    x = ONE_PASS_TRAPS[trap](x)
    table = pa.table({"y": y, "x": x, "z": y})
    close(stk.corr(table)[0, 1], oracle.corr(x.tolist(), y.tolist()))
    close(stk.Covariance().update(table).mean()[1], oracle.mean(x.tolist()), atol=1e-16 * (trap == "none"))


def test_a_sample_of_nothing_but_outliers_is_noticed():
    x, sampled = correlated(4096 * 64, 3), np.arange(64)
    x[sampled * 4096 + sampled**3 * 7919 // 13 % 4096] += 1e6
    close(stk.cov(x), np.cov(x.T), rtol=1e-14)


@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("bad", [NAN, INF])
def test_long_columns_that_are_not_finite(row, bad):
    x = correlated(5000, 3)
    x[row, 1] = bad
    covariance = stk.Covariance().update(x)
    close(covariance.mean(), x.mean(0))
    assert_array_equal(np.isnan(covariance.cov()), [[0, 1, 0], [1, 1, 1], [0, 1, 0]])
