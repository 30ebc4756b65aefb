import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import statkern as stk
from examples.flights import flights
from statkern import reference


def information_by_hand(x, y, levels):
    joint = np.bincount(x * levels + y, minlength=levels**2).reshape(levels, levels) / len(x)
    expected, occupied = np.outer(joint.sum(1), joint.sum(0)), joint > 0
    return joint[occupied] @ np.log(joint[occupied] / expected[occupied])


@pytest.mark.parametrize(("rows", "levels", "target"), [("1e7", 20, 3), ("1e7", 300, 3), ("1e5", 20, None)])
def test_mutual_information(race, rows, levels, target):
    rng = np.random.default_rng(0)
    x = rng.integers(levels, size=int(float(rows)))
    y = (x + rng.integers(levels // 2, size=len(x))) % levels
    race(
        f"mutual information, {rows} integer pairs, {levels} levels",
        lambda: stk.mutual_information(x, y),
        {"bincount by hand": lambda: information_by_hand(x, y, levels)},
        np.testing.assert_allclose,
        target=target,
        cost=("bytes", x.nbytes + y.nbytes),
        reference=(
            lambda: reference.labels.counts(zip(x[:1000].tolist(), y[:1000].tolist(), strict=True)),
            len(x) / 1000,
        ),
    )


COLUMNS = {
    "5e6 scattered integers, 1,000 levels": lambda rng: rng.integers(2**60, size=1000)[
        rng.integers(1000, size=5_000_000)
    ],
    "5e6 sorted integers, 1,000 levels": lambda rng: np.sort(rng.integers(1000, size=5_000_000)),
    "5e6 integers, 5e5 levels": lambda rng: rng.integers(500_000, size=5_000_000),
    "flights' carriers": lambda _: flights()["carrier"],
    "flights' tail numbers": lambda _: flights()["tailnum"].drop_null(),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_counts(race, name):
    column = pa.table({"labels": COLUMNS[name](np.random.default_rng(0))})["labels"]
    series, indexed = pl.Series(column).rechunk(), pd.Series(column.to_pandas())
    head = column[:5000].to_pylist()
    race(
        f"counts, {name}",
        lambda: stk.Counts().update(column).counts,
        {
            "pyarrow": lambda: pc.value_counts(column).field("counts"),
            "polars": lambda: series.value_counts(parallel=True)["count"],
            "pandas": lambda: indexed.value_counts(sort=False),
        },
        lambda ours, theirs: np.testing.assert_array_equal(np.sort(ours), np.sort(theirs)),
        cost=("bytes", column.nbytes),
        reference=(lambda: reference.labels.counts(head), len(column) / len(head)),
    )
