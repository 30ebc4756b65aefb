"""Rows that a weight removes, streams, and data that carry their own labels."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk

pytestmark = pytest.mark.any_tier

COUNTS, RATES = [1, 9, 2, 8], [0.1, 0.9, 0.3, 0.6]
FITS = {
    "Binomial": (lambda x, w: stk.Binomial.fit(x, n=np.full(len(x), 10), weights=w).p, COUNTS),
    "BetaBinomial": (lambda x, w: stk.BetaBinomial.fit(x, n=10, weights=w).a, COUNTS),
    "fit_counts": (lambda x, w: stk.Beta.fit_counts(x, x + 3, weights=w).a, COUNTS),
    "mixture of counts": (lambda x, w: stk.BetaMixture.fit_counts(x, 10, 2, weights=w).mean(), COUNTS),
    "mixture of rates": (lambda x, w: stk.BetaMixture.fit(x, 2, weights=w).mean(), RATES),
    "Multinomial": (lambda x, w: stk.Multinomial.fit(x, weights=w).mean(), [[1, 2], [0, 3]]),
    "Multinomial of n": (lambda x, w: stk.Multinomial.fit(x, n=3, weights=w).p, [[1, 2], [0, 3]]),
    "Dirichlet": (lambda x, w: stk.Dirichlet.fit(x, weights=w).alpha, [[0.2, 0.8], [0.5, 0.5]]),
    "KDE": (lambda x, w: stk.KDE().fit(x, weights=w).pdf(0.5), RATES),
    "interval": (lambda x, w: stk.mean_interval(x, weights=w, nan_policy="raise"), RATES),
}


@pytest.mark.parametrize("junk", [np.nan, np.inf, -0.5, 99])
@pytest.mark.parametrize("name", FITS)
def test_a_row_of_weight_zero_may_hold_anything(name, junk):
    fit, clean = FITS[name]
    data = np.insert(np.array(clean, float), 1, junk, 0)
    weights = np.arange(len(data)) != 1
    assert_allclose(fit(data, weights), fit(data[weights], None), rtol=1e-9)
    if np.isnan(junk):
        with pytest.raises(ValueError, match=r"(index|row) 1"):
            fit(data, np.arange(len(data)) != 0)


def test_a_stream_of_counts_is_checked_like_an_array():
    assert stk.Bernoulli.fit(iter([np.array([0.0, 1]), np.array([1.0, 1])])).p == 0.75
    for stream in (iter([np.ones(2), np.array([0.5])]), pa.table({"k": [0.5, 1]}).to_reader()):
        with pytest.raises(ValueError, match=r"data must be whole numbers, but has 0\.5"):
            stk.Bernoulli.fit(stream)


@pytest.mark.parametrize("hold", [dict, pd.Series])
@pytest.mark.parametrize("names", [["a", "b"], [0.25, 0.5]])
def test_likelihoods_are_matched_to_hypotheses_by_label(hold, names):
    prior, likelihood = stk.Discrete(names, [0.25, 0.75]), hold({names[1]: 0.1, names[0]: 0.9})
    assert_allclose(prior.posterior(likelihood).probabilities, [0.75, 0.25])
    assert_allclose(prior.log_evidence(likelihood), np.log(0.3))
    with pytest.raises(ValueError, match=f"log_likelihood lacks the hypothesis {names[1]!r}"):
        prior.posterior(log_likelihood={names[0]: 0.0})


def test_a_default_index_does_not_name_hypotheses():
    assert_allclose(stk.Discrete([1, 0]).posterior(pd.Series([0.9, 0.1])).probabilities, [0.9, 0.1])


@pytest.mark.parametrize(
    "use",
    [
        stk.compare_rates,
        stk.proportion_interval,
        stk.proportions_test,
        stk.Beta(1, 1).posterior,
        stk.Beta.fit_counts,
        lambda k, n: stk.Beta.fit_counts(k, n, weights=[1, 2]),
        lambda k, n: stk.Binomial.fit(k, n=n),
    ],
)
def test_counts_indexed_in_different_orders_are_refused(use):
    clicks, views = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 40, "a": 3})
    with pytest.raises(ValueError, match="indexes are in different orders"):
        use(clicks, views)
    assert repr(use(clicks, views.reindex(clicks.index))) == repr(use(clicks, [3, 40]))


@pytest.mark.parametrize("test", [stk.t_test, stk.z_test])
@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, lambda t: stk.Moments(4).update(pa.table(t))])
def test_two_tables_are_compared_by_column_name(test, hold):
    x, y = {"a": [1, 2, 4], "b": [10, 20, 31]}, {"b": [12, 25], "a": [0, 7]}
    right = [test(x[name], y[name]).statistic for name in x]
    assert_allclose(test(hold(x), hold(y)).statistic, right, rtol=1e-14)
    assert_allclose(test(hold({"a": x["a"]}), hold({"later": y["a"]})).statistic, right[:1], rtol=1e-14)


@pytest.mark.parametrize("test", [stk.t_test, stk.z_test])
def test_tests_refuse_what_would_silently_give_nan(test):
    with pytest.raises(TypeError, match="pass mean=5"):
        test([1, 2, 3], 5)
    with pytest.raises(ValueError, match="x must be complete"):
        test(stk.Moments().update([1, 2, np.nan]), nan_policy="raise")


@pytest.mark.parametrize("successes", [0, 2])
def test_a_mixture_finds_no_structure_in_counts_of_one_outcome(successes):
    single = stk.Beta.fit_counts([successes] * 3, 2)
    mixture = stk.BetaMixture.fit_counts([successes] * 3, 2, 2)
    assert_array_equal([mixture.a, mixture.b], [[single.a] * 2, [single.b] * 2])


@pytest.mark.parametrize("measure", [stk.kl_divergence, stk.cross_entropy, stk.js_divergence])
def test_frequencies_indexed_in_different_orders_are_refused(measure):
    p, q = pd.Series(list("aab")).value_counts(), pd.Series(list("abbb")).value_counts()
    with pytest.raises(ValueError, match=r"pass q\.reindex\(p\.index\)"):
        measure(p, q)
    assert measure(p, q.reindex(p.index)) == measure([2, 1], [1, 3])


DAYS = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-01", "2020-01-02", None])).astype("M8[ns]")


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        DAYS.to_numpy(),
        DAYS + pd.Timedelta(1, "ns"),
        DAYS.dt.tz_localize("Asia/Tokyo"),
        DAYS.dt.to_period("D"),
        (DAYS - DAYS[0]).to_numpy(),
        pd.Series(["a", "a", "b", None], dtype="string"),
        pd.cut(pd.Series([1, 2, 7, None]), [0, 5, 9]),
    ],
)
def test_a_fitted_discrete_knows_the_labels_it_was_fitted_on(column, tmp_path):
    stk.save(stk.Discrete.fit(column[:3]), tmp_path / "fitted")
    fitted = stk.load(tmp_path / "fitted")
    assert_allclose(fitted.pmf(column), [2 / 3, 2 / 3, 1 / 3, np.nan])
    assert_allclose(fitted.pmf(column[2]), 1 / 3)


def test_an_array_of_labels_keeps_its_shape():
    points = np.array([["a", "b"], ["b", "c"]])
    assert_array_equal(stk.Discrete(["a", "b"]).pmf(points), [[0.5, 0.5], [0.5, 0]])
    assert stk.Discrete(["a", "b"]).pmf(np.array("a")) == 0.5
    assert_array_equal(stk.Discrete([("a", "b"), ("b", "a")]).pmf(points), [0.5, 0])


def test_what_takes_a_stream_takes_batches():
    batches = stk.Batches(lambda: iter([np.array([0.0, 1]), np.array([1.0, 1])]))
    assert stk.Bernoulli.fit(batches).p == stk.Normal.fit(batches).mu == 0.75
    assert_allclose(stk.t_test(batches).statistic, 3)


def test_dirichlet_takes_the_half_precision_rows_that_its_fit_does():
    x = stk.Dirichlet([2, 5, 9]).sample(50, rng=0).astype(np.float16)
    fitted, exact = stk.Dirichlet.fit(x), x / x.sum(1, float, keepdims=True)
    assert_allclose(fitted.logpdf(x), fitted.logpdf(exact), rtol=1e-13)
    assert fitted.logpdf(x[0] / 2) == -np.inf
