import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import statkern as stk
from examples.flights import flights
from statkern import reference
from tests.data import blobs


def random_keys(rows, levels):
    rng = np.random.default_rng(0)
    return pa.table({"key": rng.integers(levels, size=rows), "value": rng.standard_normal(rows)})


def customers(rows, levels):
    table, names = random_keys(rows, levels), np.random.default_rng(1).integers(10**9, size=levels)
    return table.set_column(0, "key", pa.array([f"c{name}" for name in names]).take(table["key"]))


TABLES = {
    "1e7 rows, 1,000 integer keys": (lambda: random_keys(10_000_000, 1000), 2),
    "2e6 rows, 3 keys": (lambda: random_keys(2_000_000, 3), None),
    "2e6 rows, 2e5 keys": (lambda: random_keys(2_000_000, 200_000), None),
    "1e6 rows, 3e5 text keys": (lambda: customers(1_000_000, 300_000), None),
    "1e4 rows, 20 keys": (lambda: random_keys(10_000, 20), None),
    "flights' delays by destination": (
        lambda: flights().select(["dest", "arr_delay"]).rename_columns(["key", "value"]),
        None,
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_grouped_variance(race, name):
    make, target = TABLES[name]
    table, database = make(), duckdb.connect()
    frame, query = pl.DataFrame(table).rechunk(), "select var_pop(value) as var from rows group by key"
    database.from_arrow(table).create("rows")
    variance = [("value", "variance", pc.VarianceOptions(ddof=0))]

    head = table.drop_null()[:500].to_pydict()

    def agree(ours, theirs):
        np.testing.assert_allclose(np.sort(ours), np.sort(np.asarray(theirs, float)), atol=1e-12)

    race(
        f"grouped variance, {name}",
        lambda: (
            stk.GroupedMoments(nan_policy="omit" if table["value"].null_count else "propagate")
            .update(table["key"], table["value"])
            .var()
        ),
        {
            "DuckDB": lambda: database.sql(query).to_arrow_table()["var"],
            "pyarrow": lambda: table.group_by("key").aggregate(variance)["value_variance"],
            "polars": lambda: frame.group_by("key").agg(pl.col("value").var(0))["value"],
        },
        agree,
        target=target,
        cost=("bytes", table.nbytes),
        reference=(lambda: reference.groups.grouped_moments(*head.values()), len(table) / 500),
    )


def test_grouped_columns(race):
    x, keys = blobs(200_000, 16), np.random.default_rng(0).integers(10, size=200_000)
    frame = pl.DataFrame(x).with_columns(key=keys)
    race(
        "grouped variances, 2e5 x 16, 10 keys",
        lambda: stk.GroupedMoments().update(keys, x).var(),
        {
            "NumPy": lambda: [x[keys == key].var(0) for key in range(10)],
            "polars": lambda: frame.group_by("key").agg(pl.all().var(0)).sort("key").drop("key").to_numpy(),
        },
        np.testing.assert_allclose,
        cost=("bytes", x.nbytes + keys.nbytes),
        reference=(
            lambda: reference.groups.grouped_moments(keys[:500].tolist(), x[:500, 0].tolist()),
            x.size / 500,
        ),
    )
