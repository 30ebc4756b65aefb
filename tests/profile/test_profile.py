import math
import pickle
import tracemalloc
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from examples.flights import flights
from tests.support import assert_same_bits_on_any_thread_count

pytestmark = pytest.mark.any_tier


def results(profile):
    tables = [profile.summary(), profile.corr(), profile.mutual_information(), profile.groups.summary()]
    return [pd.DataFrame(table) for table in tables]


def assert_same_profile(ours, theirs):
    for left, right in zip(results(ours), results(theirs), strict=True):
        pd.testing.assert_frame_equal(left, right, rtol=1e-10, atol=1e-13)


@pytest.fixture(scope="module")
def table():
    return flights()


@pytest.fixture(scope="module")
def profile(table):
    return stk.Profile(target="origin", by="carrier").update(table)


def test_the_flights_figures(profile):
    delay = profile.summary().row("arr_delay")
    assert (delay["count"], delay["missing"]) == (327_346, 9430)
    assert (delay["mean"], delay["std"]) == pytest.approx((6.895, 44.633), abs=5e-4)
    assert profile.corr().row("arr_delay")["dep_delay"] == pytest.approx(0.914803, abs=5e-7)
    assert profile.summary(base=2).row("carrier")["entropy"] == pytest.approx(3.1764, abs=5e-5)
    assert profile.summary().row("time_hour")["note"] == "2013-01-01T10:00 to 2014-01-01T04:00"


def test_the_flights_agree_with_pandas_and_with_the_functions(table, profile):
    frame = table.to_pandas()
    numbers, summary = frame.select_dtypes("number"), pd.DataFrame(profile.summary()).set_index("column")
    assert_array_equal(summary[["count", "distinct"]].T, [frame.count(), frame.nunique()])
    names = ["mean", "std", "min", "max"]
    assert_allclose(summary.loc[numbers.columns, names].T, numbers.agg(names), rtol=1e-11)
    assert_allclose(pd.DataFrame(profile.corr()).set_index("column"), numbers.corr(), atol=1e-11)
    assert_allclose(profile.groups.mean(), numbers.groupby(frame["carrier"]).mean(), rtol=1e-11)
    information = profile.mutual_information()
    assert (np.diff(information["information"]) <= 0).all()
    for name in ("carrier", "tailnum", "dep_delay", "month"):
        present = table.select([name, "origin"]).drop_null()
        (expected,) = stk.mutual_information_scores(present.select([name]), present["origin"])
        assert information.row(name)["information"] == pytest.approx(expected, abs=1e-13)


def test_an_identifier_says_nothing():
    assert stk.Profile("flag").update(mixed()).mutual_information().row("id")["information"] == 0


def test_files_and_queries_give_the_profile_of_the_table(table, profile, tmp_path):
    pyarrow.parquet.write_table(table, path := tmp_path / "flights.parquet", row_group_size=50_000)
    for source in (pyarrow.dataset.dataset(path), duckdb.connect().from_parquet(str(path))):
        streamed = stk.Profile(target="origin", by="carrier").update(source)
        for left, right in zip(results(streamed), results(profile), strict=True):
            pd.testing.assert_frame_equal(
                left.select_dtypes("number"), right.select_dtypes("number"), rtol=1e-10
            )


def mixed(rows=3000):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(rows)
    return pa.table(
        {
            "x": pa.array(x, mask=rng.random(rows) < 0.1),
            "noise": rng.standard_normal(rows),
            "y": np.exp(3 * (x + rng.standard_normal(rows) / 2)),
            "flag": x > 1,
            "id": [f"row {index}" for index in range(rows)],
            "kind": pa.array(rng.choice(["a", "b", "c"], rows), mask=rng.random(rows) < 0.1),
            "day": pa.array(np.datetime64("2020-01-01T00", "us") + np.arange(rows) * 10**6),
            "price": pa.array([Decimal(int(n)) / 100 for n in rng.integers(0, 50, rows)]),
        }
    )


@pytest.mark.parametrize("max_labels", [600, 10_000])
def test_batches_frames_and_merges_give_one_profile(max_labels):
    def make():
        return stk.Profile("y", ["kind", "flag"], max_labels=max_labels)

    table = mixed().sort_by("noise")
    whole = make().update(table)
    assert_same_profile(make().update(iter(table.to_batches(500))), whole)
    parts = [
        table[:0],
        pl.DataFrame(table[700:]),
        table[:1].to_pandas(),
        table[1:700].select(table.column_names[::-1]),
    ]
    assert_same_profile(sum(pickle.loads(pickle.dumps(make().update(part))) for part in parts), whole)


def test_continuous_columns_are_binned():
    information = stk.Profile("y").update(mixed(40_000).select(["x", "noise", "y"])).mutual_information()
    assert information["column"] == ["x", "noise"]
    assert information["note"] == ["binned; target binned"] * 2
    assert information["information"][0] == pytest.approx(math.log(5) / 2, rel=0.05)
    assert information["information"][1] < 0.003


def test_too_many_labels_are_reported():
    profile = stk.Profile("kind", "id", max_labels=100).update(mixed())
    row = profile.summary().row("id")
    assert (row["count"], row["distinct"], row["note"]) == (3000, None, "over 100 labels")
    assert math.isnan(row["entropy"])
    assert profile.summary().row("day")["note"].endswith("to 2020-01-01T00:49:59")
    assert profile.mutual_information().row("id")["note"] == "over 100 labels"
    assert "No means by id: over 100 groups" in repr(profile)
    with pytest.raises(ValueError, match="by gave over 100 groups"):
        _ = profile.groups
    about_ids = stk.Profile("id", max_labels=100).update(mixed()).mutual_information()
    assert set(about_ids["note"]) == {"target: over 100 labels"}


def test_memory_does_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    table = {"id": np.arange(2_000_000), "x": rng.random(2_000_000), "y": rng.integers(0, 3, 2_000_000)}
    tracemalloc.start()
    profile = stk.Profile("y", "y").update(table)
    assert tracemalloc.get_traced_memory()[1] < 32_000_000
    tracemalloc.stop()
    assert len(pickle.dumps(profile)) < 200_000
    assert_same_bits_on_any_thread_count(lambda: stk.Profile().update(table).summary()["std"])


def test_a_column_that_starts_empty_may_turn_out_to_be_anything():
    first = pd.DataFrame({"key": ["a"], "text": [np.nan], "number": [None], "target": [None]})
    second = pd.DataFrame({"key": ["a", "b"], "text": ["u", "v"], "number": [1, 3], "target": [True, False]})
    for batches in ([first, second], [second, first]):
        profile = stk.Profile("target", "key").update(iter(batches))
        summary = profile.summary()
        assert (summary["kind"], summary["missing"].tolist()) == (
            ["text", "text", "numbers", "numbers"],
            [0, 1, 1, 1],
        )
        assert (profile.groups.count, profile.groups.mean().tolist()) == (3, [[1, 1], [3, 0]])
        assert profile.corr().row("number")["target"] == -1


def test_columns_of_other_things_are_only_counted():
    frame = pd.DataFrame(
        {"lists": [[1], None], "mixed": [1, "a"], "text first": ["a", 1], "complex": [1j, np.nan]}
    )
    summary = stk.Profile().update(frame).summary()
    assert (summary["kind"], summary["missing"].tolist()) == (["other"] * 4, [1, 0, 0, 1])
    assert stk.Profile().update(pa.table({"lists": [[1], None]})).summary().row("lists")["count"] == 1


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"a": [1]}, "table lacks column 'b'"),
        ({"a": [1], "b": ["x"], "c": [1]}, "table has column 'c'"),
        ({"a": ["1"], "b": ["x"]}, "column 'a' of table holds text, but earlier it held numbers"),
        (pa.table([[1], [2]], names=["a", "a"]), "2 columns named 'a'"),
    ],
    ids=str,
)
def test_a_changed_schema_is_refused_and_nothing_is_lost(batch, message):
    good = {"a": [1], "b": ["x"]}
    profile = stk.Profile().update(good)
    with pytest.raises((TypeError, ValueError), match=message):
        profile.update(iter([good, batch]))
    assert profile.count == 1


def test_options_are_checked():
    for call, message in [
        (lambda: stk.Profile("z").update({"a": [1]}), "target names column 'z'"),
        (lambda: stk.Profile(by=["a", "z"]).update({"a": [1]}), "by names column 'z'"),
        (lambda: stk.Profile().update("flights.csv"), "table must be a column or several columns"),
        (lambda: stk.Profile(1.5), "target must name a column"),
        (lambda: stk.Profile().mutual_information(), "made with a target"),
        (
            lambda: stk.Profile(correlations=False).update({"a": [1]}).update({"a": [2]}).corr(),
            "correlations=True",
        ),
        (lambda: stk.Profile().update(np.zeros((1, 2001))), "at most 2000 columns"),
        (lambda: stk.Profile("a").merge(stk.Profile("b")), "other has target='b'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_results_are_plain_columns_and_labels_stay_text(profile):
    for result in (profile.summary(), profile.corr(), profile.mutual_information()):
        assert pl.DataFrame(result).shape == pd.DataFrame(result).shape == pa.table(result).shape
        assert pl.Object not in pl.DataFrame(result).dtypes
    marked = stk.Profile("<i>", "<b>").update({"<b>": ["<u>"] * 2, "<i>": [1, 2], "column": [2, 1]})
    assert not any(tag in marked._repr_html_() for tag in ("<b>", "<i>", "<u>"))
    assert marked.corr().row("<i>")["column"] == -1
    assert repr(stk.Profile("a", "b")) == "Profile: 0 rows"


def mixed_table(rows):
    rng = np.random.default_rng(0)
    x, kinds = rng.lognormal(size=rows), rng.integers(5, size=rows)
    return pa.table(
        {
            "x": pa.array(x, mask=rng.random(rows) < 0.1),
            "kind": pa.array(np.array(list("abcde"))[kinds], mask=rng.random(rows) < 0.1),
            "day": rng.integers(400, size=rows).astype("M8[D]"),
            "y": (x + kinds > 3).astype(np.int8),
        }
    )


@pytest.mark.parametrize("hold", [pa.table, pl.from_arrow, pa.Table.to_pandas])
@pytest.mark.parametrize("max_labels", [50, 10_000])
def test_whole_weights_repeat_rows(hold, max_labels):
    table, weights = mixed_table(3000), np.random.default_rng(1).integers(4, size=3000)
    weighted, repeated = (stk.Profile("y", "kind", max_labels=max_labels) for _ in range(2))
    weighted.update(hold(table[:1000]), weights[:1000]).update(hold(table[1000:]), weights[1000:])
    weighted.update(hold(table[:9]), np.zeros(9))
    weighted = pickle.loads(pickle.dumps(weighted))
    repeated.update(hold(table.take(np.arange(3000).repeat(weights))))
    assert (weighted.count, weighted.weight_sum) == (np.count_nonzero(weights), weights.sum())
    ours, theirs = weighted.summary(), repeated.summary()
    assert ours["missing"].tolist() == [column.filter(weights > 0).null_count for column in table.columns]
    assert (ours["distinct"], ours["note"]) == (theirs["distinct"], theirs["note"])
    for name in ("mean", "std", "min", "max", "skew", "kurtosis", "entropy"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-11)
    for read in (
        lambda profile: profile.corr()["x"],
        lambda profile: profile.mutual_information()["information"],
        lambda profile: profile.groups.var(),
    ):
        np.testing.assert_allclose(read(weighted), read(repeated), rtol=1e-10)


@pytest.mark.parametrize("scale", [0.37, 1e15])
def test_weights_that_cannot_be_shuffled_get_the_first_term_of_chance(scale):
    table, weights = mixed_table(3000), np.random.default_rng(1).integers(4, size=3000) * scale
    profile = pickle.loads(pickle.dumps(stk.Profile("y").update(table, weights)))
    found = profile.mutual_information().row("kind")
    expected = stk.mutual_information(
        table["kind"], table["y"], "miller-madow", weights=weights, nan_policy="omit"
    )
    assert (found["information"], found["note"]) == (pytest.approx(expected, rel=1e-12), "Miller-Madow")


def test_weights_need_a_finite_sum():
    profile = stk.Profile().update({"x": [1.0]}, [1e308])
    for weights in ([1e308, 0], [1e308, 1e308]):
        with pytest.raises(ValueError, match="weights must have a finite sum"):
            profile.update({"x": [1.0, 2.0]}, weights)
    assert profile.count == 1


def test_nested_rows_of_weight_zero_are_removed():
    frame = pl.DataFrame({"tags": [["a"], None, None, ["b", "c"]]})
    found = stk.Profile().update(frame, [0, 0, 2, 1]).summary().row("tags")
    assert (found["kind"], found["count"], found["missing"]) == ("other", 1, 1)
