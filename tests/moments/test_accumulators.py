import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import moments as oracle

NAN, INF = math.nan, math.inf


def test_merging_sorted_data_far_from_zero_keeps_every_digit():
    x = 1e9 + np.sort(np.random.default_rng(0).gamma(2, size=900))
    total = sum(stk.Moments(4).update(piece) for piece in np.split(x, 300))
    for name in ("mean", "var", "sem", "skew", "kurtosis"):
        assert_allclose(getattr(total, name)(), getattr(oracle, name)(x.tolist()), rtol=1e-13)
    assert (total.min(), total.max(), total.count) == (x[0], x[-1], 900)


def test_merging_across_scales_and_units_of_weight():
    x, weights = [0, 1e-250, 3e-250, 1e-100, 2e200, 5e200], [1e-200, 1e-200, 1, 1, 1e100, 2e100]
    total = stk.Moments()
    for stop in range(1, 7):
        total.update(x[stop - 1 : stop], weights[stop - 1 : stop])
        assert_allclose(total.std(), oracle.std(x[:stop], 0, weights[:stop]), rtol=1e-14)


def test_push_takes_any_number():
    values = [1.5, 2, np.float32(3), np.int8(4), True, Decimal(6), None, np.array(7.0), NAN]
    moments = stk.Moments(nan_policy="omit")
    for value in values:
        moments.push(value)
    assert (moments.count, moments.mean()) == (7, 3.5)


@pytest.mark.parametrize("kind", [int, np.int64])
def test_push_keeps_large_integers_exact(kind):
    moments = stk.Moments()
    for step in (1, 2, 3):
        moments.push(kind(1700000000000000000 + step))
    assert moments.var(1) == 1


def test_concurrent_pushes_lose_nothing():
    moments = stk.Moments()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: [moments.push(float(i)) for i in range(20_000)], range(8)))
    assert (moments.count, moments.mean()) == (160_000, 9999.5)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1, INF, 2], [INF, 1, INF]), ([-INF, 1, INF], [NAN, -INF, INF]), ([1, NAN, INF], [NAN] * 3)],
)
def test_values_that_are_not_finite(values, expected):
    for moments in (stk.Moments().update(values), sum(stk.Moments().update([x]) for x in values)):
        assert_array_equal([moments.mean(), moments.min(), moments.max(), moments.var()], [*expected, NAN])


def test_omitted_values_are_not_counted():
    rows = [[1, NAN], [2, 5], [NAN, NAN], [6, 7]]
    assert_array_equal(stk.Moments(nan_policy="omit").update(rows, [1, 2, 3, 4]).weight_sum, [7, 6])
    covariance = stk.Covariance("omit").update(rows)
    assert_array_equal(covariance.count, [3, 2])
    assert_array_equal(covariance.pair_counts, [[3, 2], [2, 2]])
    assert_array_equal(covariance.mean(), [3, 6])


@pytest.mark.any_tier
@pytest.mark.parametrize("kind", [stk.Moments, stk.Covariance])
class TestEitherAccumulator:
    def test_empty_reads_as_nan(self, kind):
        assert np.isnan(kind().mean())
        assert_array_equal(kind().update([]).update(np.empty((0, 2))).mean(), [NAN, NAN], strict=True)

    @pytest.mark.parametrize("policy", ["propagate", "omit"])
    def test_columns_are_matched_by_name(self, kind, policy):
        table = pa.table({"a": [1, 2, 4], "b": [5.0, 3, 9], "c": [0, 0, 7]})
        shuffled = table.select(["c", "a", "b"])
        total = kind(nan_policy=policy).update(table).update(shuffled.to_reader(2))
        total.merge(kind(nan_policy=policy).update(shuffled))
        expected = kind().update(pa.concat_tables([table] * 3))
        read = "cov" if kind is stk.Covariance else "var"
        assert total.names == ["a", "b", "c"]
        assert_allclose(getattr(total, read)(), getattr(expected, read)(), rtol=1e-14)
        with pytest.raises(ValueError, match="batch lacks column 'c'"):
            total.update(table.rename_columns(["a", "b", "d"]))

    def test_a_stream_that_fails_changes_nothing(self, kind):
        total = kind(nan_policy="raise").update([[1, 2]])
        with pytest.raises(ValueError, match=r"batch must be complete.*row 0, column 1"):
            total.update(iter([[[3, 4]], [[5, NAN]]]))
        with pytest.raises(ValueError, match="value must be complete"):
            total.push(np.array([5, NAN]))
        assert_array_equal(total.mean(), [1, 2])

    def test_mismatches_are_refused(self, kind):
        total = kind().update([[1, 2]])
        with pytest.raises(ValueError, match="batch has 3 columns, but the earlier data had 2 columns"):
            total.update([[1, 2, 3]])
        with pytest.raises(ValueError, match="other has nan_policy='omit'"):
            total.merge(kind(nan_policy="omit"))
        with pytest.raises(ValueError, match="value must be one observation"):
            total.push([[1, 2]])

    def test_a_damaged_state_is_refused(self, kind):
        state = kind().update([[1, 2]]).__getstate__()
        short = state["summaries"] | {"m2": np.zeros(1)}
        for damage in ({"summaries": short}, {"summaries": 3}, {"names": ["a"]}, {"nan_policy": None}):
            with pytest.raises(ValueError, match=r"state|nan_policy"):
                kind().__setstate__(state | damage)


@pytest.mark.any_tier
def test_order():
    with pytest.raises(ValueError, match="order must be 2 or 4"):
        stk.Moments(3)
    with pytest.raises(ValueError, match="need order=4"):
        stk.Moments().update([1, 2, 4]).skew()
