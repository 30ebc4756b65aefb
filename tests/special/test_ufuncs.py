"""The driver: dtypes, layouts, overlap, threads and interruption."""

import functools
import itertools
import pickle

import numpy as np
import pytest

from statkern import special
from tests.special.regions import log_uniform
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts, run_python


def mixed_arguments(name, count):
    """Neighbouring values take different methods, and some lie outside the domain."""
    rng = np.random.default_rng(5)
    arguments = log_uniform(rng, 0.01, 3000, (getattr(special, name).nin, count))
    if name.endswith("_xy"):
        arguments[2] = rng.random(count)
        arguments[3] = 1 - arguments[2]
    elif any(word in name for word in ("betainc", "inv", "ndtri")):
        arguments[-1] = rng.random(count)
    arguments[0, 3::11] = np.resize([-1.5, 0, np.nan, np.inf, 1], len(arguments[0, 3::11]))
    return arguments


@pytest.mark.parametrize("name", special.__all__)
def test_a_value_does_not_depend_on_its_neighbours_or_the_length(name):
    function, arguments = getattr(special, name), mixed_arguments(name, 520)
    alone = np.array([function(*row) for row in arguments.T])
    for count in [*range(18), 255, 256, 257, 511, 512, 520]:
        np.testing.assert_array_equal(function(*arguments[:, :count]), alone[:count])


@pytest.mark.parametrize("name", ["gammaln", "betaln", "ndtri", "betainc", "gammaincinv"])
def test_same_bits_on_any_thread_count(name):
    arguments = mixed_arguments(name, 100_003)
    assert_same_bits_on_any_thread_count(lambda: getattr(special, name)(*arguments))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_layouts_and_broadcasting(dtype):
    a, b = mixed_arguments("betaln", 37 * 601).astype(dtype).reshape(2, 37, 601)
    expected = special.betaln(a.astype(float), b.astype(float)).astype(dtype)
    for left, right in zip(layouts(a).values(), reversed(layouts(b).values()), strict=True):
        np.testing.assert_array_equal(special.betaln(left, right), expected, strict=True)
    for name, out in layouts(np.zeros_like(a)).items():
        if name != "read-only":
            np.testing.assert_array_equal(special.betaln(a, b, out=out), expected)
    for left, right in [(a[:, :1], b[0]), (a, b[0, 0]), (a[0, 0], b)]:
        full = [np.array(side) for side in np.broadcast_arrays(left, right)]
        np.testing.assert_array_equal(special.betaln(left, right), special.betaln(*full))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_only_narrow_floats_give_float32(dtype):
    x = np.array([1, 5, 100]).astype(dtype)
    result_type = np.float32 if x.dtype.kind == "f" and x.itemsize <= 4 else np.float64
    values = x.astype(float)
    np.testing.assert_array_equal(
        special.gammaln(x), special.gammaln(values).astype(result_type), strict=True
    )
    expected = special.betaln(values, 2.5).astype(result_type)
    np.testing.assert_array_equal(special.betaln(x, 2.5), expected, strict=True)


def test_python_numbers_dtype_where_and_masks():
    assert special.log_binom(10**30, 2) == special.log_binom(1e30, 2.0)
    assert type(special.betainc(2, 3, 0.4)) is np.float64
    assert special.gammaln(np.float32(0.5), dtype=float) == special.gammaln(0.5)
    assert special.gammaln([3], dtype=np.float32).dtype == np.float32
    assert special.ndtr([0, 1, 0], out=np.full(3, 7.0), where=[True, False, True]).tolist() == [0.5, 7, 0.5]
    assert special.ndtr(np.ma.array([0, 1], mask=[False, True])).tolist() == [0.5, None]


@pytest.mark.parametrize("bad", [1j, np.array([1j]), "1", ["a"], [1, None], np.datetime64("2020")])
def test_what_is_not_a_real_number_is_refused(bad):
    with pytest.raises(TypeError, match="gammaln"):
        special.gammaln(bad)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:], np.s_[:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[::2], np.s_[1::2]),
        (np.s_[::2], np.s_[:30_000]),
    ],
)
def test_output_that_overlaps_the_input(source, target):
    x = np.linspace(0.5, 90, 60_000)
    expected = special.gammaln(x[source])
    np.testing.assert_array_equal(special.gammaln(x[source], out=x[target]), expected)


def test_reduce_and_accumulate_feed_each_result_to_the_next():
    x = np.linspace(0.01, 0.02, 40)
    np.testing.assert_array_equal(special.betaln.accumulate(x), [*itertools.accumulate(x, special.betaln)])
    assert special.betaln.reduce(x) == functools.reduce(special.betaln, x)


@pytest.mark.any_tier
def test_every_function_pickles_by_name_and_has_a_docstring():
    for name in special.__all__:
        function = getattr(special, name)
        assert pickle.loads(pickle.dumps(function)) is function
        assert function.__name__ == name
        assert function.__doc__.rstrip().endswith(".")


@pytest.mark.any_tier
@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_a_signal_stops_a_long_call(dtype):
    # NumPy feeds integers through a small buffer, as many short loops.
    process = run_python(f"""
        import signal
        import numpy as np
        from statkern import special

        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        a, out = np.broadcast_to(np.array([30, 31], "{dtype}"), (10**7, 2)), np.zeros((10**7, 2))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        try:
            special.betaincinv(a, 0.2, 0.3, out=out)
        except KeyboardInterrupt:
            print(out[-1, -1], special.gammaln(1.0), special.ndtr(0.0))
    """)
    assert (process.stdout, process.stderr) == ("0.0 0.0 0.5\n", "")
