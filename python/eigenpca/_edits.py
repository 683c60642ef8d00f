"""Carries a user's changes to the fitted attributes back into the compiled model.

Programs written for scikit-learn flip, reorder and drop components, and rebuild a model from saved
arrays, by assigning to its attributes or changing them in place.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenpca import _core
from eigenpca._arrays import Array, as_numbers
from eigenpca._errors import not_fitted

#: For each attribute: the field that holds it, its axes, and whether the field is its square root.
FIELDS = {
    "components_": ("components", "kd", False),
    "explained_variance_": ("deviations", "k", True),
    "explained_variance_ratio_": ("explained_variance_ratio", "k", False),
    "singular_values_": ("singular_values", "k", False),
    "mean_": ("mean", "d", False),
    "scale_": ("scale", "d", False),
    "var_": ("feature_deviations", "d", True),
    "noise_variance_": ("noise_deviation", "", True),
    "n_samples_": ("n_samples", "", False),
}
NEEDED = ("components_", "mean_", "explained_variance_")


def apply(state: _core.Estimator, changes: dict[str, Any], parameters: object) -> bool:
    """Puts ``changes`` into ``state``, and returns whether the number of components changed."""
    before = state.model(parameters).n_components if state.n_features() else 0
    model = edited(state, changes, parameters)
    names = [str(name) for name in changes.get("feature_names_in_", ())]
    if names and len(names) != (d := model.n_features):
        raise ValueError(f"feature_names_in_ has {len(names)} names, but there are {d} features.")
    state.assign(model, names)
    return model.n_components != before


def edited(state: _core.Estimator, changes: dict[str, Any], parameters: object) -> _core.Model:
    """The model of ``state`` as ``changes`` would leave it."""
    fitted = state.n_features() > 0
    if not fitted and (absent := [name for name in NEEDED if name not in changes]):
        raise not_fitted(f"This model is not fitted yet. Call fit, or assign {absent} too.")
    old = state.model(parameters) if fitted else None
    if old is not None and "components_" not in changes:
        components = _axes(old)
    else:
        components = as_numbers(changes["components_"], "components_")
    d = old.n_features if old else components.shape[-1] if components.ndim else 0
    if components.ndim != 2 or components.shape[1] != d or len(components) > d or not d:
        raise ValueError(
            f"components_ has shape {components.shape}, but it must have one row for each "
            f"component, {d} columns, and no more rows than columns."
        )
    k = len(components)
    old = old or _core.Model(d, components.dtype == np.float32, parameters)
    for name, size in (("n_components_", k), ("n_features_in_", d)):
        if changes.get(name, size) != size:
            raise ValueError(f"{name} is {changes[name]}, but components_ has shape {(k, d)}.")
    given = {FIELDS[n][0]: _checked(n, value, k, d) for n, value in changes.items() if n in FIELDS}
    origins = _origins(old, given["components"]) if "components" in given else np.arange(k)
    model = _resized(old, origins) if k != old.n_components else old
    fields: dict[str, Any] = {**given, **_following_mean(old, given)}
    fields |= _following_variances(old, origins, given.get("deviations", model.deviations))
    if not _keeps_limits(old, given):
        fields["limits"] = None
    return model.replace(fields)


def _checked(name: str, value: Any, k: int, d: int) -> Array:
    _, axes, squared = FIELDS[name]
    shape = tuple(k if axis == "k" else d for axis in axes)
    array = as_numbers(value, name).astype(np.float64)
    if array.shape != shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but components_ has shape {(k, d)}, so it must be "
            f"{shape}."
        )
    wrong = ~np.isfinite(array) | ((array < 0) & (squared or name == "n_samples_"))
    if (wrong := wrong | ((array <= 0) & (name == "scale_"))).any():
        raise ValueError(f"{name} was changed to hold {array[wrong][0]}. Put a usable value there.")
    return np.sqrt(array) if squared else array


def _axes(model: _core.Model) -> Array:
    return model.components.reshape(model.n_components, model.n_features)


def _origins(old: _core.Model, components: Array) -> Array:
    """For each row, the old component that it is, or is most like."""
    if not old.n_components:
        return np.arange(len(components))
    origins: Array = np.abs(components @ _axes(old).T).argmax(1)
    return origins


def _resized(old: _core.Model, origins: Array) -> _core.Model:
    """``old`` with the variances of ``origins``. If they are a selection, the rest become noise."""
    if len(set(origins)) == len(origins) < old.n_components:
        return old.select(origins.tolist())
    fields = {
        field: getattr(old, field)[origins] if old.n_components else np.zeros(len(origins))
        for field, axes, _ in FIELDS.values()
        if axes == "k"
    }
    return old.replace({**fields, "n_components": len(origins), "later_ratios": []})


def _following_mean(old: _core.Model, given: dict[str, Array]) -> dict[str, Array]:
    if "mean" not in given:
        return {}
    moved = given["mean"] - old.mean
    # What stands in for a gap is kept relative to the mean.
    fill = old.fill - moved if old.missing == "zero" else old.fill
    return {"mean_low": np.where(moved == 0, old.mean_low, 0), "fill": fill}


def _following_variances(old: _core.Model, origins: Array, deviations: Array) -> dict[str, Any]:
    """A null component stays one through a rescaling, until it is given a variance of its own."""
    rounding = old.deviations[list(old.null_components)]
    null = np.isin(deviations, [0, *rounding])
    if rounding.any() and deviations.any():
        as_small = deviations / deviations.max() <= 2 * rounding.max() / old.deviations.max()
        null |= as_small & np.isin(origins, old.null_components)
    return {
        "null_components": np.flatnonzero(null).tolist(),
        "rank": int((~null).sum()),
        "tied": np.flatnonzero(np.isin(origins, old.tied)).tolist(),
    }


def _keeps_limits(old: _core.Model, given: dict[str, Array]) -> bool:
    """Whether T-squared and Q stay as they are, as they do when components only change sign."""
    if old.limits is None or given.keys() & {"deviations", "mean", "scale"}:
        return False
    components = given.get("components", _axes(old))
    if len(components) != old.n_components:
        return False
    return bool(np.allclose(np.abs(np.sum(components * _axes(old), 1)), 1))
