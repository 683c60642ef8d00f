"""scikit-learn's estimator protocol, without importing scikit-learn."""

from __future__ import annotations

import inspect
import sys
from typing import Any, TypeVar

from eigenpca._arrays import Array
from eigenpca._routing import Routing

Self = TypeVar("Self", bound="Transformer")


class Transformer(Routing):
    """Parameters, ``repr``, tags and ``set_output``."""

    #: scikit-learn's ``clone`` and ``ColumnTransformer`` look for this name.
    _sklearn_output_config: dict[str, str] = {}  # noqa: RUF012 - replaced, never changed

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
        return {
            p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name. If ``deep``, those of nested estimators too."""
        params = {name: getattr(self, name) for name in sorted(self._defaults())}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params.update({f"{name}__{k}": v for k, v in value.get_params().items()})
        return params

    def set_params(self: Self, **params: Any) -> Self:
        """Change parameters. They are checked at the next fit."""
        known = self._defaults()
        for name in {key.partition("__")[0] for key in params} - known.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for estimator {self!r}. "
                f"Valid parameters are: {sorted(known)}."
            )
        # A nested estimator is replaced before its own parameters are set.
        for key in sorted(params, key=lambda key: "__" in key):
            name, nested, inner = key.partition("__")
            if nested:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def set_output(self: Self, *, transform: str | None = None) -> Self:
        """Have ``transform`` return a "pandas" or "polars" table, or the "default" array."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(
                f"transform={transform!r} is not known. Use 'default', 'pandas' or 'polars'."
            )
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        raise NotImplementedError

    def _as_output(self, scores: Array, X: Any) -> Any:
        kind = self._sklearn_output_config.get("transform")
        if kind is None and (sklearn := sys.modules.get("sklearn._config")):
            kind = sklearn.get_config()["transform_output"]
        if kind is None or kind == "default":
            return scores
        from eigenpca._containers.tables import make_table

        return make_table(kind, scores, list(self.get_feature_names_out()), X)

    def __repr__(self) -> str:
        defaults = self._defaults()
        params = self.get_params(deep=False)
        changed = (f"{k}={v!r}" for k, v in params.items() if repr(v) != repr(defaults[k]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float64", "float32"]),
            input_tags=InputTags(
                sparse=True, allow_nan=getattr(self, "missing", "error") != "error"
            ),
        )
