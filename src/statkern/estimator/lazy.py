"""A model's answers for rows that come in parts, computed when they are asked for."""

import copy
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

import numpy as np

from statkern.parts.batches import Batches
from statkern.parts.chunks import is_dask, map_chunks

# The methods that answer each row by itself.
ROW_METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "predict_joint_log_proba",
    "score_samples",
    "transform",
    "inverse_transform",
)


def _answers(answer: Callable[[object], object], batches: Batches) -> Iterator[object]:
    return (answer(batch[0] if isinstance(batch, tuple) else batch) for batch in batches)


def lazy_on_parts(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a method return a Dask collection for a Dask collection, and Batches for Batches."""

    @wraps(method)
    def dispatch(self: Any, X: object) -> Any:
        if type(X) is np.ndarray or not (is_dask(X) or isinstance(X, Batches)):
            return method(self, X)
        self._check_fitted()
        # The model may be fitted again before the answers are asked for.
        model = copy.deepcopy(self)
        if hasattr(model, "set_output"):
            # scikit-learn's setting is for this thread, and for now.
            model.set_output(transform=self._container())
        answer = getattr(model, method.__name__)
        return Batches(partial(_answers, answer, X)) if isinstance(X, Batches) else map_chunks(answer, X, "X")

    return dispatch
