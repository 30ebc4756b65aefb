"""Bins from pandas.cut, and periods, as labels."""

import pandas as pd
import pytest

import statkern as stk

pytestmark = pytest.mark.any_tier

BINS = pd.cut(pd.Series([1, 2, 7, None]), [0, 5, 9])
MONTHS = pd.Series(pd.to_datetime(["2020-01-05", "2020-01-09", "2020-02-01", None])).dt.to_period("M")


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (BINS, ["(0, 5]", "(5, 9]"]),
        (BINS.array, ["(0, 5]", "(5, 9]"]),
        (pd.Series(pd.arrays.IntervalArray(list(BINS))), ["(0.0, 5.0]", "(5.0, 9.0]"]),
        (MONTHS, ["2020-01", "2020-02"]),
        (MONTHS.astype("category"), ["2020-01", "2020-02"]),
    ],
)
def test_they_are_labelled_by_their_text(column, labels):
    counts = stk.Counts().update(column)
    assert (counts.to_dict(), counts.missing) == (dict(zip(labels, [2, 1], strict=True)), 1)
    assert stk.GroupedMoments().update(column, [1, 3, 5, 9])[labels[0]].mean() == 2
    assert list(stk.Profile().update(pd.DataFrame({"span": column})).summary()["distinct"]) == [2]
