"""Tables of mixed columns, and explanations."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import statkern as stk
from statkern.reference import naive_bayes as reference
from tests.naive_bayes.data import assert_same_model, counts, each_model, sent

NAMES = ["city", "spam", "height", "member", "eggs", "visits", "floor"]
KINDS = ["categorical", "multinomial", "gaussian", "categorical", "multinomial", "bernoulli", "categorical"]
GIVEN = {"spam": "multinomial", "eggs": "multinomial", "visits": "bernoulli", "floor": "categorical"}


def people(size=80):
    numbers, y = counts(size, 7)
    gaps = np.random.default_rng(2).random(numbers.shape) < 0.2
    rows = [
        ["abcd"[a], b, c * 0.37, d > 1, e, f, g * 100] for a, b, c, d, e, f, g in numbers.astype(int).tolist()
    ]
    rows = [
        [None if gap else cell for cell, gap in zip(*pair, strict=True)]
        for pair in zip(rows, gaps, strict=True)
    ]
    return rows, y


def columns_of(rows):
    return dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))


FORMS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes().astype({"city": "category"}),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_table_with_gaps_matches_the_oracle(form):
    rows, y = people()
    weights = (np.arange(80) % 4 / 2).tolist()
    model = stk.NaiveBayes(GIVEN, alpha=0.5).fit(form(columns_of(rows)), y, weights)
    assert model.kinds_ == KINDS
    assert model.categories_[0].tolist() == list("abcd")
    queries = [*rows[:5], ["unseen", 1, 0.5, True, 0, -2, 7], [None] * 7]
    joint = [reference.joint_log_probabilities(rows, y.tolist(), KINDS, row, weights, 0.5) for row in queries]
    table = form(columns_of(queries))
    np.testing.assert_allclose(sent(model).predict_joint_log_proba(table), joint, rtol=1e-13)
    for row, expected in zip(queries, model.predict_proba(table), strict=True):
        present = {name: cell for name, cell in zip(NAMES, row, strict=True) if cell is not None}
        for one in (row, present, [pd.NA if cell is None else cell for cell in row]):
            np.testing.assert_array_equal(model.predict_proba_one(one), expected)


def test_a_list_of_rows_keeps_each_columns_type():
    rows, y = people()
    kinds = {NAMES.index(name): kind for name, kind in GIVEN.items()}
    assert stk.NaiveBayes(kinds).fit(rows, y).kinds_ == KINDS


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_batches_in_which_columns_are_all_missing(form):
    rows, y = people()
    rows[:4] = rows[40:44] = [[None] * 7] * 4
    model = stk.NaiveBayes(GIVEN).partial_fit(form(columns_of(rows[:4])), y[:4])
    np.testing.assert_allclose(
        model.predict_proba_one(["a", None, 1.0, True, None, None, 3]), model.class_prior_
    )
    for batch in (slice(4, 40), slice(40, 44), slice(44, 80)):
        model.partial_fit(form(columns_of(rows[batch])), y[batch])
    assert_same_model(model, stk.NaiveBayes(GIVEN).fit(table := form(columns_of(rows)), y), table)


def test_a_class_without_values_takes_those_of_the_whole_column():
    rows, y = [[1.0], [2.0], [7.0], [9.0], [None]], [0, 0, 1, 1, 2]
    expected = reference.joint_log_probabilities(rows, y, ["gaussian"], [4.0])
    np.testing.assert_allclose(stk.NaiveBayes().fit(rows, y).predict_joint_log_proba([[4]]), [expected])


def test_errors_name_the_column():
    model = stk.NaiveBayes({"n": "multinomial"}).fit({"x": [1, 2], "s": ["a", "b"], "n": [1, 2]}, [0, 1])
    for change, message in [
        ({"x": [1, math.inf]}, "column 'x' of X must be finite, but has inf at index 1"),
        ({"n": [1, -1]}, "column 'n' of X must be finite and not negative"),
        ({"x": ["a", "b"]}, "column 'x' of X"),
        ({"s": [1, 2]}, "column 's' of X"),
    ]:
        table = {"x": [1, 2], "s": ["a", "b"], "n": [1, 2]} | change
        with pytest.raises((TypeError, ValueError), match=message):
            model.predict(table)
        with pytest.raises((TypeError, ValueError), match=message):
            model.partial_fit(table, [0, 1])
    with pytest.raises(TypeError, match="column 's' of row holds numbers"):
        model.predict_one([1, 2, 3])


def test_dates_are_categories_only_when_asked():
    table = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    with pytest.raises(TypeError, match="column 'day' of X holds dates"):
        stk.NaiveBayes().fit(table, [0, 1])
    assert stk.NaiveBayes("categorical").fit(table, [0, 1]).predict_one(table.iloc[1]) == 1


def test_an_explanation_is_bayes_rule_in_odds_form():
    table = {"test": ["+"] * 3 + ["-"] * 4 + ["+"], "age": [None] * 8, "town": ["x"] * 8}
    model = stk.NaiveBayes(alpha=0).fit(table, ["ill"] * 2 + ["well"] * 6)
    result = model.explain({"test": "+", "town": "y"}, "ill")
    assert (result.label, result.against, result.values) == ("ill", "well", ["+", None, "y"])
    assert (result.prior_odds, result.posterior_odds) == pytest.approx((1 / 3, 1), rel=1e-15)
    assert result.likelihood_ratios == pytest.approx({"test": 3, "age": 1, "town": 1}, rel=1e-15)


def test_each_ratio_is_what_leaving_the_cell_out_would_lose():
    rows, y = people()
    model, row = stk.NaiveBayes(GIVEN).fit(columns_of(rows), y), ["b", 2, 0.4, True, 1, 0, 100]
    result = model.explain(row, 2, 0)
    for index, ratio in enumerate(result.likelihood_ratios.values()):
        chances = model.predict_proba_one([*row[:index], None, *row[index + 1 :]])
        assert result.posterior_odds / ratio == pytest.approx(chances[2] / chances[0], rel=1e-13)


@each_model
def test_every_model_explains_its_winner_against_the_runner_up(make):
    X, y = counts(90, 11, 4)
    model = make().fit(X, y)
    result, chances = model.explain(X[0]), model.predict_proba_one(X[0])
    assert [result.against, result.label] == np.argsort(chances)[-2:].tolist()
    assert result.posterior_odds == pytest.approx(chances[result.label] / chances[result.against], rel=1e-13)
    with pytest.raises(ValueError, match="against must be one of the classes"):
        model.explain(X[0], against=9)
    with pytest.raises(ValueError, match="must differ"):
        model.explain(X[0], 1, 1)


def test_users_text_stays_text():
    model = stk.NaiveBayes().fit({"<i>": ["<b>", "c"]}, ["<u>", "v"])
    page = model.explain(["<b>"])._repr_html_()
    assert all(f"&lt;{tag}&gt;" in page and f"<{tag}>" not in page for tag in "ibu")


def test_a_saved_table_model_keeps_its_kinds_and_categories(tmp_path):
    rows, y = people()
    model = stk.NaiveBayes({NAMES.index(name): kind for name, kind in GIVEN.items()}).fit(rows, y)
    stk.save(model, tmp_path / "model")
    assert_same_model(stk.load(tmp_path / "model"), model, rows, 0)


def test_numpy_scalars_are_the_same_cells():
    rows, y = people()
    model = stk.NaiveBayes(GIVEN).fit(columns_of(rows), y)
    row = [np.str_("b"), np.uint8(2), np.float32(0.5), np.True_, np.int64(1), np.int8(3), np.int32(100)]
    expected = model.predict_proba([[cell.item() for cell in row]])[0]
    np.testing.assert_array_equal(model.predict_proba_one(row), expected)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_iterator_of_tables_with_their_classes(form):
    rows, y = people()
    batches = (
        (form(columns_of(rows[first : first + 10])), y[first : first + 10]) for first in range(0, 80, 10)
    )
    model, table = stk.NaiveBayes(GIVEN).fit(batches), form(columns_of(rows))
    assert_same_model(model, stk.NaiveBayes(GIVEN).fit(table, y), table)
    lazily = model.predict(stk.Batches(lambda: [table, table]))
    np.testing.assert_array_equal(list(lazily), [model.predict(table)] * 2)


def test_batches_of_mappings_are_matched_by_name():
    batches = [({"a": [1, 2], "b": [10, 30]}, [0, 1]), ({"b": [20, 50], "a": [3, 5]}, [0, 1])]
    np.testing.assert_array_equal(stk.GaussianNB().fit(iter(batches)).theta_, [[2, 15], [3.5, 40]])
