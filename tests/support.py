"""What the tests of several topics share."""

import itertools
import os
import subprocess
import sys
import textwrap

import numpy as np

import statkern as stk

REAL_DTYPES = [*"?bBhHiIqQefdg", ">i2", ">i8", ">f4", ">f8"]


def layouts(array):
    """The same values as they may lie in memory, by name."""
    spaced = np.zeros([2 * extent for extent in array.shape], array.dtype)
    strided = spaced[(slice(None, None, 2),) * array.ndim]
    strided[...] = array
    records = np.zeros(array.shape, [("padding", "u1"), ("value", array.dtype)])
    records["value"] = array
    read_only = array.copy()
    read_only.flags.writeable = False
    return {
        "C": np.ascontiguousarray(array),
        "Fortran": np.asfortranarray(array),
        "strided": strided,
        "reversed": np.flip(np.flip(array).copy()),
        "unaligned": records["value"],
        "byte-swapped": array.astype(array.dtype.newbyteorder()),
        "read-only": read_only,
    }


def assert_same_bits_on_any_thread_count(compute):
    """`compute()` returns an array, a number or a tuple of them."""
    results = []
    for threads in (1, 2, 5):
        stk.set_num_threads(threads)
        result = compute()
        parts = result if isinstance(result, tuple) else (result,)
        results.append([np.asarray(part).tobytes() for part in parts])
    assert results[0] == results[1] == results[2]


def run_python(code, **environment):
    """The finished process of a new interpreter that ran `code`. None unsets a variable."""
    variables = {name: value for name, value in (os.environ | environment).items() if value is not None}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)


def in_chunks(array):
    """An Arrow array cut into uneven chunks, of which one is empty and most start inside a byte."""
    import pyarrow

    cuts = sorted([0, len(array) // 7, len(array) // 7, len(array) // 2, len(array)])
    return pyarrow.chunked_array([array[first:stop] for first, stop in itertools.pairwise(cuts)], array.type)


def check_sklearn_estimator(model, *, random_start=False):
    """scikit-learn's estimator checks. From a random start, weights and repeated rows may fit differently."""
    import warnings

    from sklearn.base import is_clusterer
    from sklearn.utils import estimator_checks

    exempt = (
        {"check_sample_weight_equivalence_on_dense_data": "the start is random"} if random_start else None
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator_checks.check_estimator(model, expected_failed_checks=exempt)
        # It leaves this out for a class that is not its own ClusterMixin.
        if is_clusterer(model):
            estimator_checks.check_clustering(type(model).__name__, model)
