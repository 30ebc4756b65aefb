import numpy as np
import pytest

from statkern.input import check_finite
from tests.data import blobs


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_check_finite(race, dtype):
    x = blobs(500_000, 32, dtype)

    def agree(error, all_finite):
        assert error is None
        assert all_finite

    race(
        f"finite check, 5e5 x 32 {dtype}",
        lambda: check_finite(x, "x"),
        {"NumPy": lambda: np.isfinite(x).all()},
        agree,
    )
