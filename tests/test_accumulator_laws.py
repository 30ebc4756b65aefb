"""The laws that every accumulator obeys. A new accumulator adds one entry to CASES."""

import copy
import pickle
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

import statkern as stk

ROWS = 600
CUTS = [0, 1, 1, 4, 37, 300, ROWS]


class Case(NamedTuple):
    make: Callable  # () -> an empty accumulator
    draw: Callable  # (rng, rows) -> the arguments of update: a tuple of things that slice by row
    read: (
        Callable  # accumulator -> a tuple of its results, in an order that the order of rows does not change
    )
    refused: tuple  # arguments that update refuses, once it has seen a drawn batch
    pushes: bool = True  # push takes one row of each argument
    counts_rows: bool = True  # count is of all rows, not of the values present in each column


def skewed_rows(rng, rows, missing=0.0):
    return (np.where(rng.random((rows, 3)) < missing, np.nan, 1e6 + rng.gamma(2, size=(rows, 3))),)


def read_moments(moments):
    return moments.mean(), moments.var(1), moments.skew(), moments.kurtosis(), moments.min(), moments.max()


CASES = {
    "Moments": Case(
        lambda: stk.Moments(4),
        lambda rng, rows: (rng.gamma(2, size=rows),),
        read_moments,
        refused=([[1, 2]],),
    ),
    "Moments of columns": Case(lambda: stk.Moments(4, "raise"), skewed_rows, read_moments, ([[1, 2, None]],)),
    "Covariance": Case(stk.Covariance, skewed_rows, lambda c: (c.mean(), c.cov(), c.corr()), ([[1, 2]],)),
    "Covariance, pairwise": Case(
        lambda: stk.Covariance("omit"),
        lambda rng, rows: skewed_rows(rng, rows, missing=0.2),
        lambda c: (c.mean(), c.cov(), c.corr()),
        refused=([[1, 2]],),
        counts_rows=False,
    ),
    "Histogram": Case(
        lambda: stk.Histogram(12, (0.5, 6)),
        lambda rng, rows: (np.where(rng.random(rows) < 0.1, np.nan, rng.gamma(2, size=rows)),),
        lambda h: (h.counts, h.density(), h.below, h.above, h.missing),
        refused=(["text"],),
    ),
    "Counts": Case(
        stk.Counts,
        lambda rng, rows: (rng.integers(40, size=rows).astype(str),),
        lambda counts: (counts.labels, counts.counts, counts.entropy()),
        refused=([1.5],),
    ),
    "GroupedMoments": Case(
        lambda: stk.GroupedMoments(order=4),
        lambda rng, rows: (rng.integers(7, size=rows).astype(str), 1e6 + rng.standard_normal(rows)),
        lambda groups: (groups.keys, groups.weight_sums, groups.mean(), groups.var(1), groups.kurtosis()),
        refused=(["a"], [[1, 2]]),
    ),
    "GroupedMoments of columns": Case(
        lambda: stk.GroupedMoments(nan_policy="omit"),
        lambda rng, rows: (rng.integers(3, size=(rows, 2)), rng.choice([np.nan, 0.1, 2, 7], (rows, 5))),
        lambda groups: (groups.keys, groups.weight_sums, groups.mean(), groups.var(), groups.max()),
        refused=([1], [[1] * 5]),
    ),
    "Profile": Case(
        lambda: stk.Profile(target="0", by="1"),
        lambda rng, rows: (np.c_[rng.integers(3, size=(rows, 2)), rng.standard_normal(rows)],),
        lambda profile: (
            *(profile.summary()[name] for name in ("missing", "std", "entropy")),
            profile.corr()["2"],
            profile.mutual_information()["information"],
            profile.groups.var(),
        ),
        refused=(np.ones((2, 4)),),
        pushes=False,
    ),
    "Contingency": Case(
        stk.Contingency,
        lambda rng, rows: (rng.integers(9, size=rows), rng.integers(5, size=rows).astype(str)),
        lambda pairs: (pairs.x_labels, pairs.y_labels, pairs.table, pairs.mutual_information()),
        refused=([1], [1]),
    ),
}

pytestmark = pytest.mark.any_tier


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def data(case):
    return case.draw(np.random.default_rng(0), ROWS)


def pieces(data):
    return [tuple(part[start:stop] for part in data) for start, stop in pairwise(CUTS)]


def results(case, accumulator):
    return [np.array(part) for part in (accumulator.count, accumulator.weight_sum, *case.read(accumulator))]


def assert_agree(actual, expected, tolerance=1e-12):
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.shape == theirs.shape
        if tolerance and theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 100)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_identical(actual, expected):
    assert_agree(actual, expected, tolerance=0)


def test_merged_equals_streamed_equals_batch(case, data):
    batch, streamed, merged = case.make().update(*data), case.make(), case.make()
    for piece in pieces(data):
        assert streamed.update(*piece) is streamed
    for piece in reversed(pieces(data)):
        assert merged.merge(case.make().update(*piece)) is merged
    assert not case.counts_rows or batch.count == ROWS
    assert_agree(results(case, streamed), results(case, batch))
    assert_agree(results(case, merged), results(case, batch))


def as_batches(data, path):
    return (stk.Batches(lambda: pieces(data)),)


def as_parallel_streams(data, path):
    return tuple(map(iter, zip(*pieces(data), strict=True)))


def as_memory_maps(data, path):
    for number, part in enumerate(data):
        np.save(path / f"{number}.npy", part)
    return tuple(np.load(path / f"{number}.npy", mmap_mode="r") for number in range(len(data)))


def as_dask_arrays(data, path):
    import dask.array

    return tuple(dask.array.from_array(part, (tuple(np.diff(CUTS)), *part.shape[1:])) for part in data)


def as_dask_frame(data, path):
    import dask.dataframe
    import pandas

    def chunked(part):
        return dask.dataframe.from_pandas(pandas.DataFrame(part).rename(columns=str).squeeze(), 5)

    return tuple(map(chunked, data))


@pytest.mark.parametrize(
    "hold", [as_batches, as_parallel_streams, as_memory_maps, as_dask_arrays, as_dask_frame]
)
def test_rows_in_parts_equal_rows_at_hand(case, data, hold, tmp_path):
    events, weights = [], {"weights": np.arange(ROWS) % 3}
    in_parts = case.make().update(*data).update(*hold(data, tmp_path), **weights, progress=events.append)
    assert_agree(results(case, in_parts), results(case, case.make().update(*data).update(*data, **weights)))
    assert [event.done for event in events] == list(range(len(events))) != []


def test_a_reader_that_fails_changes_nothing(case, data):
    def failing():
        yield data
        raise OSError("the disk is gone")

    accumulator = case.make().update(*data)
    before = results(case, accumulator)
    with pytest.raises(OSError, match="the disk is gone"):
        accumulator.update(stk.Batches(failing))
    assert_identical(results(case, accumulator), before)


def test_pushed_equals_batch(case, data):
    if not case.pushes:
        pytest.skip("takes batches only")
    pushed = case.make()
    for row in zip(*data, strict=True):
        pushed.push(*row)
    assert_agree(results(case, pushed), results(case, case.make().update(*data)))


def test_a_weight_repeats_a_row(case, data):
    weights = np.random.default_rng(1).integers(4, size=ROWS)
    weighted = case.make().update(*data, weights=weights)
    repeated = case.make().update(*(np.repeat(part, weights, axis=0) for part in data))
    assert_agree(results(case, weighted)[1:], results(case, repeated)[1:])


def test_adding_makes_a_new_accumulator(case, data):
    parts = [case.make().update(*piece) for piece in pieces(data)]
    before = [results(case, part) for part in parts[-2:]]
    whole = results(case, case.make().update(*data))
    assert_agree(results(case, sum(parts)), whole)
    assert_agree(results(case, parts[-1] + parts[-2] + sum(parts[:-2])), whole)
    for part, expected in zip(parts[-2:], before, strict=True):
        assert_identical(results(case, part), expected)


def test_an_empty_accumulator_adds_nothing(case, data):
    full = case.make().update(*data)
    assert case.make().count == case.make().weight_sum == 0
    assert_agree(results(case, full + case.make()), results(case, full))
    assert_agree(results(case, case.make() + full), results(case, full))


def test_merging_with_itself_counts_each_row_twice(case, data):
    doubled = case.make().update(*data)
    assert_agree(
        results(case, doubled.merge(doubled)), results(case, case.make().update(*data).update(*data))
    )


def test_a_call_that_raises_changes_nothing(case, data):
    accumulator = case.make().update(*data)
    before = results(case, accumulator)
    calls = [lambda: accumulator.update(*case.refused), lambda: accumulator.merge("text")]
    calls.append(lambda: accumulator.update(*data, weights=np.r_[np.ones(ROWS - 1), -1]))
    calls.append(lambda: accumulator.update(*data, weights=np.ones(ROWS - 1)))
    for call in calls:
        with pytest.raises((TypeError, ValueError)):
            call()
        assert_identical(results(case, accumulator), before)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))])
def test_a_copy_is_exact_and_independent(case, data, duplicate):
    original = duplicate(case.make()).update(*data)
    before, twin = results(case, original), duplicate(original)
    assert_identical(results(case, twin), before)
    twin.update(*data)
    assert_identical(results(case, original), before)
    assert_identical(results(case, twin), results(case, original.update(*data)))


def test_concurrent_calls_lose_nothing(case, data):
    shared, alone, rounds = case.make(), case.make(), 12

    def feed(accumulator):
        for piece in pieces(data):
            accumulator.update(*piece).merge(case.make().update(*piece))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(feed, [shared] * rounds))
    finally:
        sys.setswitchinterval(interval)
    for _ in range(rounds):
        feed(alone)
    assert_agree(results(case, shared), results(case, alone))
