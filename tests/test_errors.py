import pytest
from sklearn import exceptions

from statkern.errors import ConvergenceWarning, warn


@pytest.mark.parametrize(
    ("kind", "caught"),
    [
        (UserWarning, UserWarning),
        (RuntimeWarning, RuntimeWarning),
        (ConvergenceWarning, ConvergenceWarning),
        (ConvergenceWarning, exceptions.ConvergenceWarning),
    ],
)
def test_any_warning_is_raised_beside_scikit_learn(kind, caught):
    with pytest.warns(caught, match="take care"):
        warn(kind, "take care")
