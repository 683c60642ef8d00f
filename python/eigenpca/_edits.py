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


class Shown:
    """The attribute values that a user holds, and which of them the compiled model lacks."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        #: Each lent array's memory, and the same as the compiled model has it. The other values
        #: were assigned.
        self._memory: dict[str, tuple[bytearray, Array]] = {}

    def lend(self, name: str, known: Array) -> Array:
        """A writable copy of ``known``, which is watched for changes."""
        memory = bytearray(known)
        # If two threads ask at once, both get the first one's.
        memory, known = self._memory.setdefault(name, (memory, known))
        array: Array = self.values.setdefault(name, np.ndarray(known.shape, known.dtype, memory))
        return array

    def assign(self, name: str, value: Any) -> None:
        # `model.components_ *= -1` assigns the array that was lent.
        if value is not self.values.get(name, self):
            self._memory.pop(name, None)
            self.values[name] = value

    def changes(self) -> dict[str, Any]:
        held = list(self.values.items())  # first, since another thread may be lending
        same = [name for name, (now, known) in list(self._memory.items()) if now == known]
        return {name: value for name, value in held if name not in same}

    def keep(self, changes: dict[str, Any], resized: bool) -> Shown:
        """What is still held once ``changes`` are in the compiled model."""
        kept = Shown()
        for name, (memory, known) in self._memory.items():
            if name in changes or not (resized and "k" in FIELDS[name][1]):
                kept.values[name] = self.values[name]
                kept._memory[name] = memory, self.values[name].copy() if name in changes else known
        return kept


def apply(state: _core.Estimator, changes: dict[str, Any], parameters: dict[str, Any]) -> bool:
    """Puts ``changes`` into ``state``, and returns whether the number of components changed."""
    fitted = state.n_features() > 0
    if not fitted and (absent := [name for name in NEEDED if name not in changes]):
        raise not_fitted(f"This model is not fitted yet. Call fit, or assign {absent} too.")
    old = state.model(parameters) if fitted else None
    if old is not None and "components_" not in changes:
        components = old.components.reshape(old.n_components, old.n_features)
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
    names = [str(name) for name in changes.get("feature_names_in_", ())]
    if names and len(names) != d:
        raise ValueError(f"feature_names_in_ has {len(names)} names, but there are {d} features.")
    given = {FIELDS[n][0]: _checked(n, value, k, d) for n, value in changes.items() if n in FIELDS}
    state.assign(old.replace(_completed(old, given, components)), names)
    return k != old.n_components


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


def _completed(old: _core.Model, given: dict[str, Array], components: Array) -> dict[str, Any]:
    """``given``, and the fields that must follow it."""
    fields: dict[str, Any] = {"n_samples": old.n_samples, "noise_deviation": old.noise_deviation}
    k = len(components)
    origins = np.arange(k)
    if k != old.n_components and old.n_components:
        # Each row keeps the variance of the old component that it is most like.
        origins = np.abs(components @ old.components.reshape(-1, old.n_features).T).argmax(1)
    for field in ("deviations", "explained_variance_ratio", "singular_values"):
        fields[field] = getattr(old, field)[origins] if old.n_components else np.zeros(k)
    fields.update(given)
    if "mean" in given:
        fields["mean_low"] = np.where(given["mean"] == old.mean, old.mean_low, 0)
        # What stands in for a gap is kept relative to the mean.
        moved = given["mean"] - old.mean
        fields["fill"] = old.fill - moved if old.fills_zero else old.fill
    deviations = fields["deviations"]
    nulls = [0, *old.deviations[old.null_components]]
    fields["null_components"] = np.flatnonzero(np.isin(deviations, nulls)).tolist()
    ties = old.deviations[list(old.report["tied"])]
    fields["tied"] = np.flatnonzero(np.isin(deviations, ties)).tolist()
    return fields
