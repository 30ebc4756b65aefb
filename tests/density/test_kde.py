import copy
import pickle

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import statkern as stk
from statkern._kernels.density.binning import spread
from statkern.input import view_of
from statkern.reference import density as reference
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts

RULES = ["scott", "silverman", "isj"]
OPEN = (-np.inf, np.inf)


def correlated(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns)).cumsum(1) * np.arange(1, columns + 1)


def assert_matches_oracle(kde, points, rows, weights, bounds=None, periods=3):
    fixed = rows.tolist(), weights.tolist(), kde.covariance_.tolist(), bounds, periods
    expected = [reference.kde_logpdf(point, *fixed) for point in points.tolist()]
    assert_allclose(kde.logpdf(points), expected, rtol=1e-13, atol=1e-13)


@pytest.mark.any_tier
def test_oracle_agrees_with_mpmath():
    covariance, offset = mpmath.matrix([[2, 1], [1, 3]]), mpmath.matrix([0.5, -2])
    exact = -(offset.T * covariance**-1 * offset)[0] / 2 - mpmath.log(2 * mpmath.pi * mpmath.sqrt(5))
    assert_allclose(reference.kde_logpdf([1.5, 0], [[1, 2]], [7], [[2, 1], [1, 3]]), float(exact), 1e-15)
    # Reflection between two walls solves the heat equation with insulated ends.
    terms = (
        mpmath.cospi(k * 0.25) * mpmath.cospi(k * 0.5) * mpmath.exp(-((k * mpmath.pi) ** 2) / 8)
        for k in range(1, 9)
    )
    exact = mpmath.log(1 + 2 * mpmath.fsum(terms))
    assert_allclose(reference.kde_logpdf([0.5], [[0.25]], [1], [[0.25]], [(0, 1)]), float(exact), atol=1e-15)


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("rows", [1, 7, 31, 32, 33, 1023, 1025, 4097])
def test_matches_oracle_around_boundaries(rows, columns):
    x, weights = correlated(rows, columns), np.random.default_rng(1).random(rows) + 1
    points = correlated(3, columns, 1) * [[1], [3], [1000]]
    assert_matches_oracle(stk.KDE(0.7).fit(x), points, x, np.ones(rows))
    if rows > 7:
        assert_matches_oracle(stk.KDE().fit(x + 1e9, weights=weights), points + 1e9, x + 1e9, weights)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=6), st.floats(0.001, 3), st.sampled_from([0, 1, 2]))
def test_any_bounded_sample(values, bandwidth, kind):
    bounds = [(0, 1), (0, np.inf), (-np.inf, 1)][kind]
    points = np.array(values)[:, None]
    kde = stk.KDE(bandwidth, bounds).fit(points[1:])
    assert_matches_oracle(kde, points, points[1:], np.ones(len(values) - 1), [bounds], periods=16)


def test_bounds_in_several_dimensions():
    x, bounds = np.random.default_rng(0).random((26, 3)), [(0, 1), OPEN, (0, np.inf)]
    kde = stk.KDE(bounds=[(0, 1), (None, None), (0, None)]).fit(x[6:])
    assert_matches_oracle(kde, x[:6], x[6:], np.ones(20), bounds)
    assert_array_equal(kde.pdf([[2, 0, 0], [0, np.inf, 0], [2, np.nan, 0]]), [0, 0, np.nan])


def test_no_loss_at_a_bound():
    kde = stk.KDE(bounds=(0, 1)).fit(np.linspace(0, 1, 1000))
    assert_allclose(kde.pdf([0, 0.5, 1]), 1, rtol=0.01)
    assert_allclose(kde.grid().density, 1, rtol=0.01)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("weights", [None, np.linspace(0, 0.01, 300)], ids=["plain", "weighted"])
def test_named_rules_are_scipys(rule, columns, weights):
    x, points = correlated(300, columns), correlated(131, columns, 1)
    ours = stk.KDE(rule).fit(x, weights=weights, weight_kind="reliability")
    theirs = scipy.stats.gaussian_kde(x.T, rule, weights)
    assert_allclose(ours.covariance_, theirs.covariance, rtol=1e-13)
    assert_allclose(ours.pdf(points), theirs(points.T), rtol=1e-12)


@pytest.mark.parametrize("rule", RULES)
def test_rules_follow_scale_and_weights(rule):
    x, counts = correlated(500, 1)[:, 0], np.arange(500) % 3
    plain = stk.KDE(rule).fit(x)
    for scale in (1000, 1e-200, 1e200):
        scaled = stk.KDE(rule).fit(x * scale)
        assert_allclose(scaled.bandwidth_, plain.bandwidth_ * scale, rtol=1e-10)
        assert_allclose(scaled.pdf(scale) * scale, plain.pdf(1), rtol=1e-10)
        assert_allclose(scaled.grid().density * scale, plain.grid().density, atol=1e-9)
    padded = stk.KDE(rule).fit(np.r_[x, 1e6, -50], weights=np.r_[np.ones(500), 0, 0])
    assert_allclose(padded.bandwidth_, plain.bandwidth_, rtol=1e-10)
    weighted, repeated = stk.KDE(rule).fit(x, weights=counts), stk.KDE(rule).fit(np.repeat(x, counts))
    assert_allclose(weighted.pdf(x), repeated.pdf(x), rtol=1e-9)


@pytest.mark.any_tier
def test_isj_finds_the_best_bandwidth_for_each_peak():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(100_000)
    best = (4 / 3 / len(x)) ** 0.2
    assert_allclose(stk.KDE("isj").fit(x).bandwidth_, best, rtol=0.08)
    assert_allclose(stk.KDE("isj").fit(x.round(2)).bandwidth_, best, rtol=0.08)
    assert_allclose(stk.KDE("isj").fit(np.r_[x, 1e12]).bandwidth_, best, rtol=0.08)
    for gap in (30, 1000):
        assert_allclose(stk.KDE("isj").fit(x + gap * (np.arange(len(x)) % 2)).bandwidth_, best * 2**0.2, 0.08)
    with pytest.warns(RuntimeWarning, match="no solution"):
        assert stk.KDE("isj").fit([0, 1]).bandwidth_ == stk.KDE("silverman").fit([0, 1]).bandwidth_


@pytest.mark.parametrize("shape", [(9,), (4, 6), (3, 4, 5)])
@pytest.mark.parametrize("rows", [1, 9, 257, 600])
def test_linear_binning_matches_oracle(shape, rows):
    rng = np.random.default_rng(rows)
    spacing = np.arange(1.0, len(shape) + 1)
    x = (rng.random((rows, len(shape))) * np.subtract(shape, 1)).round(1) * spacing - 1
    weights = rng.random(rows)
    expected = reference.linear_binning(
        x, weights, [np.arange(n) * step - 1 for n, step in zip(shape, spacing, strict=True)]
    )
    masses = spread(view_of(x), view_of(weights), -np.ones(len(shape)), spacing, shape)
    assert_allclose(masses, expected, atol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.01, 0.2, 2])
@pytest.mark.parametrize("bounds", [None, (0, 1), (0, None), (None, 1)])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-4, 0])
def test_grid_keeps_its_stated_error(bandwidth, bounds, tolerance):
    # Spikes are the worst case, and those on the bounds meet their own reflections.
    x = np.repeat([0, 0.3137, 1], [500, 2000, 500])
    kde = stk.KDE(bandwidth, bounds).fit(x, weights=np.linspace(1, 2, len(x)))
    points, density = kde.grid(301, tolerance=tolerance)
    peak = stk.KDE(bandwidth, bounds).fit([0.3137]).pdf(0.3137)
    error = np.abs(density - kde.pdf(points)).max()
    assert 0 < error <= tolerance * peak if tolerance else error == 0
    assert density.min() >= 0
    assert_allclose(np.trapezoid(density, points), 1, atol=2e-3)


@pytest.mark.parametrize(
    ("bandwidth", "bounds", "n"),
    [("scott", None, (40, 31)), ([0.3, 1], [(0, None), (0, 30)], 35), ([2, 4, 6], None, (12, 13, 14))],
)
def test_grid_in_several_dimensions(bandwidth, bounds, n):
    columns = np.size(n) if np.ndim(n) else 2
    x = np.abs(correlated(30_000, columns)).round()
    kde = stk.KDE(bandwidth, bounds).fit(x)
    points, density = kde.grid(n, tolerance=0.03)
    exact = kde.pdf(np.stack(np.meshgrid(*points, indexing="ij"), -1))
    assert 0 < np.abs(density - exact).max() <= 0.03 / np.sqrt(np.linalg.det(2 * np.pi * kde.covariance_))


@pytest.mark.parametrize("x", [[0, 1, 1e9] * 100, 1e15 + np.arange(300.0)], ids=["outlier", "offset"])
def test_grid_is_exact_where_binning_cannot_be_fine_enough(x):
    kde = stk.KDE(1).fit(x)
    points, density = kde.grid()
    assert_array_equal(density, kde.pdf(points))


@pytest.mark.parametrize("scale", [1e-310, 1e-99, 1e99, 1e307])
def test_grid_ignores_the_scale_of_the_weights(scale):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal(5000), rng.integers(1, 9, 5000)
    expected = stk.KDE(0.2).fit(x, weights=weights).grid().density
    np.testing.assert_allclose(
        stk.KDE(0.2).fit(x, weights=weights * scale).grid().density, expected, atol=1e-12
    )


def test_extreme_weights_and_distances():
    kde = stk.KDE(1).fit([0, 100], weights=[1e300, 1e-300])
    peak = -np.log(2 * np.pi) / 2
    assert_allclose(kde.logpdf([0, 100]), [peak, peak - 600 * np.log(10)], rtol=1e-14)
    assert kde.logpdf(1e300) == -np.inf
    assert stk.KDE().fit(correlated(9000, 2) / 100).pdf([1.7e308, 1.7e308]) == 0


@pytest.mark.parametrize("columns", [1, 2])
def test_same_bits_on_any_thread_count(columns):
    x = correlated(200_001, columns)

    def compute():
        kde = stk.KDE(0.5).fit(x, weights=np.abs(x[:, 0]))
        return kde.logpdf(x[:130]), kde.grid().density

    assert_same_bits_on_any_thread_count(compute)


def test_dtypes_layouts_and_tables():
    x = np.random.default_rng(0).integers(100, size=(40, 2))
    for dtype in REAL_DTYPES[1:]:
        for array in layouts(x.astype(dtype)).values():
            assert_allclose(stk.KDE().fit(array).pdf(array), stk.KDE().fit(x * 1.0).pdf(x), rtol=1e-13)
    for table in (pd.DataFrame(x, columns=["a", "b"]), pl.DataFrame(x, ["a", "b"])):
        assert_allclose(stk.KDE().fit(table).pdf(table[["b", "a"]]), stk.KDE().fit(x).pdf(x), rtol=1e-13)


@pytest.mark.any_tier
def test_shapes():
    line, plane = stk.KDE(1).fit([0, 1]), stk.KDE(1).fit([[0, 1]])
    assert [np.shape(line.pdf(np.zeros(shape))) for shape in [(), (0,), (2, 3)]] == [(), (0,), (2, 3)]
    assert [np.shape(plane.pdf(np.zeros(shape))) for shape in [(2,), (0, 2), (3, 4, 2)]] == [(), (0,), (3, 4)]
    assert [np.shape(kde.sample(size)) for kde in (line, plane) for size in (None, 5)] == [
        (),
        (5,),
        (2,),
        (5, 2),
    ]


@pytest.mark.any_tier
@pytest.mark.parametrize("bounds", [None, (0, 1), (0, None), (None, 1)])
def test_samples_follow_the_density(bounds):
    kde = stk.KDE(0.5, bounds).fit([0, 0.2, 1], weights=[1, 5, 2])
    points, density = kde.grid(4000)
    cumulative = np.r_[0, np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(points))]
    draws = kde.sample(50_000, rng=0)
    assert scipy.stats.kstest(draws, lambda x: np.interp(x, points, cumulative)).pvalue > 0.001
    assert_array_equal(draws, kde.sample(50_000, rng=0))


@pytest.mark.any_tier
def test_samples_have_the_covariance_of_data_plus_kernel():
    x = correlated(20, 2)
    kde = stk.KDE().fit(x)
    assert_allclose(np.cov(kde.sample(200_000, 0).T), np.cov(x.T, ddof=0) + kde.covariance_, rtol=0.02)


@pytest.mark.any_tier
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda kde: pickle.loads(pickle.dumps(kde))])
@pytest.mark.parametrize(("shape", "bounds"), [((60,), (-9, None)), ((30, 2), None)])
def test_owns_its_data_and_copies_exactly(duplicate, shape, bounds):
    x, weights = correlated(60, 1).astype(np.float32).reshape(shape), np.arange(1.0, shape[0] + 1)
    kde, points = duplicate(stk.KDE(bounds=bounds)).fit(x, weights=weights), x.copy()
    before = kde.pdf(points)
    x[0], weights[0] = np.nan, 99
    with pytest.raises(ValueError, match="x must be finite"):
        kde.fit(x)
    assert_array_equal(kde.pdf(points), before)
    assert_array_equal(duplicate(kde).pdf(points), before)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.KDE("best"), "bandwidth must be one of"),
        (lambda: stk.KDE(0), "bandwidth must be"),
        (lambda: stk.KDE(bounds=(1, 1)), "bounds must be"),
        (lambda: stk.KDE().pdf(0), "not fitted"),
        (lambda: stk.KDE().fit([]), "not empty"),
        (lambda: stk.KDE().fit([1]), "more than one row"),
        (lambda: stk.KDE().fit([1, 2], weights=[0.5, 0.5 + 1e-9]), "weight_kind='reliability'"),
        (lambda: stk.KDE().fit([1, 2], weights=[0, 0]), "weights must have a value above 0"),
        (lambda: stk.KDE().fit([1, 2], weights=[1, -1]), "weights must be finite and not negative"),
        (lambda: stk.KDE().fit([[1, 5], [2, 5]]), "constant in column 1"),
        (lambda: stk.KDE().fit([[1, 2], [2, 4], [4, 8]]), "linear function"),
        (lambda: stk.KDE().fit([[1, 2], [np.inf, 4]]), "row 1, column 0"),
        (lambda: stk.KDE().fit([1, None, 3]), "missing value .* at index 1"),
        (lambda: stk.KDE("isj").fit(np.eye(2)), "one dimension"),
        (lambda: stk.KDE([1, 2]).fit([1, 2]), "bandwidth is for 2 columns"),
        (lambda: stk.KDE(bounds=(0, 1)).fit([0, 2]), "outside the bounds"),
        (lambda: stk.KDE(1e6, (0, 1)).fit([0]), "reflections"),
        (lambda: stk.KDE(1).fit(np.eye(2)).pdf([1, 2, 3]), "x must have 2 columns"),
        (lambda: stk.KDE(1).fit([0]).grid(1), "n must be at least 2"),
        (lambda: stk.KDE(1).fit(np.eye(9)).grid(), "use pdf"),
        (lambda: stk.KDE(1).fit([0]).grid(tolerance=1), "tolerance"),
        (lambda: stk.KDE(1).fit([0]).sample(-1), "size"),
        (
            lambda: stk.KDE().__setstate__(stk.KDE(1).fit([0]).__getstate__() | {"kernel_std": np.ones(2)}),
            "kernel_std",
        ),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.any_tier
def test_a_row_is_matched_by_its_names():
    frame = pd.DataFrame(correlated(50, 2) + np.array([0, 5]), columns=["a", "b"])
    kde, row = stk.KDE().fit(frame), frame.iloc[0]
    assert kde.pdf(row[["b", "a"]]) == kde.pdf(row) == kde.pdf(row.to_numpy())
    with pytest.raises(ValueError, match="x lacks column 'a'"):
        kde.pdf(row.rename({"a": "c"}))


@pytest.mark.any_tier
def test_a_pipelines_target_is_not_taken_for_weights():
    x = np.arange(10.0)[:, None]
    assert make_pipeline(stk.KDE(1.0)).fit(x)[0].pdf(1) == stk.KDE(1.0).fit(x).pdf(1)
    with pytest.raises(TypeError, match="pass them as weights="):
        make_pipeline(stk.KDE(1.0)).fit(x, x[:, 0] >= 5)


@pytest.mark.any_tier
def test_integers_are_refused_where_their_rounding_would_show():
    steps = np.array([1, 2, 4, 9])
    for bandwidth in ("scott", 3.0):
        for x in (2**60 + steps, 2**60 + 1000 * steps, pd.DataFrame({"a": steps / 2, "b": 2**60 + steps})):
            with pytest.raises(ValueError, match="subtract an offset"):
                stk.KDE(bandwidth).fit(x)
    with pytest.raises(ValueError, match="subtract an offset"):
        stk.KDE(3.0).fit([2.0**60]).pdf(2**60 + steps)
    times = 10**12 * steps + 1
    assert_allclose(
        stk.KDE().fit(2**60 + times).pdf(2**60 + times), stk.KDE().fit(times).pdf(times), rtol=1e-9
    )
