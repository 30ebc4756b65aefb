import numpy as np
import pytest
import scipy.spatial.distance
import scipy.stats

import statkern as stk
from statkern import reference


def probabilities(shape, axis=0, dtype="float64", seed=0):
    p = np.random.default_rng(seed).random(shape) + 1e-9
    return (p / p.sum(axis, keepdims=True)).astype(dtype)


def agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-3 if theirs.dtype == np.float32 else 1e-9)


@pytest.mark.parametrize(
    ("size", "dtype", "target"),
    [("1e7", "float64", 5), ("1e7", "float32", None), ("1e4", "float32", None), ("100", "float64", None)],
)
def test_entropy(race, size, dtype, target):
    p = probabilities(int(float(size)), dtype=dtype)
    peers = {"NumPy": lambda: -(p @ np.log(p)), "SciPy": lambda: scipy.stats.entropy(p)}
    race(
        f"entropy, {size} {dtype} probabilities",
        lambda: stk.entropy(p),
        peers,
        agree,
        target=target,
        cost=("bytes", p.nbytes) if size == "1e7" else None,
        reference=(lambda: reference.information.entropy(p[:100].tolist()), len(p) / 100),
    )


@pytest.mark.parametrize(("shape", "axis"), [((10**6, 4), 1), ((4, 10**6), 0), ((40_000, 100), 1)])
def test_many_entropies(race, shape, axis):
    p = probabilities(shape, axis)
    subscripts = "ij,ij->" + "ji"[axis]
    peers = {
        "NumPy": lambda: -np.einsum(subscripts, p, np.log(p)),
        "SciPy": lambda: scipy.stats.entropy(p, axis=axis),
    }
    few = np.moveaxis(p, axis, -1)[0].tolist()
    race(
        f"entropy, {shape[0]:,} x {shape[1]:,}, axis {axis}",
        lambda: stk.entropy(p, axis=axis),
        peers,
        agree,
        cost=("bytes", p.nbytes),
        reference=(lambda: reference.information.entropy(few), p.size / len(few)),
    )


@pytest.mark.parametrize("name", ["cross_entropy", "kl_divergence", "js_divergence"])
def test_two_distributions(race, name):
    p, q = probabilities(5_000_000), probabilities(5_000_000, seed=1)
    peers = {
        "cross_entropy": {"NumPy": lambda: -(p @ np.log(q))},
        "kl_divergence": {"NumPy": lambda: p @ np.log(p / q), "SciPy": lambda: scipy.stats.entropy(p, q)},
        "js_divergence": {"SciPy": lambda: scipy.spatial.distance.jensenshannon(p, q) ** 2},
    }
    oracle = getattr(reference.information, name)
    race(
        f"{name}, 5e6 probabilities",
        lambda: getattr(stk, name)(p, q),
        peers[name],
        agree,
        cost=("bytes", 2 * p.nbytes),
        reference=(lambda: oracle(p[:100].tolist(), q[:100].tolist()), len(p) / 100),
    )
