from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import statkern as stk
from statkern.display import Printable, ResultTable, Section

pytestmark = pytest.mark.any_tier


class Shown(Printable):
    def __init__(self, *section):
        self.section = Section(*section)

    def _sections(self):
        return [self.section]


def test_text_is_aligned_left_and_numbers_right():
    columns = {"arm": ["東京", "b"], "n": np.array([12345, 7]), "x": [1 / 3, np.nan], "rate": [0.125, None]}
    assert repr(Shown("Title", columns, {"rate": ".1%"})).splitlines() == [
        "Title",
        "arm        n         x   rate",
        "東京  12,345  0.333333  12.5%",
        "b          7       nan",
    ]


def test_users_text_stays_text():
    label = "<b onclick='x'>$1 & $2</b>"
    shown = Shown(label, {label: [label, "a\n\x1b[31m"]})
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(shown._repr_html_())
    assert tags == {"table", "caption", "thead", "tbody", "tr", "th", "td", "span"}
    assert "".join(texts).count(label) == 3
    assert repr(shown).splitlines()[-1] == r"a\n\x1b[31m"


def test_a_large_table_is_cut_short_and_wrapped():
    lines = repr(ResultTable({f"column {j}": np.arange(10**5) for j in range(200)})).splitlines()
    assert len(lines) < 150
    assert max(map(len, lines)) <= 100
    assert lines[-1].endswith("99,999")
    assert repr(ResultTable()) == ""


def test_a_result_table_is_plain_columns():
    table = ResultTable(name=["a", "b"], n=np.array([1, 2]))
    assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == pa.table(table).shape == (2, 2)


def test_moments_and_covariance_print_their_values():
    frame = pd.DataFrame({"<b>": [1, 2, 3], "column": [2, 4, 6]})
    moments, covariance = stk.Moments().update(frame), stk.Covariance().update(frame)
    assert repr(moments).splitlines()[2].split() == ["<b>", "3", "2", "1", "1", "3"]
    assert repr(covariance).splitlines()[3].split() == ["column", "2", "4"]
    assert all("<b>" not in printed._repr_html_() for printed in (moments, covariance))
    assert repr(stk.Covariance()) == "Covariance: 0 rows"
    assert repr(stk.Moments()).startswith("Moments: 0 rows")


def test_a_model_shows_its_parameters_and_fitted_attributes():
    model = stk.GaussianNB(var_smoothing=0.5)
    assert "GaussianNB(var_smoothing=0.5), not fitted" in model._repr_html_()
    model.fit(pd.DataFrame({"<i>": [1.0, 2, 3, 5]}), ["<b>", "<b>", "<b>", "c"])
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(model._repr_html_())
    after = dict(pairwise(texts))
    assert texts[0] == "GaussianNB(var_smoothing=0.5)"
    assert (after["classes_"], after["feature_names_in_"]) == ("<b>, c", "<i>")
    assert (after["class_prior_"], after["theta_"]) == ("0.75, 0.25", "<array of shape (2, 1)>")
