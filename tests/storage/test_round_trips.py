import copy
import json
import pickle

import numpy as np
import pytest

import statkern as stk
from statkern.storage.tree import savable_class
from tests.storage.examples import EXAMPLES, FOLDER, results

GOLDEN = sorted(FOLDER.glob("format_*/*.npz"))


def test_every_class_with_a_state_has_an_example_and_a_golden_file():
    savable = {name for name in stk.__all__ if savable_class(name)}
    assert {name.split("-")[0] for name in EXAMPLES} == savable
    assert {path.stem for path in GOLDEN} == set(EXAMPLES)


@pytest.mark.any_tier
@pytest.mark.parametrize("name", EXAMPLES)
def test_files_pickles_and_copies_give_the_same_bits(name, tmp_path):
    original = EXAMPLES[name][0]()
    stk.save(original, tmp_path / "saved")
    twins = [stk.load(tmp_path / "saved"), pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
    expected = results(name, original)
    for twin in twins:
        assert type(twin) is type(original)
        np.testing.assert_equal(results(name, twin), expected)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_golden_files_open_whole(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    for ours, theirs in zip(results(path.stem, stk.load(path)), expected, strict=True):
        if isinstance(theirs, str):
            assert ours == theirs
        else:
            np.testing.assert_allclose(ours, theirs, rtol=1e-11, atol=1e-14)
