"""The rules of docs/architecture.md for where things live."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

pytestmark = pytest.mark.any_tier
ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "statkern"


def layer_of_topic():
    """From the numbered list under "Imports"."""
    section = (ROOT / "docs" / "architecture.md").read_text().split("## Imports")[1].split("\n## ")[0]
    layers = re.findall(r"^(\d)\. (.*)", section, re.MULTILINE)
    return {topic: int(number) for number, line in layers for topic in re.findall(r"`(\w+)`", line)}


def imports():
    """Each topic's imports from statkern, as (topic, module, name)."""
    for path in SOURCE.rglob("*.py"):
        if (topic := path.relative_to(SOURCE).parts[0].removesuffix(".py")) != "__init__":
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("statkern"):
                    yield from ((topic, node.module, alias.name) for alias in node.names)


def test_no_module_imports_anothers_private_name():
    assert [(topic, name) for topic, _, name in imports() if name.startswith("_")] == []


def test_imports_run_one_way():
    layers = layer_of_topic()
    pairs = {(topic, f"{module}.{name}".split(".")[1]) for topic, module, name in imports()}
    assert [(topic, used) for topic, used in pairs if layers[topic] < layers[used]] == []
    assert {used for topic, used in pairs if topic == "reference"} == {"reference"}
    graph = {topic: {used for user, used in pairs if user == topic != used} for topic in layers}
    assert set(TopologicalSorter(graph).static_order()) == set(layers)
