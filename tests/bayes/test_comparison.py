import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import integrate, special

import statkern as stk
from statkern import Beta


def test_columns_are_those_of_the_posterior():
    table = stk.compare_rates([20, 32, 0], [1000, 1000, 0], labels=["old", "new", "unseen"], level=0.9)
    arms = Beta([21, 33, 1], [981, 969, 1])
    assert table.posterior == arms
    assert table.labels.tolist() == ["old", "new", "unseen"]
    np.testing.assert_array_equal(table.rate, [0.02, 0.032, np.nan])
    np.testing.assert_array_equal([table.low, table.high], arms.interval(0.9))
    np.testing.assert_array_equal(table.prob_best, stk.prob_best(arms))
    np.testing.assert_array_equal(table.expected_loss, stk.expected_loss(arms))
    np.testing.assert_allclose(table.lift, [0, 12 / 21, 501 / 21 - 1], rtol=1e-14)
    assert table.lift_low[0] == table.lift_high[0] == 0
    assert (
        table.ranked()["label"].tolist()
        == table.ranked("expected_loss")["label"].tolist()
        == ["unseen", "new", "old"]
    )
    assert list(pd.DataFrame(table.to_dict())) == pa.table(table.to_dict()).column_names
    assert pl.DataFrame(table.to_dict())["label"].to_list() == ["old", "new", "unseen"]


@pytest.mark.parametrize("level", [0, 0.5, 0.95, 0.999999])
def test_lifts_of_powers_have_a_closed_form(level):
    # For Beta(a, 1) over Beta(c, 1), the log ratio is a difference of exponential variables.
    tail = (1 - level) / 2
    for c in 0.05, 1, 30, 1e6, 1e12:
        a = np.array([c, 0.05, 0.7, 4, 1e3, 1e12])
        table = stk.compare_rates([0] * 6, 0, prior=Beta(a, 1), level=level)
        for found, below in (table.lift_low, tail), (table.lift_high, 1 - tail):
            logs = np.where(
                below < c / (a + c), np.log(below * (1 + a / c)) / a, -np.log((1 - below) * (1 + c / a)) / c
            )
            assert (abs(found - np.expm1(logs)) <= 1e-7 * (1 / a + 1 / c) * np.exp(logs) + 1e-15)[1:].all()


@pytest.mark.parametrize(
    ("successes", "trials"),
    [([20, 32], [1000, 1000]), ([0, 3], [50, 7]), ([5, 0], [5, 10**6]), ([2000, 2100], [10**6, 10**6])],
)
@pytest.mark.parametrize("prior", [Beta(1, 1), Beta(0.5, 0.5)])
def test_lift_intervals_leave_out_equal_tails(successes, trials, prior):
    table = stk.compare_rates(successes, trials, prior=prior)
    (c, a), (d, b) = table.posterior.a, table.posterior.b

    def below(ratio):
        def chance(q):
            return special.betainc(a, b, min(ratio * special.betaincinv(c, d, q), 1))

        return integrate.quad(chance, 0, 1, points=[special.betainc(c, d, min(1 / ratio, 1))], epsabs=1e-10)[
            0
        ]

    assert below(1 + table.lift_low[1]) == pytest.approx(0.025, abs=1e-8)
    assert below(1 + table.lift_high[1]) == pytest.approx(0.975, abs=1e-8)


def test_lift_at_huge_traffic_is_log_normal():
    k = np.array([2e13, 2.000001e13])
    table = stk.compare_rates(k, 1e15)
    spread = np.sqrt((1 / k - 1e-15).sum()) * 1.959963984540054
    ends = np.log1p([table.lift_low[1], table.lift_high[1]]) - np.log1p(table.lift[1])
    np.testing.assert_allclose(ends, [-spread, spread], rtol=1e-6)


def test_many_arms_get_the_rows_that_few_would():
    rng = np.random.default_rng(0)
    trials = rng.integers(30, size=500)
    successes = rng.binomial(trials, rng.beta(2, 5, 500))
    many = stk.compare_rates(successes, trials, prior="fit")
    assert many.prior == Beta.fit_counts(successes, trials)
    few = stk.compare_rates(successes[:20], trials[:20], prior=many.prior)
    for name in "low", "high", "lift_low", "lift_high":
        np.testing.assert_allclose(getattr(many, name)[:20], getattr(few, name), rtol=1e-12)
    assert len(repr(many).splitlines()) < 100


@pytest.mark.parametrize("successes", [[0, 0, 0], [9, 9, 9], [0, 9, 0], [3, 3, 3]])
def test_a_fitted_prior_is_usable_on_degenerate_counts(successes):
    table = stk.compare_rates(successes, 9, prior="fit")
    assert table.prob_best.sum() == pytest.approx(1, abs=1e-12)
    assert not np.isnan([*table.to_dict().values()]).any()


@pytest.mark.any_tier
def test_columns_of_any_library_give_the_same_table():
    k, n, labels = [200, 250], [255, 255], ["a", "b"]
    plain = stk.compare_rates(k, n, labels=labels)
    for column in pd.Series, pl.Series, pa.array, np.array, tuple:
        assert repr(stk.compare_rates(column(k), column(n), labels=column(labels))) == repr(plain)
    assert repr(stk.compare_rates(np.uint8(k), np.float32(n), labels=labels)) == repr(plain)
    assert repr(pickle.loads(pickle.dumps(plain))) == repr(plain)


def test_a_huge_lift_prints_briefly():
    printed = repr(stk.compare_rates([0, 1], 10, prior=Beta(0.01, 0.01)))
    assert printed.split()[-3:] == ["+10000.0%", "+1085.4%", "+1.63e+162%"]


@pytest.mark.any_tier
def test_results_priors_and_samplers_outlast_a_file(tmp_path):
    table = stk.compare_rates([1, 2], 5, labels=["a", ("b", 2)])
    mixture, sampler = (
        stk.BetaMixture([0.5, 0.5], [1e4, 9e4], [9e4, 1e4]).posterior(0, 5000),
        stk.ThompsonSampler(3),
    )
    sampler.observe(sampler.choose(9), True)

    def reloaded(thing):
        stk.save(thing, tmp_path / "saved.npz")
        return stk.load(tmp_path / "saved.npz")

    assert repr(reloaded(table)) == repr(table)
    assert reloaded(mixture).log_weights.tolist() == mixture.log_weights.tolist()
    assert reloaded(mixture.predictive(4)) == mixture.predictive(4)
    assert reloaded(sampler).choose(50).tolist() == sampler.choose(50).tolist()


@pytest.mark.any_tier
def test_labels_stay_text():
    table = stk.compare_rates([1, 2], 5, labels=["<script>", "two\nlines"])
    assert "<script>" not in table._repr_html_()
    assert r"two\nlines" in repr(table)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"successes": [1, 12]}, ValueError, "successes of arm 'new' must not exceed .* 12 of 10"),
        ({"successes": [-1, 2]}, ValueError, "successes of arm 'old' must be a whole number"),
        ({"successes": [1, 0.5]}, ValueError, "successes of arm 'new' must be a whole number"),
        ({"trials": [10, None]}, ValueError, "trials of arm 'new' .* missing"),
        ({"trials": [10, np.inf], "labels": None}, ValueError, "trials of arm 1 must be"),
        ({"trials": [10, 10, 10]}, ValueError, "one count for each arm"),
        ({"successes": [], "trials": []}, ValueError, "one count for each arm"),
        ({"labels": ["one"]}, ValueError, "one name for each of 2 arms"),
        ({"labels": "ab"}, TypeError, "labels must be a sequence"),
        ({"prior": "flat"}, ValueError, "prior.* 'fit', not 'flat'"),
        ({"prior": (1, 1)}, TypeError, "prior must be a Beta"),
        ({"prior": Beta([1, 2, 3], 1)}, ValueError, "prior must be one Beta or one for each of 2"),
        ({"level": 95}, ValueError, "level must be"),
    ],
)
def test_bad_input_names_the_arm_or_the_argument(change, error, message):
    with pytest.raises(error, match=message):
        stk.compare_rates(**{"successes": [1, 2], "trials": [10, 10], "labels": ["old", "new"]} | change)


def test_arms_take_the_labels_of_a_series_and_keep_their_format_when_ranked():
    counts = pd.DataFrame({"page": [7, 9], "k": [10, 90], "n": [500, 600]})
    grouped = counts.groupby("page").sum()
    table = stk.compare_rates(grouped["k"], grouped["n"])
    assert table.labels.tolist() == [7, 9]
    assert stk.compare_rates(counts["k"][::-1], counts["n"][::-1]).labels.tolist() == [0, 1]
    assert "1.0000" in str(table.ranked())
    assert f"{table.lift[1]:+.1%}" in str(table.ranked(top=1))
    assert "prob_best" in str(table.ranked(top=0))
