"""Runs the `>>>` examples. Those of one page, or of one docstring, share their names and a scratch folder."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import statkern as stk

ROOT = Path(__file__).parent.parent
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if ">>>" in page.read_text()]


def failures(examples):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    return runner.run(examples).failed


@pytest.mark.any_tier
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"^```.*$", "", page.read_text(), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert failures(examples) == 0


@pytest.mark.parametrize("name", stk.__all__)
def test_examples_print_what_the_docstring_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.DocTestFinder().find(getattr(stk, name), name, globs={"np": np, "stk": stk})
    assert sum(map(failures, found)) == 0
