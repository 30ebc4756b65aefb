"""Finds the cases, and the public calls that have none."""

import importlib
import inspect
from importlib.util import find_spec

import statkern as stk
from benchmarks.sweep import CASES, EXEMPT

# How the names begin of calls that compute nothing: they handle settings or files.
PLUMBING = ("get_", "set_", "show_config", "save", "load")


def topics():
    return [topic for topic in [*stk._NAMES, "special"] if find_spec(f"benchmarks.sweep.{topic}")]


def load(chosen):
    for topic in chosen:
        importlib.import_module(f"benchmarks.sweep.{topic}")
    return [case for case in CASES if case.topic in chosen]


def public_calls():
    yield from (f"special.{name}" for name, value in vars(stk.special).items() if hasattr(value, "nin"))
    for name in stk.__all__:
        if not inspect.isclass(value := getattr(stk, name)):
            yield name
        elif not issubclass(value, tuple | BaseException):
            yield from (f"{name}.{method}" for method, _ in inspect.getmembers(value, inspect.isroutine))


def uncovered():
    covered = EXEMPT.union(*(case.covers for case in load(topics())))
    return [
        name
        for name in public_calls()
        if name not in covered and not name.rpartition(".")[2].startswith(("_", *PLUMBING))
    ]
