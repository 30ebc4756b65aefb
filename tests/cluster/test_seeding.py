import numpy as np
import pytest

import statkern as stk
from statkern.reference import cluster as reference
from tests.cluster.data import hard_blobs
from tests.data import blobs
from tests.support import assert_same_bits_on_any_thread_count


def assert_matches_oracle(X, count, trials, weights=None):
    centres, indices = stk.kmeans_plusplus(
        X, count, sample_weight=weights, random_state=1, n_local_trials=trials
    )
    uniforms = iter(np.random.RandomState(1).random_sample, None)
    assert indices.tolist() == reference.kmeans_plusplus(X.tolist(), count, trials, uniforms, weights)
    np.testing.assert_array_equal(centres, X[indices])


@pytest.mark.any_tier
def test_the_oracle_by_hand():
    # From row 0 the shares are 0, 1, 81, 100, 121. Of rows 1 and 3, row 3 leaves 3 and row 1 leaves 245.
    rows = [[0.0], [1.0], [9.0], [10.0], [11.0]]
    assert reference.kmeans_plusplus(rows, 2, 2, [0.1, 0.001, 0.5]) == [0, 3]


@pytest.mark.parametrize(
    "kind", ["blobs", "huge offset", "duplicates", "lattice", "near overflow", "near underflow"]
)
@pytest.mark.parametrize(("rows", "columns", "trials"), [(63, 2, 5), (65, 9, 3), (40, 130, 1)])
def test_the_seeds_are_the_oracles(kind, rows, columns, trials):
    assert_matches_oracle(hard_blobs(kind, rows, columns), 6, trials)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_weights_and_more_trials_than_one_pass_takes(scale):
    weights = np.random.default_rng(0).integers(4, size=70) * scale
    assert_matches_oracle(blobs(70, 8), 3, 19, weights)


@pytest.mark.any_tier
@pytest.mark.parametrize(("rows", "columns", "count"), [(9000, 3, 12), (5000, 70, 20)])
def test_over_many_seeds_it_chooses_scikit_learns_rows(rows, columns, count):
    from sklearn.cluster import kmeans_plusplus

    X, weights = blobs(rows, columns), np.random.default_rng(0).random(rows)
    for seed in range(12):
        options = {"random_state": seed, "sample_weight": weights if seed % 2 else None}
        ours, theirs = (choose(X, count, **options)[1] for choose in (stk.kmeans_plusplus, kmeans_plusplus))
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("columns", [3, 20])
def test_outliers_become_seeds(columns):
    X = hard_blobs("outliers", 500, columns)
    outliers = np.flatnonzero(abs(X).max(axis=1) > 1e3)
    assert set(outliers) <= set(stk.kmeans_plusplus(X, 8, random_state=0)[1])


def test_tight_clusters_far_apart_each_get_one_seed():
    X = np.repeat([0, 1e3, 1e12, 1e12 + 1e3], 50)[:, None] + blobs(200, 12)
    for seed in range(5):
        assert sorted(stk.kmeans_plusplus(X, 4, random_state=seed)[1] // 50) == [0, 1, 2, 3]


def test_rows_too_long_to_code():
    X = np.zeros((9, 2**16 + 1), np.uint8)
    X[:, -1] = np.arange(9) // 3
    assert sorted(stk.kmeans_plusplus(X, 3, random_state=0)[1] // 3) == [0, 1, 2]


def test_same_bits_on_any_thread_count():
    X = blobs(30_000, 12, np.float32)
    assert_same_bits_on_any_thread_count(lambda: stk.kmeans_plusplus(X, 20, random_state=0))


@pytest.mark.any_tier
def test_bad_input():
    with pytest.raises(ValueError, match="only 2 rows"):
        stk.kmeans_plusplus([[0], [1]], 3)
    with pytest.raises(ValueError, match="n_local_trials must be at least 1"):
        stk.kmeans_plusplus([[0], [1]], 2, n_local_trials=0)
    with pytest.raises(ValueError, match="sample_weight must be finite and not negative"):
        stk.kmeans_plusplus([[0], [1]], 2, sample_weight=[1, -1])


@pytest.mark.any_tier
def test_no_random_state_follows_numpys_global_seed():
    from sklearn.cluster import kmeans_plusplus

    X, state = hard_blobs("blobs", 200, 3), np.random.get_state()  # noqa: NPY002
    mixture = stk.GaussianMixture(2, random_state=0).fit(X).set_params(random_state=None)

    def twice(draw):
        np.random.set_state(state)  # noqa: NPY002
        return [draw().tolist() for _ in range(2)]

    assert twice(lambda: stk.kmeans_plusplus(X, 5)[1]) == twice(lambda: kmeans_plusplus(X, 5)[1])
    for draw in (lambda: stk.KMeans(20).fit(X).labels_, lambda: mixture.sample(3)[0]):
        first, second = twice(draw)
        assert first != second
        assert twice(draw) == [first, second]
