import importlib
import inspect
import pkgutil

import pytest

import statkern as stk
from tests.support import run_python

pytestmark = pytest.mark.any_tier
INTERNAL = {"_kernels", "input", "dask", "plot", "reference", "special"}


def test_the_top_level_has_every_topics_names():
    topics = [module.name for module in pkgutil.iter_modules(stk.__path__) if module.name not in INTERNAL]
    listed = {topic: getattr(importlib.import_module(f"statkern.{topic}"), "__all__", ()) for topic in topics}
    assert {name: topic for topic, names in listed.items() for name in names} == stk._TOPICS
    assert set(stk.__all__) < set(dir(stk))
    with pytest.raises(AttributeError, match="no attribute 'varience'"):
        stk.varience  # noqa: B018


def test_every_public_name_is_documented():
    assert [name for name in stk.__all__ if not inspect.getdoc(getattr(stk, name))] == []


def test_no_topic_loads_a_heavy_library():
    code = """
    import sys
    from statkern import *
    from statkern import dask, plot, reference, special
    heavy = {"scipy", "pyarrow", "pandas", "sklearn", "numpy.ma", "dask", "matplotlib", "tqdm"}
    print(heavy & set(sys.modules))
    """
    assert run_python(code).stdout == "set()\n"
