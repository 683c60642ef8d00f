"""scikit-learn's metadata routing, which brings ``sample_weight`` through a pipeline."""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

Self = TypeVar("Self", bound="Routing")
Request = bool | str | None

_METHODS = ("fit", "partial_fit", "transform", "inverse_transform", "score")


class Routing:
    """A request is True, False, another name for the metadata, or None for an error if it comes."""

    #: scikit-learn's ``clone`` looks for this name.
    _metadata_request: Any

    def get_metadata_routing(self) -> Any:
        """The metadata that each method asks for, as scikit-learn's ``MetadataRequest``."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in _METHODS:
            for name in self._metadata(method):
                getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def set_fit_request(self: Self, **requests: Request) -> Self:
        """Ask for metadata in ``fit``, as in ``set_fit_request(sample_weight=True)``."""
        return self._request("fit", requests)

    def set_partial_fit_request(self: Self, **requests: Request) -> Self:
        """Ask for metadata in ``partial_fit``."""
        return self._request("partial_fit", requests)

    def _metadata(self, method: str) -> list[str]:
        parameters = list(inspect.signature(getattr(self, method)).parameters.values())[1:]
        named = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        return [name for name in named if name not in ("y", "out", "check_input")]

    def _request(self: Self, method: str, requests: dict[str, Request]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True)."
            )
        known = self._metadata(method)
        if unknown := sorted(requests.keys() - known):
            raise TypeError(f"{method} takes no metadata {unknown}. It takes {known}.")
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if alias != UNCHANGED:
                getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self
