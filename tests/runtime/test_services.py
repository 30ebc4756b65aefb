"""What a long-running, threaded program needs of every topic."""

import _thread
import ctypes
import gc
import multiprocessing
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import statkern as stk
from tests.runtime.workloads import ACCUMULATORS, FUNCTIONS, MODELS, Data

pytestmark = [pytest.mark.any_tier, pytest.mark.filterwarnings("ignore::statkern.ConvergenceWarning")]


@pytest.fixture(scope="module")
def data():
    return Data(160_000)


@pytest.fixture(scope="module")
def earlier():
    return Data(8000, seed=1)


def fitted(name, data):
    make, attribute, _ = MODELS[name]
    return make().fit(getattr(data, attribute), data.y)


def interrupt_inside_a_kernel(call):
    """Repeats `call` until another thread gets the GIL while a kernel runs, and there presses Ctrl-C."""
    inside, over = [], threading.Event()

    def follow(frame, event, function):
        if event == "c_call":
            owner = function.__module__ or type(function.__self__).__module__
            inside.append(owner.startswith("statkern._kernels"))
        elif event in ("c_return", "c_exception") and inside:
            inside.pop()

    def watch():
        while not over.wait(1e-4):
            if inside and inside[-1]:
                return _thread.interrupt_main()

    watcher, interval, deadline = threading.Thread(target=watch), sys.getswitchinterval(), time.time() + 2
    # With so long an interval, the GIL changes hands only where it is released.
    sys.setswitchinterval(1000)
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    watcher.start()
    sys.setprofile(follow)
    try:
        while time.time() < deadline:
            call()
        pytest.fail("no kernel released the GIL")
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
        over.set()
        sys.setswitchinterval(interval)
        watcher.join()
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_releases_the_gil_and_survives_ctrl_c(name, data):
    call = partial(FUNCTIONS[name], data)
    expected = call()
    interrupt_inside_a_kernel(call)
    assert_equal(call(), expected)


@pytest.mark.parametrize("name", ACCUMULATORS)
def test_an_interrupted_update_changes_nothing(name, data, earlier):
    make, arguments = ACCUMULATORS[name]
    untouched, tried = make().update(*arguments(earlier)), [None]

    def update_a_copy():
        tried[0] = untouched.copy()
        tried[0].update(*arguments(data))

    interrupt_inside_a_kernel(update_a_copy)
    assert_equal(pickle.dumps(tried[0]), pickle.dumps(untouched.copy()))
    assert np.all(tried[0].update(*arguments(data)).count == untouched.update(*arguments(data)).count)


@pytest.mark.parametrize("name", MODELS)
def test_an_interrupted_model_answers_as_before(name, data):
    _, attribute, method = MODELS[name]
    model, rows = fitted(name, data), getattr(data, attribute)
    expected = getattr(model, method)(rows[:50])
    interrupt_inside_a_kernel(lambda: getattr(model.fit(rows, data.y), method)(rows))
    assert_array_equal(getattr(model, method)(rows[:50]), expected)


@pytest.mark.parametrize("name", MODELS)
def test_threads_share_a_fitted_model(name, data, earlier):
    _, attribute, method = MODELS[name]
    batches = np.split(getattr(data, attribute), 16)

    def answer(model, batch):
        singles = [getattr(model, f"{method}_one")(row) for row in batch[:20]]
        return np.concatenate([singles, getattr(model, method)(batch)])

    stk.set_num_threads(3)
    with ThreadPoolExecutor(4) as threads:
        shared = list(threads.map(partial(answer, fitted(name, earlier)), batches))
    assert_array_equal(shared, list(map(partial(answer, fitted(name, earlier)), batches)))


def run_everything(models):
    data = Data(40_000)
    answers = [getattr(model, MODELS[name][2])(getattr(data, MODELS[name][1])) for name, model in models]
    return answers + [function(data) for function in FUNCTIONS.values()]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_child_gives_its_parents_answers(start, earlier):
    stk.set_num_threads(3)
    models = [(name, fitted(name, earlier)) for name in MODELS]
    expected = run_everything(models)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as child:
        assert_equal(child.submit(run_everything, models).result(), expected)


class HeapInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def bytes_in_use():
    """What malloc has handed out, and at least 16 bytes for each of Python's small blocks."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapInfo
    mapped, in_arenas = mallinfo().counts[4:8:3]
    return mapped + in_arenas + 16 * sys.getallocatedblocks()


def leaks(call, times):
    """A leak takes at least 16 bytes a call in every run, whereas a cache stops growing."""
    gc.freeze()
    try:
        for _ in range(20):
            gc.collect()
            before = bytes_in_use()
            for _ in range(times):
                call()
            gc.collect()
            if bytes_in_use() - before < 16 * times:
                return False
        return True
    finally:
        gc.unfreeze()


needs_glibc = pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="reads glibc's heap")


@needs_glibc
def test_a_million_small_calls_leave_memory_flat(earlier):
    row, moments = earlier.X[0], stk.Moments()
    calls = [partial(moments.push, 1.5), partial(stk.var, row), partial(stk.entropy, row)]
    calls.append(partial(stk.special.gammaln, row))
    for name, (_, attribute, method) in MODELS.items():
        calls.append(partial(getattr(fitted(name, earlier), f"{method}_one"), getattr(earlier, attribute)[0]))
    assert [call for call in calls if leaks(call, 10**6 // len(calls))] == []


@needs_glibc
def test_batch_calls_leave_memory_flat():
    data = Data(1600)
    calls = {name: partial(function, data) for name, function in FUNCTIONS.items()}
    for name, (make, arguments) in ACCUMULATORS.items():
        calls[name] = lambda make=make, arguments=arguments: make().update(*arguments(data))
    for name, (_, _, method) in MODELS.items():
        calls[name] = lambda name=name, method=method: getattr(fitted(name, data), method)(data.counts)
    calls["a real leak"] = lambda kept=[]: kept.append(bytearray(8))
    assert [name for name, call in calls.items() if leaks(call, 5)] == ["a real leak"]
