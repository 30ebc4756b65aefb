import importlib
import inspect
import pkgutil
import re

import pytest

import statkern as stk
from tests.support import run_python

pytestmark = pytest.mark.any_tier
INTERNAL = {"_kernels", "input", "dask", "plot", "reference", "special"}
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (stk, stk.plot, stk.dask)
    for name in module.__all__
}


def test_the_top_level_has_every_topics_names():
    topics = [module.name for module in pkgutil.iter_modules(stk.__path__) if module.name not in INTERNAL]
    listed = {topic: getattr(importlib.import_module(f"statkern.{topic}"), "__all__", ()) for topic in topics}
    assert {name: topic for topic, names in listed.items() for name in names} == stk._TOPICS
    assert set(stk.__all__) < set(dir(stk))
    with pytest.raises(AttributeError, match="no attribute 'varience'"):
        stk.varience  # noqa: B018


def sections(thing):
    """The text under each heading of a NumPy-style docstring."""
    _, *parts = re.split(r"^(\w+)\n-+$", inspect.getdoc(thing), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The names that a section describes: those before the colon of an unindented line."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"^[^\s:][^:\n]*", section, flags=re.MULTILINE))))


def is_exception(thing):
    return inspect.isclass(thing) and issubclass(thing, Exception)


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if not is_exception(thing)])
def test_the_docstring_describes_the_parameters_and_the_result(name):
    thing = PUBLIC[name]
    signature, found = inspect.signature(thing), sections(thing)
    if inspect.isclass(thing):
        assert "Attributes" in found
    else:
        assert ("Returns" in found) == (signature.return_annotation is not None)
    if "Parameters" in found:
        assert entries(found["Parameters"]) == set(signature.parameters)
    elif thing is not stk.RateComparison:  # compare_rates makes it, and describes the arguments
        # A result's constructor takes its attributes.
        assert entries(found.get("Attributes", "")) >= set(signature.parameters)


def test_every_top_level_name_has_an_example():
    assert [
        name for name in stk.__all__ if ">>>" not in sections(getattr(stk, name)).get("Examples", "")
    ] == []


def test_no_topic_loads_a_heavy_library():
    code = """
    import sys
    from statkern import *
    from statkern import dask, plot, reference, special
    heavy = {"scipy", "pyarrow", "pandas", "sklearn", "numpy.ma", "dask", "matplotlib", "tqdm"}
    print(heavy & set(sys.modules))
    """
    assert run_python(code).stdout == "set()\n"
