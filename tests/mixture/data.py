"""Starts and comparisons that the tests of mixtures share."""

import numpy as np
import pytest

import statkern as stk
from statkern.reference.mixture import Component

KINDS = ["full", "tied", "diag", "spherical"]
each_kind = pytest.mark.parametrize("kind", KINDS)
unconverged = pytest.mark.filterwarnings("ignore:.*did not converge")


def started(X, count, kind, iterations=3, variance=1.0, model=stk.GaussianMixture, **options):
    """A model that takes a fixed number of steps from round components on the first rows."""
    columns = X.shape[1]
    unit = {
        "full": np.tile(np.eye(columns), (count, 1, 1)),
        "tied": np.eye(columns),
        "diag": np.ones((count, columns)),
        "spherical": np.ones(count),
    }[kind]
    start = {
        "weights_init": np.full(count, 1 / count),
        "means_init": np.array(X[:count], float),
        "precisions_init": unit / variance,
    }
    return model(count, covariance_type=kind, tol=0, max_iter=iterations, **start | options)


def matrices(model):
    """Every component's covariance as a full matrix."""
    count, columns = model.means_.shape
    if model.covariance_type in ("full", "tied"):
        return np.broadcast_to(model.covariances_, (count, columns, columns))
    return model.covariances_.reshape(count, -1, 1) * np.eye(columns)


def components(model):
    parts = model.weights_.tolist(), model.means_.tolist(), matrices(model).tolist()
    return [Component(*values) for values in zip(*parts, strict=True)]


def assert_close(found, expected, tolerance=1e-12):
    """Equal to within this fraction of the largest expected value."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_fit(found, expected, tolerance=1e-12):
    for name in ("weights_", "means_", "covariances_"):
        assert_close(getattr(found, name), getattr(expected, name), tolerance)
