import numpy as np
import polars as pl
import pytest

from statkern.input import as_array, blocks
from statkern.input.parameters import COUNT, POSITIVE, PROBABILITY, as_counts, as_simplex, as_values
from tests.support import layouts

pytestmark = pytest.mark.any_tier


@pytest.mark.parametrize("value", [3, 3.0, np.float32(3), np.uint8(3), np.array(3)])
def test_one_number_becomes_a_float(value):
    assert repr(as_values(value, "n", COUNT)) == "3.0"


@pytest.mark.parametrize(
    ("value", "rule", "message"),
    [
        (0, POSITIVE, "x must be positive and finite, but has 0.0$"),
        (np.uint8([1, 0]), POSITIVE, "has 0.0 at index 1"),
        (np.uint8([1, 2]), PROBABILITY, "between 0 and 1, but has 2.0 at index 1"),
        (2.5, COUNT, "whole number"),
        ([[1, 2], [3, 4.5]], COUNT, "4.5 at row 1, column 1"),
        (np.r_[np.ones(70_000), 0.5], COUNT, "0.5 at index 70000"),
        ([1, None], COUNT, "missing value"),
        (2**53 + 1, COUNT, "whole number"),
        (10**400, POSITIVE, "too large"),
    ],
)
def test_a_broken_rule_is_named(value, rule, message):
    with pytest.raises(ValueError, match=message):
        as_values(value, "x", rule)


def test_a_frozen_array_is_apart_from_the_callers():
    given = np.ones(3)
    kept = as_values(given, "a", POSITIVE, frozen=True)
    given[0] = 2
    assert kept[0] == 1
    assert not kept.flags.writeable


def test_counts():
    assert as_counts(3, 5) == (3.0, 5.0)
    with pytest.raises(ValueError, match="successes must not exceed trials, but has 7 of 5 at index 1"):
        as_counts([1, 7], 5)
    with pytest.raises(ValueError, match="successes and trials must broadcast"):
        as_counts([1, 2], [3, 4, 5])


def test_probabilities_sum_to_one_and_convert_once():
    p = as_simplex(np.full(3, 1 / 3, np.float32), "p")
    assert p.tolist() == [1 / 3] * 3 == as_simplex(p, "p").tolist()
    with pytest.raises(ValueError, match=r"p must sum to 1, but has a sum of 0\.9 at index 1"):
        as_simplex([[0.5, 0.5], [0.5, 0.4]], "p")


@pytest.mark.parametrize("row_axes", [1, 2])
def test_blocks_cover_any_layout(row_axes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 7)
    values = np.arange(30.0).reshape(10, 3)
    for array in [*layouts(values).values(), as_array(pl.DataFrame(values.astype(int)), "x")]:
        parts = [block.copy() for _, block in blocks.float_blocks(array, row_axes)]
        np.testing.assert_array_equal(np.concatenate(parts), values if row_axes == 1 else values.ravel())
