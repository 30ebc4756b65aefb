import itertools
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import statkern as stk
from examples.flights import flights


class Job(NamedTuple):
    """The peers get the information only of the `labelled` columns, and do not correct it."""

    target: str | None
    by: str | None
    labelled: list[str]
    numeric: list[str]
    text: str  # whose entropy and information are compared


def orders(rows=1_000_000):
    rng = np.random.default_rng(0)
    price = rng.lognormal(3, 1, rows)
    words = pa.array([f"product number {index}" for index in range(2000)])
    return pa.table(
        {
            "price": price,
            "tax": pa.array(price / 5 + rng.random(rows), mask=rng.random(rows) < 0.05),
            "weight": rng.gamma(2, size=rows).astype(np.float32),
            "id": np.arange(rows),
            "items": rng.poisson(3, rows),
            "product": words.take(rng.zipf(1.3, rows) % 2000),
            "region": pa.array([f"R{index}" for index in range(40)]).take(rng.integers(40, size=rows)),
            "returned": (rng.random(rows) < 0.1 + price / 1000).astype(np.int8),
        }
    )


def with_statkern(table, job):
    profile = stk.Profile(job.target, job.by).update(table)
    summary, corr, (a, b) = profile.summary(), profile.corr(), job.numeric[-2:]
    figures = [summary.row(a)["std"], summary.row(job.text)["entropy"], corr.row(a)[b]]
    if job.target:
        figures += [profile.groups.counts.sum(), profile.mutual_information().row(job.text)["information"]]
    return figures


def with_polars(frame, job):
    rows, (a, b) = frame.lazy(), job.numeric[-2:]
    moments = [
        getattr(pl.col(job.numeric), read)().name.suffix(f" {read}")
        for read in ("count", "mean", "std", "min", "max", "skew", "kurtosis")
    ]
    pairs = [pl.corr(x, y).alias(f"{x} {y}") for x, y in itertools.combinations(job.numeric, 2)]
    entropy = pl.col("len").entropy()
    queries = {"numbers": rows.select(*moments, *pairs)}
    for name in job.labelled:
        queries[name] = rows.group_by(name).len().drop_nulls().select(entropy)
        if job.target not in (None, name):
            cells = rows.group_by(name, job.target).len().drop_nulls()
            margins = [cells.group_by(side).agg(pl.col("len").sum()) for side in (name, job.target)]
            queries[name, job.target] = pl.concat([counts.select(entropy) for counts in (*margins, cells)])
    if job.by:
        queries["groups"] = rows.group_by(job.by).agg(moments)
    found = dict(zip(queries, pl.collect_all(queries.values()), strict=True))
    figures = [found["numbers"][0, f"{a} std"], found[job.text].item(), found["numbers"][0, f"{a} {b}"]]
    if job.target:
        figures.append(found["groups"].select(pl.col("^.* count$")).to_numpy().sum())
        figures.append(np.dot(found[job.text, job.target]["len"], [1, 1, -1]))
    return figures


def with_duckdb(database, job):
    reads, (a, b) = ("count", "avg", "stddev", "min", "max", "skewness", "kurtosis"), job.numeric[-2:]
    moments = [f'{read}("{name}") as "{name} {read}"' for name in job.numeric for read in reads]
    pairs = [f'corr("{x}", "{y}") as "{x} {y}"' for x, y in itertools.combinations(job.numeric, 2)]
    labels = [f'entropy("{name}") as "{name} bits"' for name in job.labelled]
    found = database.sql(f"select {', '.join(moments + pairs + labels)} from rows").fetchnumpy()
    figures = [found[f"{a} stddev"][0], found[f"{job.text} bits"][0] * np.log(2), found[f"{a} {b}"][0]]
    if job.target:
        information = {}
        for name in set(job.labelled) - {job.target}:
            both = f'"{name}", {job.target}'
            query = f"""
                select ln(sum(n)) - sum(n * ln(n)) / sum(n) from (
                    select count(*) as n, grouping({both}) as side from rows
                    where "{name}" is not null group by grouping sets ({both}, ({both}))
                ) group by side order by side desc"""
            information[name] = np.dot([1, 1, -1], database.sql(query).fetchall()).item()
        groups = database.sql(f"select {', '.join(moments)} from rows group by {job.by}").fetchnumpy()
        figures += [sum(groups[f"{name} count"].sum() for name in job.numeric), information[job.text]]
    return figures


def agree(ours, theirs):
    np.testing.assert_allclose(ours[:4], theirs[:4])
    np.testing.assert_allclose(ours[4:], theirs[4:], atol=0.002)


TABLES = {
    "the flights": (flights, "origin", "carrier", "dest"),
    "1e6 orders": (orders, "returned", "region", "product"),
}


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("name", TABLES)
def test_profile(race, name, is_full):
    make, target, by, text = TABLES[name]
    table, database = make(), duckdb.connect()
    frame = pl.DataFrame(table).rechunk()
    database.from_arrow(table).create("rows")
    labelled = [column.name for column in frame if column.n_unique() <= 10_000]
    numeric = [column.name for column in frame if column.dtype.is_numeric()]
    job = Job(*((target, by) if is_full else (None, None)), labelled, numeric, text)
    race(
        f"profile of {name}" + ", with a target and groups" * is_full,
        lambda: with_statkern(table, job),
        {"polars": lambda: with_polars(frame, job), "DuckDB": lambda: with_duckdb(database, job)},
        agree,
        target=2,
        rounds=3,
        cost=("bytes", table.nbytes),
    )
