"""A distribution that was fitted to a table matches later tables to it by name."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import statkern as stk

pytestmark = pytest.mark.any_tier

SHARES = pd.DataFrame(stk.Dirichlet([2, 5, 9]).sample(30, rng=0), columns=list("abc"))
COUNTS = pd.DataFrame(stk.Multinomial(20, [0.1, 0.3, 0.6]).sample(30, rng=0), columns=list("abc"))
FITS = {
    "MultivariateNormal": (stk.MultivariateNormal.fit, SHARES * COUNTS),
    "Dirichlet": (stk.Dirichlet.fit, SHARES),
    "Multinomial": (stk.Multinomial.fit, COUNTS),
    "Normal": (stk.Normal.fit, SHARES),
    "Beta": (stk.Beta.fit, SHARES),
    "Gamma": (stk.Gamma.fit, SHARES),
    "Gamma of a": (lambda x: stk.Gamma.fit(x, a=2), SHARES),
    "Binomial": (lambda x: stk.Binomial.fit(x, n=20), COUNTS),
    "Bernoulli": (stk.Bernoulli.fit, COUNTS % 2),
}


def log_density(fitted, x):
    return (fitted.logpdf if hasattr(fitted, "logpdf") else fitted.logpmf)(x)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("name", FITS)
def test_columns_are_matched_by_name(name, kind, tmp_path):
    fit, table = FITS[name]
    stk.save(fitted := fit(kind(table)), tmp_path / "saved")
    expected, turned = log_density(fitted, table.to_numpy()), table[["c", "a", "b"]]
    for twin in (fitted, pickle.loads(pickle.dumps(fitted)), stk.load(tmp_path / "saved")):
        assert twin.names == ["a", "b", "c"]
        assert_array_equal(log_density(twin, kind(turned)), expected)
    assert_array_equal(log_density(fitted, turned.iloc[4]), expected[4])
    np.testing.assert_allclose(fitted.log_likelihood(kind(turned)), expected.sum(0), rtol=1e-13)
    with pytest.raises(ValueError, match="x lacks column 'b'"):
        log_density(fitted, kind(table.rename(columns={"b": "d"})))
    assert fit(table.to_numpy()).names is None
    assert "names" not in fit(table.to_numpy()).__getstate__()


def test_names_come_from_accumulators_and_from_a_table_of_covariances():
    table = SHARES * COUNTS
    turned = table[["c", "a", "b"]]
    expected = stk.MultivariateNormal.fit(table).logpdf(table.to_numpy())
    for made in (
        stk.MultivariateNormal.fit(stk.Covariance().update(turned)),
        stk.MultivariateNormal(table.mean(), turned.cov(ddof=0)),
        stk.MultivariateNormal.fit(table, mean=turned.mean(), cov=turned.cov(ddof=0)),
    ):
        np.testing.assert_allclose(made.logpdf(table), expected, rtol=1e-11)
    assert stk.Normal.fit(stk.Moments().update(turned)).names == ["c", "a", "b"]


def test_updates_and_parts_keep_the_names():
    normal, dirichlet = stk.Normal.fit(SHARES), stk.Dirichlet.fit(SHARES)
    assert normal.posterior(SHARES[["c", "a", "b"]], 1) == normal.posterior(SHARES.to_numpy(), 1)
    updated = dirichlet.posterior(COUNTS[["c", "a", "b"]])
    assert updated == dirichlet.posterior(COUNTS.to_numpy())
    assert updated[3].names == normal.posterior(SHARES, 1).names == ["a", "b", "c"]
    assert normal[[2, 0]].names == ["c", "a"]
    assert normal[1].names is normal[:, None].names is normal[[0, 0]].names is None
    assert_array_equal(normal.ppf(SHARES[["c", "a", "b"]]), normal.ppf(SHARES.to_numpy()))


@pytest.mark.parametrize("names", [["a"], "abc", [1, 2, 3], []])
def test_a_state_with_wrong_names_is_refused(names):
    fitted = stk.Dirichlet.fit(SHARES)
    with pytest.raises(ValueError, match="a name for each column"):
        object.__new__(stk.Dirichlet).__setstate__(fitted.__getstate__() | {"names": names})


def test_a_series_of_parameters_is_matched_to_the_columns():
    given = pd.Series({"a": 0.1, "b": 0.3, "c": 0.6})
    turned = given[["c", "a", "b"]]
    for call in (
        lambda x: stk.Normal.fit(SHARES, mu=x).sigma,
        lambda x: stk.Normal(0, 1).posterior(SHARES, x).mu,
        lambda x: stk.Beta.fit(SHARES, b=x).a,
        lambda x: stk.Gamma.fit(SHARES, a=x).scale,
        lambda x: stk.Gamma.fit(SHARES, rate=x).a,
        lambda x: stk.Multinomial.fit(COUNTS, p=x).p,
        lambda x: stk.t_test(SHARES, mean=x).pvalue,
        lambda x: stk.z_test(SHARES, sigma=x).pvalue,
        lambda x: stk.mean_interval(SHARES, method="z", sigma=x),
    ):
        assert_array_equal(call(turned), call(given.to_numpy()))
        with pytest.raises(ValueError, match="lacks column 'a'"):
            call(given.rename({"a": "z"}))
    for family in (stk.Normal, stk.Beta, lambda a, rate: stk.Gamma(a, rate=rate)):
        with pytest.raises(ValueError, match="paired by position"):
            family(given, turned)


def test_two_samples_never_pair_a_shared_name_with_another():
    renamed = SHARES.rename(columns={"a": "z"})
    assert_array_equal(stk.t_test(SHARES, renamed).statistic, 0)
    with pytest.raises(ValueError, match="y lacks column 'a'"):
        stk.t_test(SHARES, renamed[["b", "z", "c"]])


def test_discrete_reads_the_labels_of_a_series():
    assert stk.Discrete(pd.Series({1: 0.9, 6: 0.1})).mean() == 1.5
    assert stk.Discrete(pd.Series(list("aaab")).value_counts(normalize=True)).pmf("a") == 0.75
    assert stk.Discrete(["a", "b"], pd.Series({"b": 0.9, "a": 0.1})).pmf("a") == 0.1
    assert stk.Discrete([0, 1], pd.Series([0.9, 0.1], pd.RangeIndex(1, -1, -1))).mean() == 0.9
    table = pd.DataFrame({"value": [0, 1], "share": [0.9, 0.1]}, index=[1, 0])
    assert stk.Discrete(table["value"], table["share"]).mean() == 0.1
    assert stk.Discrete(pd.Series([2.0, 4.0], index=[7, 3])).mean() == 3
    with pytest.raises(ValueError, match="sums to 1"):
        stk.Discrete(pd.Series([0.9, 0.1]))
    with pytest.raises(ValueError, match="lacks the hypothesis 'a'"):
        stk.Discrete(["a", "b"], pd.Series({"b": 0.9, "c": 0.1}))
