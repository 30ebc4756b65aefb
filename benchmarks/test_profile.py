import itertools

import duckdb
import numpy as np
import polars as pl
import pytest

import statkern as stk
from benchmarks.datasets import flights

TARGET, BY = "origin", "carrier"


def with_statkern(table, is_full):
    profile = stk.Profile(*(TARGET, BY) * is_full).update(table)
    summary, corr = profile.summary(), profile.corr()
    figures = [
        summary.row("arr_delay")["std"],
        summary.row("tailnum")["entropy"],
        corr.row("dep_delay")["arr_delay"],
    ]
    if is_full:
        figures += [
            profile.mutual_information().row("dest")["information"],
            profile.groups.summary()["count"].sum(),
        ]
    return figures


def corrected_information(entropies, levels, rows):
    """From the entropies and numbers of levels of x, y and their pairs."""
    return entropies[0] + entropies[1] - entropies[2] + (levels[0] + levels[1] - levels[2] - 1) / (2 * rows)


def with_polars(frame, is_full):
    rows, names = frame.lazy(), frame.columns
    numeric = [name for name in names if frame[name].dtype.is_numeric()]
    moments = [
        getattr(pl.col(numeric), read)().name.suffix(f" {read}")
        for read in ("count", "mean", "std", "min", "max", "skew", "kurtosis")
    ]
    pairs = [pl.corr(a, b).alias(f"{a} {b}") for a, b in itertools.combinations(numeric, 2)]
    figures = {"entropy": pl.col("len").entropy(), "levels": pl.len(), "rows": pl.col("len").sum()}
    queries = {"numbers": rows.select(*moments, *pairs)}
    for name in names:
        queries[name] = rows.group_by(name).len().drop_nulls().select(**figures)
        if is_full and name != TARGET:
            cells = rows.group_by(name, TARGET).len().drop_nulls()
            margins = [cells.group_by(side).agg(pl.col("len").sum()) for side in (name, TARGET)]
            queries[name, TARGET] = pl.concat([counts.select(**figures) for counts in (*margins, cells)])
    if is_full:
        queries["groups"] = rows.group_by(BY).agg(moments)
    found = dict(zip(queries, pl.collect_all(queries.values()), strict=True))
    result = [
        found["numbers"]["arr_delay std"][0],
        found["tailnum"]["entropy"][0],
        found["numbers"]["dep_delay arr_delay"][0],
    ]
    if is_full:
        dest = found["dest", TARGET]
        result.append(corrected_information(dest["entropy"], dest["levels"], dest["rows"][0]))
        result.append(found["groups"].select(pl.col("^.* count$")).to_numpy().sum())
    return result


def with_duckdb(database, frame, is_full):
    numeric = [name for name in frame.columns if frame[name].dtype.is_numeric()]
    reads = ("count", "avg", "stddev", "min", "max", "skewness", "kurtosis")
    moments = [f'{read}("{name}") as "{name} {read}"' for name in numeric for read in reads]
    pairs = [f'corr("{a}", "{b}") as "{a} {b}"' for a, b in itertools.combinations(numeric, 2)]
    labels = [f'entropy("{name}") as "{name} bits"' for name in frame.columns]
    found = database.sql(f"select {', '.join(moments + pairs + labels)} from flights").fetchnumpy()
    result = [
        found["arr_delay stddev"][0],
        found["tailnum bits"][0] * np.log(2),
        found["dep_delay arr_delay"][0],
    ]
    if is_full:
        information = {}
        for name in set(frame.columns) - {TARGET}:
            query = f"""
                select -sum(n * ln(n)) / sum(n) + ln(sum(n)), count(*), sum(n) from (
                    select count(*) as n, grouping("{name}", {TARGET}) as side from flights
                    where "{name}" is not null
                    group by grouping sets ("{name}", {TARGET}, ("{name}", {TARGET}))
                ) group by side order by side desc"""
            entropies, levels, rows = zip(*database.sql(query).fetchall(), strict=True)
            information[name] = corrected_information(entropies, levels, rows[0])
        groups = database.sql(f"select {', '.join(moments)} from flights group by {BY}").fetchnumpy()
        result += [information["dest"], sum(groups[f"{name} count"].sum() for name in numeric)]
    return result


@pytest.mark.parametrize("is_full", [False, True])
def test_flights(race, is_full):
    table, database = flights(), duckdb.connect()
    frame = pl.DataFrame(table).rechunk()
    database.from_arrow(table).create("flights")
    race(
        "profile of the flights" + ", with a target and groups" * is_full,
        lambda: with_statkern(table, is_full),
        {
            "polars": lambda: with_polars(frame, is_full),
            "DuckDB": lambda: with_duckdb(database, frame, is_full),
        },
        np.testing.assert_allclose,
        target=2,
    )
