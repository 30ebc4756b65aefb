import math

import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import statkern as stk
from statkern.reference import information as reference
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts

NAMES = ["entropy", "cross_entropy", "kl_divergence", "js_divergence"]
each_measure = pytest.mark.parametrize("name", NAMES)
LARGEST = np.finfo(float).max


def call(module, name, p, q, **options):
    return getattr(module, name)(*((p,) if name == "entropy" else (p, q)), **options)


def assert_matches_oracle(name, p, q):
    """Both as one distribution and as one of many, which is another path through the kernel."""
    expected = call(reference, name, list(map(float, p)), list(map(float, q)))
    many = call(stk, name, *(np.tile(np.array(side, float)[:, None], 5) for side in (p, q)))
    assert call(stk, name, p, q) == call(stk, name, p, q, nan_policy="omit")
    assert_allclose([call(stk, name, p, q), *many], expected, rtol=2e-14, atol=1e-305)


@pytest.mark.any_tier
def test_oracle_agrees_with_mpmath():
    p, q = [3e8, 7e8, 0, 1e-3], [3e8 + 1, 7e8 - 1, 1e-9, 2e-3]
    with mpmath.workdps(80):
        a, b = ([mpmath.mpf(w) / mpmath.fsum(side) for w in side] for side in (p, q))

        def cross(x, y):
            return -mpmath.fsum(s * mpmath.log(t) for s, t in zip(x, y, strict=True) if s)

        middle = [(s + t) / 2 for s, t in zip(a, b, strict=True)]
        spread = cross(middle, middle) - (cross(a, a) + cross(b, b)) / 2
        expected = [float(v) for v in (cross(a, a), cross(a, b), cross(a, b) - cross(a, a), spread)]
    assert_allclose([call(reference, name, p, q) for name in NAMES], expected, rtol=1e-15)


@pytest.mark.parametrize("name", ["kl_divergence", "js_divergence"])
def test_ratios_on_each_side_of_a_change_of_scale(name):
    for ratio in [1.3, 4 / 3, 1.34, 1.4, 1.499, 1.5, 1.501, 2, 2.99, 3.01, 1e100]:
        for first in [1, 1.25, 1.5, 1.99]:
            assert_matches_oracle(name, [first, first * ratio], [first * ratio, first])
            assert_matches_oracle(name, [first, 100], [first * ratio, 100])


def test_known_values():
    assert_allclose(stk.entropy([1e17, 1]), 4.0143946580898776e-16, rtol=1e-14)
    assert_allclose(stk.kl_divergence([3e8, 7e8], [3e8 + 1, 7e8 - 1]), 2.38095238e-18, rtol=2e-9)
    assert_allclose(stk.entropy([2 / 3, 1 / 3], base=2), 0.918296, atol=5e-7)
    assert stk.entropy([1, 1], base=2) == stk.js_divergence([1, 0], [0, 1], base=2) == 1
    for zero in (
        stk.entropy([0, 7, 0]),
        stk.cross_entropy([0, 7], [0, 3]),
        stk.kl_divergence([3, 7], [3, 7]),
    ):
        assert repr(float(zero)) == "0.0"


@each_measure
@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 9, 31, 32, 33, 256, 257, 511, 513, 1023, 1024, 1025, 2051])
def test_matches_oracle_around_boundaries(name, size):
    rng = np.random.default_rng(size)
    p, q = rng.gamma(0.5, size=(2, size))
    p[1::5] = 0
    assert_matches_oracle(name, np.sort(p), q)


@each_measure
@pytest.mark.parametrize(
    ("p", "q"),
    [
        ([1e17, 1], [1e17, 2]),
        ([1, 0], [1e17, 1]),
        ([3, 1e-60], [7, 1e-60]),
        ([0.1, 0.2, 0.7], [0.1, 0.2, np.nextafter(0.7, 1)]),
        ([LARGEST] * 9 + [1e308], [1e308] * 9 + [LARGEST]),
        ([5e-324, 1e-323, 0], [2e-323, 5e-324, 5e-324]),
        ([1e308, 3e307], [1e-310, 3e-310]),
        ([1, 1], [1e300, 1e-300]),
        ([1, 1], [1, 1e-310]),
        ([1e300, 1e-300], [1, 0]),
        ([1, 1e-280], [1, 1.0000001e-280]),
        ([1, 0], [0, 1]),
        ([1e-300] * 1500 + [1e300, 1e290], [1] * 1502),
        ([1e-300] * 1500 + [1e300], [0] + [1] * 1500),
        ([1] * 1501, [1e-300] * 1500 + [1e300]),
        ([1] * 1501, [1e300] * 1500 + [1.0001e300]),
        ([0] * 1500 + [2, 1], [0] * 1500 + [1, 3]),
        ([1] + [0] * 1500 + [1], [0] * 1501 + [1]),
        ([0] * 1500 + [1], [1e-30] * 1500 + [1]),
    ],
)
def test_extremes(name, p, q):
    assert_matches_oracle(name, p, q)


weight = st.one_of(st.floats(0, LARGEST), st.floats(0, 1), st.integers(0, 3))


@each_measure
@given(st.lists(st.tuples(weight, weight), min_size=1, max_size=12).filter(lambda t: np.any(t, axis=0).all()))
def test_any_weights(name, pairs):
    assert_matches_oracle(name, *([float(w) for w in side] for side in zip(*pairs, strict=True)))


@pytest.mark.parametrize("name", NAMES[2:])
@pytest.mark.parametrize("closeness", [0.5, 1e-1, 1e-4, 1e-8, 1e-12, 1e-15])
def test_nearly_equal_distributions(name, closeness):
    rng = np.random.default_rng(0)
    p = rng.random(50)
    assert_matches_oracle(name, p, 3.3 * p * (1 + closeness * rng.uniform(-1, 1, 50)))


@each_measure
@pytest.mark.parametrize(
    "shape", [(200_001,), (30_001, 3), (20_001, 9), (700, 300), (5, 30_001), (200, 33_000)]
)
def test_many_blocks(name, shape):
    rng = np.random.default_rng(1)
    p, q = rng.random((2, *shape), np.float32) + np.float32(0.01)
    a, b = (side.reshape(shape[0], -1)[:, ::7].astype(np.longdouble).T.copy() for side in (p, q))
    a, b = a / a.sum(1, keepdims=True), b / b.sum(1, keepdims=True)
    terms = {
        "entropy": lambda: -a * np.log(a),
        "cross_entropy": lambda: -a * np.log(b),
        "kl_divergence": lambda: a * np.log(a / b),
        "js_divergence": lambda: (a * np.log(2 * a / (a + b)) + b * np.log(2 * b / (a + b))) / 2,
    }
    assert_allclose(np.ravel(call(stk, name, p, q))[::7], terms[name]().sum(1).astype(float), rtol=1e-12)
    assert_same_bits_on_any_thread_count(lambda: call(stk, name, p, q))


@each_measure
def test_dtypes_and_layouts(name):
    p, q = np.random.default_rng(2).integers(1, 100, (2, 40, 11))
    for dtype in REAL_DTYPES:
        a, b = p.astype(dtype), q.astype(dtype)
        for axis in (0, 1):
            expected = call(stk, name, a.astype(float), b.astype(float), axis=axis)
            for laid_out in layouts(a).values():
                assert_allclose(call(stk, name, laid_out, b, axis=axis), expected, rtol=1e-14)


@each_measure
@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2), None])
def test_axes_and_broadcasting(name, axis):
    rng = np.random.default_rng(3)
    p, q = rng.random((3, 4, 5)), rng.random((4, 1))
    axes = (0, 1, 2) if axis is None else np.atleast_1d(axis)
    size = math.prod(p.shape[a] for a in axes)
    a, b = (
        np.moveaxis(side, axes, range(len(axes))).reshape(size, -1).T for side in np.broadcast_arrays(p, q)
    )
    expected = [call(reference, name, list(x), list(y)) / math.log(10) for x, y in zip(a, b, strict=True)]
    for keepdims in (False, True):
        result = call(stk, name, p, q, axis=axis, base=10, keepdims=keepdims)
        assert result.shape == p.sum(axis, keepdims=keepdims).shape
        assert_allclose(result.ravel(), expected, rtol=1e-13)


@each_measure
def test_missing_values(name):
    clean = call(stk, name, [1, 3], [2, 1])
    for p in ([1, np.nan, 3], [1, None, 3], np.ma.array([1, -5, 3], mask=[0, 1, 0])):
        assert np.isnan(call(stk, name, p, [2, 9, 1]))
        assert_allclose(call(stk, name, p, [2, 9, 1], nan_policy="omit"), clean, rtol=1e-15)
        assert_allclose(call(stk, name, p, [[2, 9, 1]] * 6, axis=-1, nan_policy="omit"), clean, rtol=1e-15)
        with pytest.raises(ValueError, match=r"p must be complete.*index 1"):
            call(stk, name, p, [2, 9, 1], nan_policy="raise")
    p = np.ones((3, 9))
    p[1, 4] = np.nan
    for sides in [(p, np.ones(9))] + [(np.ones(9), p)] * (name != "entropy"):
        assert np.flatnonzero(np.isnan(call(stk, name, *sides))).tolist() == [4]


@each_measure
def test_no_weight_gives_nan(name):
    for p in ([], [0, 0], [np.nan, np.nan]):
        assert np.isnan(call(stk, name, p, np.ones(len(p)), nan_policy="omit"))
        assert name == "entropy" or np.isnan(call(stk, name, np.ones(len(p)), p, nan_policy="omit"))
    assert np.isnan(call(stk, name, np.ones((0, 5)), np.ones((0, 5)))).tolist() == [True] * 5
    assert call(stk, name, np.ones((5, 0)), np.ones((5, 0))).shape == (0,)


@each_measure
@pytest.mark.parametrize("bad", [-1, -5e-324, np.inf, -np.inf])
@pytest.mark.parametrize("shape", [(2,), (100_000,), (3, 10)])
def test_bad_weights_are_named(name, bad, shape):
    good, spoilt = np.ones((2, *shape))
    spoilt.flat[[0, -1]] = np.nan, bad
    with pytest.raises(ValueError, match="p must be finite and not negative"):
        call(stk, name, spoilt, good)
    if name != "entropy":
        with pytest.raises(ValueError, match="q must be finite and not negative"):
            call(stk, name, good, spoilt)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": [-1, -1]}, "p must be finite and not negative"),
        ({"p": ["a", "b"]}, "p must hold real numbers"),
        ({"q": [1j, 1]}, "q must hold real numbers"),
        ({"q": [1, 2, 3]}, r"p and q .*\(2,\) and \(3,\)"),
        ({"p": 1, "q": 1}, "single number"),
        ({"axis": 1}, "axis"),
        ({"axis": 0.0}, "axis"),
        ({"base": 1}, "base"),
        ({"base": -2}, "base"),
        ({"base": "2"}, "base"),
        ({"nan_policy": "skip"}, "nan_policy"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stk.kl_divergence(**{"p": [1, 2], "q": [2, 1]} | arguments)


@pytest.mark.parametrize("name", NAMES[:2])
def test_every_step_of_the_logarithm_is_right_to_a_few_roundings(name):
    q = np.stack([np.ones(257), np.linspace(0.5, 1, 257) * (1 - 2.0**-52)])
    p = np.stack([np.zeros(257), q[1]]) if name == "cross_entropy" else q
    expected = [call(reference, name, a.tolist(), b.tolist()) for a, b in zip(p.T, q.T, strict=True)]
    assert_allclose(call(stk, name, p, q), expected, rtol=7e-16)


@pytest.mark.any_tier
def test_labels_that_differ_are_not_paired_by_position():
    for first, second in [("aab", "ccb"), ([1, 1, 2], [3, 3, 2])]:
        p, q = (pd.Series(list(side)).value_counts() for side in (first, second))
        with pytest.raises(ValueError, match=r"indexes differ: pass \*p.align\(q, fill_value=0\)"):
            stk.kl_divergence(p, q)
        assert stk.kl_divergence(*p.align(q, fill_value=0)) == math.inf
    frame = pd.DataFrame({"a": [1, 2], "b": [5, 1]}, ["x", "y"])
    for other in (frame[::-1], frame[["b", "a"]], frame.rename(columns={"a": "c"}), frame.loc["x"][::-1]):
        with pytest.raises(ValueError, match="paired by position"):
            stk.kl_divergence(frame, other)
    assert not stk.kl_divergence(frame, frame.rename(columns=str.upper)).any()
    assert not stk.kl_divergence(pa.table({"a": [1], "b": [5]}), {"b": [5], "a": [1]}, axis=1).any()
    assert stk.kl_divergence(pd.Series([1, 2], [0, 1]), pd.Series([1, 2], [7, 9])) == 0


@pytest.mark.any_tier
def test_entropy_names_the_function_that_was_meant():
    with pytest.raises(TypeError, match="use label_entropy"):
        stk.entropy(["a", "b"])
    with pytest.raises(TypeError, match="use kl_divergence"):
        stk.entropy([1, 2], [2, 1])
    with pytest.raises(TypeError, match="axis must be an integer"):
        stk.entropy([[1, 2]], axis=True)
