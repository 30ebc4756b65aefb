import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.decomposition import PCA

import statkern as stk

pytestmark = pytest.mark.any_tier

RNG = np.random.default_rng(0)
X = np.r_[
    RNG.standard_normal((200, 3)) @ [[1, 1, 0], [0, 1, 0], [0, 0, 3]], 9 + RNG.standard_normal((100, 3))
]
AWKWARD = [r"$\broken{$", "_hidden", "50% & <b>"]


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_sharp_posterior_is_smooth_beside_a_wide_prior(ax):
    posterior = stk.Beta(1, 1).posterior(3000, 100_000)
    assert stk.plot.distribution(stk.Beta(1, 1), posterior, ax=ax) is ax
    for line in ax.lines:
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(1, abs=0.01)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Beta(1, 1)", "Beta(3001, 97001)"]


def test_a_flat_prior_leaves_room_to_tell_posteriors_apart(ax):
    stk.plot.distribution(stk.Beta(1, 1), stk.Beta(201, 9801), stk.Beta(237, 9765), ax=ax)
    low, high = ax.get_xlim()
    assert low < 0.015 < 0.03 < high < 0.05


def test_calls_on_one_axes_share_its_legend_and_differ_in_colour(ax):
    for column in (0, 1):
        stk.plot.histogram(X[:, column], label=AWKWARD[column], ax=ax)
    stk.plot.distribution(stk.Discrete([1, 2]), stk.Discrete([1, 3]), ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        *AWKWARD[:2],
        "Discrete 1",
        "Discrete 2",
    ]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_a_mixture_shows_its_narrow_components(ax):
    stk.plot.distribution(stk.BetaMixture([0.9, 0.1], [2, 9e6], [2, 1e6]), ax=ax)
    x, y = ax.lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.01)
    assert ax.get_ylim()[1] > y.max() > 400


def test_a_pole_does_not_flatten_a_posterior(ax):
    stk.plot.distribution(stk.Beta(0.5, 0.5), stk.Gamma(300, rate=1000), ax=ax)
    assert ax.get_ylim()[1] == pytest.approx(1.05 * ax.lines[1].get_ydata().max(), rel=0.01)
    assert ax.get_legend().get_texts()[1].get_text() == "Gamma(300, rate=1000)"


@pytest.mark.parametrize("count", [2, 20, 300])
def test_evenly_spread_whole_numbers_give_level_bars(ax, count):
    heights = stk.plot.histogram(np.arange(3000) % count, kde=False, ax=ax).patches[0].get_data().values
    np.testing.assert_allclose(heights[:-1], heights[0])


def test_rows_of_no_weight_are_not_drawn(ax):
    stk.plot.histogram([0.5, 1.5, 1e6], weights=[1, 2, 0], ax=ax)
    assert ax.patches[0].get_data().edges[-1] == 1.5


def test_columns_keep_names_that_are_numbers(ax):
    stk.plot.correlation(pd.DataFrame(X, columns=[2020, 2021, 2022]), ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["2020", "2021", "2022"]


def test_clusters_follow_the_fit_and_differ_in_colour(ax):
    model = stk.GaussianMixture(12, random_state=0).fit(pd.DataFrame(X, columns=list("abc")))
    stk.plot.clusters(model.set_params(covariance_type="diag"), X, columns=("c", "a"), ax=ax)
    points = ax.collections[0]
    assert len(np.unique(points.to_rgba(points.get_array()), axis=0)) == len(set(model.predict(X))) > 10
    assert ax.get_xlabel() == "c"
    assert (ax.texts[7].get_text(), *ax.texts[7].xy) == ("7", *model.means_[7, [2, 0]])


def test_masses_are_drawn_at_whole_numbers(ax):
    stk.plot.distribution(stk.Binomial(4, [0.5, 0.25]), ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[0:5, np.array([1, 4, 6, 4, 1]) / 16])
    assert len(ax.lines) == 2


def test_rates_are_ranked(ax):
    comparison = stk.compare_rates([20, 32, 1], [1000] * 3, labels=list("abc"))
    stk.plot.rates(comparison, top=2, ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["b", "a"]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [comparison.low[1], comparison.high[1]]


@pytest.mark.parametrize("span", [None, (-1, 1)])
def test_bars_and_estimate_share_a_scale(ax, span):
    stk.plot.histogram([*np.random.default_rng(0).standard_normal(5000), None], range=span, ax=ax)
    heights, edges, _ = ax.patches[0].get_data()
    area = np.trapezoid(ax.lines[0].get_ydata(), ax.lines[0].get_xdata())
    assert heights @ np.diff(edges) == pytest.approx(area, abs=0.01)


@pytest.mark.parametrize("values", [[3, 3, 3], stk.Histogram(2, (2, 4)).update([3, None])])
def test_a_histogram_may_have_no_estimate(ax, values):
    heights, edges, _ = stk.plot.histogram(values, ax=ax).patches[0].get_data()
    assert (heights @ np.diff(edges), len(ax.lines)) == (pytest.approx(1), 0)


@pytest.mark.parametrize("data", [X, stk.Covariance().update(X), stk.Profile().update(X)])
def test_correlations(ax, data):
    np.testing.assert_allclose(stk.plot.correlation(data, ax=ax).images[0].get_array(), np.corrcoef(X.T))


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_an_ellipse_is_one_deviation_from_its_mean(ax, kind):
    model = stk.GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    stk.plot.clusters(model, X, columns=(1, 0), ax=ax)
    covariance = model.covariances_ if kind == "tied" else model.covariances_[0]
    plane = (covariance if covariance.ndim == 2 else np.eye(3) * covariance)[1::-1, 1::-1]
    offsets = ax.lines[1].get_xydata() - model.means_[0, 1::-1]
    np.testing.assert_allclose(np.einsum("ij,jk,ik->i", offsets, np.linalg.inv(plane), offsets), 1)


def test_explained_variance_adds_up(ax):
    assert stk.plot.explained_variance(stk.PCA().fit(X), ax=ax).lines[0].get_ydata()[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: stk.plot.distribution(stk.Normal([0, 1, 2], 1), labels=AWKWARD, ax=ax),
        lambda ax: stk.plot.distribution(stk.Discrete(AWKWARD), ax=ax),
        lambda ax: stk.plot.rates(stk.compare_rates([1, 2, 3], [9] * 3, labels=AWKWARD), ax=ax),
        lambda ax: stk.plot.histogram(pd.Series(X[:, 0], name=AWKWARD[0]), ax=ax),
        lambda ax: stk.plot.correlation(pd.DataFrame(X, columns=AWKWARD), ax=ax),
        lambda ax: stk.plot.clusters(
            stk.KMeans(2).fit(X), pd.DataFrame(X, columns=AWKWARD), columns=AWKWARD[:2], ax=ax
        ),
    ],
)
def test_users_text_stays_text(ax, draw):
    draw(ax).figure.savefig(io.BytesIO(), format="raw", dpi=30)
    assert AWKWARD[0] in {text.get_text() for text in ax.findobj(Text)}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: stk.plot.distribution(stk.Dirichlet([1, 1])), "a distribution of one number"),
        (lambda: stk.plot.distribution(stk.Normal(np.zeros(10**6), 1)), "at most 50"),
        (lambda: stk.plot.distribution(stk.Normal(0, 1), stk.Bernoulli(0.5)), "all have densities or"),
        (lambda: stk.plot.distribution(stk.Normal(0, 1), labels="ab"), "labels must have one entry"),
        (lambda: stk.plot.distribution(stk.Discrete(["a"]), stk.Bernoulli(0.5)), "only with another"),
        (lambda: stk.plot.histogram([1, 2], weights=[0, 0]), "x has no values"),
        (lambda: stk.plot.histogram(stk.Histogram(2, (0, 1))), "x has no values"),
        (lambda: stk.plot.clusters(stk.KMeans(2).fit(X[:, :1]), X[:, :1]), "must have two columns"),
        (lambda: stk.plot.rates([1, 2]), "a result of compare_rates"),
        (lambda: stk.plot.histogram([None]), "x has no values"),
        (lambda: stk.plot.correlation(X, labels=["a"]), "3 numeric columns, and labels names 1"),
        (lambda: stk.plot.clusters(stk.KMeans(2).fit(X), X, columns=("a", 0)), "'a', which X lacks"),
        (lambda: stk.plot.explained_variance(stk.PCA()), "not fitted"),
        (lambda: stk.plot.explained_variance(PCA()), "statkern's PCA, not sklearn.PCA"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()
