"""Every method of every distribution: against SciPy where it is right, and against each other."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import statkern as stk
from statkern.input.blocks import BLOCK_VALUES
from tests.support import REAL_DTYPES, layouts

pytestmark = pytest.mark.any_tier

COV = [[2.0, 0.6], [0.6, 1.0]]
CONTINUOUS = [
    (stk.Normal(1.5, 2), stats.norm(1.5, 2)),
    (stk.Beta(2.5, 14), stats.beta(2.5, 14)),
    (stk.Beta(0.4, 0.7), stats.beta(0.4, 0.7)),
    (stk.Gamma(3, rate=2), stats.gamma(3, scale=0.5)),
    (stk.Gamma(0.6, scale=7), stats.gamma(0.6, scale=7)),
]
COUNTS = [
    (stk.Bernoulli(0.3), stats.bernoulli(0.3)),
    (stk.Binomial(17, 0.35), stats.binom(17, 0.35)),
    (stk.BetaBinomial(17, 2.5, 4), stats.betabinom(17, 2.5, 4)),
    (stk.BetaBinomial(17, 0.5, 0.3), stats.betabinom(17, 0.5, 0.3)),
    (stk.Discrete([4, 0, 1], [0.15, 0.22, 0.63]), stats.rv_discrete(values=([0, 1, 4], [0.22, 0.63, 0.15]))),
]
VECTORS = [
    stk.MultivariateNormal([1, 2], COV),
    stk.Multinomial(9, [0.2, 0.3, 0.5]),
    stk.Dirichlet([2, 3, 4.5]),
]
UNIVARIATE = [ours for ours, _ in CONTINUOUS + COUNTS]
ARRAYS = [
    stk.Normal([[0], [1]], [1, 2, 3]),
    stk.Beta([[0.5], [3]], [1, 2, 30]),
    stk.Gamma([[0.5], [3]], scale=[1, 2, 30]),
    stk.Bernoulli([[0, 0.2, 0.5], [0.7, 0.9, 1]]),
    stk.Binomial([[0], [12]], [0, 0.3, 1]),
    stk.BetaBinomial([[1], [12]], [0.5, 2, 30], 0.7),
    stk.Discrete([1, 0, 5], np.random.default_rng(0).dirichlet([1, 1, 1], (2, 3))),
    stk.MultivariateNormal(np.arange(6).reshape(3, 2), [[COV], [np.eye(2)]]),
    stk.Multinomial([[4], [7]], [[0.2, 0.8], [0.5, 0.5], [1, 0]]),
    stk.Dirichlet(np.arange(1, 13).reshape(2, 3, 2) / 2),
]
POINT_METHODS = ["pdf", "logpdf", "pmf", "logpmf", "cdf", "sf", "logcdf", "logsf"]
SUMMARIES = ["mean", "var", "std", "median", "mode", "entropy", "cov"]


def name_of(value):
    return type(value).__name__


def methods_of(distribution, names):
    return [name for name in names if hasattr(distribution, name)]


@pytest.mark.parametrize(("ours", "theirs"), CONTINUOUS + COUNTS, ids=name_of)
def test_agrees_with_scipy(ours, theirs):
    x, q = [-1, 0, 0.25, 0.9, 1, 4, 9, 17, 18], [0.001, 0.1, 0.5, 0.75, 0.999]
    with np.errstate(divide="ignore"):
        for name in methods_of(ours, POINT_METHODS):
            assert_allclose(getattr(ours, name)(x), getattr(theirs, name)(x), rtol=1e-11, atol=1e-14)
    for name in ("ppf", "isf", "interval"):
        assert_allclose(getattr(ours, name)(q[:2] + q[3:]), getattr(theirs, name)(q[:2] + q[3:]), rtol=1e-11)
    for name in ("mean", "var", "std", "median", "entropy"):
        assert getattr(ours, name)() == pytest.approx(getattr(theirs, name)(), rel=1e-12, abs=0)


def test_vector_distributions_agree_with_scipy():
    peers = [
        stats.multivariate_normal([1, 2], COV),
        stats.multinomial(9, [0.2, 0.3, 0.5]),
        stats.dirichlet([2, 3, 4.5]),
    ]
    for ours, theirs in zip(VECTORS, peers, strict=True):
        x = ours.sample(rng=0)
        for name in methods_of(ours, POINT_METHODS):
            assert getattr(ours, name)(x) == pytest.approx(getattr(theirs, name)(x), rel=1e-12, abs=0)
        for name in ("mean", "cov", "entropy"):
            right = getattr(theirs, name)
            assert_allclose(getattr(ours, name)(), right() if callable(right) else right, rtol=1e-12)
        assert_allclose(ours.std() ** 2, ours.cov().diagonal())


@pytest.mark.parametrize("one", UNIVARIATE, ids=name_of)
def test_floats_and_short_and_long_arrays_agree(one):
    x = [-math.inf, -1e308, -1, 0, 0.25, 1, 4, 17, 1e308, math.inf, math.nan]
    q = [0, 1e-300, 0.01, 0.5, 0.99, 1 - 1e-16, 1, math.nan]
    for name in [*methods_of(one, POINT_METHODS), "ppf", "isf"]:
        method, points = getattr(one, name), q if name in ("ppf", "isf") else x
        singles = [method(point) for point in points]
        assert {type(single) for single in singles} == {float}
        assert np.isnan(singles).tolist() == np.isnan(points).tolist()
        assert_allclose(method(points), singles, rtol=1e-15)
        assert_allclose(method(points * 20), singles * 20, rtol=1e-15)
        assert_allclose(method(points[:-1] * 20), singles[:-1] * 20, rtol=1e-15)
        assert method([]).shape == (0,)


@pytest.mark.parametrize("array", ARRAYS, ids=name_of)
def test_an_array_of_distributions_is_its_members(array):
    assert (array.shape, len(array), array[:, 1:].shape) == ((2, 3), 2, (2, 2))
    x = array.sample(4, rng=0)
    assert (
        x.shape
        == array.sample((4, 2, 3)).shape
        == (4, *array.sample().shape)
        == (4, 2, 3, *array.event_shape)
    )
    for index in np.ndindex(2, 3):
        one = array[index]
        for name in methods_of(array, SUMMARIES):
            assert_allclose(getattr(array, name)()[index], getattr(one, name)(), rtol=1e-14)
        for name in methods_of(array, POINT_METHODS):
            assert_allclose(getattr(array, name)(x)[:, *index], getattr(one, name)(x[:, *index]), rtol=1e-13)
            assert_allclose(
                getattr(array, name)(x[0, 0, 0])[index], getattr(one, name)(x[0, 0, 0]), rtol=1e-13
            )
        for name in methods_of(array, ["ppf", "isf"]):
            for q in (0.0, 0.3, 1.0, math.nan):
                assert_array_equal(getattr(array, name)(q)[index], getattr(one, name)(q))
        assert array.log_likelihood(x)[index] == pytest.approx(one.log_likelihood(x[:, *index]))
        assert array.log_likelihood(x[:, 1, 1])[index] == pytest.approx(one.log_likelihood(x[:, 1, 1]))


@pytest.mark.parametrize(
    "one",
    [
        stk.Binomial(10**15, 0.3),
        stk.Binomial(300, 1e-3),
        stk.BetaBinomial(10**9, 0.5, 40),
        stk.BetaBinomial(40, 3, 2),
    ],
    ids=name_of,
)
def test_quantiles_of_counts_are_the_least_that_reach(one):
    q = np.array([1e-200, 1e-12, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])
    k, j = one.ppf(q), one.isf(q)
    assert ((one.cdf(k - 1) < q) & (q <= one.cdf(k))).all()
    assert ((one.sf(j) <= q) & (q < one.sf(j - 1))).all()
    assert_array_equal(one.ppf(one.cdf(k)), k)


def test_a_quantile_on_a_step_takes_that_step():
    assert_array_equal(stk.Binomial(np.arange(1, 200, 2), 0.5).median(), np.arange(100))
    assert_array_equal(stk.BetaBinomial(9, 1, 1).ppf(np.arange(1, 11) / 10), np.arange(10))
    assert_array_equal(stk.Discrete(range(10)).ppf(np.arange(1, 11) / 10), np.arange(10))
    assert stk.Discrete([1, 2, 3, 4], [0, 0.5, 0.5, 0]).interval(1) == (2, 3)
    assert [stk.Binomial(5, p).interval(1) for p in (0, 0.5, 1)] == [(0, 0), (0, 5), (5, 5)]


def test_every_way_to_write_one_trial_has_the_same_quantiles():
    for p, q in [(0.9, 0.1), (0.7, 0.3), (0.1 + 0.2, 0.3), (0.5, 0.5), (0, 1), (1, 0), (1e-20, 1), (0.2, 0)]:
        ways = stk.Bernoulli(p), stk.Binomial(1, p), stk.Discrete({0: 1 - p, 1: p})
        assert len({(way.ppf(q), way.isf(q)) for way in ways}) == 1


def test_a_mapping_gives_discrete_its_probabilities():
    assert stk.Discrete({"a": 0.2, "b": 0.8}) == stk.Discrete(["a", "b"], [0.2, 0.8])
    with pytest.raises(TypeError, match="probabilities cannot be given with a mapping"):
        stk.Discrete({"a": 0.2, "b": 0.8}, [0.5, 0.5])


def test_modes():
    assert_array_equal(
        stk.Beta([3, 1, 1, 0.5, 2, 1, 0.5, 0.5], [2, 3, 0.5, 1, 0.5, 1, 0.5, 2]).mode(),
        [2 / 3, 0, 1, 0, 1, np.nan, np.nan, 0],
    )
    assert_array_equal(stk.Gamma([0.5, 1, 5], rate=2).mode(), [0, 0, 2])
    assert_array_equal(
        stk.Dirichlet([[2, 4], [1, 1], [0.5, 3]]).mode(), [[0.25, 0.75], [np.nan] * 2, [np.nan] * 2]
    )
    assert (stk.Bernoulli(0.5).mode(), stk.Binomial(3, 0.5).mode(), stk.BetaBinomial(4, 1, 1).mode()) == (
        0,
        1,
        0,
    )
    rng = np.random.default_rng(0)
    a, b = rng.gamma(1, 2, (2, 300))
    for many in (stk.Binomial(11, rng.random(300)), stk.BetaBinomial(11, a, b)):
        assert_array_equal(many.mode(), many.pmf(np.arange(12)[:, None]).argmax(0))
    outcomes = np.array([(i, j, 7 - i - j) for i in range(8) for j in range(8 - i)])
    many = stk.Multinomial(7, rng.dirichlet([1, 1, 1], 50))
    assert_array_equal(many.mode(), outcomes[many.pmf(outcomes[:, None]).argmax(0)])


@pytest.mark.parametrize("one", UNIVARIATE + VECTORS + ARRAYS, ids=name_of)
def test_samples_are_seeded_and_have_the_right_moments(one):
    x = one.sample(20_000, rng=7)
    assert_array_equal(x, one.sample(20_000, rng=np.random.default_rng(7)))
    assert (np.abs(x.mean(0) - one.mean()) <= 4.5 * one.std() / math.sqrt(len(x)) + 1e-12).all()
    assert_allclose(x.std(0), one.std(), rtol=0.06, atol=1e-12)
    assert np.shape(one.sample()) == one.shape + one.event_shape


@pytest.mark.parametrize("one", [*UNIVARIATE, *VECTORS, *ARRAYS, stk.Discrete(["a", ("b", 1)])], ids=name_of)
def test_distributions_are_immutable_values(one):
    for twin in (
        pickle.loads(pickle.dumps(one, 0)),
        copy.deepcopy(one),
        eval(repr(one), vars(stk)) if one.shape == () else one,
    ):
        assert twin == one
        assert hash(twin) == hash(one)
    assert one != stk.Normal(9, 9)
    state = one.__getstate__()
    for name, value in state.items():
        with pytest.raises(AttributeError):
            setattr(one, name, 1)
        assert not (isinstance(value, np.ndarray) and value.flags.writeable)
        with pytest.raises(ValueError, match=name):
            object.__new__(type(one)).__setstate__(state | {name: np.array([np.nan, np.nan])})


def test_any_container_dtype_and_layout_gives_the_same_float64():
    x, gamma = np.array([[0, 1, 1], [1, 0, 1]]), stk.Gamma(0.7, rate=1.1)
    arrays = [x.astype(dtype) for dtype in REAL_DTYPES] + [
        *layouts(x * 1.0).values(),
        pd.DataFrame(x),
        pl.DataFrame(x),
    ]
    for array in arrays:
        assert_array_equal(gamma.cdf(array), gamma.cdf(x.tolist()), strict=True)
        assert_array_equal(gamma.logpdf(array), gamma.logpdf(x.tolist()), strict=True)
    for missing in (
        [1, None],
        np.ma.array([1, 2], mask=[0, 1]),
        pl.Series([1, None]),
        pd.Series([1, None], dtype="Int64"),
    ):
        assert_array_equal(gamma.sf(missing), [gamma.sf(1), np.nan])


def test_points_that_fill_several_blocks():
    x = np.random.default_rng(0).integers(1, 9, (BLOCK_VALUES + 5, 2))
    for normal in (stk.Normal(1, 2), stk.Normal([1, 3], 2)):
        right = stats.norm(normal.mu, 2).logpdf(x)
        for array in (
            x,
            x.astype(np.float32, order="F"),
            pl.DataFrame(x),
            pl.DataFrame(x * 1.0),
            np.ma.array(x),
        ):
            assert_allclose(normal.logpdf(array), right, rtol=1e-14)
        assert_allclose(normal.log_likelihood(x, weights=x[:, 0]), x[:, 0] @ right, rtol=1e-12)
    assert stk.Normal([[0], [1]], 1).cdf(x[:, 0]).shape == (2, len(x))
    assert_allclose(VECTORS[0].logpdf(x), stats.multivariate_normal([1, 2], COV).logpdf(x), rtol=1e-13)
    counts = np.column_stack([x[:, 0], 9 - x[:, 0]])
    assert_allclose(stk.Multinomial(9, [0.3, 0.7]).pmf(counts), stk.Binomial(9, 0.3).pmf(x[:, 0]), rtol=1e-13)


def test_likelihood_as_a_function_of_the_parameter():
    grid = np.linspace(0, 1, 11)
    likelihood = np.exp(stk.Bernoulli(grid).log_likelihood([1, 1, 0, 1, 0]))
    assert grid[likelihood.argmax()] == pytest.approx(0.6)
    assert likelihood.max() == pytest.approx(0.03456, rel=1e-14, abs=0)
    assert stk.Bernoulli(1).log_likelihood([1, 0], weights=[3, 0]) == 0 == stk.Normal().log_likelihood([])
    assert stk.Normal().log_likelihood(1) == stk.Normal().logpdf(1)


def test_textbook_examples():
    die = stk.Discrete([1, 2, 3, 4, 5, 6], [1 / 6] * 6)
    assert (die.mean(), die.var()) == pytest.approx((3.5, 35 / 12), rel=1e-15, abs=0)
    sigmas, normal = np.array([1, 2, 3]), stk.Normal(0, 1)
    assert_allclose(normal.cdf(sigmas) - normal.cdf(-sigmas), [0.682689, 0.954500, 0.997300], atol=5e-7)
    assert normal.ppf(0.975) == pytest.approx(1.959963984540054, rel=1e-15, abs=0)
    assert stk.Normal(1, 3).add_independent(stk.Normal(2, 4)) == stk.Normal(3, 5)
    assert stk.Multinomial(3, np.full(3, 1 / 3, np.float32)).pmf([1, 1, 1]) == pytest.approx(
        2 / 9, rel=1e-14, abs=0
    )


def test_discrete_values():
    die = stk.Discrete(range(1, 7))
    assert die.expect(lambda x: x * x) == pytest.approx(91 / 6)
    assert die.expect(math.log) == pytest.approx(math.log(720) / 6)
    assert die.expect(lambda x: 6 if x > 4 else 0) == pytest.approx(2)
    assert stk.Discrete([0, 2], [0, 1]).expect(lambda x: 1 / x) == 0.5
    assert stk.Discrete(1e15 + np.array([0, 1, 1])).var() == pytest.approx(2 / 9, rel=1e-15, abs=0)
    repeated = stk.Discrete([2, 1, 2], [0.3, 0.4, 0.3])
    assert (repeated.pmf(2), repeated.mode()) == (0.6, 2)
    assert stk.Discrete([0, 1], [1, 1e-30]).logcdf(0) == -1e-30

    coins = stk.Discrete(["fair", "bent", ("two", "heads")], [0.25, 0.5, 0.25])
    assert (coins.mode(), coins.pmf("fair"), coins.pmf(("two", "heads"))) == ("bent", 0.25, 0.25)
    assert_array_equal(coins.pmf(["bent", "other", None]), [0.5, 0, np.nan])
    assert coins.log_likelihood(pl.Series(["bent", "fair"])) == pytest.approx(math.log(1 / 8))
    assert coins.expect(len) == 3.5
    assert set(coins.sample(50, rng=0)) == set(coins.values)
    assert stk.Discrete([2**60, 2**60 + 1], [0.25, 0.75]).pmf(2**60) == 0.25


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: stk.Normal(0, 0), ValueError, "sigma must be positive"),
        (lambda: stk.Normal(math.nan, 1), ValueError, "mu must be finite"),
        (lambda: stk.Normal("0", 1), TypeError, "mu must hold real numbers"),
        (lambda: stk.Beta([1, -1], 1), ValueError, "a must be positive.* at index 1"),
        (lambda: stk.Beta([1, 2], [1, 2, 3]), ValueError, "a and b must broadcast"),
        (lambda: stk.Beta([1, 2], 1).cdf([0, 0, 0]), ValueError, "x and parameters must broadcast"),
        (lambda: stk.Gamma(1), TypeError, "exactly one of rate and scale"),
        (lambda: stk.Gamma(1, rate=1, scale=1), TypeError, "exactly one of rate and scale"),
        (lambda: stk.Gamma(1, scale=0), ValueError, "scale must be positive"),
        (lambda: stk.Bernoulli(1.5), ValueError, "p must be between 0 and 1"),
        (lambda: stk.Binomial(2.5, 0.5), ValueError, "n must be a whole number"),
        (lambda: stk.Binomial([5, 6], 0.5).log_likelihood([1, 2]), ValueError, "n has a value for each"),
        (lambda: stk.Multinomial(3, [0.5, 0.4]), ValueError, "p must sum to 1"),
        (lambda: stk.Multinomial(3, [0.5, 0.5]).pmf([1, 1, 1]), ValueError, "x must have 2 values"),
        (lambda: stk.Dirichlet([1]), ValueError, "alpha must have at least two"),
        (lambda: stk.Dirichlet([1, 1]).pdf(0.5), ValueError, "x must have 2 values"),
        (
            lambda: stk.MultivariateNormal([0, 0], [[1, 1], [1, 1]]),
            ValueError,
            "cov must be positive definite",
        ),
        (lambda: stk.MultivariateNormal([0, 0], [[1, 0.5], [0, 1]]), ValueError, "cov must be symmetric"),
        (lambda: stk.MultivariateNormal([0, 0], np.eye(3)), ValueError, "cov must be 2 by 2"),
        (lambda: stk.Discrete([1, 2], [1.0]), ValueError, "probabilities must have a number for each"),
        (lambda: stk.Discrete([]), ValueError, "values must not be empty"),
        (lambda: stk.Discrete(["a"]).mean(), TypeError, "values must be numbers"),
        (lambda: stk.Discrete(["a"]).cdf(0), TypeError, "values must be numbers"),
        (lambda: stk.Normal().ppf(95), ValueError, "q must be between 0 and 1"),
        (lambda: stk.Normal().interval(95), ValueError, "level must be between 0 and 1"),
        (lambda: stk.Normal().sample(-1), ValueError, "size must be at least 0"),
        (lambda: stk.Normal([0, 1]).sample((1,)), ValueError, "size must take in"),
        (lambda: stk.Normal().add_independent(3), TypeError, "other must be a Normal"),
        (lambda: list(stk.Normal()), TypeError, "one distribution"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
