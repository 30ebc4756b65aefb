"""Filters and bounds never change a label."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import statkern as stk
from statkern._kernels.cluster import centroids
from statkern.cluster.passes import nearest_labels
from statkern.cluster.tracking import Tracker, neighbourly_order
from statkern.input import View
from statkern.reference import cluster as reference
from tests.cluster.data import HARD, hard_blobs, nearest_by_numpy

# Swept; screened in float32; screened in bytes, in one group and in several.
SHAPES = [(700, 3, 9), (500, 17, 30), (1100, 5, 520), (300, 131, 7), (2200, 20, 135)]


def step(X, centres, weights=None):
    labels, means, totals = np.empty(len(X), np.int32), np.empty_like(centres), np.empty(len(centres))
    centroids.step(View(X), weights, centres, labels, means, totals)
    return labels, means, totals


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("rows", "columns", "clusters"), SHAPES)
def test_labels_are_exact_as_the_centres_move(kind, rows, columns, clusters):
    X = hard_blobs(kind, rows, columns)
    centres, tracker = X[:clusters].copy(), Tracker(View(X), None, clusters)
    for _ in range(5):
        labels, means, _ = step(X, centres)
        np.testing.assert_array_equal(tracker.labels(centres), labels)
        earlier, centres = centres, means
    np.testing.assert_array_equal(labels, nearest_by_numpy(X, earlier))


@pytest.mark.parametrize("columns", [1, 2, 7, 8, 9, 15, 16, 17, 33, 49, 63, 64, 65, 128, 129, 260])
def test_sizes_around_vectors_panels_and_batches(columns):
    for rows, clusters in [(12, 5), (13, 1), (63, 63), (65, 64), (129, 65), (257, 4), (140, 129)]:
        X = hard_blobs("lattice", rows, columns)
        centres = X[:clusters] + 0.5
        np.testing.assert_array_equal(nearest_labels(X, centres), nearest_by_numpy(X, centres))


def test_rows_too_long_to_code():
    X = np.random.default_rng(0).integers(3, size=(14, 2**16 + 1), dtype=np.uint8)
    centres = X[:3] * 0.5
    np.testing.assert_array_equal(nearest_labels(X, centres), nearest_by_numpy(X, centres))


@pytest.mark.parametrize(("columns", "clusters"), [(2, 20), (6, 600), (64, 140)])
@pytest.mark.parametrize("gap", [0, 1e-15, 1e-8, 1e-4])
def test_rows_almost_between_two_centres(columns, clusters, gap):
    rng = np.random.default_rng(1)
    centres = np.repeat(rng.standard_normal((clusters // 2, columns)), 2, axis=0)
    centres += 0.01 * rng.standard_normal(centres.shape)
    X = np.repeat((centres[::2] + centres[1::2]) / 2, 3, axis=0)
    X += gap * rng.standard_normal(X.shape)
    centres, tracker = rng.permutation(centres), Tracker(View(X), None, clusters)
    for _ in range(3):
        np.testing.assert_array_equal(tracker.labels(centres), nearest_by_numpy(X, centres))
        centres = centres + gap * rng.standard_normal(centres.shape)


@pytest.mark.parametrize("far", [1e5, 1e12, 1e40, 1e308])
@pytest.mark.parametrize(("columns", "clusters"), [(3, 10), (60, 130)])
def test_a_centre_leaves_the_frame_and_returns(far, columns, clusters):
    X = hard_blobs("blobs", 300, columns)
    X[-1] = far
    home, tracker = X[:clusters].copy(), Tracker(View(X), None, clusters)
    away = np.r_[home[:-2], np.full((2, columns), far) * [[-1], [0.9]]]
    for centres in (home, away, home, away):
        np.testing.assert_array_equal(tracker.labels(centres), nearest_by_numpy(X, centres))


@given(st.data(), st.sampled_from([1, 3, 50]))
def test_any_finite_values_get_the_oracles_labels(data, columns):
    values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-2, 2).map(float)
    X = data.draw(arrays(float, (14, columns), elements=values))
    centres = data.draw(arrays(float, (3, columns), elements=values))
    for row, label in zip(X.tolist(), nearest_labels(X, centres), strict=True):
        if label != (expected := reference.nearest(row, centres.tolist())[1]):
            # Only a far row may differ, if it is as near to the centres' bisector as its own rounding.
            x, a, b = (
                np.array([*map(Fraction, point)]) for point in (row, centres[label], centres[expected])
            )
            assert max(abs(a - b)) ** 2 <= sum((x - a) ** 2) / 2**29
            assert abs((a - b) @ (2 * x - a - b)) < abs(a - b) @ (abs(x - a) + abs(x - b)) / 2**46


@pytest.mark.parametrize("far", [1e9, 1e17, 1e40, 1e300])
@pytest.mark.parametrize(
    ("rows", "columns", "clusters"), [(5, 1, 2), (90, 3, 11), (90, 60, 2), (90, 60, 130)]
)
def test_a_far_row_goes_to_the_centre_on_its_side(far, rows, columns, clusters):
    X, centres = hard_blobs("blobs", rows, columns), hard_blobs("blobs", clusters, columns, seed=1)
    expected = (X[:5] @ centres.T).argmax(axis=1)
    X[:5] *= far
    np.testing.assert_array_equal(nearest_labels(X, centres)[:5], expected)
    tracker = Tracker(View(X), None, clusters)
    for _ in range(3):
        np.testing.assert_array_equal(tracker.labels(centres)[:5], expected)
        centres = centres * 1.001


@pytest.mark.parametrize("far", [1e9, 1e17, 1e300])
@pytest.mark.parametrize("columns", [2, 60])
def test_a_column_that_all_centres_share_changes_no_label(far, columns):
    X, centres = hard_blobs("blobs", 50, columns), hard_blobs("blobs", 9, columns, seed=1)
    centres[:, 0] = 0
    expected = nearest_labels(X, centres)
    X[::2, 0] = far
    np.testing.assert_array_equal(nearest_labels(X, centres), expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["blobs", "near overflow"])
def test_the_step_without_python_objects(kind, weighted):
    X = hard_blobs(kind, 60, 9)
    weights = np.random.default_rng(0).random(60) * 1e200 if weighted else None
    labels, means, totals = step(X, X[:4].copy(), weights)
    assert means.tolist() == reference.kmeans(X.tolist(), X[:4].tolist(), 1, weights).centres
    np.testing.assert_allclose(totals, np.bincount(labels, weights), rtol=1e-14)


def test_near_centres_stand_together():
    rng = np.random.default_rng(0)
    blob = rng.integers(7, size=600)
    order = neighbourly_order(100 * np.eye(7)[blob] + rng.standard_normal((600, 7)))
    assert sorted(order) == list(range(600))
    assert np.count_nonzero(np.diff(blob[order])) == 6


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("rows", "columns", "clusters"), [(5, 2, 2), (70, 3, 1), (300, 19, 5), (300, 50, 120)]
)
@pytest.mark.parametrize(("dtype", "order"), [("d", "C"), ("d", "F"), ("f", "C")])
def test_labelling_notices_values_that_are_not_finite(bad, rows, columns, clusters, dtype, order):
    centres = hard_blobs("blobs", clusters, columns)
    model = stk.KMeans(clusters, init=centres).fit(centres)
    for first, stop in [(0, 1), (rows // 2, rows // 2 + 1), (rows - 1, rows), (1, rows), (rows // 2, rows)]:
        X = np.array(hard_blobs("blobs", rows, columns), dtype, order=order)
        X[first:stop, -1] = bad
        for method in (model.predict, model.score):
            with pytest.raises(ValueError, match=f"X must be finite.* row {first}, column {columns - 1}"):
                method(X)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("columns", "clusters"), [(1, 3), (11, 40), (100, 62), (100, 63), (1024, 3)])
def test_a_single_pass_by_rows_and_by_columns(kind, columns, clusters):
    X = hard_blobs(kind, 135, columns)
    expected = nearest_by_numpy(X, X[-clusters:])
    for rows in (X, np.asfortranarray(X)):
        np.testing.assert_array_equal(nearest_labels(rows, X[-clusters:]), expected)


@pytest.mark.parametrize("kind", ["blobs", "one wide column", "heavy tails", "duplicates", "lattice"])
@pytest.mark.parametrize("largest", [1e-40, 1e-17, 1, 1e17, 3e38])
@pytest.mark.parametrize(("columns", "clusters"), [(4, 9), (16, 9), (37, 9), (37, 120)])
def test_float32_rows_of_any_scale(kind, largest, columns, clusters):
    X = hard_blobs(kind, 135, columns)
    centres, X = X[:clusters] * (largest / abs(X).max()), np.float32(X * (largest / abs(X).max()))
    X[70, :2] = 3e38, -3e38
    np.testing.assert_array_equal(nearest_labels(X[::-1], centres)[::-1], nearest_by_numpy(X, centres))
    np.testing.assert_array_equal(nearest_labels(X, centres), nearest_by_numpy(X, centres))


@pytest.mark.parametrize("dtype", ["d", "f"])
@pytest.mark.parametrize(("rows", "columns", "clusters"), [(3000, 5, 4), (3000, 60, 20), (700, 300, 9)])
def test_rows_picked_from_columns_give_the_same_fit(dtype, rows, columns, clusters):
    import polars

    X = hard_blobs("blobs", rows, columns).astype(dtype)
    expected = stk.KMeans(clusters, random_state=0).fit(X).cluster_centers_
    for held in (np.asfortranarray(X), polars.DataFrame(X, orient="row")):
        np.testing.assert_array_equal(
            stk.KMeans(clusters, random_state=0).fit(held).cluster_centers_, expected
        )


@pytest.mark.parametrize("kind", ["tight clusters far apart", "lattice", "duplicates"])
def test_one_group_of_centres_in_a_neighbourly_order(kind):
    X = hard_blobs(kind, 4200, 64)
    centres, tracker = X[:20].copy(), Tracker(View(X), None, 20)
    for _ in range(3):
        np.testing.assert_array_equal(tracker.labels(centres), nearest_by_numpy(X, centres))
        centres = np.round(step(X, centres)[1], 1)
