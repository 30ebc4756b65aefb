"""scikit-learn's metadata routing, by which a Pipeline or a search hands `sample_weight` to a model."""

import inspect
from typing import Any, Self

_METHODS = ("fit", "partial_fit", "score")
_METADATA = ("classes", "sample_weight")


class Routable:
    """The requests are kept as plain data, so that a model that has some is still saved."""

    _requests: dict[str, dict[str, bool | str | None]]

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say what scikit-learn's routing passes to `fit`: `sample_weight=True`, False or another name."""
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        """As `set_fit_request`, for `partial_fit`."""
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """As `set_fit_request`, for `score`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn's `MetadataRequest`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing, made = MetadataRequest(owner=type(self).__name__), vars(self).get("_requests", {})
        for method in _METHODS:
            for name in self._metadata_of(method):
                getattr(routing, method).add_request(param=name, alias=made.get(method, {}).get(name))
        return routing

    # scikit-learn's `clone` copies the attribute of this name, if there is one.
    @property
    def _metadata_request(self) -> Any:
        if "_requests" not in vars(self):
            raise AttributeError("_metadata_request")
        return self.get_metadata_routing()

    @_metadata_request.setter
    def _metadata_request(self, routing: Any) -> None:
        self._requests = {method: dict(getattr(routing, method).requests) for method in _METHODS}

    def _metadata_of(self, method: str) -> list[str]:
        taken = inspect.signature(getattr(self, method)).parameters if hasattr(self, method) else ()
        return [name for name in _METADATA if name in taken]

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        for name, alias in requests.items():
            if name not in self._metadata_of(method):
                raise TypeError(f"{type(self).__name__}.{method} takes no {name}")
            if not (alias is None or isinstance(alias, bool | str)):
                raise TypeError(f"{name} must be True, False, None or a name, not {alias!r:.60}")
        made = vars(self).get("_requests", {})
        self._requests = made | {method: made.get(method, {}) | requests}
        return self
